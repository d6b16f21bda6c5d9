package org.jobfence.enforcer.internal.monitor;

import java.nio.file.Path;
import java.time.Duration;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jobfence.enforcer.Reason;
import org.jobfence.enforcer.Resource;
import org.jobfence.enforcer.internal.control.MemorySample;
import org.jobfence.enforcer.internal.device.GpuUse;
import org.jobfence.enforcer.internal.io.IoFigures;
import org.jobfence.enforcer.internal.io.IoMeter;
import org.jobfence.enforcer.internal.job.Job;
import org.jobfence.enforcer.internal.kernel.MonotonicTime;
import org.jobfence.enforcer.internal.kernel.Wait;
import org.jobfence.enforcer.internal.ledger.LedgerEntry;
import org.jobfence.enforcer.internal.ledger.MonitorState;
import org.jobfence.enforcer.internal.policy.CpuLoad;
import org.jobfence.enforcer.internal.policy.PolicyEngine;
import org.jobfence.enforcer.internal.policy.PolicyMetric;
import org.jobfence.enforcer.internal.policy.PolicyRule;
import org.jobfence.enforcer.internal.policy.Violation;
import org.jobfence.enforcer.internal.usage.GpuFigures;
import org.jobfence.enforcer.internal.usage.MeasuredUsage;
import org.jobfence.numa.Bytes;

/** Measures a job's I/O and scratch space, and checks its policies and the limits that the kernel cannot enforce. */
public final class PolicyMonitor implements PolicyEngine.Readings {
    private static final Duration SOONEST_CHECK = Duration.ofMillis(10);
    private static final Duration SOONEST_CHECK_WHEN_IDLE = Duration.ofMillis(50);
    private static final Duration LATEST_CHECK = Duration.ofSeconds(1);
    // A job that has been idle may begin to write this fast.
    private static final double SUDDEN_BYTES_PER_SECOND = 2e9;
    private static final Bytes MOST_AFTER_WARNING = Bytes.mebibytes(4);

    private final SamplingFaults timers;
    private final SamplingBudget budget;
    private final Job job;
    private final UsageMeter meter;
    private final PolicyActions actions;
    private final IoMeter io;
    private final Optional<ScratchMonitor> scratch;

    private final PolicyEngine engine;
    private final CpuLoad load;
    private final Optional<GpuFigures> gpus;
    private final SampleSaver saver;
    private Optional<IoThrottle> throttle;
    private Wait nextCheck = Wait.NONE;
    private MonotonicTime recordedAt;
    private Optional<Bytes> writtenAtWarning = Optional.empty();
    private boolean justAdopted;
    private boolean stopped;

    PolicyMonitor(SamplingFaults timers, Job job, SamplingBudget budget, UsageMeter meter, PolicyActions actions) {
        this.timers = timers;
        this.budget = budget;
        recordedAt = timers.now();
        this.job = job;
        this.meter = meter;
        this.actions = actions;
        LedgerEntry entry = job.entry();
        MonitorState monitorState = entry.monitorState();
        io = new IoMeter(
                new IoMeter.Origin(
                        job.main().orElse(entry.identity().front()),
                        job.fence().reaper,
                        monitorState.ioBefore(),
                        monitorState.ioDeparted(),
                        monitorState.io()),
                job.mountCounter(),
                job.fence().io());
        scratch = entry.scratch().map(folder -> new ScratchMonitor(timers, folder, monitorState.scratchPeak()));
        throttle = newThrottle(!job.wasAdopted());
        engine = new PolicyEngine(entry.identity().jobPolicy().rulesWith(entry.limits()), monitorState.violations());
        justAdopted = job.wasAdopted();
        load = new CpuLoad(entry.identity().jobPolicy().smoothing());
        gpus = job.gpuMeter()
                .map(reader -> new GpuFigures(
                        job.enforcer().loop(), reader, () -> job.entry().wallTime(timers.now())));
        gpus.ifPresent(meter::include);
        saver = new SampleSaver(job, meter);
    }

    public Job job() {
        return job;
    }

    public PolicyActions actions() {
        return actions;
    }

