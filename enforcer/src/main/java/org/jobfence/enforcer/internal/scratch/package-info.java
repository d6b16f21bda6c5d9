/** A job's private TMPDIR. */
@NullMarked
package org.jobfence.enforcer.internal.scratch;

import org.jspecify.annotations.NullMarked;
