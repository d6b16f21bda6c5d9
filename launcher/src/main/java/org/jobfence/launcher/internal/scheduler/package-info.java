/** What all schedulers have in common. Each has a package below this one. */
@NullMarked
package org.jobfence.launcher.internal.scheduler;

import org.jspecify.annotations.NullMarked;
