package org.jobfence.enforcer.internal.cgroup;

import java.util.Locale;

/** The controllers that a fence uses. Each is v1 or v2 by itself, which is how hybrid hosts work. */
public enum Controller {
    MEMORY,
    CPUSET,
    CPU,
    CPUACCT,
    PIDS,
    FREEZER,
    IO;

    public String kernelName() {
        return name().toLowerCase(Locale.ROOT);
    }

    String nameOnV1() {
        return this == IO ? "blkio" : kernelName();
    }

    /** On v2 every cgroup counts CPU time and can freeze, with nothing to enable. */
    boolean isBuiltIntoV2() {
        return this == CPUACCT || this == FREEZER;
    }
}
