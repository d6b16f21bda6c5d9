package org.jobfence.enforcer.internal.fence;

import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import org.jobfence.enforcer.Limits;
import org.jobfence.enforcer.Resource;
import org.jobfence.enforcer.internal.cgroup.CgroupDir;
import org.jobfence.enforcer.internal.cgroup.CgroupIo;
import org.jobfence.enforcer.internal.cgroup.CgroupMemory;
import org.jobfence.enforcer.internal.cgroup.CgroupMounts;
import org.jobfence.enforcer.internal.cgroup.CgroupPids;
import org.jobfence.enforcer.internal.cgroup.CgroupProcesses;
import org.jobfence.enforcer.internal.cgroup.Controller;
import org.jobfence.enforcer.internal.cgroup.CpuV1;
import org.jobfence.enforcer.internal.cgroup.CpuV2;
import org.jobfence.enforcer.internal.cgroup.CpusetV1;
import org.jobfence.enforcer.internal.cgroup.CpusetV2;
import org.jobfence.enforcer.internal.cgroup.DevicesV1;
import org.jobfence.enforcer.internal.cgroup.DevicesV2;
import org.jobfence.enforcer.internal.cgroup.JobCgroups;
import org.jobfence.enforcer.internal.cgroup.LimitFiles;
import org.jobfence.enforcer.internal.cgroup.SchedulerCgroup;
import org.jobfence.enforcer.internal.cgroup.SchedulerMemory;
import org.jobfence.enforcer.internal.control.CpuClock;
import org.jobfence.enforcer.internal.control.CpusetController;
import org.jobfence.enforcer.internal.control.Freezer;
import org.jobfence.enforcer.internal.control.IoController;
import org.jobfence.enforcer.internal.control.JobProcesses;
import org.jobfence.enforcer.internal.control.Mechanism;
import org.jobfence.enforcer.internal.control.MemoryController;
import org.jobfence.enforcer.internal.control.MemorySample;
import org.jobfence.enforcer.internal.control.PidsController;
import org.jobfence.enforcer.internal.kernel.KernelException;
import org.jobfence.enforcer.internal.kernel.KernelFiles;
import org.jobfence.enforcer.internal.kernel.ProcessId;
import org.jobfence.enforcer.internal.kernel.ProcessStat;
import org.jobfence.enforcer.internal.kernel.Processes;
import org.jobfence.enforcer.internal.kernel.Signal;
import org.jobfence.enforcer.internal.ledger.EnforcementStatus;
import org.jobfence.enforcer.internal.ledger.JobIdentity;
import org.jobfence.enforcer.internal.ledger.LedgerEntry;
import org.jobfence.enforcer.internal.limit.CgroupLimit;
import org.jobfence.enforcer.internal.limit.LimitSpec;
import org.jobfence.enforcer.internal.limit.LimitSpecs;
import org.jobfence.enforcer.internal.limit.LimitedJob;
import org.jobfence.enforcer.internal.plan.DevicePlan;
import org.jobfence.enforcer.internal.plan.FencePlan;
import org.jobfence.enforcer.internal.polling.PollingClock;
import org.jobfence.enforcer.internal.polling.PollingMemory;
import org.jobfence.enforcer.internal.polling.PollingPids;
import org.jobfence.enforcer.internal.polling.ProcessTree;
import org.jobfence.enforcer.internal.polling.SignalFreezer;
import org.jobfence.enforcer.internal.polling.TrackedProcess;
import org.jobfence.numa.Bytes;
import org.jobfence.numa.IdSet;

/** One job's controllers: a cgroup for each controller that is available, and polling for the rest. */
public final class Fence implements AutoCloseable {

    /** An update can add controllers. */
    public JobCgroups cgroups;

    public final JobProcesses jobProcesses;
    public final MemoryController memory;
    public final PidsController pids;
    private final Freezer fallbackFreezer;
    public final int sandboxProcesses;
    private final Optional<ProcessTree> tree;
    public final Optional<ProcessId> reaper;
    private final LimitFiles limitFiles;
    private Limits limits;

