package org.jobfence.enforcer.internal.job;

import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jobfence.enforcer.FenceException;
import org.jobfence.enforcer.Resource;
import org.jobfence.enforcer.internal.cgroup.Controller;
import org.jobfence.enforcer.internal.control.MemorySample;
import org.jobfence.enforcer.internal.device.GpuMeter;
import org.jobfence.enforcer.internal.device.Gpus;
import org.jobfence.enforcer.internal.fence.Fence;
import org.jobfence.enforcer.internal.io.IoCounters;
import org.jobfence.enforcer.internal.io.MountProbe;
import org.jobfence.enforcer.internal.kernel.KernelException;
import org.jobfence.enforcer.internal.kernel.MonotonicTime;
import org.jobfence.enforcer.internal.kernel.ProcessId;
import org.jobfence.enforcer.internal.kernel.Processes;
import org.jobfence.enforcer.internal.kernel.Result;
import org.jobfence.enforcer.internal.ledger.EnforcementStatus;
import org.jobfence.enforcer.internal.ledger.JobTasks;
import org.jobfence.enforcer.internal.ledger.Ledger;
import org.jobfence.enforcer.internal.ledger.LedgerEntry;
import org.jobfence.enforcer.internal.ledger.Loan;
import org.jobfence.enforcer.internal.ledger.MonitorState;
import org.jobfence.enforcer.internal.ledger.PidScope;
import org.jobfence.enforcer.internal.ledger.StartRecord;
import org.jobfence.enforcer.internal.ledger.Transitions;
import org.jobfence.enforcer.internal.plan.FencePlan;
import org.jobfence.enforcer.internal.plan.Machine;
import org.jobfence.enforcer.internal.plan.MemoryPolicy;
import org.jobfence.enforcer.internal.plan.SiteRules;
import org.jobfence.enforcer.internal.polling.PollingMemory;
import org.jobfence.enforcer.internal.polling.TrackedProcess;
import org.jobfence.enforcer.internal.scratch.Scratch;
import org.jobfence.enforcer.internal.text.Formats;
import org.jobfence.numa.Bytes;
import org.jobfence.numa.IdSet;
import org.jobfence.numa.internal.Placement;

/** A job that is booked and has its fence. Whoever admitted or adopted it must {@link #remove} it in the end. */
public final class Job {
    private static final Duration TRACKING_INTERVAL = Duration.ofMillis(100);

    private final Enforcer enforcer;
    private final Ledger ledger;
    private final Fence fence;
    private final SiteRules rules;
    private final Map<String, String> variables;
    private final Suspension suspension;
    private final boolean adopted;
    private EnforcementStatus enforcement;
    private LedgerEntry entry;
    private MonotonicTime trackedAt;
    private Optional<MountProbe.Counter> counter = Optional.empty();
    private Optional<Duration> loanWait = Optional.empty();
    private boolean removed;
    private int revision;
    private Runnable updated = () -> {};

    /** Takes a job whose entry is in the ledger, and whose fence exists. */
    public Job(
            Enforcer enforcer,
            LedgerEntry entry,
            Fence fence,
            EnforcementStatus enforcement,
            SiteRules rules,
            Map<String, String> variables) {
        this.enforcer = enforcer;
        this.entry = entry;
        this.fence = fence;
        this.enforcement = enforcement;
        this.rules = rules;
        this.variables = variables;
        ledger = enforcer.ledger();
        adopted = entry.start().isPresent();
        revision = entry.updates().revision();
        if (fence.memory instanceof PollingMemory polled) {
            polled.beforeKill(this::refresh);
        }
        trackedAt = enforcer.loop().now();
        suspension = new Suspension(enforcer.loop(), ledger, fence, this::refresh);
    }

    /** Returns the entry as it was last read or changed; see {@link #refresh}. */
    public LedgerEntry entry() {
        return entry;
    }

    public Enforcer enforcer() {
        return enforcer;
    }

    public Fence fence() {
        return fence;
    }

    public Suspension suspension() {
        return suspension;
    }

    public Placement placement() {
        return entry.placement().orElseThrow();
    }

    public EnforcementStatus enforcement() {
        return enforcement;
    }

