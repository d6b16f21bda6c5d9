package org.jobfence.tests.agent;

import static org.assertj.core.api.Assertions.assertThat;
import static org.jobfence.tests.harness.Machine.HOST;

import org.jobfence.tests.harness.Machine;
import org.jobfence.tests.harness.Needs;
import org.jobfence.tests.harness.On;
import org.jobfence.tests.harness.Result;

/** A short run of {@code tests/soak}. */
class SoakIT {
    @On(HOST)
    @Needs({"bwrap", "pg_lsclusters"})
    void mixedJobsUnderKillsEndRightAndLeaveNothing(Machine machine) {
        Result result = machine.runSlow("JOBS_PER_FAULT=25 \"$CHECKOUT/tests/soak\" 200 1");
        assertThat(result.status()).isZero();
        assertThat(result.stdout())
                .contains("exited", "signalled", "memory-limit", "wall-time-limit", "front-killed")
                .doesNotContain(" 0 kills");
    }
}
