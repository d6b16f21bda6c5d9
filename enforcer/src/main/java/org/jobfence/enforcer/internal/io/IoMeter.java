package org.jobfence.enforcer.internal.io;

import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jobfence.enforcer.internal.control.BlockController;
import org.jobfence.enforcer.internal.kernel.ProcessId;
import org.jobfence.enforcer.internal.kernel.Self;
import org.jobfence.numa.Bytes;

/** Reads one job's I/O from every source that it has. */
public final class IoMeter {
    // A sandbox's own mounts show only to the processes inside it.
    private static final int VIEWS_TRIED = 4;

    private final ProcessTally processes;
    private final Optional<MountProbe.Counter> probe;
    private final Optional<BlockController> block;
    private final List<Flow> beforeAdoption;
    private final ProcessId main;
    private final Map<Long, Optional<MountTable.Mount>> mounts = new HashMap<>();
    private Set<Integer> pids = Set.of();
    private IoFigures latest;

    /** What a job's counters start from. */
    public record Origin(
            ProcessId main,
            Optional<ProcessId> front,
            Optional<IoCounters> frontBefore,
            IoCounters departed,
            IoFigures recorded) {}

    public IoMeter(Origin origin, Optional<MountProbe.Counter> probe, Optional<BlockController> block) {
        this.probe = probe;
        this.block = block;
        main = origin.main;
        processes = new ProcessTally(origin.front, origin.frontBefore, origin.departed, main);
        latest = origin.recorded;
        // The probe's counts went with the agent that loaded it.
        beforeAdoption = latest.mounts().orElse(List.of());
    }

    public IoFigures latest() {
        return latest;
    }

    public IoCounters departed() {
        return processes.departed();
    }

    public void read(Set<Integer> living) {
        pids = living;
        processes.read(pids);
        Optional<IoCounters> counters = processes.total();
        latest = new IoFigures(
                counters.map(IoCounters::calls),
                counters.map(all -> all.storage().minus(new Traffic(Bytes.ZERO, all.cancelled()))),
                readMounts(),
                block.flatMap(BlockController::traffic),
                Traffic.NONE,
                latest.peakRate());
    }

    /** Returns what the job has fetched from storage and dirtied, whether or not it has deleted that since. */
    public Optional<Traffic> demandOnStorage() {
        return processes.total().map(IoCounters::storage);
    }

    /** Returns what it has written to files. The probe sees tmpfs, and the counters of storage see mmap. */
    public Optional<Bytes> writtenToFiles() {
        return Stream.of(demandOnStorage().map(Traffic::written), latest.writtenTo(any -> true))
                .flatMap(Optional::stream)
                .max(Comparator.naturalOrder());
    }

    /** Reads the probe alone, which costs the same for any number of processes. */
    public Optional<List<Flow>> readMounts() {
        return probe.flatMap(MountProbe.Counter::read).map(counts -> {
            Map<String, Flow> flows = new TreeMap<>();
            beforeAdoption.forEach(flow -> flows.put(flow.name(), flow));
            counts.forEach((place, traffic) -> {
                Flow flow = flow(place, traffic);
                flows.merge(flow.name(), flow, Flow::plus);
            });
            return List.copyOf(flows.values());
        });
    }

    private Flow flow(long place, Traffic traffic) {
        int number = (int) (place >>> Integer.SIZE);
        String device = (number >>> 20) + ":" + (number & 0xfffff);
        return mounts.computeIfAbsent(place, unknown -> mountOf((int) place, device))
                .map(mount -> Flow.of(mount.point(), mount.type(), device, traffic))
                .orElse(Flow.of(place == 0 ? "other mounts" : "device " + device, "unknown", device, traffic));
    }

    /** A mount of the job's own goes by the name that limits use: that of the mount outside which holds the same path. */
    private Optional<MountTable.Mount> mountOf(int id, String device) {
        MountTable outside = MountTable.of(main.pid());
        Optional<MountTable.Mount> known = outside.withId(id, device)
                .or(() -> MountTable.of(Self.PROCESS.pid()).withId(id, device));
        if (known.isPresent()) {
            return known;
        }
        Optional<MountTable.Mount> own = pids.stream()
                .limit(VIEWS_TRIED)
                .flatMap(pid -> MountTable.of(pid).withId(id, device).stream())
                .findFirst();
        return own.flatMap(mount -> outside.holding(mount.point()))
                .filter(mount -> mount.device().equals(device))
                .or(() -> outside.anyOf(device))
                .or(() -> MountTable.of(Self.PROCESS.pid()).anyOf(device))
                .or(() -> own);
    }
}
