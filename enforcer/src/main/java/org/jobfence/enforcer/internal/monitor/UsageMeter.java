package org.jobfence.enforcer.internal.monitor;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jobfence.enforcer.Limits;
import org.jobfence.enforcer.Resource;
import org.jobfence.enforcer.internal.control.CpuClock;
import org.jobfence.enforcer.internal.control.MemorySample;
import org.jobfence.enforcer.internal.fence.Fence;
import org.jobfence.enforcer.internal.io.IoFigures;
import org.jobfence.enforcer.internal.json.JsonObject;
import org.jobfence.enforcer.internal.kernel.Clock;
import org.jobfence.enforcer.internal.kernel.EventLoop;
import org.jobfence.enforcer.internal.kernel.MonotonicTime;
import org.jobfence.enforcer.internal.ledger.PidScope;
import org.jobfence.enforcer.internal.polling.PollingClock;
import org.jobfence.enforcer.internal.usage.Figure;
import org.jobfence.enforcer.internal.usage.FigureSource;
import org.jobfence.enforcer.internal.usage.MeasuredUsage;
import org.jobfence.enforcer.internal.usage.MemoryFigures;
import org.jobfence.enforcer.internal.usage.NeedFigures;
import org.jobfence.enforcer.internal.usage.ProcessFigures;
import org.jobfence.enforcer.internal.usage.ProcessSource;
import org.jobfence.enforcer.internal.usage.ProcessTracker;
import org.jobfence.enforcer.internal.usage.ProcessUse;
import org.jobfence.enforcer.internal.usage.Readings;
import org.jobfence.enforcer.internal.usage.SeriesBuilder;
import org.jobfence.numa.Bytes;

/** Samples one job, and keeps its figures and its time series. */
final class UsageMeter {
    // The kernel counts a running thread's CPU time only at its ticks, which may be a second apart. So only samples at
    // about the longest interval can find a job idle. One that misses a tick all the same loses a single reading.
    private static final Duration SHORTEST_IDLE_TIME = Duration.ofMillis(800);
    // Reclaim and attach change an idle job too, so it is read now and then all the same.
    private static final int MOST_IDLE_SAMPLES = 10;

    private final Clock clock;
    private final Fence fence;
    private final CpuClock cpuClock;
    private final List<FigureSource> sources;
    private final ProcessFigures processCounts;
    private final NeedFigures need;
    private final Readings readings = new Readings();
    private final SeriesBuilder seriesBuilder;
    private final ProcessTracker processes;
    private MonotonicTime lastSample;
    private Optional<MemorySample> latest = Optional.empty();
    private Set<Integer> pids = Set.of();
    private Optional<Duration> cpuAtSample = Optional.empty();
    private int idleSamples;

    /**
     * Creates a meter that has taken no sample yet.
     *
     * @param fromStart false for a job that ran under another enforcer before
     */
    UsageMeter(EventLoop loop, Fence fence, CpuClock cpuClock, boolean fromStart) {
        clock = loop;
        processes = new ProcessTracker(new ProcessSource.Proc(loop, PidScope.OURS.isInitialNamespace()));
        this.fence = fence;
        this.cpuClock = cpuClock;
        sources = new ArrayList<>(List.of(new MemoryFigures(fence.memory)));
        processCounts = new ProcessFigures(fence.pids, fence.sandboxProcesses);
        need = new NeedFigures(loop, fence.memory);
        seriesBuilder = new SeriesBuilder(fromStart);
        lastSample = clock.now();
    }

    /** Takes a sample, and returns the job's processes. That of an idle job repeats the last readings. */
    Set<Integer> sample() {
        checkWhetherIdle();
        if (!isIdle()) {
            latest = fence.memory.sample();
            pids = fence.jobProcesses.pids();
        }
        Optional<MemorySample> memory = latest;
        // If the job ended before its first sample, the little memory that is left would be reported as its peak.
        if (memory.isEmpty() || (pids.isEmpty() && readings.get(Figure.SAMPLES).isEmpty())) {
            return pids;
        }
        MonotonicTime now = clock.now();
        readings.beginSample(now.since(lastSample));
        lastSample = now;
        seriesBuilder.noteMemory(memory.get().needed());
        for (FigureSource source : sources) {
            source.sample(pids, memory.get(), readings);
        }
        if (!isIdle()) {
            processCounts.sample(pids, readings);
            need.sample(pids, memory.get());
        }
        return pids;
    }

    /** Tells whether the last sample found that the job had used no CPU time, and so had done nothing, since the one before. */
    boolean isIdle() {
        return idleSamples > 0;
    }

