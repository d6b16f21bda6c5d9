package org.jobfence.enforcer.internal.job;

import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jobfence.enforcer.CpuQuota;
import org.jobfence.enforcer.Limits;
import org.jobfence.enforcer.Resource;
import org.jobfence.enforcer.internal.cgroup.CgroupBlock;
import org.jobfence.enforcer.internal.cgroup.CgroupDir;
import org.jobfence.enforcer.internal.cgroup.CgroupMembers;
import org.jobfence.enforcer.internal.cgroup.CgroupMemory;
import org.jobfence.enforcer.internal.cgroup.CgroupPids;
import org.jobfence.enforcer.internal.cgroup.Controller;
import org.jobfence.enforcer.internal.cgroup.CpuV1;
import org.jobfence.enforcer.internal.cgroup.CpuV2;
import org.jobfence.enforcer.internal.cgroup.CpusetV1;
import org.jobfence.enforcer.internal.cgroup.CpusetV2;
import org.jobfence.enforcer.internal.cgroup.DevicesV1;
import org.jobfence.enforcer.internal.cgroup.DevicesV2;
import org.jobfence.enforcer.internal.cgroup.FreezerV1;
import org.jobfence.enforcer.internal.cgroup.FreezerV2;
import org.jobfence.enforcer.internal.cgroup.HugePages;
import org.jobfence.enforcer.internal.cgroup.Layout;
import org.jobfence.enforcer.internal.cgroup.Mounts;
import org.jobfence.enforcer.internal.cgroup.Settings;
import org.jobfence.enforcer.internal.control.BlockController;
import org.jobfence.enforcer.internal.control.CpuClock;
import org.jobfence.enforcer.internal.control.CpuController;
import org.jobfence.enforcer.internal.control.CpusetController;
import org.jobfence.enforcer.internal.control.Freezer;
import org.jobfence.enforcer.internal.control.Mechanism;
import org.jobfence.enforcer.internal.control.Members;
import org.jobfence.enforcer.internal.control.MemoryController;
import org.jobfence.enforcer.internal.control.MemorySample;
import org.jobfence.enforcer.internal.control.PidsController;
import org.jobfence.enforcer.internal.kernel.Fields;
import org.jobfence.enforcer.internal.kernel.KernelException;
import org.jobfence.enforcer.internal.kernel.KernelFiles;
import org.jobfence.enforcer.internal.kernel.ProcessId;
import org.jobfence.enforcer.internal.kernel.ProcessStat;
import org.jobfence.enforcer.internal.kernel.Processes;
import org.jobfence.enforcer.internal.kernel.Signal;
import org.jobfence.enforcer.internal.ledger.Coverage;
import org.jobfence.enforcer.internal.ledger.Entry;
import org.jobfence.enforcer.internal.ledger.Holder;
import org.jobfence.enforcer.internal.plan.DevicePlan;
import org.jobfence.enforcer.internal.plan.Plan;
import org.jobfence.enforcer.internal.polling.Member;
import org.jobfence.enforcer.internal.polling.PollingClock;
import org.jobfence.enforcer.internal.polling.PollingMemory;
import org.jobfence.enforcer.internal.polling.PollingPids;
import org.jobfence.enforcer.internal.polling.ProcessTree;
import org.jobfence.enforcer.internal.polling.SignalFreezer;
import org.jobfence.numa.Bytes;
import org.jobfence.numa.IdSet;
import org.jobfence.numa.internal.MemoryMode;
import org.jobfence.numa.internal.Placement;

/** One job's controllers: a cgroup for each where there is one, and polling for the rest. */
public final class Fence implements AutoCloseable {
    private static final int MPOL_INTERLEAVE = 3;
    // Without this the kernel renumbers the nodes whenever the job's cpuset changes, as it does on joining.
    private static final int MPOL_F_STATIC_NODES = 1 << 15;

    final Layout layout;
    final Members members;
    final MemoryController memory;
    final PidsController pids;
    final Freezer freezer;
    final int helpers;
    private final Optional<ProcessTree> tree;
    final Optional<ProcessId> reaper;
    private final Settings settings;
    private final Limits limits;

    /**
     * A memory policy for the job to set on itself, which no other process can do for it.
     *
     * @param mode as set_mempolicy takes it; 0 leaves the caller's
     */
    public record MemoryPolicy(int mode, IdSet nodes) {}

