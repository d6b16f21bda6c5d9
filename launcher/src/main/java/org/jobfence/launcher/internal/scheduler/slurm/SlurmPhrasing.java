package org.jobfence.launcher.internal.scheduler.slurm;

import java.util.List;
import java.util.Optional;
import org.jobfence.enforcer.FenceException;
import org.jobfence.launcher.internal.request.Phrasing;
import org.jobfence.launcher.internal.scheduler.Scene;

/** How to ask sbatch for other CPUs and memory. */
final class SlurmPhrasing {
    private SlurmPhrasing() {}

    static Phrasing of(Scene scene, Optional<ScontrolListing> listing, long cpus) throws FenceException {
        boolean perCpu = listing.isPresent()
                ? listing.get().size("MinMemoryCPU").isPresent()
                : scene.variable("SLURM_MEM_PER_CPU").isPresent()
                        && scene.variable("SLURM_MEM_PER_NODE").isEmpty();
        boolean severalNodes = scene.number("SLURM_JOB_NUM_NODES").orElse(1) > 1;
        int tasks = listing.flatMap(ScontrolListing::tasks)
                .or(() -> scene.number("SLURM_NTASKS"))
                .orElse(1);
        // Of several tasks with several CPUs each, there is no telling which number to lower.
        String slots = tasks <= 1 ? "--cpus-per-task=" : tasks == cpus ? "--ntasks=" : "";
        return Phrasing.of(
                        cpus,
                        List.of(Phrasing.Amount.inMebibytes(perCpu)),
                        severalNodes || slots.isEmpty() || cpus == 0 ? "" : slots + Phrasing.SLOTS,
                        (perCpu ? "--mem-per-cpu=" : "--mem=") + Phrasing.MEMORY + "M")
                .onHosts(severalNodes);
    }
}
