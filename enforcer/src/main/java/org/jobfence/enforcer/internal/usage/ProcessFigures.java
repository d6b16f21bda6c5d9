package org.jobfence.enforcer.internal.usage;

import java.util.Set;
import org.jobfence.enforcer.internal.control.PidsController;

/**
 * Counts the job's processes and threads.
 *
 * @param sandboxProcesses bubblewrap's own processes in the fence, which are not counted
 */
public record ProcessFigures(PidsController controller, int sandboxProcesses) {
    public void sample(Set<Integer> pids, Readings into) {
        addCount(Figure.PROCESSES_PEAK, pids.size() - sandboxProcesses, into);
        addCount(Figure.THREADS_PEAK, controller.threads().orElse(0), into);
    }

    public void complete(Readings into) {
        addCount(Figure.THREADS_PEAK, controller.threads().orElse(0), into);
        // Every process has a thread, and a job that only ever had one thread had one process.
        into.addIfKnown(Figure.THREADS_PEAK, into.get(Figure.PROCESSES_PEAK));
        if (into.get(Figure.THREADS_PEAK).orElse(0L) == 1) {
            into.add(Figure.PROCESSES_PEAK, 1L);
        }
    }

    /** Zero means that the job had ended, so it says nothing about a peak. */
    private static void addCount(Figure<Long> figure, long count, Readings into) {
        if (count > 0) {
            into.add(figure, count);
        }
    }
}
