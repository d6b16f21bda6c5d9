package org.jobfence.enforcer.internal.job;

import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jobfence.enforcer.OomPolicy;
import org.jobfence.enforcer.Reason;
import org.jobfence.enforcer.Resource;
import org.jobfence.enforcer.internal.cgroup.HugePages;
import org.jobfence.enforcer.internal.control.Mechanism;
import org.jobfence.enforcer.internal.kernel.EventLoop;
import org.jobfence.enforcer.internal.kernel.Moment;
import org.jobfence.enforcer.internal.kernel.ProcessId;
import org.jobfence.enforcer.internal.kernel.Signal;
import org.jobfence.enforcer.internal.ledger.Cause;
import org.jobfence.enforcer.internal.ledger.Entry;
import org.jobfence.enforcer.internal.ledger.Start;
import org.jobfence.enforcer.internal.outcome.Ending;
import org.jobfence.enforcer.internal.outcome.Figures;
import org.jobfence.enforcer.internal.outcome.Findings;
import org.jobfence.enforcer.internal.outcome.Verdict;
import org.jobfence.enforcer.internal.policy.Violation;
import org.jobfence.numa.Bytes;
import org.jspecify.annotations.Nullable;

/** Follows one job from its release to its verdict. Events decide; samples only measure. */
public final class Watch {
    // On v1 the event comes just before the kill is counted.
    private static final List<Duration> AFTER_OOM_EVENT =
            List.of(Duration.ofMillis(5), Duration.ofMillis(100), Duration.ofSeconds(1));

    private final EventLoop loop;
    private final Job job;
    private final Listener listener;
    private final Meter meter;
    private final Deadlines deadlines;
    private final OomJudge judge;
    private final Sampler sampler;
    private final Vigil vigil;
    private final Conduct conduct;
    private Moment checkedAt = Moment.now();
    private Optional<String> breach = Optional.empty();
    private Optional<Cause> firstOomKill = Optional.empty();
    private @Nullable Ending ending;
    private Duration reapedCpu = Duration.ZERO;
    private @Nullable Moment endedAt;
    private @Nullable Set<Integer> survivors;
    private boolean draining;
    private boolean endedAlone;
    private boolean concluded;
    private int leftovers;

    /** Hears what the watch finds. */
    public interface Listener {
        void warn(String warning);

        default void violated(Violation violation) {}

        void concluded(Verdict verdict);
    }

    Watch(EventLoop loop, Job job, Listener listener) throws IOException {
        this.loop = loop;
        this.job = job;
        this.listener = listener;
        Fence fence = job.fence();
        meter = new Meter(
                fence,
                fence.clock(job.entry().start().map(Start::reapedBefore).orElse(Duration.ZERO)),
                !job.wasAdopted());
        deadlines = new Deadlines(loop, job::refresh, meter, this::deadlinePassed);
        vigil = new Vigil(loop, job);
        conduct = new Conduct(loop, job, meter, new Sanctions(job, this, listener));
        sampler = new Sampler(loop, job.pace(), job.coverage().overall(), this::sample);
        fence.memory.onOomEvent(loop, this::oomEvent);
        judge = new OomJudge(fence.memory, fence.layout.name(), new MemorySurroundings(job::refresh, job.machine()));
    }

    void start() {
        sampler.start();
        job.enforcer().conducts().add(conduct);
        deadlines.arm(job.entry());
        // An enforcer before us may have begun to end the job, or it was cancelled before it ever ran.
        job.entry()
                .cause()
                .ifPresent(cause -> drain(job.wasAdopted() ? job.killing().grace() : Duration.ZERO));
    }

