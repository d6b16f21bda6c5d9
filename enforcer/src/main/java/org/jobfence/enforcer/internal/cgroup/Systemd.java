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
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import org.jobfence.enforcer.internal.kernel.Clock;
import org.jobfence.enforcer.internal.kernel.CurrentProcess;
import org.jobfence.enforcer.internal.kernel.EventLoop;
import org.jobfence.enforcer.internal.kernel.KernelFiles;
import org.jobfence.enforcer.internal.kernel.MonotonicTime;
import org.jobfence.enforcer.internal.kernel.Processes;
import org.jobfence.enforcer.internal.kernel.Workers;
import org.jobfence.enforcer.internal.text.Formats;

/**
 * Tells which v2 cgroups systemd manages, and asks it for a delegated one. The methods that run {@code systemctl} or
 * {@code busctl} wait for them, and so belong on {@link #WORKER}.
 */
final class Systemd {
    static final Executor WORKER = Workers.named("systemd", 4);

    private static final Duration TIMEOUT = Duration.ofSeconds(20);
    private static final List<String> UNIT_TYPES = List.of(".service", ".scope", ".socket", ".mount", ".swap");

    private static final String FENCES_SLICE = "jobfence.slice";
    private static final String FENCES_UNIT = "jobfence-fences.service";

    private Systemd() {}

    static boolean isRunning() {
        return new File("/run/systemd/system").isDirectory();
    }

    /** Tells whether {@code systemctl daemon-reload} could undo what we enable in this cgroup. */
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
        CgroupDir manager = ourManager(caller);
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

    /** Tells whether stopping a service would kill what is in this cgroup. */
    static boolean isService(CgroupDir dir) {
        return dir.lineage().stream()
                .filter(Systemd::isUnit)
                .findFirst()
                .filter(unit -> unit.name().endsWith(".service"))
                .isPresent();
    }

    /** Returns the cgroup of the unit for an agent's fences: the installed one, or else a transient one like it. */
    static CgroupDir fencesUnit(CgroupDir anywhere) throws IOException {
        CgroupDir unit = ourManager(anywhere).child(FENCES_SLICE).child(FENCES_UNIT);
        String manager = CurrentProcess.UID == 0 ? "--system" : "--user";
        // On v1 the pool needs only memory, and delegating cpu can stop real-time scheduling on the whole machine.
        String delegate = unit.isV2() ? "-pDelegate=yes" : "-pDelegate=memory";
        Optional<String> refusal = Optional.empty();
        if (!unit.exists()
                && run(List.of("/usr/bin/systemctl", manager, "start", FENCES_UNIT))
                        .isPresent()) {
            // Newer versions stop a service after any OOM kill in it; older ones refuse the setting that prevents that.
            if (run(transientFences(manager, delegate, "-pOOMPolicy=continue")).isPresent()) {
                refusal = run(transientFences(manager, delegate));
            }
        } else if (unit.isV2() && CurrentProcess.UID == 0) {
            // The installed unit cannot delegate cpu on v2 alone. Any weight, even the default, has systemd enable it.
            run(List.of("/usr/bin/systemctl", "set-property", "--runtime", FENCES_UNIT, "CPUWeight=100"));
        }
        if (!unit.exists()) {
            throw new IOException("systemd did not start " + FENCES_UNIT + " at " + unit
                    + refusal.map(said -> ": " + said).orElse(""));
        }
        return unit;
    }

    private static List<String> transientFences(String manager, String... properties) {
        List<String> command = new ArrayList<>(List.of(
                "/usr/bin/systemd-run",
                manager,
                "--quiet",
                "--collect",
                "--unit=" + FENCES_UNIT,
                "--slice=" + FENCES_SLICE,
                "--description=Fences of jobfence's jobs",
                // With no main process, the unit and its jobs outlive a kill of the sleep.
                "--service-type=forking",
                "-pGuessMainPID=no",
                "-pTasksMax=infinity",
                "-pDefaultDependencies=no"));
        command.addAll(List.of(properties));
        command.addAll(List.of("/bin/sh", "-c", "/bin/sleep infinity &"));
        return command;
    }

    private static CgroupDir ourManager(CgroupDir anywhere) {
        List<CgroupDir> lineage = anywhere.lineage();
        CgroupDir top = lineage.get(lineage.size() - 1);
        return CurrentProcess.UID == 0
                ? top
                : top.child("user.slice/user-" + CurrentProcess.UID + ".slice/user@" + CurrentProcess.UID + ".service");
    }

    /** Returns the cgroup of the service manager that owns the slice, whose controllers a scope can have. */
    static CgroupDir managerOf(CgroupDir slice) {
        return slice.lineage().stream().filter(dir -> !isSlice(dir)).findFirst().orElse(slice);
    }