    /** Takes hold of what the entry describes, changing nothing. */
    public Fence(Entry entry) {
        Holder holder = entry.holder();
        layout = entry.layout();
        limits = entry.limits();
        helpers = holder.helpers();
        settings = new Settings(entry.start().isPresent() ? entry.start().get().settings() : Map.of());
        // A program that uses the Java API is its own front, and has other children.
        reaper = holder.front().isSame(holder.enforcer()) ? Optional.empty() : Optional.of(holder.front());
        Optional<Freezer> cgroupFreezer = layout.dir(Controller.FREEZER)
                .filter(dir -> !dir.isV2() || !dir.exists() || dir.has(FreezerV2.FILE))
                .map(dir -> dir.isV2() ? new FreezerV2(dir) : new FreezerV1(dir));
        tree = layout.dirs().isEmpty()
                ? Optional.of(new ProcessTree(reaper, holder.enforcer().pid()))
                : Optional.empty();
        members = tree.isPresent() ? tree.get() : new CgroupMembers(layout, cgroupFreezer);
        entry.members().forEach(this::track);
        freezer = cgroupFreezer.isPresent() ? cgroupFreezer.get() : new SignalFreezer(members);
        Optional<CgroupDir> memoryDir = layout.dir(Controller.MEMORY);
        memory = memoryDir.isPresent() ? CgroupMemory.of(memoryDir.get(), settings) : polledMemory(holder.front());
        Optional<CgroupDir> pidsDir = layout.dir(Controller.PIDS);
        pids = pidsDir.isPresent()
                ? new CgroupPids(pidsDir.get(), settings, helpers)
                : new PollingPids(members, helpers);
    }

    /** Makes the cgroups, sets the limits and reads them back. Returns how far they hold. */
    Coverage build(Plan plan) throws IOException {
        plan.site().open();
        layout.create();
        Coverage coverage = limitMemory(plan.coverage());
        Optional<CpusetController> cpuset = cpuset();
        if (cpuset.isPresent()) {
            cpuset.get().pin(plan.placement().cpus());
            cpuset.get().confineMemory(plan.placement().allowedNodes());
        }
        Optional<CpuQuota> quota = limits.get(Resource.CPU_QUOTA);
        Optional<CgroupDir> cpu = layout.dir(Controller.CPU);
        if (quota.isPresent() && cpu.isPresent()) {
            CpuController controller =
                    cpu.get().isV2() ? new CpuV2(cpu.get(), settings) : new CpuV1(cpu.get(), settings);
            if (!controller.limitRate(quota.get())) {
                coverage = coverage.without(
                        Resource.CPU_QUOTA, "this kernel was built without CPU quotas, so the quota is not enforced.");
            }
        }
        Optional<Bytes> rate = limits.get(Resource.IO_RATE);
        if (rate.isPresent()
                && block().filter(disks -> !disks.limitRate(rate.get())).isPresent()) {
            coverage = canBePaced()
                    ? coverage.with(Resource.IO_RATE, Mechanism.POLLING)
                    : coverage.without(
                            Resource.IO_RATE, "this kernel throttles no disk, so the I/O rate is not enforced.");
        }
        Optional<Integer> tasks = limits.get(Resource.PROCESSES);
        if (tasks.isPresent()) {
            pids.limit(tasks.get());
        }
        Optional<HugePages> huge = hugePages();
        if (huge.isPresent()
                && !huge.get().limit(limits.get(Resource.HUGE_PAGES).orElseThrow())) {
            coverage = coverage.without(
                    Resource.HUGE_PAGES, "this kernel has no huge pages, so their limit means nothing.");
        }
        return limitDevices(plan.devices(), coverage);
    }

    private Coverage limitDevices(DevicePlan devices, Coverage coverage) throws IOException {
        Optional<CgroupDir> dir = layout.dir(Controller.DEVICES);
        if (dir.isPresent() && !dir.get().isV2()) {
            new DevicesV1(dir.get(), devices.access()).apply();
        } else if (dir.isPresent()) {
            try {
                DevicesV2.apply(dir.get(), devices.access());
            } catch (IOException refused) {
                return devices.cover(
                        coverage,
                        limits,
                        Optional.empty(),
                        "the kernel took no device rules (" + refused.getMessage()
                                + "). An administrator can run jobfence outside a container, or leave devices to the scheduler");
            }
        }
        return coverage;
    }

    Optional<HugePages> hugePages() {
        return layout.dir(Controller.HUGETLB).map(dir -> new HugePages(dir, settings));
    }

    public static MemoryPolicy memoryPolicy(Placement placement) {
        boolean interleaved =
                placement.mode() == MemoryMode.INTERLEAVE && !placement.nodes().isEmpty();
        return interleaved
                ? new MemoryPolicy(MPOL_INTERLEAVE | MPOL_F_STATIC_NODES, placement.nodes())
                : new MemoryPolicy(0, IdSet.EMPTY);
    }

