/** Whether this node is fit for jobs, and taking it out of service when it is not. */
@NullMarked
package org.jobfence.launcher.internal.health;

import org.jspecify.annotations.NullMarked;
