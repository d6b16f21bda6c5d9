package org.jobfence.enforcer.internal.job;

import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jobfence.enforcer.FenceException;
import org.jobfence.enforcer.Reason;
import org.jobfence.enforcer.internal.control.Freezer;
import org.jobfence.enforcer.internal.fence.Fence;
import org.jobfence.enforcer.internal.fence.KillSequence;
import org.jobfence.enforcer.internal.fence.SignalHandlers;
import org.jobfence.enforcer.internal.kernel.EventLoop;
import org.jobfence.enforcer.internal.kernel.MonotonicTime;
import org.jobfence.enforcer.internal.kernel.ProcessId;
import org.jobfence.enforcer.internal.kernel.ProcessStat;
import org.jobfence.enforcer.internal.kernel.Processes;
import org.jobfence.enforcer.internal.kernel.Result;
import org.jobfence.enforcer.internal.kernel.Signal;
import org.jobfence.enforcer.internal.ledger.JobIdentity;
import org.jobfence.enforcer.internal.ledger.JobKey;
import org.jobfence.enforcer.internal.ledger.JobState;
import org.jobfence.enforcer.internal.ledger.KillCause;
import org.jobfence.enforcer.internal.ledger.Ledger;
import org.jobfence.enforcer.internal.ledger.LedgerEntry;
import org.jobfence.enforcer.internal.ledger.StartRecord;
import org.jobfence.enforcer.internal.ledger.Transitions;
import org.jobfence.enforcer.internal.plan.Bookings;
import org.jobfence.enforcer.internal.plan.Caller;
import org.jobfence.enforcer.internal.plan.SiteRules;
import org.jobfence.enforcer.internal.polling.SignalFreezer;

/**
 * What a command does to one job: suspend, resume, kill and attach. The job's own enforcer may be another process, which
 * learns of the change from the ledger. Each method's result is a failure unless the change has taken effect.
 */
public final class JobControl {
    private static final Duration FREEZE_TIMEOUT = Duration.ofSeconds(10);
    private static final Duration REMOVAL_TIMEOUT = Duration.ofSeconds(15);
    // Killing and thawing go ahead without the ledger's lock if another process keeps it this long.
    private static final Duration URGENT_LOCK_TIMEOUT = Duration.ofSeconds(5);
    private static final Duration POLL_INTERVAL = Duration.ofMillis(20);

    private final Enforcer enforcer;
    private final EventLoop loop;
    private final Ledger ledger;
    private final Caller caller;
    private final String id;
    private final Optional<Integer> owner;

    /**
     * Names a job. Sweep first, so that a dead job with its id is not found.
     *
     * @param owner whose job it is; by default the caller's, or for root whoever's has that id
     */
    public JobControl(Enforcer enforcer, Caller caller, String id, Optional<Integer> owner) {
        this.enforcer = enforcer;
        this.caller = caller;
        this.id = id;
        this.owner = owner;
        loop = enforcer.loop();
        ledger = enforcer.ledger();
    }

    /** Freezes the job, and stops its wall time and that of the jobs inside it. The result is the job. */
    public void suspend(Consumer<Result<LedgerEntry>> done) {
        ledger.withLock(this::suspendLocked, Result.andThen(done, job -> awaitFrozen(job, done)));
    }

    /** Thaws a suspended job. One that is running already is left as it is. */
    public void resume(Consumer<Result<LedgerEntry>> done) {
        ledger.withLockOrAfter(URGENT_LOCK_TIMEOUT, this::resumeLocked, done);
    }

    /**
     * Ends the job as cancelled: the warning signal, the grace period, then SIGKILL. A queued job leaves the queue.
     *
     * @param how what the job's owner is told of the cause
     * @param signal is sent in place of the warning signal. With SIGKILL there is no grace period
     * @param done is called when the job's booking is free, with a warning for the caller if there is one
     */
    public void kill(
            String how,
            Optional<Signal> signal,
            Function<JobIdentity, SiteRules.Killing> killing,
            Consumer<Result<Optional<String>>> done) {
        ledger.withLockOrAfter(
                URGENT_LOCK_TIMEOUT,
                () -> cancelLocked(how),
                Result.andThen(
                        done,
                        job -> killProcesses(
                                job, signal, killing.apply(job.identity()).forJob(job.limits()), done)));
    }

    /** Changes the job's limits, whole or not at all. */
    public void update(UpdateRequest request, Consumer<Result<LimitUpdate.Done>> done) {
        new LimitUpdate(enforcer, this::running, request, done).start();
    }

    /** Sends a signal to the processes that handle it, and lets the job run on. */
    public LedgerEntry signal(Signal signal, boolean mainOnly) throws FenceException {
        LedgerEntry job = running();
        if (!SignalHandlers.send(job, new Fence(job), signal, mainOnly, () -> {})) {
            throw new FenceException("nothing was sent, since " + SignalHandlers.whyNone(job, signal, mainOnly));
        }
        return job;
    }

