package org.jobfence.tests;

import static org.assertj.core.api.Assertions.assertThat;
import static org.jobfence.tests.harness.Machine.HOST;
import static org.jobfence.tests.harness.Machine.HOST_USER;
import static org.jobfence.tests.harness.Machine.SYSTEMD;
import static org.jobfence.tests.harness.Machine.SYSTEMD_USER;
import static org.jobfence.tests.harness.Machine.V2;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.util.List;
import org.jobfence.tests.harness.Machine;
import org.jobfence.tests.harness.On;
import org.jobfence.tests.harness.Result;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** SIGKILL of jobfence's own processes. That nothing is left afterwards is checked for every script. */
class CrashIT {
    /** The job shows its limit as its first act, and leaves a process for the tear-down to kill. */
    private static final String KILLED_AT_A_STEP = """
            cat >job <<'END'
            . "$TOOLS/functions.sh"
            read -r limit <"$(memory_limit_file $$)"
            echo "limit $limit"
            sleep 300 &
            END
            kill-at %s '%s' jobfence run --id victim --mem 64M --cores 1 --report report.json -- bash job || echo $? >status
            if [[ -s enforcer.pid ]]; then await ended "$(<enforcer.pid)"; fi
            jobfence explain >/dev/null
            """;

    @ParameterizedTest
    @ValueSource(strings = {"front", "enforcer", "both"})
    void killAtEachStepNeverLetsTheJobRunUnfencedAndLeavesNothing(String victim) {
        assumeTrue(victim.equals("both") || Machine.RUNS_ALL, "slow repeats, which tests/run --all has");
        List<String> steps = HOST.run(KILLED_AT_A_STEP.formatted(victim, "never"))
                .file("steps")
                .lines()
                .toList();
        assertThat(steps).anyMatch(step -> step.contains("mkdir /sys/fs/cgroup"));
        assertThat(steps).anyMatch(step -> step.contains("rmdir /sys/fs/cgroup"));
        // Each step costs two starts of a JVM, so only tests/run --all tries every one.
        for (int step = 1; step <= steps.size(); step += Machine.RUNS_ALL ? 1 : 2) {
            assertFencedOrNeverRun(HOST.run(KILLED_AT_A_STEP.formatted(victim, step + " *")));
        }
    }

    @On(V2)
    void killOfBothWhileLimitsAreWrittenLeavesNothing(Machine machine) {
        assertKilledAt(machine, "both", "* write */memory.max");
    }

    @On(also = {SYSTEMD, V2})
    void killOfBothBeforeTheCgroupIsRemovedLeavesNothing(Machine machine) {
        assertKilledAt(machine, "both", "* rmdir */jobfence-victim*");
    }

    @On(HOST)
    void jobNeverRunsIfTheEnforcerDiesDuringSetUp(Machine machine) {
        Result result = assertKilledAt(machine, "enforcer", "* mkdir */jobfence-victim*");
        assertThat(result.file("status")).isEqualTo("125");
        assertThat(result.stdout()).isEmpty();
        assertThat(result.messages()).hasSize(1);
    }

    private static Result assertKilledAt(Machine machine, String victim, String step) {
        Result result = machine.run(KILLED_AT_A_STEP.formatted(victim, step));
        assertThat(result.file("steps")).endsWith("killed " + victim);
        assertFencedOrNeverRun(result);
        return result;
    }

    private static void assertFencedOrNeverRun(Result result) {
        assertThat(result.status()).as("status of the next command").isZero();
        assertThat(result.stdout()).isIn("", "limit 67108864\n");
        if (!result.has("status")) {
            assertThat(result.stdout())
                    .as("what a job reported as successful printed")
                    .isNotEmpty();
        }
    }

    @On(
            value = {HOST, HOST_USER},
            also = SYSTEMD_USER)
    void losingTheFrontCancelsTheJob(Machine machine) {
        Result result = machine.run("""
                start_job --mem 64M --report report.json
                enforcer=$(enforcer_of $front)
                kill -KILL $front
                await ended $job
                await ended $enforcer
                """);
        assertThat(result.status()).isZero();
        assertThat(result.report().text("/reason")).isEqualTo("cancelled");
    }

