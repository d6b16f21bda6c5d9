package org.jobfence.enforcer.internal.policy;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jobfence.enforcer.Limits;
import org.jobfence.enforcer.Resource;

/**
 * What holds for a job besides the limits of its fence.
 *
 * @param stated the limits that it asked for, where a policy has moved those of its fence, or none is enforced
 * @param observeOnly whether broken rules are only recorded
 */
public record Terms(List<Rule> rules, CpuLoad.Smoothing smoothing, Optional<Limits> stated, boolean observeOnly) {
    public static final Terms NONE = new Terms(List.of(), CpuLoad.Smoothing.OF_PBS, Optional.empty(), false);

    private static final Map<Measure, Resource<?>> ON_DISK =
            Map.of(Measure.SCRATCH, Resource.SCRATCH, Measure.WRITTEN, Resource.WRITE_LIMIT);
    private static final Map<Measure, Resource<?>> IN_FENCE = Map.of(
            Measure.MEMORY,
            Resource.MEMORY,
            Measure.CPU_TIME,
            Resource.CPU_TIME,
            Measure.WALL_TIME,
            Resource.WALL_TIME,
            Measure.PROCESSES,
            Resource.PROCESSES);

    /** Returns these rules, and one for each limit that no kernel or timer holds. */
    public List<Rule> rulesWith(Limits enforced) {
        if (!observeOnly && !enforced.has(Resource.SCRATCH) && !enforced.has(Resource.WRITE_LIMIT)) {
            return rules;
        }
        List<Rule> all = new ArrayList<>(rules);
        Limits limits = observeOnly ? stated.orElse(enforced) : enforced;
        for (Measure measure : Measure.values()) {
            Optional.ofNullable(ON_DISK.getOrDefault(measure, observeOnly ? IN_FENCE.get(measure) : null))
                    .flatMap(resource -> Rule.Threshold.of(measure, resource, limits))
                    .ifPresent(threshold -> all.add(Rule.limit(threshold)));
        }
        return all;
    }
}