    /** Moves processes into the job. The memory that they hold already stays charged where it is. */
    public void attach(List<ProcessId> processes, Consumer<Result<LedgerEntry>> done) {
        new Attachment(enforcer, caller, this::attachable, processes).start(done);
    }

    /**
     * Adds a task that keeps the job open. The result is empty if the job has not started yet, or is ending. It is a refusal
     * if the job's enforcer cannot be told, and so would kill the task when the others have exited.
     */
    public void keepOpenFor(ProcessId task, Consumer<Result<Optional<LedgerEntry>>> done) {
        ledger.withLock(() -> addTaskLocked(task), done);
    }

    /** Returns the job, which must be running or suspended. */
    public LedgerEntry running() throws FenceException {
        LedgerEntry job = find();
        if (!Transitions.isSuspendable(job) || (job.isKept() && job.tasks().closed())) {
            throw new FenceException("job " + id + (job.start().isEmpty() ? " has not started yet." : " is ending."));
        }
        return job;
    }

    private Optional<LedgerEntry> addTaskLocked(ProcessId task) throws FenceException {
        Optional<LedgerEntry> open = ledger.read(new JobKey(owner.orElse(caller.uid()), id))
                .filter(job -> Transitions.isSuspendable(job) && !job.tasks().closed())
                .map(job -> ledger.amend(
                        job, latest -> latest.withTasks(latest.tasks().with(task))));
        Optional<String> unwritten = open.flatMap(this::whyItsEnforcerCannotKnow);
        if (unwritten.isPresent()) {
            ledger.discardUnwritten(open.orElseThrow().key());
            throw new FenceException("the task cannot join job " + id + ": " + unwritten.get() + ".");
        }
        return open;
    }

    private LedgerEntry suspendLocked() throws FenceException {
        LedgerEntry job = running();
        if (isInside(job)) {
            throw new FenceException("job " + id
                    + " cannot suspend itself, since this command would freeze with it. Suspend it from outside.");
        }
        Suspension suspension = suspensionOf(job);
        suspension.record(caller.uid() == 0, Optional.empty());
        Optional<String> unwritten = whyItsEnforcerCannotKnow(job);
        if (unwritten.isPresent()) {
            suspension.withNestedJobs().forEach(member -> ledger.discardUnwritten(member.key()));
            throw new FenceException("job " + id + " was not suspended, since its time limit would have run on: "
                    + unwritten.get() + ".");
        }
        suspension.freeze();
        return job;
    }

    private void awaitFrozen(LedgerEntry job, Consumer<Result<LedgerEntry>> done) {
        Freezer freezer = new Fence(job).freezer();
        BooleanSupplier frozen = () -> {
            if (freezer instanceof SignalFreezer && !freezer.isFrozen()) {
                // A process may have forked as it was stopped.
                freezer.freeze();
            }
            return freezer.isFrozen();
        };
        await(
                loop.now().plus(FREEZE_TIMEOUT),
                frozen,
                met -> done.accept(
                        met
                                ? () -> job
                                : refusal(
                                        "some processes of job " + id
                                                + " have not stopped yet. They may be waiting for a disk or file server, and will stop when it answers.")));
    }

    private LedgerEntry resumeLocked() throws FenceException {
        LedgerEntry job = running();
        Suspension suspension = suspensionOf(job);
        if (caller.uid() != 0
                && suspension.withNestedJobs().stream()
                        .anyMatch(member -> member.suspendedTime().byRoot())) {
            throw new FenceException("job " + id + " was suspended by root. Ask an administrator to resume it.");
        }
        Optional<LedgerEntry> outer =
                job.identity().enclosing().flatMap(ledger::read).filter(found -> found.state() == JobState.SUSPENDED);
        if (outer.isPresent()) {
            throw new FenceException("job " + id + " is inside job "
                    + outer.get().key().id() + ", which is suspended. Resume that one.");
        }
        // Thawed even if the entry says running: its enforcer may have frozen it, and failed to write that.
        suspension.resume();
        Optional<ProcessStat> main = job.start().flatMap(start -> start.main().stat());
        if (job.state() == JobState.RUNNING
                && main.filter(ProcessStat::isStopped).isPresent()) {
            throw new FenceException(
                    "job " + id
                            + " is not suspended, but stopped by a signal, as from Ctrl-Z or its scheduler. Continue it the same way: with fg, kill -CONT or the scheduler's command.");
        }
        return job;
    }

    /** Returns the entry as it was before. */
    private LedgerEntry cancelLocked(String how) throws FenceException {
        LedgerEntry job = find();
        ledger.amend(job, latest -> Transitions.ending(latest, new KillCause(Reason.CANCELLED, how), loop.now()));
        return job;
    }

