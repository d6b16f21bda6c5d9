package org.jobfence.numa;

/** How a job's cores and memory are laid over a machine's NUMA nodes. */
public enum NumaPolicy {
    /** On the fewest, nearest nodes that hold the cores and the memory. */
    LOCAL,
    /** Cores evenly over as many nodes as possible; a page comes from the node that first touches it. */
    SPREAD,
    /** Cores as for {@link #SPREAD}; pages come from each of those nodes in turn. */
    INTERLEAVE,
    /** Cores as for {@link #LOCAL}; memory is left to the kernel. */
    NONE
}
