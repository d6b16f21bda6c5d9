package org.jobfence.tests.release;

import static org.assertj.core.api.Assertions.assertThat;
import static org.jobfence.tests.harness.Json.MIB;
import static org.jobfence.tests.harness.Machine.HOST;
import static org.jobfence.tests.harness.Machine.V2;
import static org.junit.jupiter.api.Assumptions.assumeFalse;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.nio.file.Path;
import org.jobfence.tests.harness.AgentRun;
import org.jobfence.tests.harness.Checkout;
import org.jobfence.tests.harness.Json;
import org.jobfence.tests.harness.Machine;
import org.jobfence.tests.harness.On;
import org.jobfence.tests.harness.Result;

/** This build's agent takes over the running jobs of an agent of release 0.1.0, as after an upgrade. */
class TakeoverIT {
    /** Goes on from where an agent has died under five jobs, which had the options that the samples were made with. */
    private static final String TAKE_OVER = """
            start_agent
            kill -CONT ${fronts[queued]}
            collect late
            await in_state queued queued
            jobfence status --json >status.json
            note rival $bob jobfence run --cpus 0 -- true
            note undo $bob jobfence resume suspended
            jobfence resume suspended
            finish suspended 'exit 5'
            tell tolerated 'exec hog 60 sleep 300'
            collect tolerated
            finish running 'exec hog 100'
            await_start queued
            finish queued
            """;

    /**
     * The jobs are started with only the limits that the kernel holds. Their times and the policy are in the samples
     * alone, so the new agent can have them from nowhere else.
     */
    @On(value = HOST, also = V2)
    void agentTakesOverFromTheEntriesThatTheReleaseWrote(Machine machine) {
        assumeCpuZero(machine);
        assertTakenOver(AgentRun.on(machine, """
                . "$TOOLS/release.sh"
                start_agent
                hold running "$alice" --mem 64M --mem-reserve 32M --cpus 0 --pids 50
                submit queued "$bob" --cpus 0 --mem 48M --wait
                await in_state queued queued
                hold suspended "$bob" --mem 32M
                hold tolerated "$bob" --mem 80M
                hold late "$alice"
                jobfence suspend suspended
                # It would wait only 10 s for the next agent, which takes longer to start in a guest.
                kill -STOP ${fronts[queued]}
                stop_agent KILL
                for job in ${!fronts[@]}; do
                  write_released_entry $JOBFENCE_STATE_DIR/ledger-0/*@$job.json ${fronts[$job]} ${job_pids[$job]-}
                done
                """ + TAKE_OVER));
    }

    /** The fronts are the release's too, so they speak its protocol to the new agent. */
    @On(HOST)
    void agentReplacesTheReleasedAgentUnderItsJobs(Machine machine) {
        String tree = System.getenv().getOrDefault("JOBFENCE_RELEASED", "");
        assumeFalse(tree.isEmpty(), "JOBFENCE_RELEASED does not name a built tree of release 0.1.0");
        Path released = Checkout.ROOT.resolve(tree);
        assertThat(released.resolve("bin/jobfence")).as("JOBFENCE_RELEASED").isExecutable();
        assumeCpuZero(machine);

        AgentRun run = AgentRun.on(machine, """
                cp -a '%s/.' released; chmod -R a+rX released
                new_path=$PATH PATH=$PWD/released/bin:$PATH
                start_agent
                hold running "$alice" --mem 64M --mem-reserve 32M --cpus 0 --pids 50 --time 1h --cpu-time 30m
                submit queued "$bob" --cpus 0 --mem 48M --wait
                await in_state queued queued
                hold suspended "$bob" --mem 32M --time 2h
                hold tolerated "$bob" --mem 40M --policy MEM:EXTENDEDVIOLATION:CANCEL:00:01
                jobfence suspend suspended
                hold late "$alice" --time 3s
                readlink /proc/$agent/cwd /proc/${fronts[running]}/exe >before
                stop_agent TERM
                PATH=$new_path
                """.formatted(released) + TAKE_OVER + """
                note old-front $alice released/bin/jobfence run --mem 32M --report old-front-report.json -- hog 64
                readlink /proc/$agent/cwd >after
                """);

        assertThat(run.file("before").lines()).hasSize(2).allMatch(path -> path.contains("/released/"));
        assertThat(run.file("after")).doesNotContain("/released/");
        assertTakenOver(run);
        run.assertEnded("old-front", 137, "memory-limit");
    }