    /** Takes a process in, unless it has moved itself, and pins it. Reads both back. */
    void admit(Member member, IdSet cpus) throws IOException {
        int pid = member.process().pid();
        int hierarchies = layout.folders().size();
        if (layout.hierarchiesHolding(pid) < hierarchies) {
            layout.moveIn(pid);
            if (layout.hierarchiesHolding(pid) < hierarchies) {
                throw new IOException("process " + pid + " did not arrive in " + layout.name());
            }
        }
        track(member);
        // Joining a cpuset can reset the affinity, so this comes second.
        for (int thread : member.attachedBy().isEmpty() ? List.of(pid) : Processes.threads(pid)) {
            try {
                Processes.setAffinity(thread, cpus);
            } catch (KernelException failure) {
                if (!failure.is(KernelException.ESRCH)) {
                    throw failure;
                }
            }
        }
        if (!cpus.containsAll(Processes.affinity(pid))) {
            throw new IOException("the kernel did not pin process " + pid + " to CPUs " + cpus);
        }
        // With immunity inherited from a daemon, the job would hang at its limit instead of being killed.
        Path immunity = Processes.file(pid, "oom_score_adj");
        if (KernelFiles.read(immunity).orElse("").startsWith("-")) {
            KernelFiles.write(immunity, "0");
        }
    }

    /** Sends the warning signal, and wakes whatever is stopped or frozen so that it can act on it. */
    void warn(Signal signal, Optional<ProcessId> main) {
        members.signal(signal);
        freezer.thawAll();
        members.signal(Signal.CONTINUE);
        main.filter(process -> !members.contains(process.pid())).ifPresent(process -> process.signal(signal));
    }

    void track(Member member) {
        tree.ifPresent(processes -> processes.add(member));
    }

    /** Returns the processes that the ledger must name for another enforcer to find the job; none with cgroups. */
    List<Member> anchors() {
        return tree.isPresent() ? tree.get().known() : List.of();
    }

    Duration reapedSoFar() {
        return layout.dir(Controller.CPUACCT).isPresent()
                ? Duration.ZERO
                : reaper.flatMap(ProcessId::stat).map(ProcessStat::reapedCpu).orElse(Duration.ZERO);
    }

    CpuClock clock(Duration reapedBefore) {
        Optional<CgroupDir> dir = layout.dir(Controller.CPUACCT);
        if (dir.isEmpty()) {
            return new PollingClock(members, reaper, reapedBefore);
        }
        return dir.get().isV2() ? new CpuV2(dir.get(), settings) : new CpuV1(dir.get(), settings);
    }

    Map<String, String> settings() {
        return settings.expected();
    }

    /** Describes how the fence has been undone from outside, if it has. */
    Optional<String> breach(Optional<ProcessId> main) {
        // An exiting process shows as outside its cgroups, so its state is read last.
        if (main.isPresent()
                && layout.hierarchiesHolding(main.get().pid())
                        < layout.folders().size()
                && main.get().stat().filter(stat -> !stat.exiting()).isPresent()) {
            return Optional.of("its main process was moved out of " + layout.name());
        }
        return settings.firstChange();
    }

    public Set<Integer> pids() {
        return members.pids();
    }

    /** Returns the memory that the job needs now. */
    public Optional<Bytes> memoryInUse() {
        return layout.dir(Controller.MEMORY).isPresent()
                ? memory.sample().map(MemorySample::needed)
                : new PollingMemory(members, Optional.empty()).sample().map(MemorySample::needed);
    }

    @Override
    public void close() {
        memory.close();
    }

    private MemoryController polledMemory(ProcessId front) {
        PollingMemory polled =
                new PollingMemory(members, Mounts.read().locate(front.pid()).memory());
        limits.get(Resource.MEMORY).ifPresent(limit -> {
            polled.limitRam(limit);
            polled.limitSwap(limit, limits.get(Resource.SWAP).orElse(Bytes.ZERO));
        });
        return polled;
    }

    private Coverage limitMemory(Coverage planned) throws IOException {
        Coverage coverage = planned;
        Optional<Bytes> limit = limits.get(Resource.MEMORY);
        if (limit.isPresent()) {
            memory.limitRam(limit.get());
            if (!memory.limitSwap(limit.get(), limits.get(Resource.SWAP).orElse(Bytes.ZERO)) && hostHasSwap()) {
                coverage = coverage.without(
                        Resource.SWAP,
                        "this kernel does not account for swap, so the job's swap is not limited. An administrator can boot with swapaccount=1.");
            }
        }
        Optional<Bytes> reservation = limits.get(Resource.MEMORY_RESERVATION);
        return reservation.isEmpty() || memory.shield(reservation.get())
                ? coverage
                : coverage.with(Resource.MEMORY_RESERVATION, Mechanism.LEDGER);
    }

    Optional<BlockController> block() {
        return layout.dir(Controller.IO).map(CgroupBlock::new);
    }

    /** Stopping by signals would show, to the job and to its caller's shell. */
    boolean canBePaced() {
        return !(freezer instanceof SignalFreezer);
    }

    Optional<CpusetController> cpuset() {
        return layout.dir(Controller.CPUSET)
                .map(dir -> dir.isV2() ? new CpusetV2(dir, settings) : new CpusetV1(dir, settings));
    }

    private static boolean hostHasSwap() {
        return Fields.read(Path.of("/proc/meminfo")).number("SwapTotal").orElse(0) > 0;
    }
}
