/** Many jobs on one machine: placement, the ledger, pinning, and the commands that act on a running job. */
@NullMarked
package org.jobfence.tests.sharing;

import org.jspecify.annotations.NullMarked;