    public IoMeter io() {
        return io;
    }

    void sample(Set<Integer> pids, boolean idle) {
        Optional<Bytes> writtenBefore = engine.rules().isEmpty() ? Optional.empty() : io.writtenToFiles();
        if (!idle) {
            io.read(pids);
        }
        if (timers.hasPassed(budget.checkInterval(), recordedAt)) {
            record();
        }
        if (engine.rules().isEmpty() && throttle.isEmpty()) {
            return;
        }
        scratch.ifPresent(monitor -> monitor.advance(pids));
        if (actions.isEnding()) {
            killIfStillWriting();
        } else {
            checkRules();
        }
        nextCheck.cancel();
        Duration soonest = io.writtenToFiles().equals(writtenBefore) ? SOONEST_CHECK_WHEN_IDLE : SOONEST_CHECK;
        Stream.concat(
                        engine.rules().stream().flatMap(rule -> timeToReach(rule, soonest).stream()),
                        throttle
                                .flatMap(limiter -> limiter.check(io.storageIncludingCancelled(), actions.isEnding()))
                                .stream())
                .min(Comparator.naturalOrder())
                .filter(delay -> !stopped && delay.compareTo(LATEST_CHECK) <= 0)
                .ifPresent(delay -> nextCheck = timers.after(
                        delay, () -> sample(job.fence().jobProcesses.pids(), false)));
    }

    void saveSamples() {
        saver.saveIfDue();
    }

    /** Takes the last readings of a job whose processes are gone, and removes its scratch folder. */
    void conclude(Runnable done) {
        stop();
        gpus.ifPresent(GpuFigures::close);
        timers.run(() -> io.read(Set.of()));
        Runnable checkLast = () -> {
            // The job may have passed a limit and ended between two checks.
            timers.run(this::checkRules);
            done.run();
        };
        scratch.ifPresentOrElse(monitor -> monitor.remove(checkLast), checkLast);
    }

    /** Takes the rules from the job's entry again, after a limit has changed. */
    void reloadRules() {
        engine.replaceRules(
                job.entry().identity().jobPolicy().rulesWith(job.entry().limits()));
        throttle = throttle.or(() -> newThrottle(false));
    }

    private Optional<IoThrottle> newThrottle(boolean fromStart) {
        return job.entry().limits().has(Resource.IO_RATE) && job.fence().canBeThrottled()
                ? Optional.of(new IoThrottle(timers, job, fromStart))
                : Optional.empty();
    }

    /** Stops checking, and thaws the job if it is frozen for its I/O rate. */
    void stop() {
        stopped = true;
        nextCheck.cancel();
        throttle.ifPresent(IoThrottle::thaw);
    }

    /** Prepares the job to run on without this enforcer. */
    void handOver() {
        stop();
        timers.run(saver::save);
    }

    IoFigures ioFigures(Duration wallTime) {
        return io.latest()
                .ratedSince(IoFigures.UNKNOWN, wallTime)
                .withPeakAtLeast(job.entry().monitorState().io().peakRate());
    }

    MeasuredUsage usageSoFar(Duration wallTime) {
        return meter.soFar(wallTime, io.latest());
    }

    Optional<Bytes> scratchPeak() {
        return scratch.flatMap(ScratchMonitor::peak);
    }

    Optional<Path> scratchLeft() {
        return scratch.flatMap(ScratchMonitor::left);
    }

