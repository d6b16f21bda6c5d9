package org.jobfence.enforcer.internal.usage;

import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.BooleanSupplier;
import org.jobfence.enforcer.internal.control.MemorySample;
import org.jobfence.enforcer.internal.control.Paging;
import org.jobfence.enforcer.internal.kernel.CurrentProcess;
import org.jobfence.enforcer.internal.policy.CpuLoad;
import org.jobfence.numa.Bytes;

/**
 * Works out the memory that a job needs to run at full speed. That is what it <em>holds</em>, which the kernel cannot
 * drop, and the files that it works from. Each reading also bounds what it held since the reading before.
 */
final class NeedEstimate {
    // A tenth of what slow storage does in a second, in small reads and in large writes. A job that goes to the disk
    // for this much in each second of its run is not noticeably slower.
    private static final double UNNOTICED_READ_BYTES_PER_SECOND = 5e6;
    private static final double UNNOTICED_WRITE_BYTES_PER_SECOND = 20e6;
    // A huge page takes the place of one page table, whose entries have 8 bytes.
    private static final long HUGE_PAGE_BYTES = CurrentProcess.PAGE.count() * (CurrentProcess.PAGE.count() / 8);

    private Reading last = Reading.AT_START;
    private Bytes held = Bytes.ZERO;
    private Bytes withMapped = Bytes.ZERO;
    private Bytes withActive = Bytes.ZERO;
    private Bytes withDirty = Bytes.ZERO;
    private Bytes largestProcess = Bytes.ZERO;
    private Bytes heldInSamples = Bytes.ZERO;
    private Bytes heldByProcessCounters = Bytes.ZERO;

    /**
     * The job at one moment.
     *
     * @param kernelPeak the most that its cgroup has been charged so far, page cache included
     * @param otherKernel kernel memory that is not in {@code memory}, reclaimable or not
     * @param mapped the file pages that its processes have mapped, each counted once
     * @param hugeFaults a count that rises at least as much as its faults that took a transparent huge page
     */
    record Reading(
            MemorySample memory,
            Optional<Bytes> kernelPeak,
            Bytes otherKernel,
            Map<Integer, ResidentMemory> processes,
            Bytes mapped,
            OptionalLong hugeFaults) {
        static final Reading AT_START = new Reading(
                new MemorySample(Bytes.ZERO, Optional.empty(), Bytes.ZERO, Optional.empty(), Optional.empty()),
                Optional.empty(),
                Bytes.ZERO,
                Map.of(),
                Bytes.ZERO,
                OptionalLong.empty());

        Bytes held() {
            return memory.needed()
                    .plus(otherKernel.minus(
                            memory.paging().map(Paging::reclaimableKernel).orElse(Bytes.ZERO)));
        }

        Bytes reclaimable() {
            return memory.cache()
                    .orElse(Bytes.ZERO)
                    .plus(memory.paging().map(Paging::reclaimableKernel).orElse(Bytes.ZERO));
        }

        Bytes active() {
            return memory.paging().map(Paging::active).orElse(Bytes.ZERO);
        }

        long faults() {
            return memory.paging().isPresent() ? memory.paging().get().faults() : 0;
        }
    }

    /**
     * The result.
     *
     * @param files the part of {@code all} that is files
     */
    record Need(Bytes all, Bytes files) {}

    Reading last() {
        return last;
    }

    void add(Reading now) {
        Bytes byCounters = heldByProcessCounters(now);
        Bytes most = correctedByKernelPeak(byCounters, now);
        heldInSamples = heldInSamples.max(now.held());
        heldByProcessCounters = heldByProcessCounters.max(byCounters);
        held = held.max(most);
        withMapped = withMapped.max(most.plus(now.mapped.max(last.mapped)));
        if (now.memory.paging().isPresent()) {
            withActive = withActive.max(most.plus(now.active()));
            // All of them, and not only what a disk could not keep up with: unless the kernel writes back by cgroup,
            // which it does not on v1 or NFS, it starts only once they fill the limit, and the job waits.
            withDirty = withDirty.max(most.plus(now.memory.paging().get().dirty()));
        }
        Bytes ofExited = now.held();
        for (ResidentMemory process : now.processes.values()) {
            largestProcess = largestProcess.max(process.peak());
            ofExited = ofExited.minus(process.resident());
        }
        if (now.memory.paging().isEmpty()) {
            // With no cgroup, memory that no process has belongs to one that exited between the two reads. It has been
            // seen, so its ru_maxrss must not count as growth.
            largestProcess = largestProcess.max(ofExited);
        }
        last = now;
    }

