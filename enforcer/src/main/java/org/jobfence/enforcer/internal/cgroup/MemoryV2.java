package org.jobfence.enforcer.internal.cgroup;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jobfence.enforcer.internal.control.MemorySample;
import org.jobfence.enforcer.internal.control.OomCounts;
import org.jobfence.enforcer.internal.control.Paging;
import org.jobfence.enforcer.internal.kernel.Descriptor;
import org.jobfence.enforcer.internal.kernel.EventLoop;
import org.jobfence.enforcer.internal.kernel.KeyValueFile;
import org.jobfence.numa.Bytes;

/** Memory on cgroup v2. */
sealed class MemoryV2 extends CgroupMemory permits SchedulerMemory {
    private static final String SWAP_LIMIT = "memory.swap.max";
    private static final String LOCAL_EVENTS = "memory.events.local";
    private static final List<String> UNRECLAIMABLE =
            List.of("kernel_stack", "pagetables", "slab_unreclaimable", "sock", "percpu", "vmalloc");

    private final List<CgroupDir> limitedOuters = new ArrayList<>();
    private boolean sawLocalEvents;

    MemoryV2(CgroupDir dir, LimitFiles limitFiles) {
        super(dir, limitFiles);
    }

    @Override
    public void limitRam(Bytes limit) throws IOException {
        limitFiles.setSize(dir, "memory.max", limit);
    }

    @Override
    public boolean limitSwap(Bytes ram, Bytes swap) throws IOException {
        if (!dir.has(SWAP_LIMIT)) {
            return false;
        }
        limitFiles.setSize(dir, SWAP_LIMIT, swap);
        return true;
    }

    @Override
    public boolean protectFromReclaim(Bytes reservation) {
        return limitFiles.trySetSize(dir, "memory.low", reservation);
    }

    @Override
    public Optional<MemorySample> sample() {
        KeyValueFile stat = dir.fields("memory.stat");
        Bytes shared = stat.size("shmem").orElse(Bytes.ZERO);
        Bytes kernel = Bytes.ZERO;
        for (String name : UNRECLAIMABLE) {
            kernel = kernel.plus(stat.size(name).orElse(Bytes.ZERO));
        }
        Optional<Bytes> anonymous = stat.size("anon");
        return anonymous.isEmpty()
                ? Optional.empty()
                : Optional.of(new MemorySample(
                        anonymous.get(),
                        stat.size("shmem"),
                        kernel,
                        stat.size("file").map(all -> all.minus(shared)),
                        dir.size("memory.swap.current"),
                        Optional.of(Paging.ofV2(stat))));
    }

    @Override
    public Map<Integer, Bytes> perNode() {
        return perNode(List.of("anon ", "shmem "), 1);
    }

    @Override
    public Optional<Bytes> kernelPeak() {
        return dir.size("memory.peak");
    }

    @Override
    public Optional<Bytes> kernelSwapPeak() {
        return dir.size("memory.swap.peak");
    }

    @Override
    public boolean hasReachedLimit() {
        return dir.fields("memory.events").number("max").orElse(0) > 0;
    }

    @Override
    public void onOomEvent(EventLoop loop, Runnable action) throws IOException {
        limitedOuters.clear();
        for (CgroupDir outer : dir.parent().map(CgroupDir::lineage).orElse(List.of())) {
            if (outer.number("memory.max").isPresent()) {
                limitedOuters.add(outer);
            }
        }
        Descriptor events = keep(Descriptor.forReading(dir.file("memory.events")));
        waits.add(loop.when(events, EventLoop.CHANGED, () -> {
            if (!events.rearm()) {
                // The cgroup is gone.
                release();
            }
            action.run();
        }));
    }

    @Override
    public OomCounts oomCounts() {
        long hits = 0;
        long kills = 0;
        // Before Linux 5.2 memory.events leaves out the cgroup's descendants.
        sawLocalEvents = sawLocalEvents || dir.has(LOCAL_EVENTS);
        for (CgroupDir counting : sawLocalEvents ? List.of(dir) : dir.subtree()) {
            KeyValueFile events = counting.fields("memory.events");
            hits += events.number("oom").orElse(0);
            kills += events.number("oom_kill").orElse(0);
        }
        long outer = outerHits();
        if (hits == 0) {
            return new OomCounts(0, outer, kills, 0);
        }
        // A limit at or below the fence was reached. If it was a nested fence's, its kills are not this job's.
        CgroupDir leaf = dir.child(CgroupDir.LEAF);
        long own = local(dir, "oom") + local(leaf, "oom");
        return new OomCounts(own, outer, own > 0 ? kills : local(dir, "oom_kill") + local(leaf, "oom_kill"), 0);
    }

    /** Returns how often the limits of the cgroups around this one were reached. */
    final long outerHits() {
        long hits = 0;
        for (CgroupDir limited : limitedOuters) {
            hits += local(limited, "oom");
        }
        return hits;
    }

    /**
     * Returns a count from memory.events.local. Before Linux 5.2 there is only memory.events, whose counts are local.
     */
    static long local(CgroupDir cgroup, String event) {
        return cgroup.fields(cgroup.has(LOCAL_EVENTS) ? LOCAL_EVENTS : "memory.events")
                .number(event)
                .orElse(0);
    }
}
