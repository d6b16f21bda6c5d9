package org.jobfence.enforcer.internal.job;

import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;
import org.jobfence.enforcer.FenceException;
import org.jobfence.enforcer.Limits;
import org.jobfence.enforcer.Resource;
import org.jobfence.enforcer.internal.cgroup.AgentPool;
import org.jobfence.enforcer.internal.cgroup.CgroupDir;
import org.jobfence.enforcer.internal.cgroup.CgroupMounts;
import org.jobfence.enforcer.internal.cgroup.Controller;
import org.jobfence.enforcer.internal.cgroup.ParentCgroupStrategy;
import org.jobfence.enforcer.internal.cgroup.ParentCgroups;
import org.jobfence.enforcer.internal.fence.Fence;
import org.jobfence.enforcer.internal.io.ProbeAttachment;
import org.jobfence.enforcer.internal.kernel.CurrentProcess;
import org.jobfence.enforcer.internal.kernel.EventLoop;
import org.jobfence.enforcer.internal.kernel.ProcessId;
import org.jobfence.enforcer.internal.kernel.Result;
import org.jobfence.enforcer.internal.ledger.JobIdentity;
import org.jobfence.enforcer.internal.ledger.JobKey;
import org.jobfence.enforcer.internal.ledger.Ledger;
import org.jobfence.enforcer.internal.ledger.LedgerEntry;
import org.jobfence.enforcer.internal.ledger.StartRecord;
import org.jobfence.enforcer.internal.ledger.Transitions;
import org.jobfence.enforcer.internal.loan.Lender;
import org.jobfence.enforcer.internal.plan.Allocation;
import org.jobfence.enforcer.internal.plan.Bookings;
import org.jobfence.enforcer.internal.plan.Caller;
import org.jobfence.enforcer.internal.plan.CoreAllocator;
import org.jobfence.enforcer.internal.plan.FencePlan;
import org.jobfence.enforcer.internal.plan.GpuAllocator;
import org.jobfence.enforcer.internal.plan.JobRequest;
import org.jobfence.enforcer.internal.plan.LimitChecks;
import org.jobfence.enforcer.internal.plan.Machine;
import org.jobfence.enforcer.internal.plan.SiteRules;
import org.jobfence.numa.Bytes;
import org.jobfence.numa.internal.Placement;
import org.jobfence.numa.internal.PlacementResult;
import org.jspecify.annotations.Nullable;

/** Admits, adopts and sweeps the jobs of one ledger. Everything runs on the thread of its loop. */
public final class Enforcer {
    // Jobs have no time limit until they are adopted, so that does not wait long for a stopped holder of the lock.
    private static final Duration ADOPTION_LOCK_TIMEOUT = Duration.ofSeconds(10);

    private final EventLoop loop;
    private final Ledger ledger;
    private final ParentCgroupStrategy parentStrategy;
    private final Sweeper sweeper;
    private final Machine machine = Machine.local();
    private final ProbeAttachment probe;
    private int admissions;
    private @Nullable Lender lender;

    /** Creates a private enforcer, which serves one caller. */
    public Enforcer(EventLoop loop, Ledger ledger) {
        this(loop, ledger, ParentCgroupStrategy.BESIDE_CALLER);
    }

    public Enforcer(EventLoop loop, Ledger ledger, ParentCgroupStrategy parentStrategy) {
        this.loop = loop;
        this.ledger = ledger;
        this.parentStrategy = parentStrategy;
        probe = new ProbeAttachment(loop);
        sweeper = new Sweeper(loop, ledger, this::updateReservations);
    }

    public EventLoop loop() {
        return loop;
    }

    public Ledger ledger() {
        return ledger;
    }

    public Machine machine() {
        return machine;
    }

    public ProbeAttachment probe() {
        return probe;
    }

    /** Says where the caller's fences would go. */
    public ParentCgroups look(Caller caller, SiteRules rules) {
        return parentStrategy.look(caller.process().pid(), rules.mayLeaveRestrictedCgroup());
    }

    /** Places and books the job, and builds its fence. {@code done} may be called before this returns. */
    public Admission admit(JobRequest request, Consumer<Result<AdmissionResult>> done) {
        admissions++;
        Admission admission = new Admission(this, request, done, () -> admissions--);
        probe.whenAttached(admission::start);
        return admission;
    }

    /** Tells whether a job is between finding its parent cgroups and having its fence in them. */
    public boolean isAdmitting() {
        return admissions > 0;
    }

    /**
     * Recalls the loans that a job's new or changed booking needs, and gives the job its own credit. Call it without the
     * ledger's lock, once the booking is in the ledger and before the job can use it.
     *
     * @param done is given a warning if the memory could not be freed in time
     */
    public void settleLoans(LedgerEntry job, SiteRules rules, Consumer<Optional<String>> done) {
        for (LedgerEntry entry : ledger.entries()) {
            if (entry.limits().has(Resource.BORROW)) {
                lender().settle(job, rules, done);
                return;
            }
        }
        done.accept(Optional.empty());
    }

    /** Prepares the jobs that may borrow to run on without an enforcer. */
    public void stopLending() {
        if (lender != null) {
            lender.stop();
        }
    }

    /** Says what {@link #admit} would do now, booking nothing. */
    public FencePlan plan(JobRequest request) throws FenceException, IOException {
        Limits limits = LimitChecks.checked(request.limits());
        ParentCgroups parents = look(request.caller(), request.rules());
        return plan(
                request,
                parents,
                allocate(request, limits, parents, Bookings.seenBy(request.caller(), ledger.entries())));
    }

