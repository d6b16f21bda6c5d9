package org.jobfence.enforcer.internal.monitor;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jobfence.enforcer.Limits;
import org.jobfence.enforcer.internal.outcome.Leftovers;
import org.jobfence.enforcer.internal.policy.JobPolicy;
import org.jobfence.enforcer.internal.usage.Figure;
import org.jobfence.enforcer.internal.usage.Readings;
import org.jobfence.numa.Bytes;
import org.junit.jupiter.api.Test;

class LeftoverFinderTest extends MonitoredJob {
    @Test
    void searchForSharedMemoryThatDoesNotEndIsGivenUpWithAWarning() throws IOException {
        start(Limits.NONE, JobPolicy.NONE);
        Readings usage = new Readings();
        usage.add(Figure.SHARED_MEMORY_LEFT, Bytes.mebibytes(24));
        List<Leftovers> found = new ArrayList<>();

        new LeftoverFinder(job, neverRun -> {}).find(usage.toUsage(Optional.empty()), SUCCESS, found::add);
        time.advance(seconds(4));
        assertThat(found).isEmpty();
        time.advance(seconds(2));

        assertThat(found).hasSize(1);
        assertThat(found.get(0).warnings())
                .singleElement()
                .asString()
                .contains("job 7 may have left shared memory", "took over 5 s", "ipcs -m");
    }
}
