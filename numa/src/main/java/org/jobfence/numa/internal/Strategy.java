package org.jobfence.numa.internal;

/** How to choose among places that are equally good for the job. */
public enum Strategy {
    /** The tightest, which leaves room for large jobs. */
    PACK,
    /** The emptiest, which leaves each job more cache and memory bandwidth. */
    BALANCE
}
