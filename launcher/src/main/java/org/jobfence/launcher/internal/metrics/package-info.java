/** The agent's Prometheus metrics. Its loop counts events and takes a census; the threads of scrapes only read those. */
@NullMarked
package org.jobfence.launcher.internal.metrics;

import org.jspecify.annotations.NullMarked;
