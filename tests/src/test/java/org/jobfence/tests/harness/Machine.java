package org.jobfence.tests.harness;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.sun.security.auth.module.UnixSystem;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.Stream;

/**
 * A configuration that scripts run on. A guest boots for its first script and stops after its last. The guests with
 * the most work are listed first, since they start in this order.
 */
public enum Machine {
    /** This kernel, as root. */
    HOST("", "", Files.exists(Path.of("/sys/fs/cgroup/cgroup.controllers")) ? "cgroup-v2" : "cgroup-v1"),
    /** This kernel, as a user who can make no cgroup. */
    HOST_USER("", "nobody", "polling"),
    V2("--cgroup v2 --numa 2 --mem 1536 --swap 512 --disk", "", "cgroup-v2"),
    NFS("--cgroup v2 --numa 1 --cpus 2 --mem 1024 --disk --nfs", "", "cgroup-v2"),
    V1("--cgroup v1 --numa 2 --mem 1536 --swap 512 --disk", "", "cgroup-v1"),
    SYSTEMD("--systemd --numa 1 --cpus 4 --mem 1024", "", "cgroup-v2"),
    /** A user with a systemd manager of their own, as on a desktop. */
    SYSTEMD_USER("--systemd --numa 1 --cpus 4 --mem 1024", "tester", "cgroup-v2"),
    /** systemd on cgroup v1, as on RHEL 8. */
    SYSTEMD_V1("--systemd --cgroup v1 --numa 1 --cpus 2 --mem 1024", "", "cgroup-v1"),
    FOUR_NODES("--cgroup v2 --numa 4 --cpus 16 --mem 1536", "", "cgroup-v2"),
    HYBRID("--cgroup hybrid --numa 1 --cpus 4 --mem 1024", "", "cgroup-v1");

    /** Whether the tests run that only repeat others. */
    public static final boolean RUNS_ALL = Boolean.getBoolean("jobfence.all");

    /** Without root, scripts on the host run as the user who started the tests. */
    public static final boolean HARNESS_IS_ROOT = new UnixSystem().getUid() == 0;

    private static final ScriptQueue QUEUE = new ScriptQueue();

    private final String guestOptions;
    private final String user;
    private final String enforcement;
    private final Queue<Connection> idle = new ConcurrentLinkedQueue<>();

    /** With no guest options the machine is this one; with no user, scripts run as root. */
    Machine(String guestOptions, String user, String enforcement) {
        this.guestOptions = guestOptions;
        this.user = user;
        this.enforcement = enforcement;
    }

    /** What a report says about an ordinary job here. */
    public String enforcement() {
        return enforcement;
    }

    /**
     * Runs a script with {@code bash -eu} in an empty folder, with a ledger of its own. Fails if a report breaks the
     * schema, or if a cgroup, a ledger entry or a process is left. Skips the test if this machine cannot be had.
     */
    public Result run(String script) {
        return run(script, script.length());
    }

    /** The same for a script that is short but takes long. It starts early, or it would finish alone with a core idle. */
    public Result runSlow(String script) {
        return run(script, Integer.MAX_VALUE);
    }

    private Result run(String script, int length) {
        assumeTrue(isSelected(), LeftOut.NOT_SELECTED);
        Result result;
        try {
            Availability.assumeAvailable(this);
            QUEUE.enter(this, length);
            try {
                result = runNow(script);
            } finally {
                QUEUE.leave(this);
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new IllegalStateException("interrupted while waiting for " + this, e);
        }
        Transcript.add(this, result);
        result.checkReports();
        assertThat(result.leftovers())
                .as("left behind by a script that ended with %d, saying: %s", result.status(), result.stderr())
                .isEmpty();
        return result;
    }

    private Result runNow(String script) throws IOException {
        Connection reused = idle.poll();
        Connection connection = reused == null ? new Connection(this) : reused;
        Result result = connection.run(script);
        if (isGuest() && !QUEUE.hasScriptsFor(this)) {
            // Even an idle guest costs CPU time.
            connection.close();
        } else {
            idle.add(connection);
        }
        return result;
    }

    public boolean isGuest() {
        return !guestOptions.isEmpty();
    }

    /** {@code tests/guest} with this machine's options. */
    List<String> guestCommand() {
        return Stream.concat(
                        Stream.of(Checkout.ROOT.resolve("tests/guest").toString(), "--linux", GuestLinux.NAME),
                        Arrays.stream(guestOptions.split(" ")))
                .toList();
    }

    String user() {
        return user;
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
