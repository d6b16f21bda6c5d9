package org.jobfence.enforcer.internal.job;

import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import org.jobfence.enforcer.internal.io.MountTable;
import org.jobfence.enforcer.internal.io.Space;
import org.jobfence.enforcer.internal.kernel.EventLoop;
import org.jobfence.enforcer.internal.kernel.Fields;
import org.jobfence.enforcer.internal.kernel.Moment;
import org.jobfence.enforcer.internal.kernel.Self;
import org.jobfence.enforcer.internal.kernel.Workers;
import org.jobfence.enforcer.internal.ledger.Entry;
import org.jobfence.enforcer.internal.ledger.Start;
import org.jobfence.enforcer.internal.policy.GuardRule;
import org.jobfence.enforcer.internal.policy.Measure;
import org.jobfence.enforcer.internal.policy.Rule;
import org.jobfence.enforcer.internal.policy.Violation;
import org.jobfence.numa.Bytes;

/** Watches one file system for an enforcer, and acts on the jobs that write most to it while it is filling. */
public final class DiskGuard implements AutoCloseable {
    private static final Duration SOONEST = Duration.ofMillis(20);
    private static final Duration WHILE_QUIET = Duration.ofMillis(200);
    private static final Duration LATEST = Duration.ofSeconds(1);
    private static final Duration AWAITING = Duration.ofMillis(2);
    private static final Duration SILENT_AFTER = Duration.ofSeconds(10);
    private static final double SUDDEN_BYTES_PER_SECOND = 2e9;

    private final Enforcer enforcer;
    private final GuardRule rule;
    private final Listener listener;
    private final Executor worker = Workers.named("disk-guard", 1);
    private final Trend growth = new Trend();
    private final Map<Conduct, Trend> writers = new HashMap<>();
    private final Set<Conduct> named = new HashSet<>();
    private EventLoop.Wait next = EventLoop.Wait.NONE;
    private boolean alarmed;
    private boolean silent;

    /** Hears of the file system. What is done to a job is told like any other violation. */
    public interface Listener {
        void changed(GuardRule rule, String state);
    }

    private record Reading(String realPath, Space space) {}

    public DiskGuard(Enforcer enforcer, GuardRule rule, Listener listener) {
        this.enforcer = enforcer;
        this.rule = rule;
        this.listener = listener;
        ask();
    }

    /** Lets go of the jobs that are held for a file system which has no rule any more. */
    public static void releaseOthers(Enforcer enforcer, List<GuardRule> rules) {
        for (Conduct job : enforcer.conducts()) {
            if (heldFor(job)
                    .filter(path -> rules.stream()
                            .noneMatch(rule -> rule.path().equals(path) && rule.action() == Rule.Action.SUSPEND))
                    .isPresent()) {
                job.sanctions().release("the rule has been taken away");
            }
        }
    }

    @Override
    public void close() {
        next.cancel();
    }

    private void ask() {
        await(CompletableFuture.supplyAsync(this::read, worker), Moment.now());
    }

    private Optional<Reading> read() {
        try {
            Path real = Path.of(rule.path()).toRealPath();
            return Optional.of(new Reading(real.toString(), Space.of(real)));
        } catch (IOException unreachable) {
            return Optional.empty();
        }
    }

    /** One question at a time, so that a hung file system holds one thread and nothing else. */
    private void await(CompletableFuture<Optional<Reading>> answer, Moment asked) {
        if (!answer.isDone()) {
            noteSilence(silent || asked.isOlderThan(SILENT_AFTER));
            Duration waited = Moment.now().since(asked);
            next = enforcer.loop()
                    .after(
                            Collections.min(List.of(LATEST, AWAITING.plus(waited.dividedBy(4)))),
                            () -> await(answer, asked));
            return;
        }
        noteSilence(answer.join().isEmpty());
        next = enforcer.loop().after(LATEST, this::ask);
        answer.join().map(this::judge).ifPresent(delay -> {
            next.cancel();
            next = enforcer.loop().after(delay, this::ask);
        });
    }

    private void noteSilence(boolean now) {
        if (now != silent) {
            listener.changed(rule, now ? "it cannot be read, or does not answer" : "it answers again");
        }
        silent = now;
    }

