package org.jobfence.enforcer.internal.job;

import java.io.IOException;
import java.nio.file.Path;
import java.util.Optional;
import org.jobfence.enforcer.internal.io.Space;
import org.jobfence.enforcer.internal.kernel.Fields;
import org.jobfence.enforcer.internal.kernel.KernelFiles;
import org.jobfence.enforcer.internal.ledger.Ledger;
import org.jobfence.enforcer.internal.plan.Machine;
import org.jobfence.enforcer.internal.policy.Measure;

/** Whether this node is short of something, which stands in for Maui's blocked workload. */
record Shortage(Ledger ledger, Machine machine) {
    private static final double SHORT_WHEN_USED = 0.9;

    /**
     * Tells whether a job waits for the node, or the node has little of this left.
     *
     * @param scratch the file system of the job's scratch folder
     */
    boolean of(Measure measure, Optional<Space> scratch) {
        return isAnyJobQueued()
                || switch (measure.reason()) {
                    case MEMORY_LIMIT -> {
                        Fields memory = Fields.read(Path.of("/proc/meminfo"));
                        yield (double) memory.number("MemAvailable").orElse(Long.MAX_VALUE)
                                < (1 - SHORT_WHEN_USED)
                                        * (double) memory.number("MemTotal").orElse(0);
                    }
                    case CPU_OVERUSE ->
                        Double.parseDouble(KernelFiles.read(Path.of("/proc/loadavg"))
                                        .orElse("0")
                                        .split(" ", 2)[0])
                                > machine.get().onlineCpus().size();
                    case DISK_LIMIT ->
                        scratch.filter(space -> space.fill() > SHORT_WHEN_USED).isPresent();
                    default -> false;
                };
    }

    private boolean isAnyJobQueued() {
        try (Ledger.Lock lock = ledger.lock()) {
            return lock.entries().stream().anyMatch(entry -> entry.placement().isEmpty());
        } catch (IOException unreadable) {
            return false;
        }
    }
}
