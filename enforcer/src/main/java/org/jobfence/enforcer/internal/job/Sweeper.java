package org.jobfence.enforcer.internal.job;

import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import org.jobfence.enforcer.internal.kernel.Moment;
import org.jobfence.enforcer.internal.kernel.Self;
import org.jobfence.enforcer.internal.ledger.Entry;
import org.jobfence.enforcer.internal.ledger.Holder;
import org.jobfence.enforcer.internal.ledger.Ledger;
import org.jobfence.enforcer.internal.plan.Bookings;
import org.jobfence.enforcer.internal.plan.Caller;

/** Removes what dead holders left: processes, cgroups and bookings. Every step can be repeated. */
final class Sweeper {
    private static final Duration PATIENCE = Duration.ofSeconds(5);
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

    /** Tells whether all is gone. If not, the entry stays, marked so that later sweeps try again without waiting. */
    static boolean remove(Ledger.Lock lock, Entry entry, Fence fence) throws IOException {
        Moment began = Moment.now();
        while (!isGone(fence)) {
            fence.members.kill();
            if (entry.abandoned() ? began.isOlderThan(Duration.ofMillis(20)) : began.isOlderThan(PATIENCE)) {
                lock.put(entry.withMembers(fence.anchors()).asAbandoned());
                return false;
            }
            LockSupport.parkNanos(PAUSE_NANOS);
        }
        lock.remove(entry.key());
        return true;
    }

    private static boolean isGone(Fence fence) {
        return fence.members.pids().isEmpty() && fence.layout.remove();
    }

    /** A front that lives will start another enforcer, and an enforcer that lives will end the job itself. */
    private static boolean isStale(Entry entry) {
        Holder holder = entry.holder();
        return holder.realm().isOurs()
                && (entry.abandoned()
                        || (!holder.enforcer().isAlive() && !holder.front().isAlive()));
    }

    /** Sweeping the fence that we stand in would freeze or kill us halfway. */
    private static boolean isAroundUs(Entry entry) {
        return !Bookings.around(new Caller(Self.PROCESS, Self.UID), List.of(entry))
                .isEmpty();
    }
}
