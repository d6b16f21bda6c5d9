package org.jobfence.enforcer.internal.job;

import java.time.Duration;
import java.util.HashSet;
import java.util.Iterator;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import org.jobfence.enforcer.Resource;
import org.jobfence.enforcer.internal.control.Freezer;
import org.jobfence.enforcer.internal.device.GpuUse;
import org.jobfence.enforcer.internal.fence.Fence;
import org.jobfence.enforcer.internal.io.IoFigures;
import org.jobfence.enforcer.internal.kernel.MonotonicTime;
import org.jobfence.enforcer.internal.kernel.ProcessId;
import org.jobfence.enforcer.internal.kernel.ProcessStat;
import org.jobfence.enforcer.internal.ledger.JobKey;
import org.jobfence.enforcer.internal.ledger.JobState;
import org.jobfence.enforcer.internal.ledger.Ledger;
import org.jobfence.enforcer.internal.ledger.LedgerEntry;
import org.jobfence.enforcer.internal.polling.SignalFreezer;
import org.jobfence.enforcer.internal.text.Formats;
import org.jobfence.enforcer.internal.usage.PressureStall;
import org.jobfence.numa.Bytes;

/**
 * A job's state and usage at one moment, from its ledger entry and from the kernel.
 *
 * @param state that of the entry, but suspended too if the kernel has frozen a job that the entry calls running
 * @param stopped whether it would be running, but a signal such as SIGSTOP or Ctrl-Z has stopped its processes
 * @param command nothing if the viewer may not see it
 */
public record JobStatus(
        LedgerEntry entry,
        JobState state,
        boolean stopped,
        MonotonicTime measuredAt,
        Optional<String> command,
        Duration wallTime,
        Optional<Duration> cpuTime,
        Optional<Bytes> memory,
        Set<Integer> pids,
        Map<PressureStall.Kind, PressureStall> pressure) {
    // Each costs a read in /proc. If so many are all stopped, the job counts as stopped.
    private static final int MOST_PROCESSES_CHECKED = 256;

    /** Measures a job for a viewer, a uid. Only its owner and root see what it runs and uses; others see what it holds. */
    public static JobStatus of(Enforcer enforcer, LedgerEntry entry, int viewer) {
        boolean permitted = viewer == 0 || viewer == entry.key().uid();
        Optional<Fence> fence =
                entry.start().isPresent() && entry.identity().pidScope().isOurs()
                        ? Optional.of(new Fence(entry))
                        : Optional.empty();
        Optional<Fence> visible = fence.filter(any -> permitted);
        JobState state = entry.state() == JobState.RUNNING
                        && fence.isPresent()
                        && isFrozen(fence.get())
                        && !mayBePausedForIoRate(entry, enforcer.ledger())
                ? JobState.SUSPENDED
                : entry.state();
        Optional<Duration> cpuTime = visible.flatMap(
                job -> job.clock(entry.start().orElseThrow().reapedBefore()).used());
        MonotonicTime now = enforcer.loop().now();
        return new JobStatus(
                entry,
                state,
                state == JobState.RUNNING && fence.isPresent() && isStopped(entry, fence.get()),
                now,
                Optional.of(entry.identity().command()).filter(any -> permitted),
                entry.wallTime(now),
                cpuTime,
                visible.flatMap(Fence::memoryInUse),
                visible.map(Fence::pids).orElse(Set.of()),
                visible.map(any -> PressureStall.of(entry.cgroups())).orElse(Map.of()));
    }

    /** Returns the state as text for people. JSON and metrics keep to the values of {@link JobState}. */
    public String shownState() {
        return stopped ? "stopped" : Formats.of(state);
    }

    /** Returns its I/O as last recorded, which is unknown to a viewer who may not see it. */
    public IoFigures io() {
        return command.isPresent() ? entry.monitorState().io() : IoFigures.UNKNOWN;
    }

    /** Returns its use of GPUs as last recorded, which is unknown to a viewer who may not see it. */
    public Optional<GpuUse> gpu() {
        return command.isPresent() ? entry.monitorState().gpu() : Optional.empty();
    }

    /** Without a cgroup freezer we suspend by SIGSTOP, which cannot be told from anyone else's. That shows as stopped. */
    private static boolean isFrozen(Fence fence) {
        Freezer freezer = fence.freezer();
        return !(freezer instanceof SignalFreezer) && freezer.isFrozen();
    }

    /** A job is frozen for moments to keep it to its {@code --io-rate}, and the jobs inside it freeze with it. */
    private static boolean mayBePausedForIoRate(LedgerEntry entry, Ledger ledger) {
        // Ids are used again, so the chain of enclosing jobs could be a circle.
        Set<JobKey> seen = new HashSet<>();
        Optional<LedgerEntry> job = Optional.of(entry);
        while (job.isPresent() && seen.add(job.get().key())) {
            if (job.get().limits().has(Resource.IO_RATE)) {
                return true;
            }
            job = job.get().identity().enclosing().flatMap(ledger::read);
        }
        return false;
    }

    private static boolean isStopped(LedgerEntry entry, Fence fence) {
        ProcessId main = entry.start().orElseThrow().main();
        // In a sandbox, the main process is bubblewrap and its child is process 1. Both only wait, and are not stopped
        // with the job.
        boolean sandboxed = entry.identity().sandboxProcesses() > 0;
        Predicate<ProcessStat> ofJob = process -> process.isAlive()
                && !(sandboxed && (process.id().pid() == main.pid() || process.parent() == main.pid()));
        // For most jobs the main process settles it, which saves listing the others.
        if (main.stat()
                .filter(ofJob)
                .filter(process -> !isStoppedBySignal(process))
                .isPresent()) {
            return false;
        }
        Iterator<ProcessStat> processes = fence.pids().stream()
                .limit(MOST_PROCESSES_CHECKED)
                .map(ProcessStat::read)
                .filter(Optional::isPresent)
                .map(Optional::get)
                .filter(ofJob)
                .iterator();
        boolean stopped = processes.hasNext();
        while (stopped && processes.hasNext()) {
            stopped = isStoppedBySignal(processes.next());
        }
        return stopped;
    }

    /** State {@code t} is left out, since a process under strace is in it for much of the time that it runs. */
    private static boolean isStoppedBySignal(ProcessStat process) {
        return process.state() == 'T';
    }
}
