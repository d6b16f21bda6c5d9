package org.jobfence.enforcer.internal.job;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import org.jobfence.enforcer.internal.cgroup.CgroupDir;
import org.jobfence.enforcer.internal.cgroup.Controller;
import org.jobfence.enforcer.internal.cgroup.Mounts;
import org.jobfence.enforcer.internal.cgroup.Restrictions;
import org.jobfence.enforcer.internal.kernel.Fields;
import org.jobfence.enforcer.internal.ledger.Entry;
import org.jobfence.enforcer.internal.plan.Caller;
import org.jobfence.enforcer.internal.plan.Machine;
import org.jobfence.numa.Bytes;
import org.jobfence.numa.IdSet;
import org.jobfence.numa.internal.Placement;

/** The memory around a job, as the kernel shows it now. */
record MemorySurroundings(Supplier<Entry> latest, Machine machine) implements OomJudge.Surroundings {
    // The kernel kills for the whole machine only when every node is down to a percent or two.
    private static final double SPARE_SHARE = 0.1;

    @Override
    public Optional<Bytes> ceiling() {
        Entry entry = latest.get();
        return entry.layout()
                .dir(Controller.MEMORY)
                .flatMap(CgroupDir::parent)
                .or(() -> Mounts.read().locate(entry.holder().front().pid()).memory())
                .flatMap(Restrictions::memoryCeiling);
    }

    @Override
    public Optional<IdSet> exhaustedNodes() {
        Entry entry = latest.get();
        IdSet confined = entry.placement()
                .map(Placement::allowedNodes)
                .filter(nodes -> !nodes.isEmpty())
                .orElseGet(() -> new Caller(entry.holder().front(), entry.key().uid()).nodes());
        try {
            for (int other : confined.isEmpty()
                    ? IdSet.EMPTY
                    : machine.topology().memoryNodes().minus(confined)) {
                Fields meminfo = Fields.read(Path.of("/sys/devices/system/node/node" + other + "/meminfo"));
                long spare = 0;
                for (String field : List.of("MemFree", "Active(file)", "Inactive(file)")) {
                    spare += meminfo.number("Node " + other + " " + field).orElse(0);
                }
                if ((double) spare
                        > SPARE_SHARE
                                * (double) meminfo.number("Node " + other + " MemTotal")
                                        .orElse(0)) {
                    return Optional.of(confined);
                }
            }
            return Optional.empty();
        } catch (IOException noTopology) {
            return Optional.empty();
        }
    }
}