    @On(HOST)
    void scheduledJobKeepsItsSchedulerAndItsAdvice(Machine machine) {
        assumeTrue(machine.enforcement().equals("cgroup-v1"), "the sample of a scheduled job's entry is of cgroup v1");
        assumeCpuZero(machine);
        Result result = StoredFormatsIT.runInCluster(machine, """
                start_node_agent
                stand_in qalter; stand_in qstat 'echo "    exec_vnode = (node1:ncpus=1:mem=40960kb)"'
                mkfifo -m 666 go
                note job as_alice env PBS_JOBID=9.node1 jobfence start sh -c 'echo $PPID $$ >pids; read _ <go; exec hog 64' &
                await test -s pids
                agent=$(</run/cluster/agents/node1); kill -KILL $agent; await ended $agent
                write_released_entry /run/jobfence/ledger-0/61001@9.node1.json $(<pids)
                start_node_agent
                jobfence status --json >status.json
                echo >go; wait
                await test -s node1/accounting.jsonl; cp node1/accounting.jsonl record
                """);

        Json status = result.json("status.json");
        assertThat(status.text("/jobs/0/scheduler")).isEqualTo("openpbs");
        assertThat(status.number("/jobs/0/limits/wall_seconds")).isEqualTo(600);
        assertThat(result.file("job.status")).isEqualTo("137");
        assertThat(result.file("job.out")).contains("which came from PBS's mem=40mb", "Ask for: mem=80mb in select");
        assertThat(result.json("record").text("/scheduler")).isEqualTo("openpbs");
        assertThat(result.json("record").text("/reason")).isEqualTo("memory-limit");
    }

    private static void assumeCpuZero(Machine machine) {
        assumeTrue(
                machine.isGuest() || machine.run("taskset -c 0 true").status() == 0,
                "the sample jobs ran on CPU 0, which is not ours to use");
    }

    private static void assertTakenOver(AgentRun run) {
        Json running = statusOf(run, "running");
        assertThat(running.text("/state")).isEqualTo("running");
        assertThat(running.whole("/uid")).isEqualTo(61001);
        assertThat(running.whole("/pid")).hasToString(run.file("running.pid"));
        assertThat(running.whole("/limits/memory_reserved_bytes")).isEqualTo(32 * MIB);
        assertThat(running.whole("/limits/pids")).isEqualTo(50);
        assertThat(running.number("/limits/cpu_seconds")).isEqualTo(1800);
        assertThat(running.text("/origins/wall_seconds")).isEqualTo("--time 1h");
        assertThat(running.integers("/placement/cpus")).containsExactly(0);
        assertThat(statusOf(run, "suspended").text("/state")).isEqualTo("suspended");
        assertThat(statusOf(run, "suspended").number("/limits/wall_seconds")).isEqualTo(7200);
        assertThat(statusOf(run, "queued").whole("/limits/memory_bytes")).isEqualTo(48 * MIB);

        run.assertRefused("rival", "job running holds");
        run.assertRefused("undo", "suspended by root");
        run.assertEnded("suspended", 5, "exited");
        run.assertEnded("queued", 0, "exited");
        assertThat(run.assertEnded("late", 124, "wall-time-limit").text("/message"))
                .contains("--time 3s");
        assertThat(run.assertEnded("tolerated", 137, "memory-limit").text("/message"))
                .contains("MEM:EXTENDEDVIOLATION:CANCEL:00:01");
        Json killed = run.assertEnded("running", 137, "memory-limit");
        assertThat(killed.text("/message")).contains("--mem 64M");
        assertThat(killed.flag("/sampling_gap")).isTrue();
        assertThat(killed.texts("/warnings")).noneMatch(warning -> warning.contains("changed"));
        assertThat(run.recordedIds("accounting.jsonl"))
                .containsOnlyOnce("running", "queued", "suspended", "tolerated", "late");
    }

    private static Json statusOf(AgentRun run, String id) {
        return run.result()
                .json("status.json")
                .root()
                .at("/jobs")
                .valueStream()
                .map(Json::new)
                .filter(job -> job.text("/id").equals(id))
                .findFirst()
                .orElseThrow();
    }
}
