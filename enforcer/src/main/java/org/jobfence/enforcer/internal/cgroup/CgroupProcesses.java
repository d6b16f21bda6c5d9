package org.jobfence.enforcer.internal.cgroup;

import java.util.Collection;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import org.jobfence.enforcer.internal.control.Freezer;
import org.jobfence.enforcer.internal.control.JobProcesses;
import org.jobfence.enforcer.internal.kernel.Signal;

/** The processes in a fence's cgroups. */
public record CgroupProcesses(JobCgroups cgroups) implements JobProcesses {
    /** Looks in every hierarchy, since a process may have been moved out of only some. */
    @Override
    public Set<Integer> pids() {
        Set<Integer> pids = new TreeSet<>();
        for (CgroupDir folder : cgroups.folders()) {
            for (CgroupDir dir : folder.subtree()) {
                pids.addAll(dir.processes());
            }
        }
        pids.remove(0);
        return pids;
    }

    @Override
    public boolean seemsEmpty() {
        return cgroups.dir(Controller.PIDS)
                .filter(dir -> dir.number("pids.current").orElse(1) == 0)
                .isPresent();
    }

    @Override
    public boolean contains(int pid) {
        return cgroups.hierarchiesHolding(pid) > 0;
    }

    @Override
    public void kill() {
        Collection<CgroupDir> folders = cgroups.folders();
        if (folders.size() == 1 && folders.iterator().next().tryWrite("cgroup.kill", 1)) {
            return;
        }
        // Freeze first, so that no process forks between reading cgroup.procs and sending the signals.
        Optional<Freezer> freezer = cgroups.freezer();
        freezer.ifPresent(Freezer::freeze);
        signal(Signal.KILL);
        freezer.ifPresent(Freezer::thawAll);
    }
}
