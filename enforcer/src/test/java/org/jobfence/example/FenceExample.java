package org.jobfence.example;

import java.time.Duration;
import org.jobfence.enforcer.FenceException;
import org.jobfence.enforcer.FencedProcess;
import org.jobfence.enforcer.Limits;
import org.jobfence.enforcer.Outcome;
import org.jobfence.enforcer.Resource;
import org.jobfence.numa.Bytes;

/** Runs a pipeline that needs 200 MiB inside a fence of 64 MiB, and prints why it ended. */
public final class FenceExample {
    private FenceExample() {}

    public static void main(String[] args) throws FenceException, InterruptedException {
        Limits limits = Limits.NONE
                .with(Resource.MEMORY, Bytes.mebibytes(64), "the example")
                .with(Resource.CORES, 1, "the example")
                .with(Resource.WALL_TIME, Duration.ofMinutes(1), "the example");
        ProcessBuilder command =
                new ProcessBuilder("sh", "-c", "head -c 200M /dev/zero | tail > /dev/null").inheritIO();
        try (FencedProcess job = FencedProcess.start(command, limits)) {
            Outcome outcome = job.waitFor();
            outcome.warnings().forEach(System.err::println);
            System.out.println(outcome.reason() + ", exit " + outcome.exitCode() + ": " + outcome.message());
        }
    }
}
