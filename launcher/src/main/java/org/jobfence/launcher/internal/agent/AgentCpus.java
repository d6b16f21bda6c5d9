package org.jobfence.launcher.internal.agent;

import java.io.IOException;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import org.jobfence.enforcer.internal.kernel.CurrentProcess;
import org.jobfence.enforcer.internal.kernel.KernelException;
import org.jobfence.enforcer.internal.kernel.Processes;
import org.jobfence.numa.IdSet;
import org.jspecify.annotations.Nullable;

/** Keeps the agent's threads on the CPUs that the site reserves, so that they take no time from any job. */
final class AgentCpus {
    private static final int THIS_THREAD = 0;

    // Held while a thread has all CPUs for a child that it starts. The loop never waits for it.
    private final Lock lock = new ReentrantLock();
    private @Nullable IdSet atStart;

    /**
     * Pins the threads to those of these CPUs that the agent was started with, or with none such to all that it was. Call
     * it again now and then, since before Linux 6.2 a change to a cpuset resets their affinity.
     */
    void keepTo(IdSet reserved) {
        if ((reserved.isEmpty() && atStart == null) || !lock.tryLock()) {
            return;
        }
        int pid = CurrentProcess.PROCESS.pid();
        try {
            atStart = atStart == null ? Processes.affinity(pid) : atStart;
            IdSet cpus = reserved.intersect(atStart).isEmpty() ? atStart : reserved.intersect(atStart);
            for (int thread : Processes.threads(pid)) {
                Processes.setAffinity(thread, cpus);
            }
        } catch (KernelException threadGoneOrCpusOffline) {
            // The next call tries again.
        } finally {
            lock.unlock();
        }
    }

    /** Starts a child with all the CPUs that the agent was started with, since a site's health check may count them. */
    Process startUnpinned(ProcessBuilder child) throws IOException {
        lock.lock();
        try {
            if (atStart != null) {
                Processes.setAffinity(THIS_THREAD, atStart);
            }
            return child.start();
        } finally {
            lock.unlock();
        }
    }
}
