package org.jobfence.enforcer.internal.plan;

import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import org.jobfence.enforcer.Resource;

/** The variables that jobfence sets for a job. */
public final class JobVariables {
    public static final String JOB_ID = "JOBFENCE_JOB_ID";

    private JobVariables() {}

    public static Map<String, String> of(Request request, Bookings bookings) {
        Map<String, String> variables = new LinkedHashMap<>();
        variables.put(JOB_ID, request.key().id());
        Optional<Integer> cores = request.limits().get(Resource.CORES);
        Optional<Integer> workers = cores.isPresent() ? cores : request.limits().get(Resource.THREADS);
        if (workers.isPresent()) {
            Map<String, String> inherited = bookings.inheritedVariables();
            offer(variables, "OMP_NUM_THREADS", workers.get().toString(), request, inherited);
            // A name rather than a list of CPUs, so that it stays true when mpirun narrows a rank's binding.
            offer(variables, "OMP_PLACES", cores.isPresent() ? "cores" : "threads", request, inherited);
        }
        return variables;
    }

    /** The user's own value stands; one that a fence around this one has set does not. */
    private static void offer(
            Map<String, String> variables, String name, String value, Request request, Map<String, String> inherited) {
        Optional<String> present = request.environment().apply(name);
        if (present.isEmpty() || present.get().equals(inherited.get(name))) {
            variables.put(name, value);
        }
    }
}
