package org.jobfence.enforcer.internal.job;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Consumer;
import org.jobfence.enforcer.FenceException;
import org.jobfence.enforcer.Limits;
import org.jobfence.enforcer.Resource;
import org.jobfence.enforcer.internal.cgroup.JobCgroups;
import org.jobfence.enforcer.internal.cgroup.ParentCgroups;
import org.jobfence.enforcer.internal.fence.Fence;
import org.jobfence.enforcer.internal.fence.MemoryConfinement;
import org.jobfence.enforcer.internal.kernel.CurrentProcess;
import org.jobfence.enforcer.internal.kernel.MonotonicTime;
import org.jobfence.enforcer.internal.kernel.Result;
import org.jobfence.enforcer.internal.ledger.JobIdentity;
import org.jobfence.enforcer.internal.ledger.Ledger;
import org.jobfence.enforcer.internal.ledger.LedgerEntry;
import org.jobfence.enforcer.internal.ledger.PidScope;
import org.jobfence.enforcer.internal.ledger.Transitions;
import org.jobfence.enforcer.internal.plan.Allocation;
import org.jobfence.enforcer.internal.plan.Bookings;
import org.jobfence.enforcer.internal.plan.FencePlan;
import org.jobfence.enforcer.internal.plan.JobRequest;
import org.jobfence.enforcer.internal.plan.JobVariables;
import org.jobfence.enforcer.internal.plan.LimitChecks;
import org.jobfence.enforcer.internal.plan.LimitVariables;
import org.jobfence.enforcer.internal.plan.NumaOvercommit;
import org.jobfence.enforcer.internal.plan.SiteRules;
import org.jobfence.enforcer.internal.scratch.Scratch;
import org.jobfence.numa.internal.PlacementResult;
import org.jspecify.annotations.Nullable;

/**
 * One attempt to admit a job. Its steps follow each other in the order of the methods: find the parent cgroups, sweep if
 * dead jobs hold anything, book and build the fence under the ledger's lock, make the scratch folder, and recall the
 * loans whose memory the job has been promised.
 */
public final class Admission {
    private final Enforcer enforcer;
    private final Ledger ledger;
    private final JobRequest request;
    private final Consumer<Result<AdmissionResult>> done;
    private final Runnable over;

    private @Nullable Job booked;
    private @Nullable Runnable afterCancel;
    private boolean swept;
    private boolean mayNeedRecall;
    private boolean finished;

    Admission(Enforcer enforcer, JobRequest request, Consumer<Result<AdmissionResult>> done, Runnable over) {
        this.enforcer = enforcer;
        this.request = request;
        this.done = done;
        this.over = over;
        ledger = enforcer.ledger();
    }

    /**
     * Gives up, because the caller has gone. No result is passed on any more.
     *
     * @param cleanedUp is run once whatever was made for the job has been removed
     */
    public void cancel(Runnable cleanedUp) {

        if (booked != null && !finished) {
            afterCancel = cleanedUp;
        } else {
            finish(null);
            cleanedUp.run();
        }
    }

    void start() {
        enforcer.parentStrategy()
                .prepare(
                        enforcer.loop(),
                        request.caller().process().pid(),
                        request.rules().mayLeaveRestrictedCgroup(),
                        this::lockAndBook);
    }

    private void lockAndBook(Result<ParentCgroups> parents) {
        ledger.withLock(() -> book(parents.get()), result -> afterBooking(parents, result));
    }

    /** Runs under the lock. Returns nothing if a sweep must come first, or the caller has gone. */
    private Optional<AdmissionResult> book(ParentCgroups parents) throws FenceException, IOException {
        if (finished) {
            return Optional.empty();
        }
        Limits limits = LimitChecks.checked(request.limits());
        List<LedgerEntry> entries = ledger.entries();
        if (!swept && enforcer.sweeper().isNeededBefore(request.key(), entries)) {
            return Optional.empty();
        }
        Optional<LedgerEntry> earlier = entries.stream()
                .filter(entry -> entry.key().isSame(request.key()))
                .findFirst();
        if (earlier.isPresent() && !isOwnPlaceInQueue(earlier.get())) {
            return Optional.of(new AdmissionResult.IdInUse(earlier.get()));
        } else if (earlier.isPresent() && earlier.get().cause().isPresent()) {
            return Optional.of(
                    new AdmissionResult.Cancelled(earlier.get().cause().get().evidence()));
        }
        Bookings bookings = Bookings.seenBy(request.caller(), entries);
        JobIdentity identity = earlier.isPresent()
                ? earlier.get().identity().withEnforcer(CurrentProcess.PROCESS)
                : newIdentity(bookings);
        request.rules().quota().check(request, limits, entries, bookings, enforcer.machine());
        Allocation allocation = enforcer.allocate(request, limits, parents, bookings);
        if (allocation.result() instanceof PlacementResult.Busy busy && request.queues()) {
            // Rewriting the entry would wake all the other jobs that wait.
            if (earlier.isEmpty() || !earlier.get().isOurs()) {
                ledger.put(Transitions.queued(identity, limits));
            }
            return Optional.of(new AdmissionResult.Queued(
                    busy.shortage(), bookings.queuedBefore(request.key()).size()));
        }
        FencePlan plan = enforcer.plan(request, parents, allocation);
        JobCgroups cgroups = JobCgroups.under(
                plan.parentCgroups().parents(),
                ledger.fenceNames().prefix(request.key()),
                request.scratchRoot().map(Scratch::newFolderIn));
        LedgerEntry entry = Transitions.booked(earlier, identity, plan.limits(), plan.placement(), cgroups);
        return Optional.of(buildFence(entry, plan, entries, bookings));
    }

