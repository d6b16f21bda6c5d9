package org.jobfence.enforcer.internal.job;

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
import org.jobfence.enforcer.internal.io.IoFigures;
import org.jobfence.enforcer.internal.io.IoMeter;
import org.jobfence.enforcer.internal.kernel.EventLoop;
import org.jobfence.enforcer.internal.kernel.Moment;
import org.jobfence.enforcer.internal.ledger.Entry;
import org.jobfence.enforcer.internal.ledger.Standing;
import org.jobfence.enforcer.internal.outcome.Figures;
import org.jobfence.enforcer.internal.policy.CpuLoad;
import org.jobfence.enforcer.internal.policy.Measure;
import org.jobfence.enforcer.internal.policy.PolicyEngine;
import org.jobfence.enforcer.internal.policy.Rule;
import org.jobfence.enforcer.internal.policy.Violation;
import org.jobfence.numa.Bytes;

/** Measures a job's I/O and scratch space, and holds it to its rules. */
final class Conduct implements PolicyEngine.Readings {
    private static final Duration SOONEST_LOOK = Duration.ofMillis(10);
    private static final Duration SOONEST_LOOK_WHEN_IDLE = Duration.ofMillis(50);
    private static final Duration LATEST_LOOK = Duration.ofSeconds(1);
    // A job that has been idle may begin to write this fast.
    private static final double SUDDEN_BYTES_PER_SECOND = 2e9;
    private static final Bytes MOST_AFTER_WARNING = Bytes.mebibytes(4);

    private final EventLoop loop;
    private final Job job;
    private final Meter meter;
    private final Sanctions sanctions;
    private final IoMeter io;
    private final Optional<ScratchGauge> scratch;
    private final Optional<Pacer> pacer;
    private final PolicyEngine engine;
    private final CpuLoad load;
    private EventLoop.Wait nextLook = EventLoop.Wait.NONE;
    private Moment recordedAt = Moment.now();
    private Optional<Bytes> writtenAtWarning = Optional.empty();
    private boolean afterGap;
    private boolean stopped;

    Conduct(EventLoop loop, Job job, Meter meter, Sanctions sanctions) {
        this.loop = loop;
        this.job = job;
        this.meter = meter;
        this.sanctions = sanctions;
        Entry entry = job.entry();
        Standing standing = entry.standing();
        io = new IoMeter(
                new IoMeter.Origin(
                        job.main().orElse(entry.holder().front()),
                        job.fence().reaper,
                        standing.ioBefore(),
                        standing.ioDeparted(),
                        standing.io()),
                job.mountCounter(),
                job.fence().block());
        scratch = entry.scratch().map(folder -> new ScratchGauge(loop, folder, standing.scratchPeak()));
        pacer = entry.limits()
                .get(Resource.IO_RATE)
                .filter(rate -> job.fence().canBePaced())
                .map(rate -> new Pacer(job, rate));
        engine = new PolicyEngine(entry.holder().terms().rulesWith(entry.limits()), standing.violations());
        afterGap = job.wasAdopted();
        load = new CpuLoad(entry.holder().terms().smoothing());
    }

    Job job() {
        return job;
    }

    Sanctions sanctions() {
        return sanctions;
    }

    IoMeter io() {
        return io;
    }

    void sample(Set<Integer> pids) {
        Optional<Bytes> writtenBefore = io.writtenToFiles();
        io.read(pids);
        if (recordedAt.isOlderThan(job.pace().betweenChecks())) {
            record();
        }
        if (engine.rules().isEmpty() && pacer.isEmpty()) {
            return;
        }
        scratch.ifPresent(gauge -> gauge.advance(pids));
        if (sanctions.isEnding()) {
            stopWriting();
        } else {
            judge();
        }
        nextLook.cancel();
        Duration soonest = io.writtenToFiles().equals(writtenBefore) ? SOONEST_LOOK_WHEN_IDLE : SOONEST_LOOK;
        Stream.concat(
                        engine.rules().stream().flatMap(rule -> timeToReach(rule, soonest).stream()),
                        pacer.flatMap(paced -> paced.pace(io.demandOnStorage(), sanctions.isEnding())).stream())
                .min(Comparator.naturalOrder())
                .filter(delay -> !stopped && delay.compareTo(LATEST_LOOK) <= 0)
                .ifPresent(delay -> nextLook =
                        loop.after(delay, () -> sample(job.fence().members.pids())));
    }

    /** Takes the last readings of a job whose processes are gone, and removes its scratch folder. */
    void conclude(Runnable done) {
        letGo();
        io.read(Set.of());
        Runnable judgeLast = () -> {
            // It may have gone past a limit and ended between two looks.
            judge();
            done.run();
        };
        scratch.ifPresentOrElse(gauge -> gauge.remove(judgeLast), judgeLast);
    }

