package org.jobfence.enforcer.internal.monitor;

import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import org.jobfence.enforcer.FenceException;
import org.jobfence.enforcer.internal.cgroup.Controller;
import org.jobfence.enforcer.internal.job.Job;
import org.jobfence.enforcer.internal.kernel.EventLoop;
import org.jobfence.enforcer.internal.kernel.ProcessStat;
import org.jobfence.enforcer.internal.kernel.Processes;
import org.jobfence.enforcer.internal.kernel.Result;
import org.jobfence.enforcer.internal.kernel.Wait;
import org.jobfence.enforcer.internal.kernel.Workers;
import org.jobfence.enforcer.internal.ledger.LedgerEntry;
import org.jobfence.enforcer.internal.outcome.ExitStatus;
import org.jobfence.enforcer.internal.outcome.Leftovers;
import org.jobfence.enforcer.internal.shm.SharedMemorySearch;
import org.jobfence.enforcer.internal.text.Formats;
import org.jobfence.enforcer.internal.usage.Figure;
import org.jobfence.enforcer.internal.usage.MeasuredUsage;
import org.jobfence.numa.Bytes;

/** Finds what a job leaves, to name it to its owner: processes that had to be killed, and shared memory. */
final class LeftoverFinder {
    private static final Duration SEARCH_TIMEOUT = Duration.ofSeconds(5);

    private final Job job;
    private final Executor searching;
    private final List<String> warnings = new ArrayList<>();
    private int killed;

    /** A class of its own, so that a job that leaves nothing loads no thread pool. */
    private static final class Worker {
        static final Executor SEARCHING = Workers.named("shared-memory", 2);
    }

    LeftoverFinder(Job job) {
        this(job, search -> Worker.SEARCHING.execute(search));
    }

    LeftoverFinder(Job job, Executor searching) {
        this.job = job;
        this.searching = searching;
    }

    /** Takes the processes that still run when their grace period is over. */
    void noteKilled(Set<Integer> inFence) {
        Set<Integer> pids = new TreeSet<>(inFence);
        if (job.entry().identity().sandboxProcesses() > 0) {
            inFence.stream().filter(LeftoverFinder::isSandboxInit).findFirst().ifPresent(pids::remove);
        }
        killed = pids.size();
        if (killed == 0) {
            return;
        }
        warnings.add("job " + job.entry().key().id() + " left " + Formats.count(killed, "process") + " running, which "
                + (killed == 1 ? "was" : "were") + " killed "
                + Formats.of(job.cleanup().grace()) + " after its end: "
                + Processes.describe(pids) + ". Have the job wait for any work that must finish.");
    }

    /** Passes on what is left of a job whose processes are gone, and whose cgroups are still there. */
    void find(MeasuredUsage usage, ExitStatus status, Consumer<Leftovers> found) {
        LedgerEntry entry = job.entry();
        Optional<Bytes> charged = usage.get(Figure.SHARED_MEMORY_LEFT);
        // Without cgroups nothing shows that there is any, but a job that was killed could not clean up.
        boolean mayHaveLeftSome = charged.isPresent()
                ? charged.get().exceeds(SharedMemorySearch.NEGLIGIBLE)
                : !job.enforcement().overall().isCgroup()
                        && (entry.cause().isPresent() || status.signal().isPresent());
        if (!mayHaveLeftSome || entry.start().isEmpty() || entry.identity().sandboxProcesses() > 0) {
            found.accept(new Leftovers(killed, warnings));
            return;
        }
        EventLoop loop = job.enforcer().loop();
        SharedMemorySearch search = new SharedMemorySearch(
                entry.key().uid(),
                Instant.now().minus(loop.since(entry.start().get().at())),
                entry.cgroups().dir(Controller.MEMORY),
                charged,
                job.cleanup().removesSharedMemory());
        AtomicBoolean over = new AtomicBoolean();
        Consumer<Result<List<String>>> finish = result -> {
            if (over.compareAndSet(false, true)) {
                warnings.addAll(warningsOf(result));
                found.accept(new Leftovers(killed, warnings));
            }
        };
        Wait timeout = loop.after(
                SEARCH_TIMEOUT, () -> finish.accept(() -> searchWarning("took over " + Formats.of(SEARCH_TIMEOUT))));
        loop.runOnWorker(searching, () -> search.run().warnings(entry.key().id()), result -> {
            timeout.cancel();
            finish.accept(result);
        });
    }

    private static boolean isSandboxInit(int pid) {
        return ProcessStat.read(pid).map(ProcessStat::name).equals(Optional.of("jobfence-init"));
    }

    private List<String> warningsOf(Result<List<String>> result) {
        try {
            return result.get();
        } catch (IOException | FenceException | RuntimeException failure) {
            return searchWarning("failed (" + failure + ")");
        }
    }

    private List<String> searchWarning(String whatHappened) {
        return List.of("job " + job.entry().key().id() + " may have left shared memory, but the search for it "
                + whatHappened + ". ipcs -m and ls /dev/shm list what there is.");
    }
}
