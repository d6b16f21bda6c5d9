package org.jobfence.enforcer;

import java.time.Duration;
import java.util.Optional;
import org.jobfence.numa.Bytes;

/** What a job used. A figure that could not be measured is empty, never zero. Implemented only by jobfence. */
public interface Usage {
    /** Returns the time from its start to its end. */
    Duration wallTime();

    /** Returns the CPU time of all its processes. */
    Optional<Duration> cpuTime();

    /** Returns the most that it needed: sampled, without page cache, and at least the limit that killed it. */
    Optional<Bytes> memoryPeak();

    /** Returns the kernel's own peak, page cache included. */
    Optional<Bytes> memoryPeakTotal();

    /** Returns the sampled need, averaged over time. */
    Optional<Bytes> memoryAverage();

    /** Returns the most that it had in swap. */
    Optional<Bytes> swapPeak();
}
