package org.jobfence.enforcer.internal.cgroup;

import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import org.jobfence.enforcer.internal.kernel.CurrentProcess;
import org.jobfence.enforcer.internal.kernel.KernelException;
import org.jobfence.enforcer.internal.kernel.KernelFiles;
import org.jobfence.enforcer.internal.kernel.KeyValueFile;
import org.jobfence.enforcer.internal.kernel.Processes;
import org.jobfence.numa.IdSet;

/** Enables controllers in a v2 cgroup's cgroup.subtree_control so that it can hold fences, and undoes that later. */
final class SubtreeControl {
    private static final String ENABLED = "cgroup.subtree_control";
    private static final int MOVE_ROUNDS = 100;

    private SubtreeControl() {}

    /**
     * Tells whether this is the root of the whole hierarchy, the only cgroup that may have both processes and
     * controllers for its children. A container's root is not.
     */
    static boolean isTrueRoot(CgroupDir dir) {
        return !dir.has("cgroup.events");
    }

    /** Tells whether the controller can be enabled for the cgroup's children. */
    static boolean offers(CgroupDir dir, Controller controller) {
        if (controller == Controller.FREEZER) {
            CgroupDir example =
                    isTrueRoot(dir) ? dir.children().stream().findFirst().orElse(dir) : dir;
            return !FreezerV2.isMissingIn(example);
        }
        return controller.isBuiltIntoV2()
                || dir.words("cgroup.controllers").contains(controller.kernelName())
                || (mayEnableAbove(dir, controller)
                        && dir.parent()
                                .filter(outer -> outer.isWritable() && offers(outer, controller))
                                .isPresent());
    }

    /**
     * Enables the controllers for the cgroup's children. It enables only those needed, since on older kernels enabling
     * cpuset resets the CPU affinity of every process below.
     */
    static void open(CgroupDir dir, Collection<Controller> controllers) throws KernelException {
        List<String> enabled = controllers.isEmpty() ? List.of() : dir.words(ENABLED);
        List<Controller> missing = new ArrayList<>();
        for (Controller controller : controllers) {
            if (!controller.isBuiltIntoV2() && !enabled.contains(controller.kernelName())) {
                missing.add(controller);
            }
        }
        if (missing.isEmpty()) {
            return;
        }
        Map<Integer, IdSet> affinities =
                missing.contains(Controller.CPUSET) && dir.isFence() ? affinities(dir) : Map.of();
        Optional<CgroupDir> outer = dir.parent();
        if (outer.isPresent()) {
            open(
                    outer.get(),
                    missing.stream().filter(each -> mayEnableAbove(dir, each)).toList());
        }
        if (!isTrueRoot(dir)) {
            moveToLeaf(dir);
        }
        dir.write(ENABLED, missing.stream().map(each -> "+" + each.kernelName()).collect(Collectors.joining(" ")));
        if (dir.isFence()) {
            // Copy the limit to the leaf, since runtimes such as the JVM size their heap from their own cgroup's.
            dir.read("memory.max").ifPresent(limit -> dir.child(CgroupDir.LEAF).tryWrite("memory.max", limit));
        }
        affinities.forEach(SubtreeControl::restoreAffinity);
    }

    /** Undoes {@link #open} once the last fence is gone. Otherwise no process could join the cgroup again. */
    static void restore(CgroupDir dir) {
        CgroupDir leaf = dir.child(CgroupDir.LEAF);
        if (dir.isFence() || !leaf.exists() || dir.children().size() > 1) {
            return;
        }
        for (String controller : dir.words(ENABLED)) {
            dir.tryWrite(ENABLED, "-" + controller);
        }
        leaf.processes().forEach(pid -> dir.tryWrite(CgroupDir.PROCS, pid));
        leaf.remove();
    }

    /**
     * Tells whether we may enable the controller in the cgroup's parent. Root may for hugetlb, which systemd neither
     * manages nor delegates; enabling it sets no limit on other cgroups.
     */
    private static boolean mayEnableAbove(CgroupDir dir, Controller controller) {
        return dir.isOurs() || (controller == Controller.HUGETLB && CurrentProcess.UID == 0);
    }

    private static void moveToLeaf(CgroupDir dir) throws KernelException {
        CgroupDir leaf = dir.child(CgroupDir.LEAF);
        Set<Integer> pids = dir.processes();
        // An enclosing job may fork meanwhile, so repeat until cgroup.procs is empty.
        for (int round = 0; round < MOVE_ROUNDS && !pids.isEmpty(); round++) {
            leaf.create();
            pids.forEach(pid -> leaf.tryWrite(CgroupDir.PROCS, pid));
            pids = dir.processes();
        }
    }

    private static Map<Integer, IdSet> affinities(CgroupDir dir) {
        Map<Integer, IdSet> affinities = new HashMap<>();
        for (CgroupDir below : dir.subtree()) {
            for (String thread : KernelFiles.lines(below.file("cgroup.threads"))) {
                int id = Integer.parseInt(thread);
                KeyValueFile.read(Processes.file(id, "status"))
                        .text("Cpus_allowed_list")
                        .ifPresent(cpus -> affinities.put(id, IdSet.parse(cpus)));
            }
        }
        return affinities;
    }

    private static void restoreAffinity(int thread, IdSet cpus) {
        try {
            Processes.setAffinity(thread, cpus);
        } catch (KernelException ended) {
            // The thread has gone since.
        }
    }
}