    /** Returns when to ask again. */
    private Duration judge(Reading reading) {
        Optional<MountTable.Mount> mount = enforcer.conducts().isEmpty()
                ? Optional.empty()
                : MountTable.of(Self.PROCESS.pid()).holding(reading.realPath);
        Map<Conduct, Double> rates = mount.map(this::writeRates).orElse(Map.of());
        Space space = mount.filter(known -> known.type().startsWith("nfs")).isPresent()
                ? reading.space.after(unsent())
                : reading.space;
        growth.add(Moment.now(), space.used());
        Optional<String> alarm = rule.alarm(space, growth.perSecond());
        if (alarm.isPresent() != alarmed) {
            alarmed = alarm.isPresent();
            listener.changed(rule, alarm.orElse("it is out of danger"));
        }
        named.retainAll(alarmed ? rates.keySet() : Set.<Conduct>of());
        alarm.ifPresent(why -> act(rates, why));
        for (Conduct job : enforcer.conducts()) {
            if (!alarmed
                    && rule.action() == Rule.Action.SUSPEND
                    && heldFor(job).equals(Optional.of(rule.path()))
                    && rule.hasRoomFor(job.sanctions().hold().orElseThrow().measured(), space)) {
                job.sanctions().release(rule.path() + " has room again");
            }
        }
        boolean busy = rates.values().stream().anyMatch(rate -> rate > 0);
        Duration soonest = (busy ? SOONEST : WHILE_QUIET)
                .plus(enforcer.pace().shortestInterval().dividedBy(25));
        long untilFull =
                (long) Math.min(1e10, 1e9 * (double) rule.headroom(space).count() / SUDDEN_BYTES_PER_SECOND);
        return mount.isEmpty() ? WHILE_QUIET : Collections.min(List.of(LATEST, soonest.plusNanos(untilFull)));
    }

    private Map<Conduct, Double> writeRates(MountTable.Mount mount) {
        writers.keySet().retainAll(enforcer.conducts());
        Map<Conduct, Double> rates = new HashMap<>();
        for (Conduct job : enforcer.conducts()) {
            Entry entry = job.job().entry();
            // What an inner job writes counts for the one around it too.
            if (entry.holder().enclosing().isEmpty()) {
                Trend trend = writers.computeIfAbsent(
                        job, fresh -> Trend.from(entry.start().map(Start::at).orElse(Moment.now())));
                Optional<Bytes> exact = job.io()
                        .readMounts()
                        .map(flows -> flows.stream()
                                .filter(flow -> flow.device().equals(mount.device()))
                                .map(flow -> flow.total().written())
                                .reduce(Bytes.ZERO, Bytes::plus));
                trend.add(
                        Moment.now(), exact.or(() -> job.io().writtenToFiles()).orElse(Bytes.ZERO));
                boolean suspect = exact.isPresent()
                        || (alarmed
                                && isLoud(trend.perSecond())
                                && OpenFiles.anyForWriting(
                                        job.job().fence().members.pids(), mount));
                rates.put(job, suspect ? trend.perSecond() : Math.min(trend.perSecond(), 1));
            }
        }
        return rates;
    }

    /** A file server counts only what has reached it. */
    private Bytes unsent() {
        Fields memory = Fields.read(Path.of("/proc/meminfo"));
        return memory.size("Dirty")
                .orElse(Bytes.ZERO)
                .plus(memory.size("Writeback").orElse(Bytes.ZERO))
                .min(writers.values().stream().map(Trend::recent).reduce(Bytes.ZERO, Bytes::plus));
    }

    /** Those that write at least half as fast as the fastest. If that is not enough, the next look finds the next. */
    private void act(Map<Conduct, Double> rates, String why) {
        Map<Conduct, Double> loud = new HashMap<>(rates);
        loud.entrySet()
                .removeIf(each -> !isLoud(each.getValue())
                        || each.getKey().sanctions().isEnding()
                        || each.getKey().job().refresh().pauses().since().isPresent());
        double fastest = loud.values().stream().max(Comparator.naturalOrder()).orElse(0.0);
        loud.forEach((job, rate) -> {
            boolean repeats = rule.action() == Rule.Action.SUSPEND
                    && !job.job().entry().holder().terms().observeOnly();
            if (rate >= fastest / 2 && (named.add(job) || repeats)) {
                Rule.Threshold threshold = new Rule.Threshold(
                        Measure.FILLING,
                        Optional.of(rule.path()),
                        (double) rule.quietRate().count(),
                        rule.origin());
                job.sanctions()
                        .impose(new Violation(
                                new Rule(
                                        threshold, Rule.When.ALWAYS, Duration.ZERO, rule.action(), rule.origin(), true),
                                job.job().entry().wallTime(Moment.now()),
                                rate,
                                why + " while it wrote " + Measure.FILLING.describe(rate) + " there",
                                true));
            }
        });
    }

    private boolean isLoud(double rate) {
        return rate > (double) rule.quietRate().count();
    }

    private static Optional<String> heldFor(Conduct job) {
        return job.sanctions()
                .hold()
                .map(Violation::rule)
                .filter(held -> held.measure() == Measure.FILLING)
                .flatMap(held -> held.threshold().mount());
    }
}