    /** Opens the fence that a ledger entry describes. It creates and changes nothing. */
    public Fence(LedgerEntry entry) {
        JobIdentity identity = entry.identity();
        Map<String, String> settings =
                entry.start().isPresent() ? entry.start().get().settings() : Map.of();
        cgroups = entry.cgroups().withStored(settings);
        limits = entry.limits();
        sandboxProcesses = identity.sandboxProcesses();
        Optional<SchedulerCgroup> schedulers = cgroups.schedulerCgroup();
        limitFiles = new LimitFiles(settings, schedulers.isPresent());
        // The front reaps the job's orphans, so polling takes its children for the job's. That does not hold for a
        // program that uses the Java API: it is its own front, and has other children.
        reaper = identity.front().isSame(identity.enforcer()) ? Optional.empty() : Optional.of(identity.front());
        tree = cgroups.dirs().isEmpty()
                ? Optional.of(new ProcessTree(reaper, identity.enforcer().pid()))
                : Optional.empty();
        jobProcesses = tree.isPresent() ? tree.get() : new CgroupProcesses(cgroups);
        entry.trackedProcesses().forEach(this::track);
        fallbackFreezer = new SignalFreezer(jobProcesses);
        Optional<CgroupDir> memoryDir = cgroups.dir(Controller.MEMORY);
        if (schedulers.isPresent()) {
            memory = new SchedulerMemory(
                    schedulers.get(), limitFiles, cgroups.name(), () -> limits.get(Resource.MEMORY));
        } else {
            memory = memoryDir.isPresent()
                    ? CgroupMemory.of(memoryDir.get(), limitFiles)
                    : polledMemory(identity.front());
        }
        int otherTasks =
                sandboxProcesses + (schedulers.isPresent() ? schedulers.get().tasksBefore() : 0);
        Optional<CgroupDir> pidsDir = cgroups.dir(Controller.PIDS);
        pids = pidsDir.isPresent()
                ? new CgroupPids(pidsDir.get(), limitFiles, otherTasks)
                : new PollingPids(jobProcesses, sandboxProcesses);
    }

    /** Uses these controllers instead of the kernel's, for tests. The entry must name no cgroup. */
    public Fence(LedgerEntry entry, JobProcesses jobProcesses, MemoryController memory, Freezer freezer) {
        cgroups = entry.cgroups();
        limits = entry.limits();
        sandboxProcesses = 0;
        limitFiles = new LimitFiles(Map.of());
        reaper = Optional.empty();
        tree = Optional.empty();
        pids = new PollingPids(jobProcesses, 0);
        this.jobProcesses = jobProcesses;
        this.memory = memory;
        fallbackFreezer = freezer;
    }

    /** Takes the limits and cgroup files that an update has written, perhaps in another process. */
    public void follow(LedgerEntry updated) {
        Map<String, String> settings = updated.start().orElseThrow().settings();
        cgroups = updated.cgroups().withStored(settings);
        limits = updated.limits();
        limitFiles.expectOnly(settings);
        if (memory instanceof PollingMemory polled) {
            limit(polled);
        }
    }

    /** Writes all limits again, over earlier ones. */
    EnforcementStatus rewriteLimits(EnforcementStatus planned) throws IOException {
        // There a lower limit stays, which must be the scheduler's own and not an earlier one of the fence.
        cgroups.schedulerCgroup().ifPresent(cgroup -> cgroup.restoreLimits(limitFiles));
        return applyLimits(planned);
    }

    /** Creates the cgroups, writes the limits and reads them back. Returns what enforces each limit. */
    public EnforcementStatus build(FencePlan plan) throws IOException {
        plan.parentCgroups().open();
        cgroups.create();
        EnforcementStatus enforcement = applyLimits(plan.enforcement());
        Optional<CpusetController> cpuset = cpuset();
        Optional<IdSet> schedulersCpus = cgroups.schedulerCgroup().flatMap(SchedulerCgroup::pinnedByScheduler);
        if (schedulersCpus.isPresent()) {
            enforcement = withinSchedulersCpus(
                    enforcement, schedulersCpus.get(), plan.placement().cpus());
        } else if (cpuset.isPresent()) {
            cpuset.get().pin(plan.placement().cpus());
            cpuset.get().confineMemory(plan.placement().allowedNodes());
        }
        return limitDevices(plan.devices(), enforcement);
    }

    /** The scheduler's cpuset stays as it is, so only affinity holds a job to fewer CPUs than that has. */
    private EnforcementStatus withinSchedulersCpus(EnforcementStatus planned, IdSet granted, IdSet cpus) {
        EnforcementStatus enforcement = planned;
        for (Resource<?> pinning : List.of(Resource.CPUS, Resource.CORES, Resource.THREADS)) {
            if (limits.has(pinning) && !cpus.isEmpty() && !cpus.containsAll(granted)) {
                enforcement = enforcement.with(pinning, Mechanism.AFFINITY);
            }
        }
        return enforcement;
    }

