package org.jobfence.enforcer.internal.cgroup;

import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jobfence.enforcer.internal.control.MemorySample;
import org.jobfence.enforcer.internal.control.OomCounts;
import org.jobfence.enforcer.internal.control.Paging;
import org.jobfence.enforcer.internal.kernel.CurrentProcess;
import org.jobfence.enforcer.internal.kernel.Descriptor;
import org.jobfence.enforcer.internal.kernel.EventLoop;
import org.jobfence.enforcer.internal.kernel.KernelException;
import org.jobfence.enforcer.internal.kernel.KeyValueFile;
import org.jobfence.numa.Bytes;
import org.jspecify.annotations.Nullable;

/** Memory on cgroup v1. */
final class MemoryV1 extends CgroupMemory {
    private static final String LIMIT = "memory.limit_in_bytes";
    private static final String SWAPPINESS = "memory.swappiness";
    private static final String LIMIT_WITH_SWAP = "memory.memsw.limit_in_bytes";
    private static final String OOM_CONTROL = "memory.oom_control";
    // Before Linux 5.11 this can be 0, and the cgroup's limit and counters then leave out its children.
    private static final String HIERARCHY = "memory.use_hierarchy";

    private @Nullable Descriptor events;
    private @Nullable Descriptor outerEvents;
    private long eventCount;
    private long outerEventCount;

    MemoryV1(CgroupDir dir, LimitFiles limitFiles) {
        super(dir, limitFiles);
    }

    /**
     * Returns the empty sibling cgroup that counts OOM events from outside the fence. v1 sends an event to every
     * descendant of the cgroup that ran out. The sibling gets only the ancestors' events, so the fence's other events
     * are its own.
     */
    static CgroupDir outerEventsCgroup(CgroupDir fence) {
        return new CgroupDir(fence.path().resolveSibling(fence.name() + ".outer"), fence.version());
    }

    /** Makes the limit of a new cgroup hold for the children that it will have. */
    static void includeChildren(CgroupDir cgroup) {
        cgroup.tryWrite(HIERARCHY, 1);
    }

    /** Tells whether a process would escape this cgroup's limit, or a scheduler's count, by moving to a child of it. */
    static boolean isEscapedByChildren(CgroupDir cgroup) {
        return cgroup.number(HIERARCHY).orElse(1) == 0
                && (CreditFiles.kernelLimit(cgroup).isPresent() || cgroup.isSchedulerJob());
    }

    @Override
    public void limitRam(Bytes limit) throws IOException {
        limitFiles.setSize(dir, LIMIT, limit);
        // oom_kill_disable is inherited from the parent. If it were set, the job would hang at its limit.
        dir.tryWrite(OOM_CONTROL, 0);
    }

    @Override
    public boolean limitSwap(Bytes ram, Bytes swap) throws IOException {
        if (swap.count() == 0) {
            dir.tryWrite(SWAPPINESS, 0);
        } else {
            // An earlier limit of no swap may have set it to 0.
            dir.parent()
                    .flatMap(parent -> parent.read(SWAPPINESS))
                    .ifPresent(inherited -> dir.tryWrite(SWAPPINESS, inherited));
        }
        if (!dir.has(LIMIT_WITH_SWAP)) {
            return false;
        }
        // This file counts RAM and swap together and may never be below the RAM limit, so it is written second.
        limitFiles.setSize(dir, LIMIT_WITH_SWAP, ram.plus(swap));
        return true;
    }

    @Override
    public boolean protectFromReclaim(Bytes reservation) {
        return limitFiles.trySetSize(dir, "memory.soft_limit_in_bytes", reservation);
    }

    @Override
    public Optional<MemorySample> sample() {
        KeyValueFile stat = dir.fields("memory.stat");
        Optional<Bytes> shared = stat.size("total_shmem");
        Optional<Bytes> cache = stat.size("total_cache").map(all -> all.minus(shared.orElse(Bytes.ZERO)));
        // v1 does not separate reclaimable kernel memory from the rest, so none of it counts as needed.
        return stat.size("total_rss")
                .map(anonymous -> new MemorySample(
                        anonymous, shared, Bytes.ZERO, cache, stat.size("total_swap"), Optional.of(Paging.ofV1(stat))));
    }

