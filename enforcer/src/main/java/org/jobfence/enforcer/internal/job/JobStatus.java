package org.jobfence.enforcer.internal.job;

import java.time.Duration;
import java.util.Optional;
import java.util.Set;
import org.jobfence.enforcer.internal.kernel.Moment;
import org.jobfence.enforcer.internal.ledger.Entry;
import org.jobfence.numa.Bytes;

/** A job as it stands now. */
public record JobStatus(
        Entry entry,
        State state,
        Duration wallTime,
        Optional<Duration> cpuTime,
        Optional<Bytes> memory,
        Set<Integer> pids) {
    /** Where a job is in its life. */
    public enum State {
        QUEUED,
        STARTING,
        RUNNING,
        SUSPENDED,
        ENDING,
        /** Over, but for processes that could not be killed. */
        STUCK
    }

    public static JobStatus of(Entry entry) {
        Duration wallTime = entry.wallTime(Moment.now());
        if (entry.start().isEmpty() || !entry.holder().realm().isOurs()) {
            return new JobStatus(entry, state(entry), wallTime, Optional.empty(), Optional.empty(), Set.of());
        }
        Fence fence = new Fence(entry);
        return new JobStatus(
                entry,
                state(entry),
                wallTime,
                fence.clock(entry.start().get().reapedBefore()).used(),
                fence.memoryInUse(),
                fence.pids());
    }

    private static State state(Entry entry) {
        if (entry.abandoned()) {
            return State.STUCK;
        } else if (entry.cause().isPresent()) {
            return State.ENDING;
        } else if (entry.start().isEmpty()) {
            return entry.placement().isEmpty() ? State.QUEUED : State.STARTING;
        }
        return entry.pauses().since().isPresent() ? State.SUSPENDED : State.RUNNING;
    }
}
