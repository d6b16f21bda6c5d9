/** Runs a process inside a fence and says why it ended. Start at {@link org.jobfence.enforcer.FencedProcess}. Packages named {@code internal} are not part of the API. */
@NullMarked
package org.jobfence.enforcer;

import org.jspecify.annotations.NullMarked;
