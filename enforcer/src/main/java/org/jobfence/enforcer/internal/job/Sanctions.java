package org.jobfence.enforcer.internal.job;

import java.io.IOException;
import java.util.List;
import java.util.Optional;
import org.jobfence.enforcer.internal.kernel.Self;
import org.jobfence.enforcer.internal.ledger.Entry;
import org.jobfence.enforcer.internal.ledger.Ledger;
import org.jobfence.enforcer.internal.plan.Bookings;
import org.jobfence.enforcer.internal.policy.Measure;
import org.jobfence.enforcer.internal.policy.Rule;
import org.jobfence.enforcer.internal.policy.Violation;

/** Records the rules that a job breaks, and does what they say. */
final class Sanctions {
    private final Job job;
    private final Watch watch;
    private final Watch.Listener listener;

    Sanctions(Job job, Watch watch, Watch.Listener listener) {
        this.job = job;
        this.watch = watch;
        this.listener = listener;
    }

    boolean isEnding() {
        return watch.isEnding();
    }

    /** Returns the violation for which the job is suspended, unless somebody has resumed it since. */
    Optional<Violation> hold() {
        Entry entry = job.entry();
        return entry.standing().hold().filter(any -> entry.pauses().since().isPresent());
    }

    void impose(Violation found) {
        Rule rule = found.rule();
        Violation violation = job.entry().holder().terms().observeOnly() ? found.unenforced() : found;
        job.amend(entry -> entry.withStanding(entry.standing().with(violation)));
        listener.violated(violation);
        String name = "job " + job.entry().key().id();
        if (!violation.enforced()) {
            return;
        } else if (rule.action().ends()) {
            watch.endFor(violation);
        } else if (rule.action() == Rule.Action.NOTIFY
                || isEnding()
                || job.entry().pauses().since().isPresent()) {
            listener.warn("for " + name + ", " + violation + ".");
        } else {
            boolean byRoot = rule.bySite() && Self.UID == 0;
            boolean lifts = rule.when() == Rule.When.BLOCKED_WORKLOAD_ONLY || rule.measure() == Measure.FILLING;
            listener.warn(name + " is suspended: " + violation + ". It goes on when "
                    + (lifts
                            ? "there is room again"
                            : (byRoot ? "an administrator runs" : "you run") + " jobfence resume "
                                    + job.entry().key().id())
                    + ".");
            job.amend(entry -> Suspension.begun(entry, byRoot)
                    .withStanding(entry.standing().withHold(Optional.of(violation))));
            jobsInside()
                    .forEach(inner -> job.enforcer().ledger().amend(inner, latest -> Suspension.begun(latest, byRoot)));
            job.freeze();
        }
    }

    void release(String why) {
        job.amend(Suspension::ended);
        for (Entry inner : jobsInside()) {
            new Fence(job.enforcer().ledger().amend(inner, Suspension::ended)).freezer.thaw();
        }
        job.fence().freezer.thaw();
        listener.warn("job " + job.entry().key().id() + " goes on: " + why + ".");
    }

    /** They freeze with it, so their clocks must stand still too. */
    private List<Entry> jobsInside() {
        try (Ledger.Lock lock = job.enforcer().ledger().lock()) {
            List<Entry> family = Bookings.family(job.entry(), lock.entries());
            return family.subList(1, family.size());
        } catch (IOException noLedger) {
            return List.of();
        }
    }
}
