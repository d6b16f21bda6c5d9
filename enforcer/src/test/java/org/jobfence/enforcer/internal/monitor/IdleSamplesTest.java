package org.jobfence.enforcer.internal.monitor;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jobfence.enforcer.Limits;
import org.jobfence.enforcer.internal.policy.JobPolicy;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** When a sample repeats the last readings. */
class IdleSamplesTest extends MonitoredJob {
    private Duration cpuTime = Duration.ZERO;
    private UsageMeter meter;

    @BeforeEach
    void startMeter() throws IOException {
        start(Limits.NONE, JobPolicy.NONE);
        meter = new UsageMeter(time.loop(), job.fence(), () -> Optional.of(cpuTime), true);
    }

    @Test
    void anIdleJobIsReadAtEveryEleventhSample() {
        List<Integer> read = new ArrayList<>();
        for (int sample = 0; sample < 25; sample++) {
            if (!isIdleAfter(seconds(1))) {
                read.add(sample);
            }
        }
        assertThat(read).containsExactly(0, 11, 22);
    }

    @Test
    void aJobThatHasRunForAMomentIsReadAtOnce() {
        isIdleAfter(seconds(1));
        processes.forkOther(false);
        assertThat(isIdleAfter(seconds(1))).isTrue();
        cpuTime = Duration.ofNanos(1000);
        time.advance(seconds(1));
        assertThat(meter.sample()).contains(FakeProcesses.OTHER_PID);
    }

    @Test
    void samplesThatFollowCloselyAreAllRead() {
        for (int sample = 0; sample < 5; sample++) {
            assertThat(isIdleAfter(Duration.ofMillis(100))).isFalse();
        }
    }

    private boolean isIdleAfter(Duration interval) {
        time.advance(interval);
        meter.sample();
        return meter.isIdle();
    }
}
