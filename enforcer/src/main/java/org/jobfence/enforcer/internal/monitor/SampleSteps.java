package org.jobfence.enforcer.internal.monitor;

import java.util.Set;
import org.jobfence.enforcer.Limits;
import org.jobfence.enforcer.Resource;
import org.jobfence.enforcer.internal.job.Job;
import org.jobfence.enforcer.internal.job.LimitUpdate;
import org.jobfence.enforcer.internal.kernel.Clock;
import org.jobfence.enforcer.internal.kernel.MonotonicTime;
import org.jobfence.numa.Bytes;
import org.jspecify.annotations.Nullable;

/** The steps of one sample of a job, in their order. */
final class SampleSteps {
    private static final double ASK_FROM_SHARE = 0.7;
    private static final int ASKS_PER_LIMIT = 20;
    // The scheduler's command may run in the job's cgroup, and must not be what takes it over its limit.
    private static final Bytes ROOM_TO_ASK = Bytes.mebibytes(32);

    private final Clock clock;
    private final Job job;
    private final JobMonitor monitor;
    private final JobMonitor.Listener listener;
    private final SamplingBudget budget;
    private final SamplingFaults faults;
    private final UsageMeter meter;
    private final OomMonitor oom;
    private final PolicyMonitor policies;
    private final SuspensionCheck suspensionCheck;
    private final ThrashingCheck thrashingCheck;
    private @Nullable EarlyWarnings earlyWarnings;
    private long askedAtBytes;
    private MonotonicTime checkedAt;

    SampleSteps(
            Job job,
            JobMonitor monitor,
            JobMonitor.Listener listener,
            SamplingBudget budget,
            SamplingFaults faults,
            UsageMeter meter,
            OomMonitor oom,
            PolicyMonitor policies) {
        this.job = job;
        this.monitor = monitor;
        this.listener = listener;
        this.budget = budget;
        this.faults = faults;
        this.meter = meter;
        this.oom = oom;
        this.policies = policies;
        clock = job.enforcer().loop();
        checkedAt = clock.now();
        suspensionCheck = new SuspensionCheck(clock, job);
        thrashingCheck = new ThrashingCheck(job, meter, listener::warn);
    }

    void run() {
        monitor.watchMain();
        step(job::allowCredit);
        Set<Integer> pids = faults.read(meter::sample)
                .orElseGet(() -> faults.read(job.fence()::pids).orElse(Set.of()));
        monitor.sawProcesses(pids);
        if (!meter.isIdle()) {
            oom.check(false);
        }
        step(() -> job.followLoan(pids, meter.latest()));
        step(job::recordTrackedProcesses);
        step(suspensionCheck::run);
        step(() -> oom.killProcessOverItsLimit(pids, listener::warn).ifPresent(monitor::killForMemory));
        step(() -> meter.trackProcesses(monitor.wallTime(), job.entry().limits().get(Resource.MEMORY)));
        step(() -> policies.sample(pids, meter.isIdle()));
        boolean occasion = !meter.isIdle() && clock.hasPassed(budget.checkInterval(), checkedAt);
        if (occasion) {
            // Before the series takes this sample, so that the next enforcer has its memory for the gap.
            step(policies::saveSamples);
        }
        step(() -> meter.trace(monitor.wallTime(), policies.io().latest()));
        step(() -> thrashingCheck.run(monitor.wallTime()));
        step(this::warnEarly);
        step(this::askSchedulerAsMemoryGrows);
        if (occasion) {
            checkedAt = clock.now();
            runOccasionalSteps();
        }
    }

    /** These cost too much to run with every sample. */
    private void runOccasionalSteps() {
        step(monitor::checkForTampering);
        step(monitor::checkForCancellation);
        if (job.entry().updates().pending().isPresent()) {
            step(() -> LimitUpdate.finishIfAbandoned(job.enforcer(), job.entry()));
        }
    }

    private void warnEarly() {
        Limits limits = job.entry().limits();
        if (limits.has(Resource.SIGNAL) || limits.has(Resource.WARN_AT)) {
            earlyWarnings =
                    earlyWarnings == null ? new EarlyWarnings(faults, job, monitor, listener, meter) : earlyWarnings;
            earlyWarnings.check();
        }
    }

    /** A kill for memory cannot wait for an answer, so the scheduler is asked on the way there whether it has granted more. */
    private void askSchedulerAsMemoryGrows() {
        if (job.entry().identity().isScheduled() && meter.latest().isPresent()) {
            long limit = job.entry()
                    .statedLimits()
                    .get(Resource.MEMORY)
                    .orElse(Bytes.ZERO)
                    .count();
            long used = meter.latest().orElseThrow().needed().count();
            if ((double) used >= ASK_FROM_SHARE * (double) limit
                    && used >= askedAtBytes + limit / ASKS_PER_LIMIT
                    && limit - used >= ROOM_TO_ASK.count()) {
                askedAtBytes = used;
                listener.refreshRequest(Resource.MEMORY, () -> {});
            }
        }
    }

    /** Any step may end the job, and any may fail without stopping the others. */
    private void step(Runnable step) {
        if (!monitor.isOver()) {
            faults.run(step);
        }
    }
}
