package org.jobfence.enforcer;

/** What follows when one of a job's processes is killed for memory. */
public enum OomPolicy {
    /** The others get a short grace and are then killed; the job ends with a memory reason whatever its status. */
    END,
    /** The others run on, and the job keeps its own status. */
    CONTINUE
}
