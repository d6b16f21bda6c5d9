package org.jobfence.enforcer.internal.job;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jobfence.enforcer.FenceException;
import org.jobfence.enforcer.Limits;
import org.jobfence.enforcer.Resource;
import org.jobfence.enforcer.internal.cgroup.CgroupDir;
import org.jobfence.enforcer.internal.cgroup.Controller;
import org.jobfence.enforcer.internal.cgroup.InheritedLimits;
import org.jobfence.enforcer.internal.cgroup.JobCgroups;
import org.jobfence.enforcer.internal.cgroup.LiveCgroups;
import org.jobfence.enforcer.internal.cgroup.SchedulerCgroup;
import org.jobfence.enforcer.internal.control.Mechanism;
import org.jobfence.enforcer.internal.fence.Fence;
import org.jobfence.enforcer.internal.kernel.MonotonicTime;
import org.jobfence.enforcer.internal.ledger.EnforcementStatus;
import org.jobfence.enforcer.internal.ledger.LedgerEntry;
import org.jobfence.enforcer.internal.ledger.StartRecord;
import org.jobfence.enforcer.internal.limit.LimitSpec;
import org.jobfence.enforcer.internal.limit.LimitSpecs;
import org.jobfence.enforcer.internal.plan.Bookings;
import org.jobfence.enforcer.internal.plan.LimitVariables;
import org.jobfence.enforcer.internal.plan.PlacementUpdate;
import org.jobfence.enforcer.internal.plan.SiteRules;
import org.jobfence.numa.Bytes;

/** Works out the entry that a job would have after an update, and refuses one that cannot take effect whole. It changes nothing. */
final class UpdatePlan {
    final LimitChange change;
    final SiteRules site;
    final PlacementUpdate placer;
    final List<Controller> added = new ArrayList<>();
    final List<String> warnings = new ArrayList<>();

    private final LedgerEntry job;
    private final List<LedgerEntry> entries;

    UpdatePlan(Enforcer enforcer, LedgerEntry job, UpdateRequest request) throws FenceException, IOException {
        this.job = job;
        entries = enforcer.ledger().entries();
        UpdateRequest.Wanted wanted = request.rules().apply(job);
        site = wanted.site();
        List<LedgerEntry> around = LimitVariables.withEnclosing(job, enforcer.ledger());
        List<LedgerEntry> enclosing = around.subList(1, around.size());
        placer = new PlacementUpdate(job, enclosing, entries, enforcer.machine(), site);
        LedgerEntry limited = job.withLimits(wanted.limits(), wanted.jobPolicy());
        MonotonicTime now = enforcer.loop().now();
        if (request.caller().isPresent()) {
            // Before the placement too, so that nobody is told to ask for less who may not ask at all.
            new UpdateChecks(new LimitChange(job, limited), entries, now)
                    .requirePermitted(request.caller().get());
        }
        change = new LimitChange(job, enforced(placed(new LimitChange(job, limited), request), request));
        UpdateChecks checks = new UpdateChecks(change, entries, now);
        if (request.caller().isPresent()) {
            checks.requirePermitted(request.caller().get());
            checks.requireWithin(
                    enclosing,
                    Stream.of(
                                    placer.memoryParent().flatMap(InheritedLimits::memoryCeiling),
                                    schedulersCgroup().flatMap(SchedulerCgroup::memoryLimit))
                            .flatMap(Optional::stream)
                            .min(Comparator.naturalOrder()));
        }
        checks.requireAboveUse();
        checks.requireRoomForNestedJobs();
        if (!LimitChange.byMount(job).equals(LimitChange.byMount(limited))
                && enforcer.probe().whyNone().isPresent()) {
            throw new FenceException("writes are not counted by mount: "
                    + enforcer.probe().whyNone().get() + ". A --write-limit without a path needs none of that.");
        }
    }

