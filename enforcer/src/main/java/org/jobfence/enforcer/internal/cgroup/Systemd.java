package org.jobfence.enforcer.internal.cgroup;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import org.jobfence.enforcer.internal.kernel.KernelFiles;
import org.jobfence.enforcer.internal.kernel.Moment;
import org.jobfence.enforcer.internal.kernel.Processes;
import org.jobfence.enforcer.internal.kernel.Self;

/** What systemd owns in the v2 hierarchy, and how to ask it for a cgroup that it will leave alone. */
final class Systemd {
    private static final Duration PATIENCE = Duration.ofSeconds(20);
    private static final List<String> UNIT_TYPES = List.of(".service", ".scope", ".socket", ".mount", ".swap");

    private Systemd() {}

    static boolean isRunning() {
        return new File("/run/systemd/system").isDirectory();
    }

    /** Tells whether a reload could undo what we enable in this cgroup. */
    static boolean manages(CgroupDir dir) {
        if (!isRunning()) {
            return false;
        }
        if (dir.parent().isEmpty() || isSlice(dir)) {
            return true;
        }
        for (CgroupDir unit : dir.lineage()) {
            if (isUnit(unit)) {
                return !isDelegated(unit);
            }
        }
        return false;
    }

    /** Returns the slice in which our scope would go: the caller's own where its manager is the one we can ask. */
    static Optional<CgroupDir> sliceFor(CgroupDir caller) {
        List<CgroupDir> lineage = caller.lineage();
        CgroupDir top = lineage.get(lineage.size() - 1);
        CgroupDir manager =
                Self.UID == 0 ? top : top.child("user.slice/user-" + Self.UID + ".slice/user@" + Self.UID + ".service");
        if (!isRunning() || !manager.exists() || !Files.exists(bus())) {
            return Optional.empty();
        }
        CgroupDir slice = manager;
        for (int i = lineage.size() - 1; i >= 0; i--) {
            CgroupDir dir = lineage.get(i);
            if (isSlice(dir) && slice.path().equals(dir.path().getParent())) {
                slice = dir;
            }
        }
        return Optional.of(slice);
    }

    /** Returns the cgroup of the service manager that owns the slice, whose controllers a scope can have. */
    static CgroupDir managerOf(CgroupDir slice) {
        return slice.lineage().stream().filter(dir -> !isSlice(dir)).findFirst().orElse(slice);
    }

    /** Has systemd move these processes into a new delegated scope, and waits until they are there. */
    static void startScope(CgroupDir slice, Set<Integer> pids) throws IOException {
        String unit =
                CgroupDir.FENCE_PREFIX + Self.PROCESS.pid() + "-" + Long.toHexString(System.nanoTime()) + ".scope";
        List<List<String>> properties = new ArrayList<>();
        properties.add(Stream.concat(
                        Stream.of("PIDs", "au", "" + pids.size()), pids.stream().map(String::valueOf))
                .toList());
        properties.add(List.of("Delegate", "b", "true"));
        properties.add(List.of("CollectMode", "s", "inactive-or-failed"));
        properties.add(List.of("TasksMax", "t", Long.toUnsignedString(-1)));
        if (isSlice(slice)) {
            properties.add(List.of("Slice", "s", slice.name()));
        }
        // Newer versions stop a scope after any OOM kill in it; older ones refuse the setting that prevents that.
        properties.add(List.of("OOMPolicy", "s", "continue"));
        if (startUnit(unit, properties).isPresent()) {
            Optional<String> refusal = startUnit(unit, properties.subList(0, properties.size() - 1));
            if (refusal.isPresent()) {
                throw new IOException(refusal.get());
            }
        }
        Moment asked = Moment.now();
        while (!pids.stream()
                .allMatch(pid -> KernelFiles.read(Processes.file(pid, "cgroup"))
                        .orElse(unit)
                        .contains(unit))) {
            if (asked.isOlderThan(PATIENCE)) {
                throw new IOException("it did not start " + unit + " in time");
            }
            LockSupport.parkNanos(1_000_000);
        }
    }

    /** An ordinary user may not move a process from a login session into a scope, but may ask systemd to. */
    static boolean attach(CgroupDir target, int pid) throws IOException {
        Optional<CgroupDir> unit =
                target.lineage().stream().filter(Systemd::isUnit).findFirst();
        if (!target.isV2() || !isRunning() || Self.UID == 0 || unit.isEmpty()) {
            return false;
        }
        String below = "/" + unit.get().path().relativize(target.path());
        return call(List.of("AttachProcessesToUnit", "ssau", unit.get().name(), below, "1", "" + pid))
                .isEmpty();
    }

    private static Optional<String> startUnit(String unit, List<List<String>> properties) throws IOException {
        List<String> method = new ArrayList<>(
                List.of("StartTransientUnit", "ssa(sv)a(sa(sv))", unit, "fail", "" + properties.size()));
        properties.forEach(method::addAll);
        method.add("0");
        return call(method);
    }

    /** Returns the refusal, if there was one. */
    private static Optional<String> call(List<String> method) throws IOException {
        List<String> command = new ArrayList<>(List.of(
                "/usr/bin/busctl",
                "--address=unix:path=" + bus(),
                "--timeout=" + PATIENCE.toSeconds(),
                "--quiet",
                "call",
                "--",
                "org.freedesktop.systemd1",
                "/org/freedesktop/systemd1",
                "org.freedesktop.systemd1.Manager"));
        command.addAll(method);
        Process busctl = new ProcessBuilder(command).redirectErrorStream(true).start();
        try (InputStream output = busctl.getInputStream()) {
            String said = new String(output.readAllBytes(), UTF_8).strip();
            return busctl.waitFor() == 0 ? Optional.empty() : Optional.of(said);
        } catch (InterruptedException interrupted) {
            Thread.currentThread().interrupt();
            throw new IOException("interrupted", interrupted);
        }
    }

    private static Path bus() {
        return Path.of(Self.UID == 0 ? "/run/dbus/system_bus_socket" : "/run/user/" + Self.UID + "/bus");
    }

    private static boolean isSlice(CgroupDir dir) {
        return dir.name().endsWith(".slice");
    }

    private static boolean isUnit(CgroupDir dir) {
        return UNIT_TYPES.contains(dir.name().substring(Math.max(0, dir.name().lastIndexOf('.'))));
    }

    /** A user's service manager is delegated too, but to another systemd. */
    private static boolean isDelegated(CgroupDir unit) {
        return !unit.name().startsWith("user@")
                && (unit.name().startsWith(CgroupDir.FENCE_PREFIX)
                        || KernelFiles.hasAttribute(unit.path(), "user.delegate")
                        || KernelFiles.hasAttribute(unit.path(), "trusted.delegate"));
    }
}
