package org.jobfence.enforcer.internal.control;

import java.util.Set;
import org.jobfence.enforcer.internal.kernel.Processes;
import org.jobfence.enforcer.internal.kernel.Signal;

/** The processes of a job. */
public interface Members {
    /** Returns the living ones. */
    Set<Integer> pids();

    boolean contains(int pid);

    default void signal(Signal signal) {
        for (int pid : pids()) {
            Processes.signal(pid, signal, this::contains);
        }
    }

    /** Sends SIGKILL to all, without waiting. Repeat until none is left. */
    void kill();
}
