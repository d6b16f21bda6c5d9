package org.jobfence.enforcer.internal.job;

import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import org.jobfence.enforcer.internal.fence.Fence;
import org.jobfence.enforcer.internal.kernel.Clock;
import org.jobfence.enforcer.internal.kernel.Wait;
import org.jobfence.enforcer.internal.ledger.JobState;
import org.jobfence.enforcer.internal.ledger.Ledger;
import org.jobfence.enforcer.internal.ledger.LedgerEntry;
import org.jobfence.enforcer.internal.ledger.Transitions;
import org.jobfence.enforcer.internal.plan.Bookings;
import org.jobfence.enforcer.internal.policy.Violation;
import org.jobfence.enforcer.internal.polling.SignalFreezer;

/**
 * Freezes and thaws one job, for a command and for a policy alike, and keeps the ledger in step with the freezer.
 * Freezing a job freezes the jobs nested in it, so their wall time is stopped and restarted with its own.
 */
public final class Suspension {
    // An enforcer inside the job must not be frozen while it holds the ledger's lock, so a freeze waits for that lock.
    private static final Duration LOCK_TIMEOUT = Duration.ofSeconds(2);

    private final Clock clock;
    private final Ledger ledger;
    private final Fence fence;
    private final Supplier<LedgerEntry> latest;
    private Wait pendingFreeze = Wait.NONE;
    private boolean awaitingLock;

    Suspension(Clock clock, Ledger ledger, Fence fence, Supplier<LedgerEntry> latest) {
        this.clock = clock;
        this.ledger = ledger;
        this.fence = fence;
        this.latest = latest;
    }

    /** Records the suspension, and freezes the job. The arguments are those of {@link Transitions#suspended}. */
    public void suspend(boolean byRoot, Optional<Violation> rule) {
        record(byRoot, rule);
        freeze();
    }

    /** Thaws the job and the jobs inside it, whether or not that can be written to the ledger. */
    public void resume() {
        cancelFreeze();
        for (LedgerEntry member : withNestedJobs()) {
            ledger.amend(
                    member,
                    entry -> entry.state() == JobState.SUSPENDED ? Transitions.resumed(entry, clock.now()) : entry);
            if (member.state() == JobState.SUSPENDED && !member.isSameJob(latest.get())) {
                new Fence(member).freezer().thaw();
            }
        }
        fence.freezer().thaw();
    }

    /** Freezes the job without changing its state, as soon as the ledger's lock is free. */
    public void freeze() {
        if (!awaitingLock) {
            awaitingLock = true;
            pendingFreeze = ledger.withLockOrAfter(LOCK_TIMEOUT, this::freezeNow, frozen -> {});
        }
    }

    /** Undoes {@link #freeze}, unless the job has been suspended meanwhile. */
    public void thawUnlessSuspended() {
        if (latest.get().state() != JobState.SUSPENDED) {
            cancelFreeze();
            fence.freezer().thaw();
        }
    }

    /** Drops a freeze that still waits for the lock. */
    public void cancelFreeze() {
        awaitingLock = false;
        pendingFreeze.cancel();
    }

    /**
     * Deals with a job that the ledger has as suspended, but that is not frozen. Its wall time must not stand still
     * while it runs.
     */
    public void reconcile() {
        if (!awaitingLock && !fence.freezer().isFreezeRequested()) {
            ledger.tryWithLock(this::reconcileLocked);
        }
    }

    void record(boolean byRoot, Optional<Violation> rule) {
        LedgerEntry job = latest.get();
        for (LedgerEntry member : withNestedJobs()) {
            Optional<Violation> own = rule.filter(any -> member.isSameJob(job));
            ledger.amend(
                    member,
                    entry -> Transitions.isSuspendable(entry)
                            ? Transitions.suspended(entry, clock.now(), byRoot, own)
                            : entry);
        }
    }

    List<LedgerEntry> withNestedJobs() {
        return Bookings.withNestedJobs(latest.get(), ledger.entries());
    }

    /** A job that has begun to end meanwhile must be able to act on its warning signal. */
    private boolean freezeNow() {
        awaitingLock = false;
        boolean wanted = Transitions.isSuspendable(latest.get());
        if (wanted) {
            fence.freezer().freeze();
        }
        return wanted;
    }

    private void reconcileLocked() {
        LedgerEntry job = latest.get();
        boolean frozenByOuterJob = job.identity()
                .enclosing()
                .flatMap(ledger::read)
                .filter(outer -> outer.state() == JobState.SUSPENDED)
                .isPresent();
        if (job.state() != JobState.SUSPENDED
                || frozenByOuterJob
                || fence.freezer().isFreezeRequested()) {
            return;
        }
        // SIGSTOP can be undone by anyone, such as by fg, and is sent again. But if the ledger cannot be written,
        // it may have been jobfence resume, which could not record that. A cgroup is only thawed on purpose.
        ledger.amend(job, UnaryOperator.identity());
        if (fence.freezer() instanceof SignalFreezer
                && ledger.whyUnwritten(job.key()).isEmpty()) {
            fence.freezer().freeze();
        } else {
            resume();
        }
    }
}