    /** Has systemd move these processes into a new delegated scope, and waits until they are there. */
    static void startScope(CgroupDir slice, Set<Integer> pids) throws IOException {
        String unit = CgroupDir.FENCE_PREFIX + CurrentProcess.PROCESS.pid() + "-" + Long.toHexString(System.nanoTime())
                + ".scope";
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
        MonotonicTime asked = Clock.SYSTEM.now();
        while (!pids.stream()
                .allMatch(pid -> KernelFiles.read(Processes.file(pid, "cgroup"))
                        .orElse(unit)
                        .contains(unit))) {
            if (Clock.SYSTEM.hasPassed(TIMEOUT, asked)) {
                throw new IOException("it did not start " + unit + " in time");
            }
            LockSupport.parkNanos(1_000_000);
        }
    }

    /** Returns the controllers that a system unit's Delegate= names. */
    static List<String> delegatedControllers(String unit) throws IOException {
        Answer answer = ask(List.of("/usr/bin/systemctl", "show", "--value", "-pDelegateControllers", "--", unit));
        if (!answer.succeeded()) {
            throw new IOException("systemctl does not show " + unit + ": " + answer.text());
        }
        return List.of(answer.text().split(" ", -1));
    }

    /** Tells whether systemd can move a process into this cgroup where the kernel refuses us that. */
    static boolean canAttachTo(CgroupDir target) {
        return CurrentProcess.UID != 0 && target.isV2() && isRunning();
    }

    /** An ordinary user may not move a process from a login session into a scope, but may ask systemd to. */
    static boolean attach(CgroupDir target, int pid) throws IOException {
        Optional<CgroupDir> unit =
                target.lineage().stream().filter(Systemd::isUnit).findFirst();
        if (unit.isEmpty()) {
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

    /** Calls a method of systemd's manager over D-Bus, and returns its refusal if there was one. */
    private static Optional<String> call(List<String> method) throws IOException {
        List<String> command = new ArrayList<>(List.of(
                "/usr/bin/busctl",
                "--address=unix:path=" + bus(),
                "--timeout=" + TIMEOUT.toSeconds(),
                "--quiet",
                "call",
                "--",
                "org.freedesktop.systemd1",
                "/org/freedesktop/systemd1",
                "org.freedesktop.systemd1.Manager"));
        command.addAll(method);
        return run(command);
    }

    /** Runs one of systemd's tools, and returns its refusal if there was one. */
    private static Optional<String> run(List<String> command) throws IOException {
        Answer answer = ask(command);
        return answer.succeeded() ? Optional.empty() : Optional.of(answer.text());
    }

    private record Answer(boolean succeeded, String text) {}

    private static Answer ask(List<String> command) throws IOException {
        EventLoop.requireMayWait("a call to systemd");
        ProcessBuilder builder = new ProcessBuilder(command).redirectErrorStream(true);
        builder.environment().clear();
        builder.environment().put("XDG_RUNTIME_DIR", "/run/user/" + CurrentProcess.UID);
        Process tool = builder.start();
        try (InputStream output = tool.getInputStream()) {
            if (!tool.waitFor(TIMEOUT.toSeconds() + 1, TimeUnit.SECONDS)) {
                tool.destroyForcibly();
                throw new IOException("systemd did not answer " + command.get(0) + " within " + Formats.of(TIMEOUT));
            }
            return new Answer(tool.exitValue() == 0, new String(output.readAllBytes(), UTF_8).strip());
        } catch (InterruptedException interrupted) {
            Thread.currentThread().interrupt();
            throw new IOException("interrupted", interrupted);
        }
    }

    private static Path bus() {
        return Path.of(
                CurrentProcess.UID == 0 ? "/run/dbus/system_bus_socket" : "/run/user/" + CurrentProcess.UID + "/bus");
    }

    private static boolean isSlice(CgroupDir dir) {
        return dir.name().endsWith(".slice");
    }

    private static boolean isUnit(CgroupDir dir) {
        return UNIT_TYPES.contains(dir.name().substring(Math.max(0, dir.name().lastIndexOf('.'))));
    }

    /** Tells whether a unit has Delegate=yes. user@.service does not count, since another systemd manages what is in it. */
    private static boolean isDelegated(CgroupDir unit) {
        return !unit.name().startsWith("user@")
                && (unit.name().startsWith(CgroupDir.FENCE_PREFIX)
                        || KernelFiles.hasAttribute(unit.path(), "user.delegate")
                        || KernelFiles.hasAttribute(unit.path(), "trusted.delegate"));
    }
}