    private void checkWhetherIdle() {
        Optional<Duration> before = cpuAtSample;
        int idleBefore = idleSamples;
        idleSamples = 0;
        cpuAtSample = cpuClock instanceof PollingClock || !clock.hasPassed(SHORTEST_IDLE_TIME, lastSample)
                ? Optional.empty()
                : cpuClock.used();
        if (cpuAtSample.isPresent() && cpuAtSample.equals(before) && idleBefore < MOST_IDLE_SAMPLES) {
            idleSamples = idleBefore + 1;
        }
    }

    /** Adds a reading that another step of the sample has made. */
    <T> void note(Figure<T> figure, T reading) {
        readings.add(figure, reading);
    }

    void noteLargestReaped(Bytes resident, Limits limits) {
        need.noteLargestReaped(resident);
        if (limits.has(Resource.BORROW)) {
            // The outcome weighs this against the samples and the kernel's peak.
            note(
                    Figure.BORROWED_PEAK,
                    resident.minus(limits.get(Resource.MEMORY).orElse(resident)));
        }
    }

    /** Adds the sample just taken to the time series, if a point is due. */
    void trace(Duration wallTime, IoFigures io) {
        if (seriesBuilder.isDue(wallTime)) {
            seriesBuilder.add(new SeriesBuilder.Reading(wallTime, cpuAtSample.or(cpuClock::used), io.total()));
        }
    }

    /** Adds the job's largest processes to the sample just taken. */
    void trackProcesses(Duration wallTime, Optional<Bytes> limit) {
        latest.ifPresent(memory -> processes.sample(wallTime, pids, memory.needed(), limit));
    }

    ProcessTracker processes() {
        return processes;
    }

    /** Adds a source that only some jobs have. Call it before the first sample, and before {@link #restore}. */
    void include(FigureSource source) {
        sources.add(source);
    }

    /** Returns the samples so far, for the next enforcer. */
    JsonObject save() {
        JsonObject json = new JsonObject()
                .put("readings", readings.save())
                .put("series", seriesBuilder.save())
                .put(
                        "processes",
                        processes.largest().stream().map(ProcessUse::toJson).toList());
        sources.forEach(source -> source.save(json));
        return json;
    }

    /** Throws {@link IllegalArgumentException} if they are damaged. */
    void restore(JsonObject saved) {
        readings.restore(saved.object("readings"));
        saved.optionalObject("series").ifPresent(seriesBuilder::restore);
        processes.restore(
                saved.objects("processes").stream().map(ProcessUse::read).toList());
        sources.forEach(source -> source.restore(saved));
    }

    Bytes memoryPeak() {
        return readings.get(Figure.MEMORY_PEAK).orElse(Bytes.ZERO);
    }

    /** Marks the first kill in the time series. */
    void noteKill(Duration wallTime) {
        seriesBuilder.noteKill(wallTime);
    }

    Optional<MemorySample> latest() {
        return latest;
    }

    Optional<Duration> cpuTime() {
        return cpuClock.used();
    }

    /**
     * Returns the final figures, once the job's processes are gone.
     *
     * @param reapedCpu the CPU time that the job's parent got from wait, which is finer than the ticks that polling reads
     */
    MeasuredUsage conclude(Duration wallTime, Duration reapedCpu, IoFigures io) {
        return usage(wallTime, reapedCpu, io, fence.memory.sample());
    }

    /** Returns the figures of a job that still runs. */
    MeasuredUsage soFar(Duration wallTime, IoFigures io) {
        return usage(wallTime, Duration.ZERO, io, Optional.empty());
    }

    private MeasuredUsage usage(Duration wallTime, Duration reapedCpu, IoFigures io, Optional<MemorySample> left) {
        Optional<Duration> cpu = cpuClock.used();
        if (cpuClock instanceof PollingClock) {
            cpu = cpu.map(polled -> polled.compareTo(reapedCpu) > 0 ? polled : reapedCpu);
        }
        Readings all = readings.copy();
        all.add(Figure.WALL_TIME, wallTime);
        all.addIfKnown(Figure.CPU_TIME, cpu);
        for (FigureSource source : sources) {
            source.complete(left, all);
        }
        processCounts.complete(all);
        need.complete(left, io, all);
        Optional<Bytes> peak = all.get(Figure.MEMORY_PEAK);
        return all.toUsage(seriesBuilder
                        .until(new SeriesBuilder.Reading(wallTime, cpu, io.total()))
                        .map(series -> peak.map(series::withMemoryPeak).orElse(series)))
                .withProcesses(processes.largest());
    }
}