    public SiteRules.Cleanup cleanup() {
        return rules.cleanup();
    }

    public SiteRules.Killing killing() {
        return rules.killing().forJob(entry.limits());
    }

    /** Returns the variables to set for the job. */
    public Map<String, String> variables() {
        return variables;
    }

    /** Returns the folder that the job has as its TMPDIR, if it asked for scratch space. */
    public Optional<Path> scratchFolder() {
        return entry.scratch().map(Scratch::path);
    }

    /** Returns the job's first process, once that is inside the fence. */
    public Optional<ProcessId> main() {
        return entry.start().map(StartRecord::main);
    }

    /** Tells whether it was already running when this enforcer took it over. */
    public boolean wasAdopted() {
        return adopted;
    }

    /** Returns how long its start waited for loans to be reviewed and recalled; nothing where no job could borrow. */
    public Optional<Duration> loanWait() {
        return loanWait;
    }

    public MemoryPolicy memoryPolicy() {
        return MemoryPolicy.of(placement());
    }

    /** Notes that the job could not set its memory policy, and returns the warning for its owner. */
    public String memoryPolicyRefused(int errno) throws FenceException {
        String gap = "the job may not set a memory policy (" + KernelException.describe(errno)
                + "), so its memory is not interleaved over NUMA "
                + Formats.ids("node", memoryPolicy().nodes()) + ".";
        enforcement = enforcement.without(Resource.NUMA, gap);
        FencePlan.requireEnforced(enforcement, rules);
        return gap;
    }

    /** Adds a warning to the job's outcome. */
    public void addWarning(String warning) {
        enforcement = enforcement.withGap(warning);
    }

    /** Moves the main process into the fence and records the start. The process must be held until {@code done}. */
    public void enter(ProcessId main, Consumer<Result<LedgerEntry>> done) {
        fence.cgroups.moveInThroughSystemd(
                enforcer.loop(),
                List.of(main),
                () -> ledger.withLockOrAfter(Ledger.LOCK_TIMEOUT, () -> start(main), done));
    }

    /** Reads what other commands have changed: a suspension, a cancellation, an update, attached processes. */
    public LedgerEntry refresh() {
        if (!removed) {
            entry = ledger.latest(entry);
            fence.trackListed(entry.trackedProcesses());
            followUpdate();
        }
        return entry;
    }

    public void amend(UnaryOperator<LedgerEntry> change) {
        entry = removed ? change.apply(entry) : ledger.amend(entry, change);
        followUpdate();
    }

    /** Runs the action whenever reading or changing the entry shows that there has been an update. */
    public void onUpdate(Runnable action) {
        updated = action;
    }

    /** Has the eBPF probe count the job's I/O by mount, unless it does already. */
    public Optional<MountProbe.Counter> mountCounter() {
        counter = counter.or(() -> enforcer.probe()
                .loaded()
                .flatMap(probe -> fence.cgroups.dir(Controller.MEMORY).flatMap(dir -> probe.count(dir.path()))));
        return counter;
    }

    /** Returns a meter for the job's GPUs, if it has any and the site has them measured. */
    public Optional<GpuMeter> gpuMeter() {
        Optional<IdSet> booked = entry.limits().get(Resource.GPU_IDS);
        int count = Gpus.countIn(entry.limits());
        // These outlive the job if the driver hangs, so they must not refer to it.
        Machine machine = enforcer.machine();
        SiteRules site = rules;
        return count == 0
                ? Optional.empty()
                : rules.devices()
                        .nvml()
                        .map(library -> new GpuMeter(
                                library, () -> machine.gpus(site), booked, count, PidScope.OURS.isInitialNamespace()));
    }

    /** Without a cgroup, only the ledger can lead a later sweep to processes whose parents have exited. */
    public void recordTrackedProcesses() {
        if (!fence.cgroups.dirs().isEmpty() || !enforcer.loop().hasPassed(TRACKING_INTERVAL, trackedAt)) {
            return;
        }
        trackedAt = enforcer.loop().now();
        Set<Integer> recorded = new HashSet<>();
        refresh()
                .trackedProcesses()
                .forEach(tracked -> recorded.add(tracked.process().pid()));
        if (!recorded.containsAll(fence.jobProcesses.pids())) {
            amend(latest -> {
                latest.trackedProcesses().stream()
                        .filter(tracked -> tracked.process().isAlive())
                        .forEach(fence::track);
                return latest.withTrackedProcesses(fence.trackedProcesses());
            });
        }
    }