    /** Takes the news that the main process is gone. */
    public void mainEnded(Ending how, Duration cpuReaped, Duration ago) {
        if (ending != null) {
            return;
        }
        ending = how;
        vigil.cancel();
        if (job.entry().holder().isScheduled()) {
            job.amend(entry -> entry.withGuests(entry.guests().asClosed()));
        }
        reapedCpu = cpuReaped;
        endedAt = new Moment(Moment.now().nanos() - (job.wasAdopted() ? ago.toNanos() : 0));
        boolean empty = job.fence().members.seemsEmpty();
        examineMemory(how.exitCode() == 128 + Signal.KILL.number());
        if (!draining && empty) {
            draining = true;
            endedAlone = true;
            deadlines.cancel();
            survivors = Set.of();
        } else if (!draining) {
            Set<Integer> left = job.fence().members.pids();
            leftovers = left.size();
            // The front may not have reaped them by the time of the verdict.
            conduct.io().read(left);
            // Whoever cancelled the job from outside is giving the rest their grace.
            drain(
                    leftovers > 0 && job.refresh().cause().isPresent()
                            ? job.killing().grace()
                            : Duration.ZERO);
        }
        concludeIfOver();
    }

    /** Tells whether a job whose main process has just ended has guests, and nothing else is ending it. */
    public boolean isKeptByGuests(Ending how) {
        examineMemory(how.exitCode() == 128 + Signal.KILL.number());
        return !draining && !job.refresh().guests().living().isEmpty();
    }

    /** Takes the job as ended when its last guest has, with this ending unless the main process is a guest too. */
    public void awaitGuests(Ending how) {
        vigil.begin(how, last -> mainEnded(last, Duration.ZERO, Duration.ZERO));
    }

    /** Ends a job whose parent is gone, so that nobody will see its main process end. */
    public void parentLost(String how) {
        if (ending == null) {
            examineMemory(false);
            end(new Cause(Reason.CANCELLED, how), Optional.empty(), Duration.ZERO);
            mainEnded(new Ending.Unseen(), Duration.ZERO, Duration.ZERO);
        }
    }

    /** Ends the job as cancelled: the warning signal, the grace, the kill. */
    public void cancel(String how) {
        endWithWarning(new Cause(Reason.CANCELLED, how));
    }

    boolean isEnding() {
        return draining;
    }

    /** Ends the job for a broken rule, or if it has just ended by itself, fails it. */
    void endFor(Violation violation) {
        Cause cause = new Cause(violation.rule().measure().reason(), violation.toString());
        if (concluded) {
            job.amend(entry -> entry.withCause(cause));
        } else {
            endWithWarning(cause);
        }
    }

    private void deadlinePassed(Reason reason) {
        // The news of its end may be on its way.
        if (vigil.isKept() || job.main().filter(ProcessId::isAlive).isPresent()) {
            endWithWarning(new Cause(reason, ""));
        }
    }

    private void endWithWarning(Cause cause) {
        examineMemory(false);
        end(cause, Optional.of(job.killing().warning()), job.killing().grace());
    }

    private void end(Cause cause, Optional<Signal> warning, Duration grace) {
        if (draining) {
            return;
        }
        job.amend(entry -> entry.withCause(cause).withPauses(entry.pauses().ended(Moment.now())));
        warning.ifPresent(signal -> job.fence().warn(signal, job.main()));
        drain(grace);
    }

    private void drain(Duration grace) {
        draining = true;
        deadlines.cancel();
        if (job.entry().cause().isPresent()) {
            meter.noteKill(wallTime());
        }
        new Drain(loop, job.fence().members, ending == null ? job.main() : Optional.empty(), left -> {
                    survivors = left;
                    // Guests outside the fence are waiting to hear why it was ended.
                    vigil.end();
                    concludeIfOver();
                })
                .start(grace);
    }

    private void oomEvent() {
        if (!concluded && firstOomKill.isEmpty()) {
            examineMemory(false);
            for (Duration delay : firstOomKill.isEmpty() && job.coverage().overall() == Mechanism.CGROUP_V1
                    ? AFTER_OOM_EVENT
                    : List.<Duration>of()) {
                loop.after(delay, () -> examineMemory(false));
            }
        }
    }

