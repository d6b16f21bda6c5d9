/** Config files of LBNL's Node Health Check: the common lines are checked here, and the rest handed to {@code nhc}. */
@NullMarked
package org.jobfence.launcher.internal.health.nhc;

import org.jspecify.annotations.NullMarked;