    /** Stops looking, and leaves no job frozen for its pace. */
    void letGo() {
        stopped = true;
        nextLook.cancel();
        pacer.ifPresent(Pacer::thaw);
    }

    IoFigures figures(Duration wallTime) {
        return io.latest()
                .ratedSince(IoFigures.UNKNOWN, wallTime)
                .withPeakAtLeast(job.entry().standing().io().peakRate());
    }

    Figures soFar(Duration wallTime) {
        return meter.soFar(wallTime, io.latest());
    }

    Optional<Bytes> scratchPeak() {
        return scratch.flatMap(ScratchGauge::peak);
    }

    Optional<Path> scratchLeft() {
        return scratch.flatMap(ScratchGauge::left);
    }

    @Override
    public Optional<Double> of(Rule.Threshold threshold) {
        if (stopped && threshold.measure().reason() != Reason.DISK_LIMIT) {
            return Optional.empty();
        }
        return switch (threshold.measure()) {
            case MEMORY -> bytes(meter.latest().map(MemorySample::needed));
            case SWAP -> bytes(meter.latest().flatMap(MemorySample::swap));
            case SCRATCH -> bytes(scratch.flatMap(ScratchGauge::latest));
            case WRITTEN ->
                bytes(
                        threshold.mount().isEmpty()
                                ? io.writtenToFiles()
                                : io.latest()
                                        .writtenTo(flow -> flow.name()
                                                .equals(threshold.mount().get())));
            case CPUS, CPU_AVERAGE, CPU_BURST -> load.of(threshold.measure());
            case CPU_TIME -> meter.cpuTime().map(CpuLoad::seconds);
            case WALL_TIME -> Optional.of(CpuLoad.seconds(job.entry().wallTime(Moment.now())));
            case PROCESSES ->
                job.fence().pids.threads().stream()
                        .mapToObj(count -> (double) count)
                        .findFirst();
            case FILLING -> Optional.empty();
        };
    }

    @Override
    public boolean isNodeShortOf(Measure measure) {
        return job.shortage().of(measure, scratch.flatMap(ScratchGauge::space));
    }

    private void judge() {
        if (engine.rules().isEmpty()) {
            return;
        }
        Entry entry = job.refresh();
        Duration now = entry.wallTime(Moment.now());
        if (engine.rules().stream().anyMatch(rule -> rule.measure().reason() == Reason.CPU_OVERUSE)) {
            meter.cpuTime().ifPresent(used -> load.read(now, used));
        }
        sanctions
                .hold()
                .map(Violation::rule)
                .filter(rule -> rule.when() == Rule.When.BLOCKED_WORKLOAD_ONLY && !isNodeShortOf(rule.measure()))
                .ifPresent(rule -> {
                    engine.rearm(rule);
                    sanctions.release("the node has room again");
                });
        engine.step(now, this).forEach(sanctions::impose);
    }

    /** The grace after the warning is for saving a little, and not for going on as before. */
    private void stopWriting() {
        Bytes written = io.writtenToFiles().orElse(Bytes.ZERO);
        writtenAtWarning = writtenAtWarning.or(() -> Optional.of(written));
        if (job.entry()
                        .cause()
                        .filter(cause -> cause.reason() == Reason.DISK_LIMIT)
                        .isPresent()
                && written.minus(writtenAtWarning.orElseThrow()).exceeds(MOST_AFTER_WARNING)) {
            job.fence().members.kill();
        }
    }

    /** The kernel has no event for these limits, so we look again before the job can be far past one. */
    private Optional<Duration> timeToReach(Rule rule, Duration soonest) {
        if (rule.measure().reason() != Reason.DISK_LIMIT) {
            return Optional.empty();
        }
        double room = rule.threshold().value() - of(rule.threshold()).orElse(0.0);
        return room < 0 && !sanctions.isEnding()
                ? Optional.empty()
                : Optional.of(Collections.min(List.of(LATEST_LOOK, soonest.plusNanos((long)
                        Math.min(1e10, 1e9 * Math.max(0, room) / SUDDEN_BYTES_PER_SECOND)))));
    }

    private void record() {
        Standing recorded = job.entry().standing();
        // What was done while no enforcer ran has no rate.
        IoFigures rated = io.latest()
                .ratedSince(afterGap ? io.latest() : recorded.io(), Moment.now().since(recordedAt));
        afterGap = false;
        recordedAt = Moment.now();
        if (!rated.equals(recorded.io())
                || !io.departed().equals(recorded.ioDeparted())
                || !scratchPeak().equals(recorded.scratchPeak())) {
            job.amend(entry -> entry.withStanding(
                    entry.standing().withUse(rated, scratchPeak()).withDeparted(io.departed())));
        }
    }

    private static Optional<Double> bytes(Optional<Bytes> size) {
        return size.map(known -> (double) known.count());
    }
}
