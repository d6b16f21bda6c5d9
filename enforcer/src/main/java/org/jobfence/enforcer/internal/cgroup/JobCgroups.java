package org.jobfence.enforcer.internal.cgroup;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.EnumMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jobfence.enforcer.internal.control.Freezer;
import org.jobfence.enforcer.internal.kernel.CurrentProcess;
import org.jobfence.enforcer.internal.kernel.Descriptor;
import org.jobfence.enforcer.internal.kernel.EventLoop;
import org.jobfence.enforcer.internal.kernel.KernelException;
import org.jobfence.enforcer.internal.kernel.KernelFiles;
import org.jobfence.enforcer.internal.kernel.ProcessId;
import org.jobfence.enforcer.internal.kernel.Processes;

/**
 * The cgroups of one fence. Controllers that are mounted together, and all on v2, share a folder.
 *
 * @param name the name of the fence's folder in every hierarchy, unique on the machine
 * @param scratchFolder the folder that is made and removed with them, for a job with a scratch limit
 * @param schedulerCgroup the cgroup that has the limits instead, in which case there are no {@code dirs}
 */
public record JobCgroups(
        String name,
        Map<Controller, CgroupDir> dirs,
        Optional<Path> scratchFolder,
        Optional<SchedulerCgroup> schedulerCgroup) {
    public static final JobCgroups NONE = new JobCgroups("", Map.of(), Optional.empty());

    public JobCgroups(String name, Map<Controller, CgroupDir> dirs, Optional<Path> scratchFolder) {
        this(name, dirs, scratchFolder, Optional.empty());
    }

    /** Adds the scheduler's cgroup, if the job's stored settings name one. */
    public JobCgroups withStored(Map<String, String> settings) {
        return new JobCgroups(name, dirs, scratchFolder, schedulerCgroup.or(() -> SchedulerCgroup.stored(settings)));
    }

    /**
     * Names the cgroups of a new fence.
     *
     * @param namePrefix the name, but for some random digits
     */
    public static JobCgroups under(
            Map<Controller, CgroupDir> parents, String namePrefix, Optional<Path> scratchFolder) {
        String name =
                namePrefix + Integer.toHexString(ThreadLocalRandom.current().nextInt(1 << 16));
        Map<Controller, CgroupDir> dirs = new EnumMap<>(Controller.class);
        Optional<SchedulerCgroup> schedulers = SchedulerCgroup.among(parents).map(SchedulerCgroup::read);
        if (schedulers.isEmpty()) {
            parents.forEach((controller, parent) -> dirs.put(controller, parent.child(name)));
        }
        return new JobCgroups(name, dirs, scratchFolder, schedulers);
    }

    /** Lists the names of the fences that our uid has made, in all hierarchies. */
    public static List<String> ownNames() {
        CgroupMounts.Position own = CgroupMounts.read().locate(CurrentProcess.PROCESS.pid());
        return Stream.concat(own.v1().values().stream(), own.v2().stream())
                .flatMap(JobCgroups::ownFencesInHierarchyOf)
                .map(CgroupDir::name)
                .distinct()
                .toList();
    }

    /** Returns the kernel's freezer. On v2 the answer is certain only once the cgroup exists, so do not keep it. */
    public Optional<Freezer> freezer() {
        return dir(Controller.FREEZER)
                .filter(dir -> !dir.isV2() || !FreezerV2.isMissingIn(dir))
                .map(dir -> dir.isV2() ? new FreezerV2(dir) : new FreezerV1(dir));
    }

    /** Searches all hierarchies for a fence that our uid has made and whose name passes the test. */
    public static Optional<JobCgroups> find(Predicate<String> name) {
        CgroupMounts.Position own = CgroupMounts.read().locate(CurrentProcess.PROCESS.pid());
        Map<Controller, CgroupDir> dirs = new EnumMap<>(Controller.class);
        own.v1()
                .forEach((controller, dir) ->
                        findInHierarchyOf(dir, name).ifPresent(fence -> dirs.put(controller, fence)));
        own.v2().flatMap(dir -> findInHierarchyOf(dir, name)).ifPresent(fence -> {
            for (Controller controller : Controller.values()) {
                if (controller.isBuiltIntoV2()
                        || fence.words("cgroup.controllers").contains(controller.kernelName())) {
                    dirs.putIfAbsent(controller, fence);
                }
            }
        });
        return dirs.values().stream().findFirst().map(any -> new JobCgroups(any.name(), dirs, Optional.empty()));
    }

    private static Optional<CgroupDir> findInHierarchyOf(CgroupDir member, Predicate<String> name) {
        return ownFencesInHierarchyOf(member)
                .filter(dir -> name.test(dir.name()))
                .findFirst();
    }

    private static Stream<CgroupDir> ownFencesInHierarchyOf(CgroupDir member) {
        List<CgroupDir> lineage = member.lineage();
        return lineage.get(lineage.size() - 1).subtree().stream()
                .filter(dir -> dir.isFence() && dir.isOwnedBy(CurrentProcess.UID));
    }

    /** Returns the cgroup that has the controller's limits and counters. */
    public Optional<CgroupDir> dir(Controller controller) {
        return schedulerCgroup.isPresent()
                ? schedulerCgroup.filter(cgroup -> cgroup.offers(controller)).map(SchedulerCgroup::dir)
                : Optional.ofNullable(dirs.get(controller));
    }

    public Collection<CgroupDir> folders() {
        Map<Path, CgroupDir> distinct = new LinkedHashMap<>();
        for (CgroupDir dir : dirs.values()) {
            distinct.put(dir.path(), dir);
        }
        return distinct.values();
    }

    /** Counts the hierarchies in which the process is inside the fence. */
    public int hierarchiesHolding(int pid) {
        int count = 0;
        for (String line : dirs.isEmpty() ? List.<String>of() : KernelFiles.lines(Processes.file(pid, "cgroup"))) {
            count += (line + "/").contains("/" + name + "/") ? 1 : 0;
        }
        return count;
    }

    /** Tells whether the process is inside the fence. It compares whole paths, since a user can give a cgroup of their own the name of another's fence. */
    public boolean holds(int pid) {
        CgroupMounts.Position position = CgroupMounts.read().locate(pid);
        return Stream.concat(position.v1().values().stream(), position.v2().stream())
                .anyMatch(own -> folders().stream().anyMatch(fence -> own.path().startsWith(fence.path())));
    }

    /** Tells whether moving the process in would take it out of a cgroup that a scheduler has made for it. */
    public boolean wouldTakeFromScheduler(int pid) {
        if (schedulerCgroup.isPresent()) {
            return schedulerCgroup.get().wouldTakeFromScheduler(pid);
        }
        CgroupMounts.Position position = CgroupMounts.read().locate(pid);
        return dirs.entrySet().stream()
                .anyMatch(fence -> (fence.getValue().isV2()
                                ? position.v2()
                                : Optional.ofNullable(position.v1().get(fence.getKey())))
                        .filter(own -> own.lineage().stream().anyMatch(CgroupDir::isSchedulerJob))
                        .filter(own -> !fence.getValue().path().startsWith(own.path()))
                        .isPresent());
    }

    public void create() throws KernelException {
        for (CgroupDir dir : folders()) {
            dir.create();
        }
        CgroupDir memory = dirs.get(Controller.MEMORY);
        if (memory != null && !memory.isV2()) {
            MemoryV1.includeChildren(memory);
        }
    }

    /**
     * Opens the files through which a process moves itself in. Moving oneself through v1's {@code tasks} skips the
     * kernel's machine-wide lock. Whoever holds these can move any process, so they go to our own uid only.
     */
    public List<Descriptor> openJoinFiles() throws KernelException {
        List<Descriptor> joinFiles = new ArrayList<>();
        try {
            for (CgroupDir dir : folders()) {
                joinFiles.add(Descriptor.forWriting(dir.file(dir.isV2() ? CgroupDir.PROCS : "tasks")));
            }
            return joinFiles;
        } catch (KernelException failure) {
            joinFiles.forEach(Descriptor::close);
            throw failure;
        }
    }

    public void moveIn(int pid) throws IOException {
        for (CgroupDir dir : folders()) {
            joinTarget(dir).write(CgroupDir.PROCS, pid);
        }
    }

    /**
     * Has systemd move in those of the processes that the kernel does not let an ordinary user move, as from a login
     * session. If that fails too, {@link #moveIn} then reports the kernel's refusal.
     */
    public void moveInThroughSystemd(EventLoop loop, List<ProcessId> processes, Runnable done) {
        Optional<CgroupDir> target = CurrentProcess.UID == 0
                ? Optional.empty()
                : folders().stream().filter(Systemd::canAttachTo).findFirst().map(JobCgroups::joinTarget);
        List<ProcessId> refused = new ArrayList<>();
        for (ProcessId process : target.isEmpty() ? List.<ProcessId>of() : processes) {
            if (hierarchiesHolding(process.pid()) == 0 && !target.get().tryWrite(CgroupDir.PROCS, process.pid())) {
                refused.add(process);
            }
        }
        if (refused.isEmpty()) {
            done.run();
        } else {
            loop.runOnWorker(Systemd.WORKER, () -> attachAll(target.orElseThrow(), refused), any -> done.run());
        }
    }

    private static boolean attachAll(CgroupDir target, List<ProcessId> processes) throws IOException {
        boolean all = true;
        for (ProcessId process : processes) {
            all &= process.isAlive() && Systemd.attach(target, process.pid());
        }
        return all;
    }

    /** A v2 fence that has fences inside it keeps its own processes in a leaf. */
    private static CgroupDir joinTarget(CgroupDir dir) {
        CgroupDir leaf = dir.child(CgroupDir.LEAF);
        return dir.isV2() && leaf.exists() ? leaf : dir;
    }

    /** Removes all that the fence made; false while a process remains. */
    public boolean remove() {
        boolean gone = true;
        for (CgroupDir dir : folders()) {
            gone &= dir.remove();
            if (dir.isV2()) {
                dir.parent().ifPresent(SubtreeControl::restore);
            }
        }
        Optional<CgroupDir> memory = dir(Controller.MEMORY).filter(dir -> !dir.isV2());
        return (memory.isEmpty() || MemoryV1.outerEventsCgroup(memory.get()).remove()) && gone;
    }
}
