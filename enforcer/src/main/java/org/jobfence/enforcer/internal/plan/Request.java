package org.jobfence.enforcer.internal.plan;

import java.util.Optional;
import java.util.function.Function;
import org.jobfence.enforcer.Limits;
import org.jobfence.enforcer.internal.ledger.JobKey;

/**
 * A job that asks to run.
 *
 * @param command the start of its command, safe to print
 * @param environment looks up a variable that the job would inherit
 * @param queues whether it waits its turn, rather than being refused, while the machine is full
 */
public record Request(
        JobKey key,
        String command,
        Caller caller,
        Function<String, Optional<String>> environment,
        Limits limits,
        Rules rules,
        boolean queues) {}
