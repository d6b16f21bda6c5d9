package org.jobfence.enforcer.internal.job;

import java.nio.file.Path;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jobfence.enforcer.Limits;
import org.jobfence.enforcer.Resource;
import org.jobfence.enforcer.internal.cgroup.CgroupDir;
import org.jobfence.enforcer.internal.cgroup.CgroupProcesses;
import org.jobfence.enforcer.internal.cgroup.Controller;
import org.jobfence.enforcer.internal.cgroup.JobCgroups;
import org.jobfence.enforcer.internal.control.Mechanism;
import org.jobfence.enforcer.internal.fence.Fence;
import org.jobfence.enforcer.internal.kernel.KernelFiles;
import org.jobfence.enforcer.internal.kernel.MonotonicTime;
import org.jobfence.enforcer.internal.kernel.ProcessId;
import org.jobfence.enforcer.internal.kernel.ProcessStat;
import org.jobfence.enforcer.internal.ledger.EnforcementStatus;
import org.jobfence.enforcer.internal.ledger.JobIdentity;
import org.jobfence.enforcer.internal.ledger.JobKey;
import org.jobfence.enforcer.internal.ledger.JobTasks;
import org.jobfence.enforcer.internal.ledger.Ledger;
import org.jobfence.enforcer.internal.ledger.LedgerEntry;
import org.jobfence.enforcer.internal.ledger.MonitorState;
import org.jobfence.enforcer.internal.ledger.PidScope;
import org.jobfence.enforcer.internal.ledger.StartRecord;
import org.jobfence.enforcer.internal.ledger.Transitions;
import org.jobfence.enforcer.internal.policy.JobPolicy;
import org.jobfence.enforcer.internal.text.Formats;
import org.jobfence.numa.Bytes;
import org.jobfence.numa.IdSet;
import org.jobfence.numa.internal.MemoryMode;
import org.jobfence.numa.internal.Placement;

/**
 * Rebuilds a ledger entry that is damaged or missing, or lacks its job's start, from the job's cgroups. The job is not killed for a fault that is not its own: it
 * runs on under the limits that the kernel holds, and is recorded and removed like any other when it ends.
 */
final class EntryRecovery {
    private static final String WARNING =
            "the job's ledger entry was damaged or lost while it ran. The limits in its cgroups still held, but from then on its time limits and policies did not.";
    private static final ProcessId NOBODY = new ProcessId(0, 0);

    private EntryRecovery() {}

    /** Returns nothing if the job has no cgroups. */
    static Optional<LedgerEntry> recover(Ledger ledger, JobKey key, MonotonicTime now) {
        String remains = ledger.keepDamaged(key);
        // Release 0.1.0 named its fences at random, so those are found only if the name is in what is left of the file.
        return JobCgroups.find(name -> ledger.fenceNames().keyOf(name).equals(Optional.of(key))
                        || (name.startsWith(CgroupDir.FENCE_PREFIX + key.id() + ".")
                                && remains.contains("\"cgroup_name\":\"" + name + "\"")))
                .map(cgroups -> entry(key, cgroups, now));
    }

    /** Returns an entry for each of the ledger's fences that has none, as when an enforcer died before it could write. */
    static List<LedgerEntry> recoverMissing(Ledger ledger, MonotonicTime now) {
        return JobCgroups.ownNames().stream()
                .flatMap(name -> ledger
                        .fenceNames()
                        .keyOf(name)
                        .filter(ledger::lacks)
                        .flatMap(key -> JobCgroups.find(name::equals).map(cgroups -> entry(key, cgroups, now)))
                        .stream())
                .toList();
    }

    /** Adds the start to the entry of a job that was released, though its enforcer died before it could write that. */
    static LedgerEntry withStartIfRunning(LedgerEntry entry, MonotonicTime now) {
        ProcessId front = entry.identity().front();
        if (entry.start().isPresent() || entry.stuck() || !front.isAlive()) {
            return entry;
        }
        // A process that is still held has not called exec. After a prolog, the process that asked is itself the job.
        return oldestFirst(new Fence(entry).pids()).stream()
                .filter(process ->
                        process.id().isSame(front) || (process.parent() == front.pid() && !process.forkedWithoutExec()))
                .findFirst()
                .map(main -> started(entry, main, List.of(), now))
                .orElse(entry);
    }

