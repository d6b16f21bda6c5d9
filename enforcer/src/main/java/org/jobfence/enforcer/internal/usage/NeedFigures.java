package org.jobfence.enforcer.internal.usage;

import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.function.Supplier;
import org.jobfence.enforcer.internal.control.MemoryController;
import org.jobfence.enforcer.internal.control.MemorySample;
import org.jobfence.enforcer.internal.io.IoFigures;
import org.jobfence.enforcer.internal.kernel.EventLoop;
import org.jobfence.enforcer.internal.kernel.KeyValueFile;
import org.jobfence.numa.Bytes;

/** Reads what a {@link NeedEstimate} rests on, and gives its figures. For an idle job it reads nothing. */
public final class NeedFigures {
    // Without a cgroup there is no count of faults to show that a job has mapped more of a file.
    private static final int POLLED_SAMPLES_PER_READING = 10;
    private static final Path VMSTAT = Path.of("/proc/vmstat");

    private final MemoryController controller;
    private final Supplier<OptionalLong> machinesHugeFaults;
    private final NeedEstimate estimate = new NeedEstimate();
    private final MappedFiles mappedFiles;
    private Bytes largestReaped = Bytes.ZERO;
    private long samples;

    public NeedFigures(EventLoop loop, MemoryController controller) {
        this(loop, controller, () -> KeyValueFile.read(VMSTAT).number("thp_fault_alloc"));
    }

    NeedFigures(EventLoop loop, MemoryController controller, Supplier<OptionalLong> machinesHugeFaults) {
        this.controller = controller;
        this.machinesHugeFaults = machinesHugeFaults;
        mappedFiles = new MappedFiles(loop);
    }

    public void sample(Set<Integer> pids, MemorySample memory) {
        NeedEstimate.Reading last = estimate.last();
        boolean active = !memory.needed().equals(last.memory().needed())
                || (memory.paging().isPresent()
                        ? memory.paging().get().faults() != last.faults()
                        : samples % POLLED_SAMPLES_PER_READING == 0);
        samples++;
        if (active) {
            Map<Integer, ResidentMemory> processes = ResidentMemory.ofAll(pids);
            add(memory, processes, mappedFiles.measure(processes, memory.needed()));
        } else if (memory.paging().isPresent()
                && (!memory.cache().equals(last.memory().cache())
                        || memory.paging().get().active().exceeds(last.active()))) {
            add(memory, last.processes(), last.mapped());
        }
    }

    /** Takes the highest ru_maxrss among the processes that the job's front has waited for. */
    public void noteLargestReaped(Bytes resident) {
        largestReaped = resident;
    }

    /**
     * Adds the figures, after those of the times and of swap.
     *
     * @param left the memory still charged to a job that has ended
     */
    public void complete(Optional<MemorySample> left, IoFigures io, Readings into) {
        if (left.isPresent() && left.get().paging().isPresent()) {
            estimate.add(new NeedEstimate.Reading(
                    left.get(),
                    controller.kernelPeak(),
                    Bytes.ZERO,
                    Map.of(),
                    Bytes.ZERO,
                    samples == 0 ? OptionalLong.empty() : hugeFaults(left.get())));
        }
        Duration wallTime = into.get(Figure.WALL_TIME).orElseThrow();
        NeedEstimate.Need need = estimate.need(
                wallTime,
                io.calls().isPresent() ? io.calls().get().read() : Bytes.ZERO,
                largestReaped,
                controller::hasReachedLimit);
        if (need.all().count() > 0) {
            into.add(
                    Figure.MEMORY_NEEDED,
                    need.all().plus(into.get(Figure.SWAP_PEAK).orElse(Bytes.ZERO)));
            into.add(Figure.MEMORY_NEEDED_FILES, need.files());
            into.addIfKnown(Figure.MEMORY_FOR_RUNTIME, mappedFiles.runtimeLimit());
        }
    }

    /** Where the cgroup has no count, the whole machine's is an upper bound. */
    private OptionalLong hugeFaults(MemorySample memory) {
        if (memory.paging().isEmpty()) {
            return OptionalLong.empty();
        }
        return countsHugeFaults(memory) ? memory.paging().get().hugeFaults() : machinesHugeFaults.get();
    }

    private static boolean countsHugeFaults(MemorySample memory) {
        return memory.paging().isPresent() && memory.paging().get().hugeFaults().isPresent();
    }

    private void add(MemorySample memory, Map<Integer, ResidentMemory> processes, Bytes mapped) {
        Optional<Bytes> peak = controller.kernelPeak();
        boolean rose = peak.isPresent()
                && peak.get().exceeds(estimate.last().kernelPeak().orElse(Bytes.ZERO));
        OptionalLong huge = hugeFaults(memory);
        boolean machineTookHugePages =
                !countsHugeFaults(memory) && !huge.equals(estimate.last().hugeFaults());
        // Both counters are newer than the sample. Page cache added since would be taken for memory that the job held,
        // and huge pages taken since would be in neither this reading nor the next.
        MemorySample latest = rose || machineTookHugePages ? controller.sample().orElse(memory) : memory;
        estimate.add(new NeedEstimate.Reading(
                latest,
                peak,
                controller.unsampledKernelMemory(),
                processes,
                mapped,
                countsHugeFaults(latest) ? hugeFaults(latest) : huge));
    }
}
