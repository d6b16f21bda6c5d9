package org.jobfence.enforcer.internal.cgroup;

import java.io.IOException;
import java.nio.file.Path;
import java.util.Collection;
import java.util.EnumMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import org.jobfence.enforcer.internal.kernel.KernelException;
import org.jobfence.enforcer.internal.kernel.KernelFiles;
import org.jobfence.numa.Bytes;

/** What changing the limits of a fence with processes in it takes, besides writing them. */
public record LiveCgroups(JobCgroups cgroups) {
    private static final String MEMORY_LIMITS = "memory\\.(max|swap\\.max|(memsw\\.)?limit_in_bytes)";
    private static final String OTHER_LIMITS = "memory\\.(low|high|soft_limit_in_bytes|swappiness)|pids\\.max"
            + "|cpu\\.(max|cfs_quota_us)|cpuset\\.(cpus|mems)|hugetlb\\..*\\.(max|limit_in_bytes)";
    private static final List<String> CPUSET_FILES = List.of("cpuset.cpus", "cpuset.mems");
    private static final int MOVE_ROUNDS = 100;

    /** Returns the path and value of each limit file, for {@link #restore}. */
    public Map<String, String> save() {
        Map<String, String> saved = new TreeMap<>();
        for (CgroupDir dir : cgroups.schedulerCgroup()
                .<Collection<CgroupDir>>map(own -> List.of(own.dir()))
                .orElse(cgroups.folders())) {
            for (String name : Objects.requireNonNullElse(dir.path().toFile().list(), new String[0])) {
                if (name.matches(MEMORY_LIMITS + "|" + OTHER_LIMITS)) {
                    // The kernel refuses to empty a cpuset that has processes.
                    dir.read(name)
                            .filter(value -> !value.isEmpty())
                            .or(() -> dir.read(name + ".effective"))
                            .ifPresent(value -> saved.put(dir.file(name).toString(), value));
                }
            }
        }
        return saved;
    }

    /** Writes saved values back. It lowers no limit on memory, since that could kill. */
    public static void restore(Map<String, String> saved) {
        // Twice, since v1 takes a higher limit on RAM only after the one on RAM and swap.
        for (int round = 0; round < 2; round++) {
            saved.forEach((path, value) -> {
                Path file = Path.of(path);
                String found = KernelFiles.read(file).orElse(value);
                if (!found.equals(value)
                        && !(String.valueOf(file.getFileName()).matches(MEMORY_LIMITS)
                                && amount(value) < amount(found))) {
                    KernelFiles.tryWrite(file, value);
                }
            });
        }
    }

    private static long amount(String limit) {
        return limit.equals("max") ? Long.MAX_VALUE : Long.parseLong(limit);
    }

    /** Returns the cgroups with one more controller, if that can be had for the job's process. It makes nothing. */
    public JobCgroups with(Controller controller, int pid) {
        CgroupDir own = CgroupMounts.read().locate(pid).v1().get(controller);
        Optional<CgroupDir> dir;
        if (own == null) {
            dir = cgroups.folders().stream()
                    .filter(fence -> fence.isV2()
                            && fence.parent()
                                    .filter(outer -> SubtreeControl.offers(outer, controller))
                                    .isPresent())
                    .findFirst();
        } else {
            // Controllers that are mounted together share their cgroups.
            dir = cgroups.folders().stream()
                    .filter(fence -> own.path().startsWith(fence.path()))
                    .findFirst()
                    .or(() -> Optional.of(own.child(cgroups.name()))
                            .filter(any -> own.isWritable() && !cgroups.dirs().isEmpty())
                            .filter(any -> !(RealTime.isLostBelow(own) && RealTime.isGrantedTo(pid))));
        }
        Map<Controller, CgroupDir> dirs = new EnumMap<>(Controller.class);
        dirs.putAll(cgroups.dirs());
        dir.ifPresent(found -> dirs.putIfAbsent(controller, found));
        return new JobCgroups(cgroups.name(), dirs, cgroups.scratchFolder(), cgroups.schedulerCgroup());
    }

    /** Makes what {@link #with} has named, without a limit. */
    public void create(List<Controller> added) throws IOException {
        for (Controller controller : added) {
            CgroupDir dir = cgroups.dir(controller).orElseThrow();
            if (dir.isV2()) {
                SubtreeControl.open(dir.parent().orElse(dir), List.of(controller));
            } else if (!dir.exists()) {
                dir.create();
                for (String file : dir.has("cpuset.cpus") ? CPUSET_FILES : List.<String>of()) {
                    dir.write(
                            file,
                            dir.parent().flatMap(outer -> outer.read(file)).orElse(""));
                }
            }
        }
    }

    /** Moves the job's processes into the added v1 cgroups. Each move waits for the kernel, so this is for a worker. */
    public void moveProcessesInto(List<Controller> added) throws IOException {
        for (CgroupDir dir : onlyFor(added)) {
            Set<Integer> tried = new HashSet<>();
            // Processes may fork meanwhile.
            for (int round = 0; round < MOVE_ROUNDS; round++) {
                Set<Integer> outside = new CgroupProcesses(cgroups).pids();
                outside.removeAll(dir.processes());
                outside.removeAll(tried);
                if (outside.isEmpty()) {
                    break;
                }
                for (int pid : outside) {
                    move(pid, dir);
                }
                tried.addAll(outside);
            }
        }
    }

    private static void move(int pid, CgroupDir dir) throws KernelException {
        try {
            dir.write(CgroupDir.PROCS, pid);
        } catch (KernelException failure) {
            if (!failure.is(KernelException.ESRCH)) {
                throw failure;
            }
        }
    }

    /** Removes the added v1 cgroups again, and returns those that remain. */
    public JobCgroups without(List<Controller> added) {
        for (CgroupDir dir : onlyFor(added)) {
            for (int round = 0; round < MOVE_ROUNDS && !dir.remove(); round++) {
                dir.parent().ifPresent(outer -> dir.processes().forEach(pid -> outer.tryWrite(CgroupDir.PROCS, pid)));
            }
        }
        Map<Controller, CgroupDir> dirs = new EnumMap<>(Controller.class);
        dirs.putAll(cgroups.dirs());
        dirs.keySet().removeAll(added);
        return new JobCgroups(cgroups.name(), dirs, cgroups.scratchFolder(), cgroups.schedulerCgroup());
    }

    /** Returns the folders that serve no other controller than these. */
    private List<CgroupDir> onlyFor(List<Controller> added) {
        return cgroups.folders().stream()
                .filter(folder -> cgroups.dirs().entrySet().stream()
                        .allMatch(each -> added.contains(each.getKey())
                                || !each.getValue().path().equals(folder.path())))
                .toList();
    }

    /** Returns the memory that is locked, page cache included. */
    public Bytes locked() {
        return cgroups.dir(Controller.MEMORY)
                .flatMap(dir -> dir.fields("memory.stat").size(dir.isV2() ? "unevictable" : "total_unevictable"))
                .orElse(Bytes.ZERO);
    }

    /** A v2 fence with fences inside it keeps its own processes in a leaf, which has a copy of its memory limit. */
    public void copyMemoryLimitToLeaf() {
        cgroups.dir(Controller.MEMORY)
                .filter(dir ->
                        dir.isV2() && dir.isFence() && dir.child(CgroupDir.LEAF).exists())
                .ifPresent(dir -> dir.read("memory.max")
                        .ifPresent(limit -> dir.child(CgroupDir.LEAF).tryWrite("memory.max", limit)));
    }
}