    @Override
    public Optional<Double> of(PolicyRule.Threshold threshold) {
        if (stopped && threshold.metric().reason() != Reason.DISK_LIMIT) {
            return Optional.empty();
        }
        return switch (threshold.metric()) {
            case MEMORY -> bytes(meter.latest().map(MemorySample::needed));
            case SWAP -> bytes(meter.latest().flatMap(MemorySample::swap));
            case SCRATCH -> bytes(scratch.flatMap(ScratchMonitor::latest));
            case WRITTEN ->
                bytes(
                        threshold.mount().isEmpty()
                                ? io.writtenToFiles()
                                : io.latest()
                                        .writtenTo(target -> target.name()
                                                .equals(threshold.mount().get())));
            case CPUS, CPU_AVERAGE, CPU_BURST -> load.of(threshold.metric());
            case CPU_TIME ->
                meter.cpuTime()
                        .map(CpuLoad::seconds)
                        .filter(seconds -> seconds <= threshold.value() || actions.mayActAt(threshold));
            case WALL_TIME ->
                Optional.of(CpuLoad.seconds(job.entry().wallTime(timers.now())))
                        .filter(seconds -> seconds <= threshold.value() || actions.mayActAt(threshold));
            case PROCESSES ->
                job.fence().pids.threads().stream()
                        .mapToObj(count -> (double) count)
                        .findFirst();
            case FILLING -> Optional.empty();
        };
    }

    @Override
    public boolean isNodeShortOf(PolicyMetric metric) {
        return new NodeShortage(job.enforcer().ledger(), job.enforcer().machine())
                .of(metric, scratch.flatMap(ScratchMonitor::space));
    }

    private void checkRules() {
        if (engine.rules().isEmpty()) {
            return;
        }
        LedgerEntry entry = job.refresh();
        Duration now = entry.wallTime(timers.now());
        if (engine.rules().stream().anyMatch(rule -> rule.metric().reason() == Reason.CPU_OVERUSE)) {
            meter.cpuTime().ifPresent(used -> load.read(now, used));
        }
        actions.suspendedFor()
                .map(Violation::rule)
                .filter(rule -> rule.when() == PolicyRule.When.BLOCKED_WORKLOAD_ONLY && !isNodeShortOf(rule.metric()))
                .ifPresent(rule -> {
                    engine.rearm(rule);
                    actions.resume("the node has room again");
                });
        engine.step(now, this).forEach(actions::apply);
    }

    /** A job that is ended for a disk limit may use its grace period to save a little, but not to go on filling the disk. */
    private void killIfStillWriting() {
        Bytes written = io.writtenToFiles().orElse(Bytes.ZERO);
        writtenAtWarning = writtenAtWarning.or(() -> Optional.of(written));
        if (job.entry()
                        .cause()
                        .filter(cause -> cause.reason() == Reason.DISK_LIMIT)
                        .isPresent()
                && written.minus(writtenAtWarning.orElseThrow()).exceeds(MOST_AFTER_WARNING)) {
            job.fence().jobProcesses.kill();
        }
    }

    /** Returns when to check a disk limit next. The kernel has no event for it, so that is before the job can be far past it. */
    private Optional<Duration> timeToReach(PolicyRule rule, Duration soonest) {
        if (rule.metric().reason() != Reason.DISK_LIMIT) {
            return Optional.empty();
        }
        double room = rule.threshold().value() - of(rule.threshold()).orElse(0.0);
        return room < 0 && !actions.isEnding()
                ? Optional.empty()
                : Optional.of(Collections.min(List.of(LATEST_CHECK, soonest.plusNanos((long)
                        Math.min(1e10, 1e9 * Math.max(0, room) / SUDDEN_BYTES_PER_SECOND)))));
    }

    /** Writes the job's I/O, scratch and GPU use to its entry, for {@code status} and the next enforcer. */
    private void record() {
        MonitorState recorded = job.entry().monitorState();
        // What was done while no enforcer ran has no rate.
        IoFigures rated = io.latest().ratedSince(justAdopted ? io.latest() : recorded.io(), timers.since(recordedAt));
        justAdopted = false;
        recordedAt = timers.now();
        Optional<GpuUse> gpu = gpus.flatMap(GpuFigures::latest);
        if (!rated.equals(recorded.io())
                || !gpu.equals(recorded.gpu())
                || !io.departed().equals(recorded.ioDeparted())
                || !scratchPeak().equals(recorded.scratchPeak())) {
            job.amend(entry -> entry.withMonitorState(entry.monitorState()
                    .withUse(rated, scratchPeak())
                    .withDeparted(io.departed())
                    .withGpu(gpu)));
        }
    }

    private static Optional<Double> bytes(Optional<Bytes> size) {
        return size.map(known -> (double) known.count());
    }
}
