package org.jobfence.enforcer.internal.cgroup;

import java.io.IOException;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Consumer;
import org.jobfence.enforcer.internal.kernel.CurrentProcess;
import org.jobfence.enforcer.internal.kernel.EventLoop;
import org.jobfence.enforcer.internal.kernel.Processes;
import org.jobfence.enforcer.internal.kernel.Result;

/** Finds the cgroups under which a caller's fence can be made. */
final class ParentCgroupFinder {
    private final CgroupMounts mounts;
    private final int callerPid;
    private final Set<Integer> ours;
    private final boolean mayEscape;
    private final boolean byAgent;

    /**
     * Prepares to look for the jobs of one process.
     *
     * @param mayEscape whether a job may leave a cgroup that restricts it
     * @param byAgent whether the enforcer serves other callers too, and so must stay in its own cgroup
     */
    ParentCgroupFinder(CgroupMounts mounts, int callerPid, boolean mayEscape, boolean byAgent) {
        this.byAgent = byAgent;
        this.mounts = mounts;
        this.callerPid = callerPid;
        this.ours = new TreeSet<>(List.of(callerPid, byAgent ? callerPid : CurrentProcess.PROCESS.pid()));
        this.mayEscape = mayEscape;
    }

    /** Says where the fence would go, changing nothing. */
    ParentCgroups look() {
        return look(!byAgent);
    }

    /** Finds the parents, and has systemd make a scope first where that is the place. */
    void prepare(EventLoop loop, Consumer<Result<ParentCgroups>> done) {
        ParentCgroups parents = look(true);
        if (parents.kind() == ParentCgroups.Kind.SYSTEMD_SCOPE) {
            loop.runOnWorker(Systemd.WORKER, () -> startScope(parents), done);
        } else {
            done.accept(() -> parents);
        }
    }

    private ParentCgroups startScope(ParentCgroups slice) {
        try {
            Systemd.startScope(Objects.requireNonNull(slice.parents().get(Controller.MEMORY)), ours);
            return look(false);
        } catch (IOException refused) {
            ParentCgroups rest = look(false);
            return rest.kind() == ParentCgroups.Kind.POLLING
                    ? new ParentCgroups(rest.kind(), rest.parents(), "systemd gave no scope: " + refused.getMessage())
                    : rest;
        }
    }

    private ParentCgroups look(boolean mayAskSystemd) {
        CgroupMounts.Position position = mounts.locate(callerPid);
        Optional<CgroupDir> schedulers = position.memory().flatMap(SchedulerCgroup::around);
        if (schedulers.isPresent() && !mayEscape && !position.v2ReadOnly()) {
            // A private enforcer is in that cgroup itself, and its JVM would count against the job's limit.
            return byAgent && schedulers.get().isWritable()
                    ? SchedulerCgroup.read(schedulers.get()).asParents()
                    : ParentCgroups.polling("only root's agent sets limits in the scheduler's cgroup "
                            + schedulers.get() + "; an administrator can start jobfence agent");
        }
        Map<Controller, CgroupDir> parents = new EnumMap<>(Controller.class);
        CgroupDir v1Memory = position.v1().get(Controller.MEMORY);
        ParentCgroups unified = ParentCgroups.polling("no memory cgroup is mounted; an administrator can mount one");
        if (position.v2().isPresent() && holdsControllers(position.v2().get())) {
            CgroupDir own = position.v2().get();
            // A scope would take the caller out of its v1 cgroups too.
            unified = position.v2ReadOnly()
                    ? ParentCgroups.polling(
                            "cgroups are mounted read-only; a container can be started with writable ones")
                    : lookInV2(own, mayAskSystemd && position.v1().isEmpty());
            parents.putAll(unified.parents());
        }
        position.v1().forEach((controller, dir) -> {
            // Slurm and LSF find a job's processes by its freezer cgroup, and Slurm looks in no child of that.
            if (dir.isWritable() && !(controller == Controller.FREEZER && isSchedulers(dir))) {
                parents.put(controller, dir);
            }
        });
        if (v1Memory != null && !mayEscape && MemoryV1.isEscapedByChildren(v1Memory)) {
            parents.values().removeIf(v1Memory::equals);
            return new ParentCgroups(
                    ParentCgroups.Kind.POLLING,
                    parents,
                    "a cgroup below " + v1Memory + " would escape it, since its memory.use_hierarchy is 0; an"
                            + " administrator can set that to 1 in the root cgroup at boot");
        } else if (parents.containsKey(Controller.MEMORY)) {
            return new ParentCgroups(v1Memory == null ? unified.kind() : ParentCgroups.Kind.OWN_CGROUP, parents, "");
        }
        String obstacle = v1Memory != null
                ? v1Memory + " is not writable; "
                        + (CurrentProcess.UID == 0
                                ? "it is mounted read-only"
                                : "on cgroup v1 only root makes cgroups, so an administrator can start jobfence agent")
                : unified.kind() == ParentCgroups.Kind.POLLING
                        ? unified.obstacle()
                        : "the memory controller is not enabled; an administrator can delegate it";
        return new ParentCgroups(ParentCgroups.Kind.POLLING, parents, obstacle);
    }

