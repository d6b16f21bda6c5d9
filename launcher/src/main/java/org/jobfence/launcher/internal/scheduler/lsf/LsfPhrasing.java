package org.jobfence.launcher.internal.scheduler.lsf;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jobfence.enforcer.internal.plan.Wording;
import org.jobfence.launcher.internal.config.LsfConfig;
import org.jobfence.launcher.internal.request.Phrasing;
import org.jobfence.launcher.internal.scheduler.Allocation;
import org.jobfence.numa.Bytes;

/** How to ask bsub for other slots and memory, in the site's units and with its scopes. */
record LsfPhrasing(LsfConfig config, LsfSite site, LsfRequest request, Allocation.Share share) {
    /** Keeps to the flags that the job had, or reserves if it had none. */
    Phrasing of(Optional<Requirement.Reservation> reservation, Requirement.Term term) {
        // Affinity can give each slot several cores, and a compound requirement fixes the number of slots.
        boolean slotIsCore = term.slots().isEmpty()
                && term.affinity()
                        .map(each -> each.count() == 1
                                && List.of("core", "thread", "cpu").contains(each.unit()))
                        .orElse(true);
        List<Phrasing.Amount> amounts = new ArrayList<>();
        boolean reserves = reservation.isPresent() || request.memoryLimit().isEmpty();
        Optional<Requirement.Method> typed = reservation.flatMap(Requirement.Reservation::method);
        if (reserves) {
            amounts.add(reserved(typed));
        }
        if (request.memoryLimit().isPresent()) {
            // One process may hold all the job's memory, so a limit for each process is not divided.
            amounts.add(Phrasing.Amount.in(
                    site.limitUnit().size(), !request.hostLevel() && config.limitScope() == LsfConfig.Scope.TASK));
        }
        String method = typed.map(each -> "/" + Wording.of(each)).orElse("");
        return Phrasing.of(
                        share.slots(),
                        amounts,
                        share.hosts() == 1 && slotIsCore ? "-n " + Phrasing.SLOTS : "",
                        reserves ? "-R \"rusage[mem=" + Phrasing.MEMORY + method + "]\"" : "",
                        request.memoryLimit().isPresent() ? "-M " + Phrasing.MEMORY : "")
                .onHosts(share.hosts() > 1);
    }

    private Phrasing.Amount reserved(Optional<Requirement.Method> typed) {
        Bytes unit = site.typedReservationUnit();
        boolean perTask =
                typed.map(Requirement.Method.TASK::equals).orElse(config.reservationScope() == LsfConfig.Scope.TASK);
        Phrasing.Amount amount =
                new Phrasing.Amount((double) unit.count(), perTask, unit.exceeds(Bytes.mebibytes(1)) ? 2 : 0);
        return typed.equals(Optional.of(Requirement.Method.JOB)) ? amount.times(share.part()) : amount;
    }
}
