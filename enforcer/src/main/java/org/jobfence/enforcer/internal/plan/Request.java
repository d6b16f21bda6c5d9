package org.jobfence.enforcer.internal.plan;

import org.jobfence.enforcer.Limits;
import org.jobfence.enforcer.internal.ledger.JobKey;

/**
 * A job that asks to run.
 *
 * @param command the start of its command, safe to print
 * @param queues whether it waits its turn, rather than being refused, while the machine is full
 */
public record Request(JobKey key, String command, Caller caller, Limits limits, Rules rules, boolean queues) {}