    /** Has the next sample of a polled job allow the credit that the job has now. */
    public void allowCredit() {
        if (entry.limits().has(Resource.BORROW) && fence.memory instanceof PollingMemory polled) {
            Bytes credit = Loan.of(refresh()).credit();
            entry.limits().get(Resource.MEMORY).ifPresent(limit -> polled.limitRam(limit.plus(credit)));
        }
    }

    /** Passes a sample of a job that may borrow to the lender. */
    public void followLoan(Set<Integer> pids, Optional<MemorySample> sample) {
        if (entry.limits().has(Resource.BORROW) && sample.isPresent()) {
            enforcer.lender().sampled(refresh(), rules, pids, sample.get().needed());
        }
    }

    /** Marks the job as stuck, so that its removal does not wait again for what has survived SIGKILL. */
    public void reportSurvivors() {
        removed = true;
        entry = Transitions.stuck(entry);
    }

    /** Removes the fence and the booking. While processes remain, both are left to a later sweep. */
    public void remove(Runnable done) {
        removed = true;
        suspension.cancelFreeze();
        fence.close();
        if (entry.limits().has(Resource.BORROW)) {
            enforcer.lender().ended(entry);
        }
        counter.ifPresent(MountProbe.Counter::close);
        enforcer.sweeper().remove(entry, fence, done);
    }

    void setLoanWait(Duration waited) {
        loanWait = Optional.of(waited);
    }

    void setEnforcement(EnforcementStatus built) {
        enforcement = built;
    }

    /**
     * Returns the RLIMIT_CPU of a job without cgroups, for the case that polling stops. It counts each process by itself, so
     * it is set to come after polling.
     */
    static Optional<Duration> cpuTimeCap(LedgerEntry job, SiteRules rules) {
        Optional<Duration> limit = job.limits().get(Resource.CPU_TIME);
        return limit.isEmpty() || !job.cgroups().dirs().isEmpty()
                ? Optional.empty()
                : Optional.of(limit.get()
                        .plus(rules.killing().forJob(job.limits()).grace())
                        .plusSeconds(2));
    }

    private void followUpdate() {
        if (entry.updates().revision() != revision) {
            revision = entry.updates().revision();
            fence.follow(entry);
            allowCredit();
            EnforcementStatus stored = entry.start().orElseThrow().enforcement();
            enforcement = new EnforcementStatus(
                    stored.overall(),
                    stored.heldBy(),
                    Stream.concat(enforcement.gaps().stream(), stored.gaps().stream())
                            .distinct()
                            .toList());
            updated.run();
        }
    }

    private LedgerEntry start(ProcessId main) throws IOException {
        // Either may have happened while the lock was awaited. The pid may then be another process's.
        if (removed || !main.isAlive()) {
            throw new IOException("process " + main.pid() + " was gone before it could join its fence");
        }
        IdSet cpus = placement().cpus();
        fence.admit(
                TrackedProcess.bornInside(main),
                cpus.isEmpty() ? Processes.affinity(entry.identity().front().pid()) : cpus);
        Optional<Duration> cap = cpuTimeCap(entry, rules);
        if (cap.isPresent()) {
            Processes.capCpuTime(main.pid(), cap.get());
        }
        mountCounter();
        StartRecord start = new StartRecord(
                main,
                enforcer.loop().now(),
                fence.reapedSoFar(),
                enforcement,
                fence.settings(),
                variables,
                main.isSame(entry.identity().front()) ? JobTasks.NONE.with(main) : JobTasks.NONE,
                MonitorState.of(fence.reaper.flatMap(front -> IoCounters.of(front.pid()))));
        amend(latest -> Transitions.started(latest.withTrackedProcesses(fence.trackedProcesses()), start));
        return entry;
    }
}