    /** Takes a job out of the queue, if this front is the one that waits there. */
    public void withdraw(JobKey key, ProcessId front) {
        ledger.read(key)
                .filter(entry ->
                        entry.placement().isEmpty() && entry.identity().front().isSame(front))
                .ifPresent(ledger::remove);
    }

    /** Takes over the chosen jobs whose enforcer has died, each under its own rules. One that was never released is removed instead. */
    public void adopt(
            Predicate<JobIdentity> chosen, Function<JobIdentity, SiteRules> rules, Consumer<Result<List<Job>>> done) {
        ledger.withLockOrAfter(ADOPTION_LOCK_TIMEOUT, () -> adoptNow(chosen, rules), done);
    }

    /** Removes what dead jobs have left, and passes on the jobs that remain, oldest first. */
    public void sweep(Consumer<Result<List<LedgerEntry>>> done) {
        sweeper.sweep(Sweeper.QUERY_LOCK_TIMEOUT, removed -> {}, () -> done.accept(Result.attempt(ledger::entries)));
    }

    /** The agent's periodic work: sweeps, tries again to remove its own stuck jobs, and detaches a probe that no job needs. */
    public void upkeep(Consumer<JobKey> swept) {
        machine.refresh();
        probe.upkeep(isAdmitting() || ledger.entries().stream().anyMatch(LedgerEntry::isOurs));
        sweeper.retryOwnStuckJobs(swept);
        sweeper.sweep(Sweeper.QUERY_LOCK_TIMEOUT, swept, () -> {});
    }

    /** Returns the pids of a job's processes. */
    public static Set<Integer> processesOf(LedgerEntry job) {
        return new Fence(job).pids();
    }

    /** Returns the placement, or refuses with what is free and who holds the rest. */
    public static Placement placed(PlacementResult result) throws FenceException {
        if (result instanceof PlacementResult.Placed placed) {
            return placed.placement();
        }
        throw new FenceException(
                result instanceof PlacementResult.Busy busy
                        ? "the job does not fit now: " + busy.shortage()
                                + ". Ask for less, or wait for its turn with --wait."
                        : "the job cannot run here: " + ((PlacementResult.Impossible) result).why()
                                + ". Ask for less, or use another machine.");
    }

    /** Tells the agent's pool the sum of the memory reservations in it, after a job with one has come or gone. */
    public void updateReservations(LedgerEntry job) {
        Optional<CgroupDir> parent = job.limits().has(Resource.MEMORY_RESERVATION) && isAgent()
                ? job.cgroups().dir(Controller.MEMORY).flatMap(CgroupDir::parent)
                : Optional.empty();
        parent.ifPresent(shared -> parentStrategy.reserved(
                shared,
                ledger.entries().stream()
                        .filter(entry -> entry.cgroups()
                                .dir(Controller.MEMORY)
                                .filter(dir -> shared.path().equals(dir.path().getParent()))
                                .isPresent())
                        .flatMap(entry -> entry.limits().get(Resource.MEMORY_RESERVATION).stream())
                        .reduce(Bytes.ZERO, Bytes::plus)));
    }

    boolean isAgent() {
        return parentStrategy instanceof AgentPool;
    }

    ParentCgroupStrategy parentStrategy() {
        return parentStrategy;
    }

    /** Made when first needed, so that jobs start as fast as ever where none borrows. */
    Lender lender() {
        lender = lender == null ? new Lender(loop, ledger, machine) : lender;
        return lender;
    }

    Sweeper sweeper() {
        return sweeper;
    }

    Allocation allocate(JobRequest request, Limits limits, ParentCgroups parents, Bookings bookings)
            throws IOException {
        Optional<CgroupDir> memoryParent = Optional.ofNullable(parents.parents().get(Controller.MEMORY))
                .or(() -> CgroupMounts.read()
                        .locate(request.caller().process().pid())
                        .memory());
        return new GpuAllocator(
                        machine,
                        request,
                        bookings,
                        some -> new CoreAllocator(machine, some, request.rules(), bookings)
                                .place(request, memoryParent))
                .allocate(limits);
    }

    FencePlan plan(JobRequest request, ParentCgroups parents, Allocation allocation)
            throws FenceException, IOException {
        FencePlan plan = allocation
                .plan(request, parents, placed(allocation.result()), machine)
                .withMountLimitWarnings(request.jobPolicy(), probe.whyNone());
        FencePlan.requireEnforced(plan.enforcement(), request.rules());
        return plan;
    }

    private List<Job> adoptNow(Predicate<JobIdentity> chosen, Function<JobIdentity, SiteRules> rules) {
        List<Job> jobs = new ArrayList<>();
        for (LedgerEntry missing : EntryRecovery.recoverMissing(ledger, loop.now())) {
            if (chosen.test(missing.identity())) {
                ledger.put(missing);
            }
        }
        for (LedgerEntry found : sweeper.recoverDamagedEntries()) {
            JobIdentity identity = found.identity();
            if (found.placement().isEmpty()
                    || !identity.pidScope().isOurs()
                    || !chosen.test(identity)
                    || identity.enforcer().isAlive()) {
                continue;
            }
            LedgerEntry entry = ledger.amend(
                    found,
                    latest -> EntryRecovery.withStartIfRunning(
                            Transitions.adopted(latest, CurrentProcess.PROCESS), loop.now()));
            if (entry.start().isEmpty()) {
                sweeper.remove(entry, new Fence(entry), () -> {});
            } else if (!entry.stuck()) {
                StartRecord start = entry.start().get();
                jobs.add(new Job(
                        this, entry, new Fence(entry), start.enforcement(), rules.apply(identity), start.variables()));
            }
        }
        return jobs;
    }
}
