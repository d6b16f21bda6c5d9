package org.jobfence.enforcer.internal.job;

import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.locks.LockSupport;
import org.jobfence.enforcer.internal.kernel.Moment;
import org.jobfence.enforcer.internal.kernel.Self;
import org.jobfence.enforcer.internal.ledger.Entry;
import org.jobfence.enforcer.internal.ledger.Holder;
import org.jobfence.enforcer.internal.ledger.JobKey;
import org.jobfence.enforcer.internal.ledger.Ledger;
import org.jobfence.enforcer.internal.plan.Bookings;
import org.jobfence.enforcer.internal.plan.Caller;
import org.jobfence.enforcer.internal.scratch.Scratch;

/** Removes what dead holders left: processes, cgroups and bookings. Every step can be repeated. */
final class Sweeper {
    private static final Duration PATIENCE = Duration.ofSeconds(5);
    private static final Duration PATIENCE_WHEN_STUCK = Duration.ofMillis(20);
    private static final long PAUSE_NANOS = 2_000_000;

    private Sweeper() {}

    /** Returns the entries that remain. */
    static List<Entry> sweep(Ledger.Lock lock) throws IOException {
        List<Entry> entries = lock.entries();
        List<Entry> remaining = new ArrayList<>();
        for (Entry entry : entries) {
            if (!entry.holder().realm().isThisBoot()) {
                lock.remove(entry.key());
            } else if (!isStale(entry) || isAroundUs(entry) || !remove(lock, entry, new Fence(entry))) {
                remaining.add(entry);
            }
        }
        return remaining;
    }

    /** Sweeps, tries our own stuck jobs again without waiting for them, and returns the entries that went. */
    static List<Entry> upkeep(Ledger.Lock lock) throws IOException {
        List<Entry> removed = new ArrayList<>(lock.entries());
        Set<JobKey> kept = new HashSet<>();
        for (Entry entry : sweep(lock)) {
            boolean ours = entry.abandoned() && entry.holder().enforcer().isSame(Self.PROCESS);
            if (!ours || !remove(lock, entry, new Fence(entry), Duration.ZERO)) {
                kept.add(entry.key());
            }
        }
        removed.removeIf(entry -> kept.contains(entry.key()));
        return removed;
    }

    /** Tells whether all is gone. If not, the entry stays, marked so that later sweeps try again without waiting. */
    static boolean remove(Ledger.Lock lock, Entry entry, Fence fence) throws IOException {
        return remove(lock, entry, fence, entry.abandoned() ? PATIENCE_WHEN_STUCK : PATIENCE);
    }

    private static boolean remove(Ledger.Lock lock, Entry entry, Fence fence, Duration patience) throws IOException {
        Moment began = Moment.now();
        while (!isGone(fence) || !isScratchGone(entry)) {
            fence.members.kill();
            if (began.isOlderThan(patience)) {
                lock.put(entry.withMembers(fence.anchors()).asAbandoned());
                return false;
            }
            LockSupport.parkNanos(PAUSE_NANOS);
        }
        lock.remove(entry.key());
        return true;
    }

    private static boolean isGone(Fence fence) {
        // The kernel removes no cgroup that has a process.
        return fence.layout.dirs().isEmpty() ? fence.members.pids().isEmpty() : fence.layout.remove();
    }

    private static boolean isScratchGone(Entry entry) {
        return entry.scratch().isEmpty()
                || entry.scratch()
                        .get()
                        .pollRemoval()
                        .filter(Scratch.Removal::complete)
                        .isPresent();
    }

    /** A front that lives will start another enforcer, and an enforcer that lives will end the job itself. */
    private static boolean isStale(Entry entry) {
        Holder holder = entry.holder();
        return !holder.enforcer().isSame(Self.PROCESS)
                && holder.realm().isOurs()
                && (entry.abandoned()
                        || (!holder.enforcer().isAlive()
                                && !holder.front().isAlive()
                                && entry.guests().living().isEmpty()));
    }

    /** Sweeping the fence that we stand in would freeze or kill us halfway. */
    private static boolean isAroundUs(Entry entry) {
        return !Bookings.around(new Caller(Self.PROCESS, Self.UID), List.of(entry))
                .isEmpty();
    }
}