    @On(
            value = {HOST, HOST_USER},
            also = V2)
    void newEnforcerAdoptsTheJobAndItsMemoryLimit(Machine machine) {
        Result result = machine.run("""
                job_ends_with='hog 100 sleep 300' start_job --mem 64M --report report.json
                kill -KILL "$(enforcer_of $front)"
                finish_job
                """);
        assertThat(result.assertEnded(137, "memory-limit").flag("/sampling_gap"))
                .isTrue();
    }

    @On(HOST)
    void enforcerRestartKillsNoJob(Machine machine) {
        Result result = machine.run("""
                job_ends_with='exit 5' start_job --mem 64M --report report.json
                first=$(enforcer_of $front)
                kill -KILL $first
                await eval 'enforcer_of $front | grep -qvx $first'
                jobfence explain >/dev/null
                finish_job
                """);
        assertThat(result.assertEnded(5, "exited").flag("/sampling_gap")).isTrue();
    }

    @On(HOST)
    void frontThatKeepsLosingItsEnforcerStillReturnsTheJobsStatus(Machine machine) {
        Result result = machine.run("""
                job_ends_with='exit 5' start_job --mem 64M 2>said
                last=0
                for _ in 1 2 3 4; do
                  await eval 'enforcer_of $front | grep -qvx $last'
                  last=$(enforcer_of $front)
                  kill -KILL $last
                done
                await grep -q 'lost the enforcer' said
                finish_job || echo $? >status
                jobfence explain >/dev/null
                """);
        assertThat(result.file("status")).isEqualTo("5");
    }

    @On(HOST)
    void deadlineHoldsAcrossAnEnforcerRestart(Machine machine) {
        Result result = machine.run("""
                start_job --time 3s --report report.json
                kill -KILL "$(enforcer_of $front)"
                wait $front
                """);
        assertThat(result.assertEnded(124, "wall-time-limit").flag("/sampling_gap"))
                .isTrue();
    }

    @ParameterizedTest
    @ValueSource(strings = {"run -- true", "explain", "doctor"})
    void anyNextCommandSweepsAJobWhoseFrontAndEnforcerAreGone(String command) {
        assertSweptBy(HOST, command);
    }

    @On(value = HOST_USER, also = SYSTEMD_USER)
    void ordinaryUserSweepsTheirOwnAbandonedJob(Machine machine) {
        assertSweptBy(machine, "explain");
    }

    private static void assertSweptBy(Machine machine, String command) {
        Result result = machine.run("""
                start_job --mem 64M --cores 1
                enforcer=$(enforcer_of $front)
                kill -STOP $front $enforcer
                kill -KILL $front $enforcer
                await ended $front
                await ended $enforcer
                ended $job || echo abandoned
                jobfence %s >/dev/null
                await_seconds=10 await ended $job
                """.formatted(command));
        assertThat(result.stdout()).isEqualTo("abandoned\n");
        assertThat(result.status()).isZero();
    }

    @On(HOST)
    void sweepTakesCgroupsThatAreAlreadyGoneAsDone(Machine machine) {
        Result result = machine.run("""
                start_job --mem 64M
                enforcer=$(enforcer_of $front) cgroup=$(cgroup_of $job memory)
                kill -STOP $front $enforcer
                kill -KILL $front $enforcer $job
                await rmdir "$cgroup" 2>/dev/null
                await ended $enforcer
                jobfence explain >/dev/null 2>first &
                jobfence explain >/dev/null 2>second
                wait $!
                """);
        assertThat(result.status()).isZero();
        assertThat(result.file("first") + result.file("second")).doesNotContain("cannot", "Exception");
    }

    @On(HOST)
    void sweepsSpareJobsThatAreStartingOrRunning(Machine machine) {
        Result result = machine.run("""
                start_job --mem 64M --report report.json
                for i in 1 2 3 4 5 6; do
                  jobfence run --mem 64M -- sh -c 'sleep 0.3; echo survived' &
                  others+=($!)
                done
                for other in "${others[@]}"; do wait $other; done
                finish_job
                """);
        result.assertEnded(0, "exited");
        assertThat(result.stdout()).isEqualTo("survived\n".repeat(6));
        assertThat(result.stderr()).isEmpty();
    }
}
