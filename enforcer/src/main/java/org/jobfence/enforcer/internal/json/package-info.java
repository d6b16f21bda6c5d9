/** JSON as the ledger and the reports use it. */
@NullMarked
package org.jobfence.enforcer.internal.json;

import org.jspecify.annotations.NullMarked;
