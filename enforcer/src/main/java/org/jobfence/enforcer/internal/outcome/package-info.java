/** From what was measured and how the main process ended to the reason, the exit code and the message. */
@NullMarked
package org.jobfence.enforcer.internal.outcome;

import org.jspecify.annotations.NullMarked;
