package org.jobfence.launcher.internal.health;

import java.io.IOException;
import java.util.LinkedHashSet;
import java.util.stream.Collectors;
import org.jobfence.enforcer.internal.cgroup.CgroupDir;
import org.jobfence.enforcer.internal.cgroup.Controller;
import org.jobfence.enforcer.internal.cgroup.Site;
import org.jobfence.enforcer.internal.cgroup.Siting;
import org.jobfence.enforcer.internal.kernel.Self;

/** There is a place for fences, and the kernel lets a cgroup be made there: it refuses once too many have leaked. */
record CgroupCheck() implements Check {
    // Always the same name, so that the next check removes what a killed one has left.
    private static final String TRIAL = "jobfence.check";

    @Override
    public Finding examine(Node node) throws IOException {
        Site site = Siting.BESIDE_CALLER.look(Self.PROCESS.stat().orElseThrow().parent(), true);
        if (site.kind() == Site.Kind.POLLING) {
            return Self.UID == 0
                    ? Finding.failed("no cgroup can be used: " + site.obstacle())
                    : Finding.notRun("you may make no cgroup, so only root can tell");
        }
        for (CgroupDir parent : new LinkedHashSet<>(site.parents().values())) {
            // In a user's slice only systemd makes them.
            if (parent.isWritable()) {
                parent.child(TRIAL).create();
                parent.child(TRIAL).remove();
            }
        }
        return Finding.passed("fences can be made, with "
                + site.parents().keySet().stream().map(Controller::kernelName).collect(Collectors.joining(", ")));
    }
}