    private EnforcementStatus applyLimits(EnforcementStatus planned) throws IOException {
        EnforcementStatus enforcement = planned;
        LimitedJob job = limitedJob();
        for (LimitSpec<?> spec : LimitSpecs.ALL) {
            Optional<CgroupLimit.Unsupported> unsupported = spec.apply(job);
            if (unsupported.isPresent()) {
                Optional<Mechanism> fallback = unsupported.get().fallback();
                enforcement = fallback.isPresent()
                        ? enforcement.with(spec.resource(), fallback.get())
                        : enforcement.without(spec.resource(), unsupported.get().warning());
            }
        }
        return enforcement;
    }

    private EnforcementStatus limitDevices(DevicePlan devices, EnforcementStatus enforcement) throws IOException {
        Optional<CgroupDir> dir = cgroups.dir(Controller.DEVICES);
        if (dir.isPresent() && !dir.get().isV2()) {
            new DevicesV1(dir.get(), devices.access()).apply();
        } else if (dir.isPresent()) {
            try {
                DevicesV2.apply(dir.get(), devices.access());
            } catch (IOException refused) {
                return devices.addEnforcement(
                        enforcement,
                        limits,
                        Optional.empty(),
                        "the kernel took no device rules (" + refused.getMessage()
                                + "). An administrator can run jobfence outside a container, or leave devices to the scheduler");
            }
        }
        return enforcement;
    }

    /** Returns how many forks or pages the kernel has refused the job, by limit. */
    public Map<Resource<?>, Long> refusals() {
        Map<Resource<?>, Long> refusals = new HashMap<>();
        LimitedJob job = limitedJob();
        for (LimitSpec<?> spec : LimitSpecs.ALL) {
            refusals.put(spec.resource(), spec.refusals(job));
        }
        return refusals;
    }

    private LimitedJob limitedJob() {
        return new LimitedJob(limits, cgroups, limitFiles, memory, pids, canBeThrottled());
    }

