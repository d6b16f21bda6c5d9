package org.jobfence.enforcer.internal.cgroup;

import java.io.IOException;
import java.util.OptionalLong;
import org.jobfence.enforcer.internal.control.PidsController;

/** The pids controller, whose files are the same on both versions. */
public record CgroupPids(CgroupDir dir, Settings settings) implements PidsController {
    @Override
    public boolean limit(int tasks) throws IOException {
        settings.set(dir, "pids.max", tasks);
        return true;
    }

    @Override
    public long refusedForks() {
        // Most kernels count a refusal where the fork was tried, whichever limit refused it.
        long refused = Math.max(refusedIn(dir), dir.isV2() ? refusedIn(dir.child(CgroupDir.LEAF)) : 0);
        boolean belowOwnLimit = refused > 0
                && dir.number("pids.peak").orElse(Long.MAX_VALUE)
                        < dir.number("pids.max").orElse(0);
        return belowOwnLimit ? 0 : refused;
    }

    @Override
    public OptionalLong threads() {
        OptionalLong peak = dir.number("pids.peak");
        return peak.isPresent() ? peak : dir.number("pids.current");
    }

    private static long refusedIn(CgroupDir cgroup) {
        return cgroup.fields("pids.events").number("max").orElse(0);
    }
}
