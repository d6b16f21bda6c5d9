/** Looking back at jobs: their series, the advice, {@code report} and {@code history}. */
@NullMarked
package org.jobfence.tests.report;

import org.jspecify.annotations.NullMarked;
