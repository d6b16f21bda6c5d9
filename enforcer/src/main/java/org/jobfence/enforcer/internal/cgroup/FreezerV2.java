package org.jobfence.enforcer.internal.cgroup;

import org.jobfence.enforcer.internal.control.Freezer;

/** The freezer on cgroup v2. */
public record FreezerV2(CgroupDir dir) implements Freezer {
    private static final String FILE = "cgroup.freeze";

    /** Tells whether this cgroup shows that the kernel has no freezer, as before Linux 5.2. The root cannot show it. */
    static boolean isMissingIn(CgroupDir dir) {
        return !dir.has(FILE) && !SubtreeControl.isTrueRoot(dir);
    }

    @Override
    public void freeze() {
        dir.tryWrite(FILE, 1);
    }

    @Override
    public boolean isFrozen() {
        return dir.fields("cgroup.events").number("frozen").orElse(0) == 1;
    }

    @Override
    public boolean isFreezeRequested() {
        return dir.number(FILE).orElse(0) == 1;
    }

    @Override
    public void thaw() {
        dir.tryWrite(FILE, 0);
    }

    @Override
    public void thawAll() {
        dir.subtree().forEach(below -> new FreezerV2(below).thaw());
    }
}