    /**
     * Moves a process into the cgroups, unless it has moved itself, and sets its CPU affinity. Checks both afterwards.
     */
    public void admit(TrackedProcess tracked, IdSet jobsCpus) throws IOException {
        int pid = tracked.process().pid();
        IdSet cpus = jobsCpus;
        if (cgroups.schedulerCgroup().isPresent()) {
            cgroups.schedulerCgroup().get().moveIn(pid);
            cgroups.schedulerCgroup().get().limitAgain(limitFiles);
            // The scheduler may have given this task's step a cpuset of its own.
            IdSet allowed = Processes.affinity(pid);
            cpus = allowed.intersect(cpus).isEmpty() ? allowed : allowed.intersect(cpus);
        }
        int hierarchies = cgroups.folders().size();
        if (cgroups.hierarchiesHolding(pid) < hierarchies) {
            cgroups.moveIn(pid);
            if (cgroups.hierarchiesHolding(pid) < hierarchies) {
                throw new IOException("process " + pid + " did not arrive in " + cgroups.name());
            }
        }
        track(tracked);
        // Joining a cpuset can reset the affinity, so this comes second.
        for (int thread : tracked.attachedBy().isEmpty() ? List.of(pid) : Processes.threads(pid)) {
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
        // With a negative oom_score_adj inherited from a daemon, the job could hang at its limit instead of being
        // killed.
        Path oomScoreAdj = Processes.file(pid, "oom_score_adj");
        if (KernelFiles.read(oomScoreAdj).orElse("").startsWith("-")) {
            KernelFiles.write(oomScoreAdj, "0");
        }
    }

    /** Sends the warning signal, and wakes whatever is stopped or frozen so that it can act on it. */
    public void warn(Signal signal, Optional<ProcessId> main) {
        jobProcesses.signal(signal);
        freezer().thawAll();
        jobProcesses.signal(Signal.CONTINUE);
        main.filter(process -> !jobProcesses.contains(process.pid())).ifPresent(process -> process.signal(signal));
    }

    /**
     * Kills all but the job's {@link WrapperScripts}. The job is frozen meanwhile, so that nothing ends by itself first.
     *
     * @param before is given the job's processes while they are frozen
     */
    public void killAllButWrappers(Consumer<Set<Integer>> before) {
        if (canBeThrottled()) {
            freezer().freeze();
        }
        try {
            Set<Integer> living = jobProcesses.pids();
            before.accept(living);
            for (ProcessId process : WrapperScripts.allOthersAmong(living)) {
                process.signal(Signal.KILL);
            }
        } finally {
            freezer().thawAll();
        }
    }

    public void track(TrackedProcess tracked) {
        tree.ifPresent(processes -> processes.add(tracked));
    }

    /** Takes the processes that the job's entry lists now. An attached one may have left, as sshd's own does. */
    public void trackListed(List<TrackedProcess> listed) {
        tree.ifPresent(processes -> processes.retainAttached(listed));
        listed.forEach(this::track);
    }

    /** Returns the processes from which another enforcer could find the job. With cgroups none are needed. */
    public List<TrackedProcess> trackedProcesses() {
        return tree.isPresent() ? tree.get().known() : List.of();
    }

    /** Returns the CPU time of the children that the front has already reaped, which polling must not count. */
    public Duration reapedSoFar() {
        return cgroups.dir(Controller.CPUACCT).isPresent()
                ? Duration.ZERO
                : reaper.flatMap(ProcessId::stat).map(ProcessStat::reapedCpu).orElse(Duration.ZERO);
    }

    public CpuClock clock(Duration reapedBefore) {
        Optional<CgroupDir> dir = cgroups.dir(Controller.CPUACCT);
        if (dir.isEmpty()) {
            return new PollingClock(jobProcesses, reaper, reapedBefore);
        } else if (cgroups.schedulerCgroup().isPresent()) {
            return cgroups.schedulerCgroup().get().clock();
        }
        return dir.get().isV2() ? new CpuV2(dir.get(), limitFiles) : new CpuV1(dir.get(), limitFiles);
    }

    /** Returns the path and value of each limit file that was written, and what is known of a scheduler's cgroup. */
    public Map<String, String> settings() {
        Map<String, String> settings = new LinkedHashMap<>(limitFiles.expected());
        cgroups.schedulerCgroup().ifPresent(cgroup -> settings.putAll(cgroup.settings()));
        return settings;
    }

    /** Describes a limit that someone else has changed, or says that the main process was moved out of the cgroups. */
    public Optional<String> findTampering(Optional<ProcessId> main) {
        // An exiting process shows as outside its cgroups, so its state is read last.
        if (main.isPresent()
                && cgroups.hierarchiesHolding(main.get().pid())
                        < cgroups.folders().size()
                && main.get().stat().filter(stat -> !stat.exiting()).isPresent()) {
            return Optional.of("its main process was moved out of " + cgroups.name());
        }
        Optional<SchedulerCgroup> schedulers = cgroups.schedulerCgroup();
        return schedulers.isPresent() ? schedulers.get().lostLimit(limitFiles) : limitFiles.firstChange();
    }

    public Set<Integer> pids() {
        return jobProcesses.pids();
    }

    /** Returns the job's present memory use, without page cache. It never kills, as a sample of a polled limit can. */
    public Optional<Bytes> memoryInUse() {
        return cgroups.dir(Controller.MEMORY).isPresent()
                ? memory.sample().map(MemorySample::needed)
                : new PollingMemory(jobProcesses, Optional.empty()).sample().map(MemorySample::needed);
    }

    /** Ends the watch on a job that has ended, and lifts its limits from a scheduler's cgroup. */
    @Override
    public void close() {
        memory.close();
        cgroups.schedulerCgroup().ifPresent(cgroup -> cgroup.restore(limitFiles));
    }

    private MemoryController polledMemory(ProcessId front) {
        PollingMemory polled = new PollingMemory(
                jobProcesses, CgroupMounts.read().locate(front.pid()).memory());
        limit(polled);
        return polled;
    }

    private void limit(PollingMemory polled) {
        limits.get(Resource.MEMORY).ifPresent(limit -> {
            polled.limitRam(limit);
            polled.limitSwap(limit, limits.get(Resource.SWAP).orElse(Bytes.ZERO));
        });
    }

    public Optional<IoController> io() {
        return cgroups.dir(Controller.IO).map(CgroupIo::new);
    }

    public Freezer freezer() {
        return cgroups.freezer().orElse(fallbackFreezer);
    }

    /**
     * Tells whether the job can be slowed by brief freezes. That needs a cgroup freezer: the job and its caller's shell
     * would notice SIGSTOP.
     */
    public boolean canBeThrottled() {
        return !(freezer() instanceof SignalFreezer);
    }

    public Optional<CpusetController> cpuset() {
        return cgroups.dir(Controller.CPUSET)
                .map(dir -> dir.isV2() ? new CpusetV2(dir, limitFiles) : new CpusetV1(dir, limitFiles));
    }
}