    private LedgerEntry placed(LimitChange limited, UpdateRequest request) throws FenceException, IOException {
        Limits limits = limited.after().limits();
        boolean moves = PlacementUpdate.movesCpus(job.limits(), limits);
        if (!moves && !limited.changes(Resource.MEMORY) && !limited.changes(Resource.MEMORY_RESERVATION)) {
            return limited.after();
        } else if (moves
                && schedulersCgroup()
                        .flatMap(SchedulerCgroup::pinnedByScheduler)
                        .isPresent()) {
            throw new FenceException("its scheduler has pinned it, so only that can change its CPUs.");
        } else if (request.caller().isPresent()) {
            if (moves || limited.changes(Resource.MEMORY_RESERVATION)) {
                placer.checkQuota(limits);
            }
            return limited.after().withPlacement(placer.place(limits));
        }
        try {
            return limited.after().withPlacement(placer.place(limits));
        } catch (FenceException full) {
            // As at its start, a job gets what its scheduler has granted, even if that cannot be booked.
            return limited.after().withPlacement(job.placement().orElseThrow().unconfined());
        }
    }

    /** Adds what enforces each changed limit, and the controllers that the fence has had no need of so far. */
    private LedgerEntry enforced(LedgerEntry placed, UpdateRequest request) throws FenceException {
        StartRecord start = job.start().orElseThrow();
        EnforcementStatus enforcement = start.enforcement();
        JobCgroups cgroups = job.cgroups().withStored(start.settings());
        for (LimitSpec<?> spec : LimitSpecs.ALL) {
            Resource<?> resource = spec.resource();
            if (!placed.limits().has(resource) || !new LimitChange(job, placed).changes(resource)) {
                continue;
            }
            Optional<Controller> controller = spec.controller();
            if (controller.isPresent() && cgroups.dir(controller.get()).isEmpty() && mayAdd(controller.get())) {
                cgroups = new LiveCgroups(cgroups)
                        .with(controller.get(), start.main().pid());
                cgroups.dir(controller.get()).ifPresent(dir -> added.add(controller.get()));
            }
            Optional<Mechanism> mechanism = controller
                    .flatMap(cgroups::dir)
                    .map(CgroupDir::version)
                    .or(spec::fallback)
                    .filter(any -> resource != Resource.IO_RATE || new Fence(job).canBeThrottled());
            if (mechanism.isEmpty() && controller.isPresent()) {
                throw new FenceException("a " + resource + " could not be enforced, since its fence cannot have the "
                        + controller.get().kernelName()
                        + " controller. An administrator can change that: see jobfence doctor.");
            } else if (mechanism.equals(Optional.of(Mechanism.AFFINITY))
                    && job.placement().orElseThrow().cpus().isEmpty()) {
                warnings.add("job " + job.key().id() + " has no cpuset, so it could widen its own pinning.");
            }
            enforcement = mechanism.isPresent() ? enforcement.with(resource, mechanism.get()) : enforcement;
        }
        if (!warnings.isEmpty() && site.strictness().isPresent()) {
            throw new FenceException("it has no cpuset and could widen its own pinning, which "
                    + site.strictness().get() + " forbids.");
        }
        Optional<Bytes> granted = placed.limits()
                .get(Resource.MEMORY)
                .filter(any -> request.caller().isEmpty());
        Map<String, String> settings = new LinkedHashMap<>(start.settings());
        schedulersCgroup()
                .flatMap(cgroup -> granted.map(cgroup::withMemoryLimit))
                .ifPresent(cgroup -> settings.putAll(cgroup.settings()));
        return placed.withFence(
                new JobCgroups(cgroups.name(), cgroups.dirs(), cgroups.scratchFolder()), enforcement, settings);
    }

    /** A new memory cgroup would not count what the job holds, and a process of a nested job must stay in its own cgroups. */
    private boolean mayAdd(Controller controller) {
        return List.of(Controller.CPU, Controller.CPUSET, Controller.HUGETLB, Controller.IO)
                        .contains(controller)
                && Bookings.withNestedJobs(job, entries).stream()
                        .noneMatch(inner -> inner.cgroups()
                                .dir(controller)
                                .filter(dir -> !dir.isV2())
                                .isPresent());
    }

    private Optional<SchedulerCgroup> schedulersCgroup() {
        return SchedulerCgroup.stored(job.start().orElseThrow().settings());
    }
}
