package org.jobfence.enforcer.internal.job;

import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import org.jobfence.enforcer.FenceException;
import org.jobfence.enforcer.Reason;
import org.jobfence.enforcer.internal.control.Freezer;
import org.jobfence.enforcer.internal.kernel.Moment;
import org.jobfence.enforcer.internal.kernel.ProcessId;
import org.jobfence.enforcer.internal.kernel.Processes;
import org.jobfence.enforcer.internal.kernel.Users;
import org.jobfence.enforcer.internal.ledger.Cause;
import org.jobfence.enforcer.internal.ledger.Entry;
import org.jobfence.enforcer.internal.ledger.Ledger;
import org.jobfence.enforcer.internal.ledger.Start;
import org.jobfence.enforcer.internal.plan.Bookings;
import org.jobfence.enforcer.internal.plan.Caller;
import org.jobfence.enforcer.internal.plan.Rules;
import org.jobfence.enforcer.internal.polling.Member;
import org.jobfence.enforcer.internal.polling.SignalFreezer;
import org.jobfence.numa.IdSet;

/** What a command can do to a job that another enforcer, or this one, is watching. It all goes through the ledger. */
public final class JobControl {
    private static final Duration FREEZE_PATIENCE = Duration.ofSeconds(10);
    private static final Duration REMOVAL_PATIENCE = Duration.ofSeconds(15);
    private static final Duration LOOK_AGAIN = Duration.ofMillis(20);

    private final Enforcer enforcer;
    private final Caller caller;
    private final String id;

    public JobControl(Enforcer enforcer, Caller caller, String id) {
        this.enforcer = enforcer;
        this.caller = caller;
        this.id = id;
    }

    /**
     * Freezes the job and stops its clock, and those of the jobs inside it.
     *
     * @param done is told whether every process has stopped
     */
    public void suspend(Consumer<Boolean> done) throws FenceException, IOException {
        Freezer freezer;
        try (Ledger.Lock lock = enforcer.ledger().lock()) {
            List<Entry> entries = Sweeper.sweep(lock);
            Entry job = running(entries);
            if (isInside(caller, job)) {
                throw new FenceException("job " + id
                        + " cannot suspend itself, since this command would freeze with it. Suspend it from outside.");
            }
            for (Entry member : Bookings.family(job, entries)) {
                lock.put(
                        member.start().isEmpty()
                                ? member
                                : member.withPauses(member.pauses().begun(Moment.now(), caller.uid() == 0)));
            }
            // Under the lock, so that no enforcer inside the job is frozen while it holds it.
            freezer = new Fence(job).freezer;
            freezer.freeze();
        }
        await(
                Moment.now(),
                FREEZE_PATIENCE,
                () -> {
                    if (freezer instanceof SignalFreezer && !freezer.isFrozen()) {
                        // A process may have forked as we stopped it.
                        freezer.freeze();
                    }
                    return freezer.isFrozen();
                },
                done);
    }

    public void resume() throws FenceException, IOException {
        try (Ledger.Lock lock = enforcer.ledger().lock()) {
            List<Entry> entries = Sweeper.sweep(lock);
            Entry job = running(entries);
            List<Entry> family = Bookings.family(job, entries);
            if (caller.uid() != 0
                    && family.stream().anyMatch(member -> member.pauses().byRoot())) {
                throw new FenceException("job " + id + " was suspended by root. Ask an administrator to resume it.");
            }
            for (Entry outer : entries) {
                if (job.holder().enclosing().filter(outer.key()::isSame).isPresent()
                        && outer.pauses().since().isPresent()) {
                    throw new FenceException("job " + id + " is inside job "
                            + outer.key().id() + ", which is suspended. Resume that one.");
                }
            }
            for (Entry member : family) {
                if (member.pauses().since().isPresent()) {
                    lock.put(member.withPauses(member.pauses().ended(Moment.now())));
                    new Fence(member).freezer.thaw();
                }
            }
        }
    }

