/** The enforcer's end of the protocol with the front. The private enforcer and the agent both speak it. */
@NullMarked
package org.jobfence.launcher.internal.protocol;

import org.jspecify.annotations.NullMarked;
