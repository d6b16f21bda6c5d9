package org.jobfence.enforcer.internal.usage;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jobfence.enforcer.internal.kernel.KilledProcess;
import org.jobfence.enforcer.internal.usage.ProcessSource.Status;
import org.jobfence.numa.Bytes;

/** Follows the memory of each of a job's processes, and remembers the largest of those that have exited. */
public final class ProcessTracker {
    public static final int MOST_REPORTED = 5;

    // The processes are read again only if they are other ones, or the job's memory has changed by a hundredth.
    private static final int SMALLEST_CHANGE = 100;
    // Even an MPI program that does nothing is larger. Most jobs' shells are not, which saves them a thread.
    private static final Bytes SMALLEST_RANK = Bytes.mebibytes(2);
    // For so long after a process was last seen, its pid is taken to mean no other.
    private static final Duration PID_NOT_REUSED = Duration.ofSeconds(10);

    private final ProcessSource source;
    private final Map<Integer, Tracked> living = new HashMap<>();
    private List<Tracked> justExited = List.of();
    private List<Tracked> largestExited = List.of();
    private Set<Integer> pidsRead = Set.of();
    private Bytes neededRead = Bytes.ZERO;
    private Bytes neededWithRoom = Bytes.ZERO;
    private Duration roomAt = Duration.ZERO;
    private Duration now = Duration.ZERO;

    /** How a process grew while the job used up the last of its memory. */
    public record Growth(ProcessUse process, Bytes from, Bytes to, Duration within) {}

    /** It is ordered by peak, the largest first. */
    private static final class Tracked implements Comparable<Tracked> {
        private final int pid;
        private final Duration firstSeen;
        private Duration lastSeen;
        private String name;
        private Optional<Integer> rank = Optional.empty();
        private boolean rankSought;
        private boolean oomKilled;
        private Bytes latest = Bytes.ZERO;
        private Bytes previous = Bytes.ZERO;
        private Bytes peak = Bytes.ZERO;
        private Bytes withRoom = Bytes.ZERO;
        private MemoryCurve curve = MemoryCurve.EMPTY;

        Tracked(int pid, String name, Duration at) {
            this.pid = pid;
            this.name = name;
            firstSeen = at;
            lastSeen = at;
        }

        void note(Duration at, Bytes memory) {
            previous = latest;
            latest = memory;
            peak = peak.max(memory);
            curve = curve.then(at, memory);
        }

        ProcessUse toUse() {
            Bytes early = curve.peakBetween(firstSeen, firstSeen.plus(lastSeen).dividedBy(2));
            Bytes growth = curve.peakBetween(firstSeen, lastSeen).minus(early);
            return new ProcessUse(pid, name, rank, peak, growth, oomKilled, curve);
        }

        @Override
        public int compareTo(Tracked other) {
            int byPeak = other.peak.compareTo(peak);
            return byPeak != 0 ? byPeak : Integer.compare(pid, other.pid);
        }
    }

    public ProcessTracker(ProcessSource source) {
        this.source = source;
    }

    /**
     * Takes a sample.
     *
     * @param at the job's run time
     * @param needed the memory of the whole job
     */
    public void sample(Duration at, Set<Integer> pids, Bytes needed, Optional<Bytes> limit) {
        Bytes grownSince = Bytes.ZERO;
        if (!pids.equals(pidsRead)
                || Math.abs(needed.count() - neededRead.count()) > neededRead.count() / SMALLEST_CHANGE) {
            read(at, pids);
            for (Tracked process : living.values()) {
                grownSince = grownSince.plus(process.latest.minus(process.previous));
            }
            grownSince = grownSince.minus(needed.minus(neededRead));
            neededRead = needed;
        }
        now = at;
        // The processes are read after the job. If they have grown by more than it has, its room may be gone already.
        boolean hasRoom = limit.isPresent()
                && needed.count() <= limit.get().count() / 10 * 9
                && grownSince.count() <= limit.get().count() / 20;
        for (Tracked process : living.values()) {
            process.lastSeen = at;
            process.withRoom = hasRoom ? process.latest : process.withRoom;
        }
        if (hasRoom) {
            neededWithRoom = needed;
            roomAt = at;
        }
    }

    /** Reads these processes now, and takes all others to have exited. */
    public void read(Duration at, Set<Integer> pids) {
        pidsRead = pids;
        now = at;
        Map<Integer, Tracked> missing = new HashMap<>(living);
        for (int pid : pids) {
            Optional<Status> status = source.status(pid);
            if (status.isPresent() && !isDying(pid)) {
                missing.remove(pid);
                note(pid, status.get());
            }
        }
        justExited = new ArrayList<>(missing.values());
        for (Tracked process : justExited) {
            living.remove(process.pid);
            process.curve = process.curve.then(at, Bytes.ZERO);
        }
        largestExited = largestOf(largestExited, justExited);
        for (Tracked process : largestOf(List.of(), new ArrayList<>(living.values()))) {
            if (!process.rankSought && process.peak.exceeds(SMALLEST_RANK)) {
                process.rankSought = true;
                source.findRank(process.pid, rank -> process.rank = Optional.of(rank));
            }
        }
    }

    /** Tells whether this process was in the job at one of the last two readings, or is a large one that just exited. */
    public boolean hasSeen(int pid) {
        return source.hasPidsOfKernelLog() && seen().anyMatch(process -> process.pid == pid);
    }