    /**
     * Returns the need so far, without swap.
     *
     * @param read the bytes of the job's read calls
     * @param largestReaped the highest ru_maxrss among the processes that were waited for
     * @param reachedLimit whether the kernel has had to reclaim the job's memory; asked only if that matters
     */
    Need need(Duration wallTime, Bytes read, Bytes largestReaped, BooleanSupplier reachedLimit) {
        double seconds = CpuLoad.seconds(wallTime);
        Bytes all = withMapped.max(largestProcess).max(largestReaped).max(withDirty.minus(new Bytes((long)
                (seconds * UNNOTICED_WRITE_BYTES_PER_SECOND))));
        if (last.memory.paging().isEmpty()) {
            // With no cgroup, nothing else shows how far a process grew after it was last seen.
            all = all.max(withMapped.plus(largestReaped.minus(largestProcess)));
        }
        if ((double) read.count() > seconds * UNNOTICED_READ_BYTES_PER_SECOND) {
            all = all.max(withActive);
        }
        // At the limit a spike cannot raise the kernel's peak. It evicts page cache, which may be back by the next
        // sample. The processes' counters add up what was not held at once, so they count for one process at most.
        Bytes hidden = heldByProcessCounters
                .min(heldInSamples.plus(largestProcess.max(largestReaped)))
                .min(last.kernelPeak.orElse(Bytes.ZERO));
        Bytes mostHeld = hidden.exceeds(held) && reachedLimit.getAsBoolean() ? hidden : held;
        all = all.max(mostHeld);
        Bytes sampledFiles = withMapped.max(withActive).max(withDirty).minus(held);
        // What a process had beyond the kernel's peak is charged elsewhere: mapped files that another cgroup cached.
        Bytes cachedByOthers = all.minus(last.kernelPeak.orElse(all));
        return new Need(all, all.minus(mostHeld).min(sampledFiles.max(cachedByOthers)));
    }

    /** Returns the most that the job can have held since the last reading, by VmHWM and the page faults. */
    private Bytes heldByProcessCounters(Reading now) {
        Bytes freedByLiving = Bytes.ZERO;
        long faultsOfLiving = 0;
        for (Map.Entry<Integer, ResidentMemory> entry : now.processes.entrySet()) {
            ResidentMemory process = entry.getValue();
            ResidentMemory before = last.processes.get(entry.getKey());
            faultsOfLiving += Math.max(0, process.faults() - (before == null ? 0 : before.faults()));
            if (before == null || process.peak().exceeds(before.peak())) {
                freedByLiving = freedByLiving.plus(process.peak().minus(process.resident()));
            }
        }
        Bytes takenByExited = takenBy(Math.max(0, now.faults() - last.faults() - faultsOfLiving), now);
        Bytes sampled = now.held();
        return sampled.plus(freedByLiving)
                .max(takenByExited.count() > 0 ? sampled.max(last.held()).plus(takenByExited) : Bytes.ZERO);
    }

    /** Returns the memory behind the faults that no living process accounts for: each took a page, or a huge page. */
    private Bytes takenBy(long faultsOfExited, Reading now) {
        long huge = now.hugeFaults.isPresent() && last.hugeFaults.isPresent()
                ? now.hugeFaults.getAsLong() - last.hugeFaults.getAsLong()
                : 0;
        long stillHeld = now.held().minus(last.held()).count() / HUGE_PAGE_BYTES;
        return new Bytes(faultsOfExited * CurrentProcess.PAGE.count()
                + Math.min(faultsOfExited, Math.max(0, huge - stillHeld)) * HUGE_PAGE_BYTES);
    }

    private Bytes correctedByKernelPeak(Bytes byCounters, Reading now) {
        if (now.kernelPeak.isEmpty()) {
            return byCounters;
        }
        Bytes peak = now.kernelPeak.get();
        Bytes most = byCounters
                .min(peak.minus(now.reclaimable().min(last.reclaimable())))
                .max(now.held());
        // A new peak that the page cache does not explain was held: as tmpfs files, kernel memory or anything else.
        return peak.exceeds(last.kernelPeak.orElse(Bytes.ZERO))
                ? most.max(peak.minus(now.reclaimable().max(last.reclaimable())))
                : most;
    }
}
