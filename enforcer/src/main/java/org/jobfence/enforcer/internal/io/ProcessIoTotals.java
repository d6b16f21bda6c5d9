package org.jobfence.enforcer.internal.io;

import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jobfence.enforcer.internal.kernel.ProcessId;
import org.jobfence.enforcer.internal.kernel.ProcessStat;

/**
 * Adds up /proc/PID/io over a job's processes. The kernel adds an exited process's counters to those of the process
 * that waits for it, so they end up in the front's. The sum over the front and the live processes therefore counts each
 * byte once.
 */
final class ProcessIoTotals {
    private final Optional<ProcessId> front;
    private final Optional<IoCounters> frontBefore;
    private final ProcessId main;
    private Map<Integer, Seen> seen = Map.of();
    private IoCounters ofFront = IoCounters.NONE;
    private IoCounters departed;
    private Optional<IoCounters> total = Optional.empty();

    /**
     * A process at the last reading.
     *
     * @param before its counters when it was attached to the job
     */
    private record Seen(ProcessStat stat, IoCounters counters, IoCounters before) {}

    /**
     * Starts from a new job's counters, or from those that a previous enforcer recorded.
     *
     * @param front the process that waits for the job and its orphans, if there is one
     */
    ProcessIoTotals(Optional<ProcessId> front, Optional<IoCounters> frontBefore, IoCounters departed, ProcessId main) {
        this.departed = departed;
        this.front = front;
        this.frontBefore = frontBefore;
        this.main = main;
    }

    Optional<IoCounters> total() {
        return total;
    }

    IoCounters departed() {
        return departed;
    }

    /**
     * Updates the total. Parents are read before their children, so a child that exits in between is missed until the
     * next reading rather than counted twice.
     */
    void read(Set<Integer> pids) {
        Optional<IoCounters> now = front.filter(process -> frontBefore.isPresent())
                .flatMap(process -> IoCounters.of(process.pid())
                        .filter(counters -> total.isEmpty() || process.stat().isPresent()));
        ofFront = now.map(counters -> counters.minus(frontBefore.orElseThrow())).orElse(ofFront);
        Map<Integer, Seen> living = new HashMap<>();
        pids.stream()
                .filter(pid -> !isFront(pid))
                .flatMap(pid -> ProcessStat.read(pid).stream())
                .sorted(Comparator.comparing(ProcessStat::id, ProcessId.BY_AGE))
                .forEach(stat -> readProcess(stat)
                        .ifPresent(process -> living.put(stat.id().pid(), process)));
        Map<Integer, Boolean> reachesByWaiter = new HashMap<>();
        seen.forEach((pid, process) -> {
            if (!living.containsKey(pid) && !reachesReadProcess(process, living, reachesByWaiter)) {
                departed = departed.plus(process.counters.minus(process.before));
            }
        });
        seen = living;
        if (now.isPresent() || !living.isEmpty() || total.isPresent()) {
            IoCounters sum = ofFront.plus(departed);
            for (Seen process : living.values()) {
                sum = sum.plus(process.counters.minus(process.before));
            }
            total = Optional.of(sum.max(total.orElse(sum)));
        }
    }

    private Optional<Seen> readProcess(ProcessStat stat) {
        Optional<Seen> earlier = Optional.ofNullable(seen.get(stat.id().pid()))
                .filter(known -> known.stat.id().isSame(stat.id()));
        boolean attached = ProcessId.BY_AGE.compare(stat.id(), main) < 0;
        return IoCounters.of(stat.id().pid())
                .map(counters -> new Seen(
                        stat, counters, earlier.map(Seen::before).orElse(attached ? counters : IoCounters.NONE)))
                // One that has been reaped since its stat was read may be in its parent's counters already.
                .or(() -> earlier.filter(any -> stat.id().stat().isPresent()));
    }

    /**
     * Tells whether an exited process's counters will be added to those of a process that we read.
     *
     * @param known the answers so far for each ancestor, so that a long chain of processes is walked only once
     */
    private boolean reachesReadProcess(Seen gone, Map<Integer, Seen> living, Map<Integer, Boolean> known) {
        Set<Integer> chain = new HashSet<>();
        int waiter = gone.stat.parent();
        Boolean reaches = known.get(waiter);
        while (reaches == null) {
            Seen parent = seen.get(waiter);
            if (!chain.add(waiter) || isFront(waiter)) {
                reaches = front.flatMap(ProcessId::stat).isPresent();
            } else if (parent == null || parent.stat.ignoresChildren()) {
                reaches = false;
            } else if (living.containsKey(waiter)) {
                reaches = true;
            } else {
                waiter = parent.stat.parent();
                reaches = known.get(waiter);
            }
        }
        for (int ancestor : chain) {
            known.put(ancestor, reaches);
        }
        return reaches;
    }

    private boolean isFront(int pid) {
        return front.isPresent() && front.get().pid() == pid;
    }
}
