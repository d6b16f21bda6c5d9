package org.jobfence.enforcer.internal.job;

import org.jobfence.enforcer.internal.outcome.Figures;

/** What has been measured of a job that still runs. */
public final class Interim {
    private Interim() {}

    /** Only the enforcer that watches a job has its samples; any other knows just its times. */
    public static Figures figures(Enforcer enforcer, JobStatus job) {
        return enforcer.conducts().stream()
                .filter(conduct ->
                        conduct.job().entry().key().isSame(job.entry().key()))
                .findFirst()
                .map(conduct -> conduct.soFar(job.wallTime()))
                .orElseGet(() -> Figures.unsampled(job.wallTime(), job.cpuTime()));
    }
}