    private void killProcesses(
            LedgerEntry job,
            Optional<Signal> signal,
            SiteRules.Killing killing,
            Consumer<Result<Optional<String>>> done) {
        Fence fence = new Fence(job);
        Optional<ProcessId> main = job.start().map(StartRecord::main);
        Optional<String> warning = whyItsEnforcerCannotKnow(job)
                .map(why -> "job " + id + " is killed, but its report will show a signal and not this command: " + why
                        + ".");
        // Under the Java API or a prolog, the process that asked for the fence is no front.
        boolean hasFront = !job.identity().isScheduled()
                && !job.identity().front().isSame(job.identity().enforcer());
        if (warning.isPresent() && main.isEmpty() && hasFront) {
            // It has no process yet, and its enforcer cannot read that it is cancelled.
            job.identity().front().signal(Signal.TERMINATE);
        }
        // A grace period would let a job run that root has suspended.
        boolean atOnce = job.suspendedTime().byRoot() && caller.uid() != 0;
        if (!atOnce) {
            fence.warn(signal.orElse(killing.warning()), main);
        }
        if (isInside(job)) {
            // Killing on v1 begins with a freeze, which from inside would never end. The job's own monitor takes over.
            done.accept(() -> warning);
            return;
        }
        new KillSequence(loop, fence.jobProcesses, main, survivors -> awaitRemoval(job, survivors, warning, done))
                .start(atOnce || signal.equals(Optional.of(Signal.KILL)) ? Duration.ZERO : killing.grace());
    }

    private void awaitRemoval(
            LedgerEntry job,
            Set<Integer> survivors,
            Optional<String> warning,
            Consumer<Result<Optional<String>>> done) {
        if (!survivors.isEmpty()) {
            done.accept(refusal("job " + id + " is cancelled, but " + Processes.describe(survivors)
                    + " could not be killed. An administrator can check for a dead disk or file server."));
            return;
        }
        // In a read-only ledger the entry stays, but is dead once its enforcer and front have exited.
        BooleanSupplier free = () -> ledger.read(job.key())
                .filter(job::isSameJob)
                .filter(entry -> entry.identity().enforcer().isAlive()
                        || entry.identity().front().isAlive())
                .isEmpty();
        await(
                loop.now().plus(REMOVAL_TIMEOUT),
                free,
                met -> done.accept(
                        met
                                ? () -> warning
                                : refusal(
                                        "the processes of job " + id
                                                + " are gone, but its cores and memory are still booked. Its enforcer, process "
                                                + job.identity().enforcer().pid()
                                                + ", may be stopped, or its scratch folder may hang; an administrator can check both.")));
    }

    private LedgerEntry attachable() throws FenceException {
        LedgerEntry job = running();
        if (job.state() == JobState.SUSPENDED) {
            throw new FenceException(
                    "job " + id + " is suspended, and would freeze whatever joined it. Resume it first.");
        }
        return job;
    }

    private LedgerEntry find() throws FenceException {
        int uid = owner.orElse(caller.uid());
        if (caller.uid() != 0 && uid != caller.uid()) {
            throw new FenceException("only its owner or root can act on a job.");
        }
        List<LedgerEntry> named = ledger.entries().stream()
                .filter(entry -> entry.key().id().equals(id)
                        && entry.identity().pidScope().isOurs())
                .toList();
        for (LedgerEntry entry : named) {
            if (entry.key().uid() == uid) {
                return entry;
            }
        }
        if (named.isEmpty() || owner.isPresent()) {
            throw new FenceException((uid == caller.uid() ? "you have" : "that user has") + " no job " + id
                    + "; it may have ended. jobfence status lists the jobs.");
        } else if (caller.uid() != 0) {
            throw new FenceException("job " + id + " is another user's. Only its owner or root can act on it.");
        } else if (named.size() > 1) {
            throw new FenceException("several users have a job " + id + ". Say whose with --user.");
        }
        return named.get(0);
    }

    private Suspension suspensionOf(LedgerEntry job) {
        return new Suspension(loop, ledger, new Fence(job), () -> ledger.latest(job));
    }

    /** An unwritten change reaches the job's enforcer only if that is this process. */
    private Optional<String> whyItsEnforcerCannotKnow(LedgerEntry job) {
        return job.isOurs() ? Optional.empty() : ledger.whyUnwritten(job.key());
    }

    private boolean isInside(LedgerEntry job) {
        return !Bookings.around(caller, List.of(job)).isEmpty();
    }

    private void await(MonotonicTime deadline, BooleanSupplier condition, Consumer<Boolean> done) {
        boolean met = condition.getAsBoolean();
        if (met || deadline.isBefore(loop.now())) {
            done.accept(met);
        } else {
            loop.after(POLL_INTERVAL, () -> await(deadline, condition, done));
        }
    }

    private static <T> Result<T> refusal(String message) {
        return () -> {
            throw new FenceException(message);
        };
    }
}
