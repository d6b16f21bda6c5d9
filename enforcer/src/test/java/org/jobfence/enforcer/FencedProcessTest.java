package org.jobfence.enforcer;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.OutputStream;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import org.jobfence.numa.Bytes;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Runs on this kernel: in cgroups where the user may make them, else by polling. */
class FencedProcessTest {
    @Test
    void theCommandKeepsItsArgumentsStreamsAndStatus() throws Exception {
        ProcessBuilder builder =
                new ProcessBuilder("sh", "-c", "read line; echo \"$line $1 $GREETING\"; exit 3", "sh", "a  $b");
        builder.environment().put("GREETING", "hello");
        try (FencedProcess job = FencedProcess.start(builder, Limits.NONE)) {
            try (OutputStream in = job.process().getOutputStream()) {
                in.write("input\n".getBytes(UTF_8));
            }
            assertThat(job.process().getInputStream()).hasContent("input a  $b hello");
            assertThat(job.waitFor().reason()).isEqualTo(Reason.EXITED);
            assertThat(job.waitFor().exitCode()).isEqualTo(3);
        }
    }

    @Test
    void aDeadlineFiresWhileNobodyWaits() throws Exception {
        Limits limits = Limits.NONE.with(Resource.WALL_TIME, Duration.ofMillis(200), "this test");
        try (FencedProcess job = FencedProcess.start(new ProcessBuilder("sleep", "600"), limits)) {
            assertThat(job.process().waitFor(60, TimeUnit.SECONDS)).isTrue();
            assertThat(job.waitFor().exitCode()).isEqualTo(124);
            assertThat(job.waitFor().message()).contains("0.2 s time limit, which came from this test");
        }
    }

    @Test
    void closingCancelsTheJob() throws Exception {
        FencedProcess job = FencedProcess.start(new ProcessBuilder("sleep", "600"), Limits.NONE);
        job.close();
        assertThat(job.waitFor().reason()).isEqualTo(Reason.CANCELLED);
        assertThat(job.process().isAlive()).isFalse();
    }

    @Test
    void contradictoryLimitsRunNothing(@TempDir Path folder) {
        Limits limits = Limits.NONE
                .with(Resource.MEMORY, Bytes.mebibytes(1), "one")
                .with(Resource.MEMORY_RESERVATION, Bytes.mebibytes(2), "other");
        assertThatThrownBy(() -> FencedProcess.start(new ProcessBuilder("touch", folder + "/ran"), limits))
                .isInstanceOf(FenceException.class)
                .hasMessageContainingAll("(one)", "(other)");
        assertThat(folder).isEmptyDirectory();
    }
}
