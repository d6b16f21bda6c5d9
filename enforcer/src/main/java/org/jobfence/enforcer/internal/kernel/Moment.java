package org.jobfence.enforcer.internal.kernel;

import java.time.Duration;

/**
 * A point on the machine's monotonic clock, which all processes share until the next boot.
 *
 * @param nanos nanoseconds on CLOCK_MONOTONIC
 */
public record Moment(long nanos) {
    public static Moment now() {
        return new Moment(System.nanoTime());
    }

    public Duration since(Moment earlier) {
        return Duration.ofNanos(nanos - earlier.nanos);
    }

    public boolean isOlderThan(Duration age) {
        return now().since(this).compareTo(age) >= 0;
    }
}