    private AdmissionResult buildFence(LedgerEntry entry, FencePlan plan, List<LedgerEntry> others, Bookings bookings)
            throws FenceException, IOException {
        Fence fence = new Fence(entry);
        Map<String, String> variables = JobVariables.of(request, bookings, enforcer.machine());
        Job job = new Job(enforcer, entry, fence, plan.enforcement(), request.rules(), variables);
        booked = job;
        ledger.put(entry);
        mayNeedRecall = mayNeedRecall(entry, others);
        job.setEnforcement(fence.build(plan));
        Optional<String> unwritten = ledger.whyUnwritten(entry.key());
        if (unwritten.isPresent()) {
            job.addWarning(
                    "the job is not in the ledger yet: " + unwritten.get()
                            + ". Until it can be written, other jobfence processes do not see the job or its cores, and the job loses its time limits if its enforcer dies.");
        }
        FencePlan.requireEnforced(job.enforcement(), request.rules());
        widenCrowdedJobs(enforcer, request.rules(), others, entry);
        enforcer.updateReservations(entry);
        variables.putAll(plan.devices().variables(job.enforcement()));
        variables.putAll(LimitVariables.of(entry, ledger, enforcer.loop().now(), request.environment()));
        job.scratchFolder().ifPresent(folder -> variables.put("TMPDIR", folder.toString()));
        return new AdmissionResult.Admitted(job, plan.devices().gpuFiles());
    }

    private void afterBooking(Result<ParentCgroups> parents, Result<Optional<AdmissionResult>> result) {
        if (finished) {
            return;
        }
        Optional<AdmissionResult> answer;
        try {
            answer = result.get();
        } catch (FenceException | IOException | RuntimeException failure) {
            undo(() -> result.get().orElseThrow());
            return;
        }
        Optional<Scratch> scratch =
                booked == null ? Optional.empty() : booked.entry().scratch();
        if (answer.isEmpty()) {
            swept = true;
            enforcer.sweeper().sweepBefore(request.key(), () -> lockAndBook(parents));
        } else if (scratch.isPresent()) {
            scratch.get().create(enforcer.loop(), request.key().uid(), folder -> afterScratch(answer.get(), folder));
        } else {
            settleLoans(answer.get());
        }
    }

    private void afterScratch(AdmissionResult admitted, Result<Path> folder) {
        try {
            folder.get();
        } catch (FenceException | IOException failure) {
            undo(() -> {
                throw failure;
            });
            return;
        }
        settleLoans(admitted);
    }

    /**
     * A job that has no memory limit or reservation is promised nothing. One that is booked before any borrower is counted
     * when that gets its credit, so where none borrows the ledger is not read again.
     */
    private static boolean mayNeedRecall(LedgerEntry job, List<LedgerEntry> others) {
        boolean lending = job.limits().has(Resource.BORROW);
        for (LedgerEntry other : others) {
            lending |= other.limits().has(Resource.BORROW);
        }
        return lending && (job.limits().has(Resource.MEMORY) || job.limits().has(Resource.MEMORY_RESERVATION));
    }

    private void settleLoans(AdmissionResult answer) {
        Job job = booked;
        if (job == null || afterCancel != null || !mayNeedRecall) {
            handOver(answer);
            return;
        }
        MonotonicTime began = enforcer.loop().now();
        enforcer.settleLoans(job.entry(), request.rules(), warning -> {
            job.setLoanWait(enforcer.loop().since(began));
            warning.ifPresent(job::addWarning);
            handOver(answer);
        });
    }

    private void handOver(AdmissionResult answer) {
        if (afterCancel == null) {
            finish(() -> answer);
        } else {
            Objects.requireNonNull(booked).remove(() -> finish(null));
        }
    }

    /** Removes the booking of a job that has no scratch folder, and then passes on the failure. */
    private void undo(Result<AdmissionResult> failure) {
        if (booked == null) {
            finish(failure);
        } else {
            booked.amend(LedgerEntry::withoutScratch);
            booked.remove(() -> finish(failure));
        }
    }

    private void finish(@Nullable Result<AdmissionResult> result) {
        if (finished) {
            return;
        }
        finished = true;
        over.run();
        if (afterCancel != null) {
            afterCancel.run();
        } else if (result != null) {
            done.accept(result);
        }
    }

    private boolean isOwnPlaceInQueue(LedgerEntry entry) {
        return entry.placement().isEmpty()
                && entry.identity().front().isSame(request.caller().process());
    }

    private JobIdentity newIdentity(Bookings bookings) {
        return new JobIdentity(
                request.key(),
                request.command(),
                PidScope.OURS,
                request.caller().process(),
                CurrentProcess.PROCESS,
                enforcer.isAgent(),
                bookings.innermost(),
                enforcer.loop().now(),
                request.labels(),
                request.jobPolicy());
    }

    /** Widens {@code cpuset.mems} for the jobs whose NUMA nodes the new job could fill. */
    static void widenCrowdedJobs(Enforcer enforcer, SiteRules rules, List<LedgerEntry> others, LedgerEntry newJob)
            throws IOException {
        Ledger ledger = enforcer.ledger();
        List<LedgerEntry> all = new ArrayList<>(others);
        all.removeIf(entry -> entry.key().isSame(newJob.key()));
        all.add(newJob);
        for (LedgerEntry crowded : NumaOvercommit.jobsToUnconfine(all, enforcer.machine(), rules.sharing())) {
            MemoryConfinement.lift(crowded, all, ledger);
        }
    }
}