    /** Tells whether the cgroup is part of a scheduler's job, and not of a fence inside that. */
    private static boolean isSchedulers(CgroupDir dir) {
        return dir.lineage().stream().takeWhile(outer -> !outer.isFence()).anyMatch(CgroupDir::isSchedulerJob);
    }

    /** Tells whether the v2 hierarchy has a controller that fences use. On a hybrid host it usually has none, and joining it would only slow the start. */
    private static boolean holdsControllers(CgroupDir dir) {
        List<CgroupDir> lineage = dir.lineage();
        CgroupDir top = lineage.get(lineage.size() - 1);
        for (Controller controller : Controller.values()) {
            if (!controller.isBuiltIntoV2() && !controller.isOptional() && SubtreeControl.offers(top, controller)) {
                return true;
            }
        }
        return false;
    }

    private ParentCgroups lookInV2(CgroupDir caller, boolean mayAskSystemd) {
        CgroupDir own = caller.name().equals(CgroupDir.LEAF) ? caller.parent().orElse(caller) : caller;
        Set<Integer> others = SubtreeControl.isTrueRoot(own) || own.isFence() ? new TreeSet<>() : own.processes();
        others.removeAll(ours);
        boolean usable = own.isWritable()
                && others.isEmpty()
                && SchedulerCgroup.around(own).isEmpty();
        if (usable && (own.isFence() || (!Systemd.manages(own) && SubtreeControl.offers(own, Controller.MEMORY)))) {
            return parentsAt(ParentCgroups.Kind.OWN_CGROUP, own, own);
        }
        Optional<CgroupDir> enclosing = usableAncestor(own);
        Optional<CgroupDir> slice = mayAskSystemd ? Systemd.sliceFor(own) : Optional.empty();
        Optional<CgroupDir> destination = enclosing.or(() -> slice);
        Optional<String> escaped = destination.flatMap(to -> escape(own, to));
        if (destination.isPresent() && escaped.isEmpty()) {
            CgroupDir to = destination.get();
            ParentCgroups parentCgroups = enclosing.isPresent()
                    ? parentsAt(ParentCgroups.Kind.ENCLOSING_CGROUP, to, to)
                    : parentsAt(ParentCgroups.Kind.SYSTEMD_SCOPE, to, Systemd.managerOf(to));
            if (enclosing.isPresent() || parentCgroups.parents().containsKey(Controller.MEMORY)) {
                return parentCgroups;
            }
        }
        if (usable) {
            // Better than polling even if systemd may undo it, which the job's monitor would report.
            return parentsAt(ParentCgroups.Kind.OWN_CGROUP, own, own);
        }
        String blocked =
                own.isWritable() ? own + " also holds " + Processes.describe(others) : own + " is not writable";
        return ParentCgroups.polling(blocked
                + escaped.map(limit -> ", and leaving it would escape " + limit).orElse("")
                + "; run jobfence alone in a delegated cgroup"
                + (Systemd.isRunning() ? " (Delegate=yes), or from a login session" : ""));
    }

    /** Describes what a job would escape by going from its caller's cgroup to one below the destination. */
    Optional<String> escape(CgroupDir own, CgroupDir destination) {
        for (CgroupDir left : own.toString().contains(CgroupDir.FENCE_PREFIX) ? own.lineage() : List.<CgroupDir>of()) {
            if (left.isFence() && !destination.path().startsWith(left.path())) {
                return Optional.of("the fence " + left.name());
            }
        }
        return mayEscape ? Optional.empty() : InheritedLimits.escapedLimit(own, destination);
    }

    /** Returns the nearest cgroup around this one that we may put children in. */
    private static Optional<CgroupDir> usableAncestor(CgroupDir own) {
        List<CgroupDir> lineage = own.lineage();
        for (CgroupDir outer : lineage.subList(1, lineage.size())) {
            if (outer.isWritable()
                    && SchedulerCgroup.around(outer).isEmpty()
                    && !Systemd.manages(outer)
                    && SubtreeControl.offers(outer, Controller.MEMORY)
                    && (SubtreeControl.isTrueRoot(outer) || outer.processes().isEmpty())) {
                return Optional.of(outer);
            }
        }
        return Optional.empty();
    }

    static ParentCgroups parentsAt(ParentCgroups.Kind kind, CgroupDir parent, CgroupDir offering) {
        Map<Controller, CgroupDir> parents = new EnumMap<>(Controller.class);
        for (Controller controller : Controller.values()) {
            if (SubtreeControl.offers(offering, controller)) {
                parents.put(controller, parent);
            }
        }
        return new ParentCgroups(kind, parents, "");
    }
}
