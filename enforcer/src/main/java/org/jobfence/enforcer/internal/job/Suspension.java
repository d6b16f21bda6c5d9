package org.jobfence.enforcer.internal.job;

import java.util.Optional;
import org.jobfence.enforcer.internal.kernel.Moment;
import org.jobfence.enforcer.internal.ledger.Entry;

/** What a suspension does to the ledger's entries, for a command and for a rule alike. */
final class Suspension {
    private Suspension() {}

    /** A command's suspension outlasts the rule for which the job may be held, unless that is root's and the command is not. */
    static Entry begun(Entry job, boolean byRoot) {
        boolean outranked = job.pauses().byRoot() && !byRoot;
        return job.start().isEmpty()
                ? job
                : job.withPauses(job.pauses().begun(Moment.now(), byRoot))
                        .withStanding(
                                outranked ? job.standing() : job.standing().withHold(Optional.empty()));
    }

    static Entry ended(Entry job) {
        return job.withPauses(job.pauses().ended(Moment.now()))
                .withStanding(job.standing().withHold(Optional.empty()));
    }
}
