/** One small interface per controller. Callers state intent; only the implementations know file names. */
@NullMarked
package org.jobfence.enforcer.internal.control;

import org.jspecify.annotations.NullMarked;
