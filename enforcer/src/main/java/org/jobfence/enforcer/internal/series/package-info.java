/** A job's use over time, in bounded room. Nothing here touches the machine or a clock. */
@NullMarked
package org.jobfence.enforcer.internal.series;

import org.jspecify.annotations.NullMarked;