    private static LedgerEntry entry(JobKey key, JobCgroups cgroups, MonotonicTime now) {
        List<ProcessStat> processes = oldestFirst(new CgroupProcesses(cgroups).pids());
        // An attached shell may be older than the job.
        Optional<ProcessStat> main = processes.stream()
                .filter(process -> frontOf(process).isPresent())
                .findFirst()
                .or(() -> processes.stream().findFirst());
        // As after a prolog, a job without a front lasts as long as its main process.
        ProcessId front =
                main.map(process -> frontOf(process).orElse(process).id()).orElse(NOBODY);
        MonotonicTime began = main.map(process -> startOf(process, now)).orElse(now);
        JobIdentity identity = new JobIdentity(
                key,
                Formats.printable(main.map(ProcessStat::name).orElse("")),
                PidScope.OURS,
                front,
                NOBODY,
                true,
                Optional.empty(),
                began,
                Map.of(JobIdentity.RECOVERED, "yes"),
                JobPolicy.NONE);
        LedgerEntry booked =
                Transitions.booked(Optional.empty(), identity, limits(cgroups), placement(cgroups), cgroups);
        return main.map(process -> started(booked, process, List.of(WARNING), now))
                .orElse(booked);
    }

    private static LedgerEntry started(LedgerEntry booked, ProcessStat main, List<String> warnings, MonotonicTime now) {
        Mechanism memory =
                booked.cgroups().dir(Controller.MEMORY).map(CgroupDir::version).orElse(Mechanism.POLLING);
        JobTasks tasks = main.id().isSame(booked.identity().front()) ? JobTasks.NONE.with(main.id()) : JobTasks.NONE;
        MonotonicTime arrived = booked.identity().arrived();
        MonotonicTime began = startOf(main, now).isBefore(arrived) ? arrived : startOf(main, now);
        return Transitions.started(
                booked,
                new StartRecord(
                        main.id(),
                        began,
                        Duration.ZERO,
                        new EnforcementStatus(memory, Map.of(), warnings),
                        Map.of(),
                        Map.of(),
                        tasks,
                        MonitorState.NONE));
    }

    private static List<ProcessStat> oldestFirst(Set<Integer> pids) {
        return pids.stream()
                .flatMap(pid -> ProcessStat.read(pid).stream())
                .sorted(Comparator.comparing(ProcessStat::id, ProcessId.BY_AGE))
                .toList();
    }

    /** Returns the parent if that is a front. A scheduler starts the front through a link such as jobfence-start. */
    private static Optional<ProcessStat> frontOf(ProcessStat process) {
        return ProcessStat.read(process.parent()).filter(parent -> parent.name().startsWith("jobfence"));
    }

    private static MonotonicTime startOf(ProcessStat process, MonotonicTime now) {
        return now.plus(process.startedAfterBoot().minus(uptime()));
    }

    private static Limits limits(JobCgroups cgroups) {
        return cgroups.dir(Controller.MEMORY)
                .flatMap(dir -> dir.size(dir.isV2() ? "memory.max" : "memory.limit_in_bytes"))
                // v1 shows no limit as the largest multiple of the page size.
                .filter(limit -> limit.count() < Long.MAX_VALUE / 2)
                .map(limit -> Limits.NONE.with(Resource.MEMORY, limit, "its cgroup"))
                .orElse(Limits.NONE);
    }

    /** Books the job's CPUs again. A v1 cpuset that pins nothing has a copy of its parent's list. */
    private static Placement placement(JobCgroups cgroups) {
        IdSet cpus = cgroups.dir(Controller.CPUSET)
                .flatMap(dir -> dir.read("cpuset.cpus")
                        .filter(own -> !dir.parent()
                                .flatMap(parent -> parent.read("cpuset.cpus"))
                                .orElse("")
                                .equals(own)))
                .map(IdSet::parse)
                .orElse(IdSet.EMPTY);
        return new Placement(
                cpus, cpus, IdSet.EMPTY, IdSet.EMPTY, Map.of(), Bytes.ZERO, MemoryMode.DEFAULT, Optional.empty());
    }

    private static Duration uptime() {
        String seconds = KernelFiles.read(Path.of("/proc/uptime")).orElse("0").split(" ", 2)[0];
        return Duration.ofMillis(Math.round(1000 * Double.parseDouble(seconds)));
    }
}
