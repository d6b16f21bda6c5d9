package org.jobfence.enforcer.internal.job;

import java.util.Optional;
import org.jobfence.enforcer.internal.kernel.Moment;
import org.jobfence.enforcer.internal.kernel.Self;
import org.jobfence.enforcer.internal.ledger.Entry;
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
            job.amend(entry -> entry.withPauses(entry.pauses().begun(Moment.now(), byRoot))
                    .withStanding(entry.standing().withHold(Optional.of(violation))));
            job.freeze();
        }
    }

    void release(String why) {
        job.amend(entry -> entry.withPauses(entry.pauses().ended(Moment.now()))
                .withStanding(entry.standing().withHold(Optional.empty())));
        job.fence().freezer.thaw();
        listener.warn("job " + job.entry().key().id() + " goes on: " + why + ".");
    }
}
