/** What a sandboxed job may see and do, as arguments for bubblewrap; and a private /tmp for a scheduler's jobs. */
@NullMarked
package org.jobfence.launcher.internal.sandbox;

import org.jspecify.annotations.NullMarked;
