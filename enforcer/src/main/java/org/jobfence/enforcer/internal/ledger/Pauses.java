package org.jobfence.enforcer.internal.ledger;

import java.time.Duration;
import java.util.Optional;
import org.jobfence.enforcer.internal.kernel.Moment;

/**
 * The time for which jobfence has suspended a job, which is not wall time.
 *
 * @param past the suspensions that are over
 * @param since the start of the current one
 * @param byRoot whether root made the current one, which the owner then cannot undo
 */
public record Pauses(Duration past, Optional<Moment> since, boolean byRoot) {
    public static final Pauses NONE = new Pauses(Duration.ZERO, Optional.empty(), false);

    public Duration total(Moment now) {
        return since.isPresent() ? past.plus(now.since(since.get())) : past;
    }

    public Pauses begun(Moment now, boolean root) {
        return new Pauses(past, Optional.of(since.orElse(now)), byRoot || root);
    }

    public Pauses plus(Duration more) {
        return new Pauses(past.plus(more), since, byRoot);
    }

    public Pauses ended(Moment now) {
        return new Pauses(total(now), Optional.empty(), false);
    }
}
