package org.jobfence.enforcer.internal.ledger;

import java.time.Duration;
import java.util.Map;
import org.jobfence.enforcer.internal.kernel.Moment;
import org.jobfence.enforcer.internal.kernel.ProcessId;

/**
 * What was settled when a job was let go.
 *
 * @param reapedBefore CPU time of the children that the front had waited for by then
 * @param settings each limit file and the value that was read back
 * @param variables what jobfence set in the job's environment
 */
public record Start(
        ProcessId main,
        Moment at,
        Duration reapedBefore,
        Coverage coverage,
        Map<String, String> settings,
        Map<String, String> variables,
        Guests guests,
        Standing standing) {
    public Start withStanding(Standing changed) {
        return new Start(main, at, reapedBefore, coverage, settings, variables, guests, changed);
    }

    public Start withGuests(Guests changed) {
        return new Start(main, at, reapedBefore, coverage, settings, variables, changed, standing);
    }
}
