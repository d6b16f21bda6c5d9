package org.jobfence.tests.harness;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Locale;

/** A configuration that scripts run on. A guest boots when its first script arrives and stays up. */
public enum Machine {
    /** This kernel, as root. */
    HOST("", "", Files.exists(Path.of("/sys/fs/cgroup/cgroup.controllers")) ? "cgroup-v2" : "cgroup-v1"),
    /** This kernel, as a user who can make no cgroup. */
    HOST_USER("", "nobody", "polling"),
    V2("--cgroup v2 --numa 2 --mem 1536 --swap 512 --disk", "", "cgroup-v2"),
    V1("--cgroup v1 --numa 2 --mem 1536 --swap 512 --disk", "", "cgroup-v1"),
    FOUR_NODES("--cgroup v2 --numa 4 --cpus 16 --mem 1536", "", "cgroup-v2"),
    NFS("--cgroup v2 --numa 1 --cpus 2 --mem 1024 --disk --nfs", "", "cgroup-v2"),
    HYBRID("--cgroup hybrid --numa 1 --cpus 4 --mem 1024", "", "cgroup-v1"),
    SYSTEMD("--systemd --numa 1 --cpus 4 --mem 1024", "", "cgroup-v2"),
    /** A user with a systemd manager of their own, as on a desktop. */
    SYSTEMD_USER("--systemd --numa 1 --cpus 4 --mem 1024", "tester", "cgroup-v2");

    /** Whether the slow tests run too. */
    public static final boolean RUNS_ALL = Boolean.getBoolean("jobfence.all");

    private final Connection connection;
    private final String enforcement;

    Machine(String guestOptions, String user, String enforcement) {
        this.connection = new Connection(name(), guestOptions, user);
        this.enforcement = enforcement;
    }

    /** What a report says about an ordinary job here. */
    public String enforcement() {
        return enforcement;
    }

    /**
     * Runs a script with {@code bash -eu} in an empty folder, with a ledger of its own. Fails if a report breaks the
     * schema, or if a cgroup, a ledger entry or a process is left.
     */
    public Result run(String script) {
        assumeTrue(isSelected(), this + " was not selected");
        Result result = connection.run(script);
        Transcript.add(this, result);
        result.checkReports();
        assertThat(result.leftovers()).as("left behind").isEmpty();
        return result;
    }

    boolean isSelected() {
        String names = System.getProperty("jobfence.on", "");
        return names.isEmpty()
                || Arrays.stream(names.split(",")).map(Machine::named).toList().contains(this);
    }

    private static Machine named(String name) {
        return valueOf(name.toUpperCase(Locale.ROOT).replace('-', '_'));
    }

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT).replace('_', '-');
    }
}
