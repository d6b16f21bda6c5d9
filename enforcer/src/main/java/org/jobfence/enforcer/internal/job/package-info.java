/** A job's life: admitted, fenced, watched, ended and removed. Only this package and the ledger change the machine. */
@NullMarked
package org.jobfence.enforcer.internal.job;

import org.jspecify.annotations.NullMarked;
