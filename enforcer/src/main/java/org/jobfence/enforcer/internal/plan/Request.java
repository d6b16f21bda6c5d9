package org.jobfence.enforcer.internal.plan;

import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import org.jobfence.enforcer.Limits;
import org.jobfence.enforcer.internal.ledger.JobKey;

/**
 * A job that asks to run.
 *
 * @param command the start of its command, safe to print
 * @param environment looks up a variable that the job would inherit
 * @param labels kept with the job for the launcher
 */
public record Request(
        JobKey key,
        String command,
        Caller caller,
        Function<String, Optional<String>> environment,
        Limits limits,
        Rules rules,
        WhenFull whenFull,
        Map<String, String> labels) {
    /** What becomes of a job whose cores or memory are not free. */
    public enum WhenFull {
        REFUSE,
        QUEUE,
        /** It runs without them, since a scheduler has already sent it here. */
        SQUEEZE
    }

    public boolean queues() {
        return whenFull == WhenFull.QUEUE;
    }
}
