/** The resident enforcer: what it needs beyond a private one to serve many users, and to be restarted under their jobs. */
@NullMarked
package org.jobfence.launcher.internal.agent;

import org.jspecify.annotations.NullMarked;
