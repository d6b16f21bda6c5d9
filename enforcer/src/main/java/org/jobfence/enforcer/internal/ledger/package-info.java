/** Who holds which cores and memory: a file per job, from which any enforcer can adopt or remove the job. */
@NullMarked
package org.jobfence.enforcer.internal.ledger;

import org.jspecify.annotations.NullMarked;
