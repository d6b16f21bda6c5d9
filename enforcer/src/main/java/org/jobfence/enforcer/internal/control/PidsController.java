package org.jobfence.enforcer.internal.control;

import java.io.IOException;
import java.util.OptionalLong;

/** Limits and counts a job's processes and threads. */
public interface PidsController {
    /** False where forks cannot be made to fail. */
    boolean limit(int tasks) throws IOException;

    long refusedForks();

    /** Returns the most threads so far where the kernel keeps that, else the threads now. */
    OptionalLong threads();
}
