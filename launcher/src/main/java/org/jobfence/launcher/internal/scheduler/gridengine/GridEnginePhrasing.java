package org.jobfence.launcher.internal.scheduler.gridengine;

import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.jobfence.launcher.internal.request.Phrasing;

/** How to ask Grid Engine's qsub for other slots and memory. */
final class GridEnginePhrasing {
    private static final List<String> SIZES = List.of("virtual_free", "mem_free", "m_mem_free", "h_rss", "h_vmem");

    private GridEnginePhrasing() {}

    /**
     * Keeps to the complexes that the job had, or reserves if it had none.
     *
     * @param values its complexes, and the rest of its config file on this host
     * @param isOwn tells the job's own complexes from its queue's limits
     */
    static Phrasing of(Map<String, String> values, long slots, Predicate<String> isOwn, Predicate<String> isPerSlot) {
        List<String> asked =
                SIZES.stream().filter(values::containsKey).filter(isOwn).toList();
        List<String> names = asked.isEmpty() ? List.of("mem_free") : asked;
        String environment = values.getOrDefault("pe", "");
        boolean severalHosts =
                values.containsKey("pe_slots") && !Long.toString(slots).equals(values.get("pe_slots"));
        return Phrasing.of(
                        slots,
                        names.stream()
                                .map(name -> Phrasing.Amount.inMebibytes(isPerSlot.test(name)))
                                .toList(),
                        environment.matches("[\\w.-]{1,100}") && !environment.equalsIgnoreCase("none") && !severalHosts
                                ? "-pe " + environment + " " + Phrasing.SLOTS
                                : "",
                        names.stream()
                                .map(name -> name + "=" + Phrasing.MEMORY + "M")
                                .collect(Collectors.joining(",", "-l ", "")))
                .onHosts(severalHosts)
                .limitingAddressSpace(names);
    }
}