    /** Takes the news of a kill for memory, also of a process that no sample has seen. */
    public ProcessUse noteKilled(KilledProcess kill) {
        Tracked victim = seen().filter(process -> process.pid == kill.pid())
                .findFirst()
                .or(() -> source.hasPidsOfKernelLog() ? Optional.empty() : largestNamed(kill.name()))
                .orElseGet(() -> new Tracked(kill.pid(), kill.name(), now));
        // It grew until the kill, which was before the reading that missed it.
        victim.curve = new MemoryCurve(victim.curve.steps().stream()
                .filter(step -> step.from().compareTo(now) < 0 && step.from().compareTo(victim.lastSeen) <= 0)
                .toList());
        victim.name = kill.name();
        victim.oomKilled = true;
        victim.lastSeen = now;
        victim.note(now, kill.memory());
        victim.curve = victim.curve.then(now.plusMillis(1), Bytes.ZERO);
        living.remove(victim.pid);
        largestExited = largestOf(largestExited, List.of(victim));
        return victim.toUse();
    }

    /** Returns the process that held the most at one of the last two readings, if that was at least this much. */
    public Optional<ProcessUse> largestRecent(Bytes least) {
        return recent().stream()
                .filter(process -> !process.oomKilled && !least.exceeds(process.latest.max(process.previous)))
                .max(Comparator.comparing(process -> process.latest.max(process.previous)))
                .map(Tracked::toUse);
    }

    /** Returns the process that took half or more of the room that the job had when it was last a tenth below its limit. */
    public Optional<Growth> grower(Bytes limit) {
        Bytes half = new Bytes(limit.minus(neededWithRoom).count() / 2);
        return recent().stream()
                .max(Comparator.comparing(process -> process.latest.minus(process.withRoom)))
                .filter(process -> process.latest.minus(process.withRoom).exceeds(half))
                .map(process -> new Growth(process.toUse(), process.withRoom, process.latest, now.minus(roomAt)));
    }

    /** Returns the processes with the highest peaks, the largest first. */
    public List<ProcessUse> largest() {
        List<ProcessUse> uses = new ArrayList<>();
        for (Tracked process : largestOf(largestExited, new ArrayList<>(living.values()))) {
            uses.add(process.toUse());
        }
        return uses;
    }

    /** Carries on from the {@link #largest} of an earlier enforcer. The next reading shows which of them still run. */
    public void restore(List<ProcessUse> earlier) {
        for (ProcessUse use : earlier) {
            List<MemoryCurve.Step> steps = use.curve().steps();
            if (steps.isEmpty()) {
                continue;
            }
            MemoryCurve.Step last = steps.get(steps.size() - 1);
            Tracked process = new Tracked(use.pid(), use.name(), steps.get(0).from());
            process.lastSeen = last.from();
            process.rank = use.rank();
            process.oomKilled = use.oomKilled();
            process.peak = use.peak();
            process.latest = last.memory();
            process.withRoom = last.memory();
            process.curve = use.curve();
            if (last.memory().count() > 0) {
                living.put(use.pid(), process);
            } else {
                largestExited = largestOf(largestExited, List.of(process));
            }
        }
    }

    private void note(int pid, Status status) {
        Tracked process = living.get(pid);
        if (process == null) {
            process = new Tracked(pid, status.name(), now);
            Tracked parent = living.get(status.parent());
            // A forked process shares its parent's pages, and has not grown by them.
            if (parent != null && parent.name.equals(status.name())) {
                process.withRoom = parent.withRoom.min(status.memory());
            }
            living.put(pid, process);
        } else if (!process.name.equals(status.name())) {
            // It has executed another program, perhaps with another environment.
            process.name = status.name();
            process.rankSought = false;
        }
        process.lastSeen = now;
        process.note(now, status.memory());
    }

    /** The news of a kill is read from the kernel log, and may come some readings after the victim has gone. */
    private Stream<Tracked> seen() {
        return Stream.concat(recent().stream(), largestExited.stream().filter(this::exitedJustNow));
    }

    /** The kernel kills the largest process. One that has gone is likelier than one that may only be slow to go. */
    private Optional<Tracked> largestNamed(String name) {
        return seen().filter(process -> !process.oomKilled && process.name.equals(name))
                .max(Comparator.comparing((Tracked process) -> !living.containsKey(process.pid))
                        .thenComparing(process -> process.latest.max(process.previous)));
    }

    /** A large victim is still listed while the kernel frees its memory. */
    private boolean isDying(int pid) {
        for (Tracked process : largestExited) {
            if (process.pid == pid && process.oomKilled && exitedJustNow(process)) {
                return true;
            }
        }
        return false;
    }

    private boolean exitedJustNow(Tracked process) {
        return now.minus(process.lastSeen).compareTo(PID_NOT_REUSED) < 0;
    }

    private List<Tracked> recent() {
        List<Tracked> recent = new ArrayList<>(living.values());
        recent.addAll(justExited);
        return recent;
    }

    private static List<Tracked> largestOf(List<Tracked> some, List<Tracked> others) {
        List<Tracked> all = new ArrayList<>(others);
        all.removeAll(some);
        all.addAll(some);
        Collections.sort(all);
        return List.copyOf(all.subList(0, Math.min(all.size(), MOST_REPORTED)));
    }
}