    /**
     * Ends the job as cancelled: the warning signal, the grace, the kill. A queued job leaves the queue.
     *
     * @param done is given the processes that could not be killed
     */
    public void kill(Rules.Killing killing, Consumer<Set<Integer>> done) throws FenceException, IOException {
        Cause cause = new Cause(Reason.CANCELLED, Users.name(caller.uid()) + " ran jobfence kill");
        Entry job;
        try (Ledger.Lock lock = enforcer.ledger().lock()) {
            job = find(Sweeper.sweep(lock));
            lock.put(job.withCause(cause).withPauses(job.pauses().ended(Moment.now())));
        }
        Fence fence = new Fence(job);
        Optional<ProcessId> main = job.start().map(Start::main);
        fence.warn(killing.warning(), main);
        // Killing on v1 begins with a freeze, which from inside would never end. The job's own watch takes over.
        if (isInside(caller, job)) {
            done.accept(Set.of());
            return;
        }
        new Drain(
                        enforcer.loop(),
                        fence.members,
                        main,
                        survivors -> await(
                                Moment.now(),
                                survivors.isEmpty() ? REMOVAL_PATIENCE : Duration.ZERO,
                                () -> enforcer.ledger()
                                        .read(job.key())
                                        .filter(entry -> entry.holder()
                                                .front()
                                                .isSame(job.holder().front()))
                                        .isEmpty(),
                                removed -> done.accept(survivors)))
                .start(killing.grace());
    }

    /** Moves processes into the job. The memory that they hold already stays charged where it is. */
    public void attach(List<ProcessId> processes) throws FenceException, IOException {
        try (Ledger.Lock lock = enforcer.ledger().lock()) {
            List<Entry> entries = Sweeper.sweep(lock);
            Entry job = running(entries);
            if (job.pauses().since().isPresent()) {
                throw new FenceException(
                        "job " + id + " is suspended, and would freeze whatever joined it. Resume it first.");
            }
            List<ProcessId> outside = new ArrayList<>();
            for (ProcessId process : processes) {
                if (mustMove(process, job, entries)) {
                    outside.add(process);
                }
            }
            Fence fence = new Fence(job);
            IdSet cpus = job.placement().orElseThrow().cpus();
            for (ProcessId process : outside) {
                try {
                    fence.admit(
                            Member.attached(process, caller.process()),
                            cpus.isEmpty()
                                    ? Processes.affinity(job.holder().front().pid())
                                    : cpus);
                } catch (IOException failure) {
                    if (process.isAlive()) {
                        throw failure;
                    }
                }
            }
            lock.put(job.withMembers(fence.anchors()));
        }
    }

    /** Returns the job, which must be running. */
    public Entry running() throws FenceException, IOException {
        return running(enforcer.sweep());
    }

    private boolean mustMove(ProcessId process, Entry job, List<Entry> entries) throws FenceException {
        if (caller.uid() != 0 && !Processes.belongsWhollyTo(process.pid(), caller.uid())) {
            throw new FenceException(
                    "process " + process.pid() + " is not yours. Only its owner or root can attach it.");
        }
        List<Entry> around = Bookings.around(new Caller(process, caller.uid()), entries);
        if (around.stream().anyMatch(outer -> outer.key().isSame(job.key()))) {
            return false;
        }
        // Moving further in is fine; moving across would be a way out of a fence.
        if (!around.isEmpty()
                && Bookings.family(around.get(0), entries).stream()
                        .noneMatch(inner -> inner.key().isSame(job.key()))) {
            throw new FenceException("process " + process.pid() + " belongs to job "
                    + around.get(0).key().id() + ", and cannot leave its fence.");
        }
        for (Entry entry : entries) {
            if (entry.holder().enforcer().isSame(process)
                    || entry.holder().front().isSame(process)) {
                throw new FenceException("process " + process.pid() + " supervises job "
                        + entry.key().id()
                        + ", which must not share a fence with it. Attach a process that has not started a job.");
            }
        }
        return true;
    }

    private Entry running(List<Entry> entries) throws FenceException {
        Entry job = find(entries);
        if (job.start().isEmpty() || job.cause().isPresent() || job.abandoned()) {
            throw new FenceException("job " + id + (job.start().isEmpty() ? " has not started yet." : " is ending."));
        }
        return job;
    }

    private Entry find(List<Entry> entries) throws FenceException {
        for (Entry entry : entries) {
            if (entry.key().id().equals(id)
                    && entry.key().uid() == caller.uid()
                    && entry.holder().realm().isOurs()) {
                return entry;
            }
        }
        throw new FenceException("you have no job " + id + "; it may have ended. jobfence status lists the jobs.");
    }

    private static boolean isInside(Caller process, Entry job) {
        return !Bookings.around(process, List.of(job)).isEmpty();
    }

    private void await(Moment since, Duration patience, BooleanSupplier condition, Consumer<Boolean> done) {
        boolean met = condition.getAsBoolean();
        if (met || since.isOlderThan(patience)) {
            done.accept(met);
        } else {
            enforcer.loop().after(LOOK_AGAIN, () -> await(since, patience, condition, done));
        }
    }
}
