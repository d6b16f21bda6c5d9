/** Watching jobs as they run: top, and the agent's metrics. */
@NullMarked
package org.jobfence.tests.monitoring;

import org.jspecify.annotations.NullMarked;
