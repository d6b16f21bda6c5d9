package org.jobfence.tests;

import static org.assertj.core.api.Assertions.assertThat;
import static org.jobfence.tests.harness.Machine.HOST;
import static org.jobfence.tests.harness.Machine.V1;
import static org.jobfence.tests.harness.Machine.V2;
import static org.junit.jupiter.api.Assumptions.assumeFalse;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import org.jobfence.tests.harness.AgentRun;
import org.jobfence.tests.harness.GuestLinux;
import org.jobfence.tests.harness.Machine;
import org.jobfence.tests.harness.On;
import org.jobfence.tests.harness.Result;

/** The process limit, and processes that outlive the job or resist the kill. */
class ProcessesIT {
    @On({HOST, V2, V1})
    void jobThatFailsAtTheProcessLimitKeepsItsStatus(Machine machine) {
        Result result = machine.run("""
                use_shared_agent
                jobfence run --pids 4 --report report.json -- \\
                  sh -c 'trap "exit 7" EXIT; for i in 1 2 3 4 5 6; do sleep 300 & echo $i; done'
                """);
        assertThat(result.assertEnded(7, "process-limit").whole("/usage/threads_peak"))
                .isLessThanOrEqualTo(4);
        assertThat(result.stdout()).isEqualTo("1\n2\n3\n");
        assertThat(result.stderr()).contains("--pids");
    }

    @On(HOST)
    void jobThatCopesWithTheProcessLimitSucceeds(Machine machine) {
        Result result = machine.run("""
                jobfence run --pids 1 --report report.json -- sh -c 'trap "exit 0" EXIT; /bin/true; : >forked'
                """);
        result.assertEnded(0, "exited");
        assertThat(result.has("forked")).isFalse();
    }

    @On({V2, V1})
    void forkBombIsHeldAndThenKilledWhole(Machine machine) {
        Result result = machine.run("""
                use_shared_agent
                jobfence run --pids 20 --time 3s --report report.json -- bomb
                """);
        assertThat(result.assertEnded(124, "wall-time-limit").whole("/usage/threads_peak"))
                .isLessThanOrEqualTo(20);
    }

    @On({V2, V1})
    void frozenChildCgroupDoesNotBlockTheKill(Machine machine) {
        assumeTrue(machine != V2 || GuestLinux.isAtLeast("5.2"), "cgroup v2 has no freezer before Linux 5.2");
        Result result = machine.run("""
                use_shared_agent
                cat >job <<'END'
                . "$TOOLS/functions.sh"
                sleep 300 &
                child=$(cgroup_of $$ freezer)/child
                mkdir "$child"
                echo $! >"$child/cgroup.procs"
                if on_v2; then echo 1 >"$child/cgroup.freeze"; else echo FROZEN >"$child/freezer.state"; fi
                END
                jobfence run --mem 64M --report report.json -- bash -e job
                """);
        assertThat(result.assertEnded(0, "exited").integers("/survivors")).isEmpty();
    }

    /** Only a cgroup below the root shows that the freezer is missing, so the first fence is planned with one. */
    @On(V2)
    void withoutAFreezerASuspensionLastsAndTheIoRateWarns(Machine machine) {
        assumeFalse(GuestLinux.isAtLeast("5.2"), "cgroup v2 has a freezer from Linux 5.2");
        AgentRun run = AgentRun.on(machine, """
                start_agent
                hold a "$alice" --mem 64M
                jobfence suspend a
                # The agent samples the suspended job while it times this one.
                note timed jobfence run --time 3s -- sleep 300
                note private env JOBFENCE_SOCKET= jobfence run --io-rate 1M -- true
                note undo $alice jobfence resume a
                jobfence resume a
                finish a
                """);
        run.assertRefused("undo", "suspended by root");
        assertThat(run.output("private")).contains("the I/O rate (--io-rate 1M) is not enforced");
        run.assertEnded("a", 0, "exited");
    }

    /** A write to a frozen file system waits in state D, as one to dead NFS does. */
    @On(value = V2, also = V1)
    void unkillableProcessIsListedStaysBookedAndIsSweptLater(Machine machine) {
        Result result = machine.run("""
                use_shared_agent
                job_ends_with='touch /scratch/blocked & echo $! >stuck
                  until grep -q "^State:.D" /proc/$!/status && grep -q touch /proc/$!/comm &&
                    grep -q percpu_rwsem /proc/$!/stack; do sleep 0.2; done' start_job --id stuck --mem 64M --report report.json
                fsfreeze --freeze /scratch
                finish_job || echo "status $?"
                ls --ignore samples "$JOBFENCE_STATE_DIR"/ledger-0 >booked || true
                fsfreeze --unfreeze /scratch
                await ended "$(<stuck)"
                jobfence explain >/dev/null
                """);
        assertThat(result.report().integers("/survivors")).containsExactly(Integer.valueOf(result.file("stuck")));
        assertThat(result.stderr()).contains(result.file("stuck"));
        assertThat(result.file("booked")).contains("stuck.json");
    }
}