    @Override
    public Map<Integer, Bytes> perNode() {
        return perNode(List.of("hierarchical_anon="), CurrentProcess.PAGE.count());
    }

    @Override
    public Optional<Bytes> kernelPeak() {
        return dir.size("memory.max_usage_in_bytes");
    }

    @Override
    public Optional<Bytes> kernelSwapPeak() {
        return Optional.empty();
    }

    @Override
    public Bytes unsampledKernelMemory() {
        return dir.size("memory.kmem.usage_in_bytes").orElse(Bytes.ZERO);
    }

    @Override
    public void onOomEvent(EventLoop loop, Runnable action) throws IOException {
        if (dir.parent().flatMap(InheritedLimits::memoryCeiling).isPresent()) {
            outerEventsCgroup(dir).create();
            outerEvents = listen(outerEventsCgroup(dir));
        }
        events = listen(dir);
        // Count a kill from before the eventfd was registered: as the job started, or while no enforcer ran.
        eventCount = killsIn(List.of(dir)) > 0 && hasReachedLimit() ? 1 : 0;
        if (events != null) {
            waits.add(loop.when(events, EventLoop.READABLE, () -> {
                countEvents();
                action.run();
            }));
        }
    }

    @Override
    public OomCounts oomCounts() {
        // Events precede their kill, so reading them last never shows a kill without its event.
        long direct = killsIn(List.of(dir));
        countEvents();
        // An ancestor may have got its limit after the job started, and then no sibling cgroup counts its events.
        long outer = eventCount > 0 && !hasReachedLimit() ? eventCount : outerEventCount;
        long own = events == null ? (hasReachedLimit() ? direct : 0) : Math.max(0, eventCount - outer);
        long kills = eventCount == 0 ? direct : Math.max(direct, killsIn(dir.subtree()));
        // Before Linux 4.13 there is no count of kills, and an event is the only evidence.
        boolean uncounted =
                own > 0 && dir.fields(OOM_CONTROL).number("oom_kill").isEmpty();
        return new OomCounts(own, outer, uncounted ? own : kills, 0);
    }

    private void countEvents() {
        eventCount += events == null ? 0 : events.takeEvents();
        outerEventCount += outerEvents == null ? 0 : outerEvents.takeEvents();
    }

    private static long killsIn(List<CgroupDir> dirs) {
        long kills = 0;
        for (CgroupDir each : dirs) {
            kills += each.fields(OOM_CONTROL).number("oom_kill").orElse(0);
        }
        return kills;
    }

    @Override
    public boolean hasReachedLimit() {
        return peakIsNearLimit("memory.max_usage_in_bytes", LIMIT)
                || peakIsNearLimit("memory.memsw.max_usage_in_bytes", LIMIT_WITH_SWAP);
    }

    /**
     * Tells whether a peak is within 64 pages of a limit. The charge that fails can be of several pages, so the peak
     * may stay just below.
     */
    private boolean peakIsNearLimit(String peak, String limit) {
        return dir.number(peak).orElse(0)
                >= dir.number(limit).orElse(Long.MAX_VALUE) - 64 * CurrentProcess.PAGE.count();
    }

    /**
     * Registers an eventfd for a cgroup's OOM events. Returns null on kernels built without cgroup.event_control;
     * sampling then finds the kills.
     */
    private @Nullable Descriptor listen(CgroupDir cgroup) throws KernelException {
        Descriptor counter = keep(Descriptor.eventCounter());
        try (Descriptor control = Descriptor.forReading(cgroup.file(OOM_CONTROL))) {
            return cgroup.tryWrite("cgroup.event_control", counter.number() + " " + control.number()) ? counter : null;
        }
    }
}
