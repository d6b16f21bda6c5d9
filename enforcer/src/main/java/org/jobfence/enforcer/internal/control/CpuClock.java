package org.jobfence.enforcer.internal.control;

import java.time.Duration;
import java.util.Optional;

/** The CPU time of all a job's processes, ended ones too. */
public interface CpuClock {
    Optional<Duration> used();
}