    private void examineMemory(boolean diedOfSigkill) {
        if (concluded) {
            return;
        }
        firstOomKill = judge.examine(diedOfSigkill);
        if (firstOomKill.isPresent()) {
            meter.noteKill(wallTime());
        }
        if (firstOomKill.isPresent()
                && job.entry().limits().get(Resource.ON_OOM).orElse(OomPolicy.END) == OomPolicy.END) {
            end(firstOomKill.get(), Optional.empty(), job.killing().oomGrace());
        }
    }

    private void sample() {
        Set<Integer> pids = meter.sample();
        examineMemory(false);
        if (!concluded) {
            job.recordAnchors();
            job.keepSuspended();
            job.discountStop();
            limitEachProcess(pids);
        }
        if (!concluded) {
            conduct.sample(pids);
            meter.trace(wallTime(), conduct.io().latest());
        }
        if (!concluded && checkedAt.isOlderThan(job.pace().betweenChecks())) {
            checkedAt = Moment.now();
            checkFence();
            // The kill command ends the job itself, unless it dies first.
            if (!draining && job.refresh().cause().isPresent()) {
                drain(job.killing().grace());
            }
        }
    }

    private void limitEachProcess(Set<Integer> pids) {
        Optional<Bytes> limit =
                draining ? Optional.empty() : job.entry().limits().get(Resource.PROCESS_MEMORY);
        limit.flatMap(most -> LargestProcess.among(pids)
                        .filter(largest -> largest.memory().exceeds(most)))
                .ifPresent(over -> {
                    end(
                            new Cause(Reason.MEMORY_LIMIT, over.toString()),
                            Optional.empty(),
                            job.killing().oomGrace());
                    over.process().signal(Signal.KILL);
                });
    }

    private void checkFence() {
        if (breach.isEmpty()) {
            breach = job.fence()
                    .breach(ending == null ? job.main() : Optional.empty())
                    .map(how -> "the fence around job " + job.entry().key().id()
                            + " was lost, so its limits may not have held: " + how
                            + ". If systemd did this, run jobfence in a unit with Delegate=yes.");
            breach.ifPresent(listener::warn);
        }
    }

    private void concludeIfOver() {
        // A main process that cannot be killed will never be reported as ended.
        if (concluded || survivors == null || (ending == null && survivors.isEmpty())) {
            return;
        }
        concluded = true;
        sampler.stop();
        checkFence();
        // With no process left, nothing can have been killed since the main one ended.
        firstOomKill = endedAlone ? firstOomKill : judge.examine(false);
        job.enforcer().conducts().remove(conduct);
        job.refresh();
        Duration wallTime = wallTime();
        Set<Integer> left = survivors;
        conduct.conclude(() -> giveVerdict(wallTime, left));
    }

    private Duration wallTime() {
        return job.entry().wallTime(endedAt == null ? Moment.now() : endedAt);
    }

    private void giveVerdict(Duration wallTime, Set<Integer> left) {
        Entry entry = job.entry()
                .withStanding(job.entry().standing().withUse(conduct.figures(wallTime), conduct.scratchPeak()));
        Findings findings = new Findings(
                firstOomKill,
                judge.kills(),
                entry.limits().has(Resource.PROCESSES) ? job.fence().pids.refusedForks() : 0,
                job.fence().hugePages().map(HugePages::refusals).orElse(0L),
                leftovers,
                left,
                breach,
                job.wasAdopted(),
                conduct.scratchLeft());
        if (entry.cause().isPresent() || firstOomKill.isPresent()) {
            meter.noteKill(wallTime);
        }
        Figures figures = meter.conclude(wallTime, reapedCpu, conduct.io().latest());
        job.fence().close();
        if (!left.isEmpty() || findings.scratchLeft().isPresent()) {
            job.giveUpKilling();
        }
        listener.concluded(
                new Verdict(entry, job.coverage(), ending == null ? new Ending.Unseen() : ending, figures, findings));
    }
}
