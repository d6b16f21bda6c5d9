package org.jobfence.enforcer.internal.monitor;

import java.time.Duration;
import org.jobfence.enforcer.internal.control.Mechanism;
import org.jobfence.enforcer.internal.kernel.MonotonicTime;
import org.jobfence.enforcer.internal.kernel.Timers;
import org.jobfence.enforcer.internal.kernel.Wait;

/** Times a job's samples: often while the job is young, and less often as it ages. */
final class SampleTimer {
    private static final Duration FIRST = Duration.ofMillis(3);
    private static final long SHORTEST_NANOS = 10_000_000;
    private static final long LONGEST_NANOS = 1_000_000_000;
    // Without a cgroup, the samples are what enforces the memory limit.
    private static final long LONGEST_POLLING_NANOS = 100_000_000;
    private static final int SAMPLES_PER_AGE = 20;
    private static final int BATCHES_PER_INTERVAL = 8;
    // Whatever a sample costs, sampling takes at most a tenth of one CPU.
    private static final int IDLE_PER_WORK = 9;
    // A sample this late means that the enforcer was stopped or starved, and saw nothing of the job meanwhile.
    private static final Duration STALL = Duration.ofSeconds(5);

    private final Timers timers;
    private final SamplingBudget budget;
    private final boolean polling;
    private final Runnable sample;
    private final MonotonicTime began;
    private Wait next = Wait.NONE;
    private MonotonicTime due;
    private long previousCostNanos;
    private boolean stalled;
    private boolean stopped;

    SampleTimer(Timers timers, SamplingBudget budget, Mechanism memory, Runnable sample) {
        this.timers = timers;
        this.budget = budget;
        this.polling = !memory.isCgroup();
        this.sample = sample;
        began = timers.now();
        due = began;
    }

    /** Begins to sample a job that has had no sample since this time. */
    void start(MonotonicTime unsampledSince) {
        schedule(FIRST);
        due = unsampledSince;
    }

    void stop() {
        stalled = hasStalled();
        stopped = true;
        next.cancel();
    }

    /** Returns when the sample that is being taken began. The enforcer may have been stopped since. */
    MonotonicTime sampleBegan() {
        return due;
    }

    /** Tells whether the enforcer is coming out of a stall just now. */
    boolean isOverdue() {
        return !stopped && timers.hasPassed(STALL, due);
    }

    /** Tells whether the enforcer has stalled at any time during the job. */
    boolean hasStalled() {
        return stalled || isOverdue();
    }

    private void take() {
        stalled = hasStalled();
        MonotonicTime before = timers.now();
        due = before;
        try {
            sample.run();
        } finally {
            if (!stopped) {
                // The enforcer may have been stopped in the middle of the sample.
                stalled = hasStalled();
                schedule(nextInterval(before.since(began), timers.since(before)));
            }
        }
    }

    private Duration nextInterval(Duration age, Duration cost) {
        // The cheaper of the last two counts, so that one slow sample, as the first in a cold JVM is, opens no gap.
        long byCost = IDLE_PER_WORK * Math.min(cost.toNanos(), previousCostNanos);
        previousCostNanos = cost.toNanos();
        long byAge = Math.max(
                SHORTEST_NANOS,
                Math.min(polling ? LONGEST_POLLING_NANOS : LONGEST_NANOS, age.toNanos() / SAMPLES_PER_AGE));
        // However many jobs there are, a young one is sampled at each doubling of its age, so that its processes are
        // seen.
        long byBudget =
                polling ? 0 : Math.min(age.toNanos(), budget.shortestInterval().toNanos());
        return Duration.ofNanos(Math.max(Math.max(byAge, byBudget), Math.min(byCost, LONGEST_NANOS)));
    }

    private void schedule(Duration delay) {
        MonotonicTime now = timers.now();
        // A sample takes a fraction of the time when another has just brought its code into the processor's caches.
        long step =
                Math.max(1, Math.min(delay.toNanos(), budget.shortestInterval().toNanos()) / BATCHES_PER_INTERVAL);
        step = Long.highestOneBit(step);
        Duration rounded = delay.minusNanos(Math.floorMod(now.plus(delay).nanos(), step));
        due = now.plus(rounded);
        next = timers.after(rounded, this::take);
    }
}
