package org.jobfence.enforcer.internal.outcome;

import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import org.jobfence.enforcer.Usage;
import org.jobfence.numa.Bytes;

/**
 * All that was measured of a job.
 *
 * @param memoryPerNode the memory on each NUMA node when its need was highest
 * @param sharedMemoryLeft files in memory, such as in /dev/shm, that the job made and that outlive it
 */
public record Figures(
        Duration wallTime,
        Optional<Duration> cpuTime,
        Optional<Bytes> memoryPeak,
        Optional<Bytes> memoryPeakTotal,
        Optional<Bytes> memoryAverage,
        Optional<Bytes> swapPeak,
        Optional<Bytes> anonymousPeak,
        Optional<Bytes> sharedPeak,
        Optional<Bytes> cachePeak,
        Map<Integer, Bytes> memoryPerNode,
        Optional<Bytes> sharedMemoryLeft,
        OptionalLong processesPeak,
        OptionalLong threadsPeak)
        implements Usage {
    Figures withMemoryPeakAtLeast(Bytes least) {
        return new Figures(
                wallTime,
                cpuTime,
                Optional.of(least.max(memoryPeak.orElse(least))),
                memoryPeakTotal,
                memoryAverage,
                swapPeak,
                anonymousPeak,
                sharedPeak,
                cachePeak,
                memoryPerNode,
                sharedMemoryLeft,
                processesPeak,
                threadsPeak);
    }
}
