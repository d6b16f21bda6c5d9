package org.jobfence.enforcer.internal.control;

import java.io.IOException;
import org.jobfence.numa.IdSet;

/** Keeps a job on CPUs and NUMA nodes, so that it cannot widen them itself. */
public interface CpusetController {
    /** An empty set leaves what the enclosing cgroup allows. */
    void pin(IdSet cpus) throws IOException;

    /** The same for memory. It may be widened later, so a change to it is no breach. */
    void confineMemory(IdSet nodes) throws IOException;
}
