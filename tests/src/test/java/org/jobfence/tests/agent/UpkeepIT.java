package org.jobfence.tests.agent;

import static org.assertj.core.api.Assertions.assertThat;
import static org.jobfence.tests.harness.Json.MIB;
import static org.jobfence.tests.harness.Machine.HOST;
import static org.jobfence.tests.harness.Machine.V2;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import org.jobfence.tests.harness.AgentRun;
import org.jobfence.tests.harness.Machine;
import org.jobfence.tests.harness.On;

/** An agent that stays up: its config, its log, its sweep and its threads. */
class UpkeepIT {
    @On(HOST)
    void sighupLoadsAGoodConfigAndKeepsItOverABadOne(Machine machine) {
        AgentRun run = AgentRun.on(machine, """
                start_agent
                hold before "$alice" --mem 200M
                reconfigure '[caps]' 'mem = "64M"'
                note good $alice jobfence run --report good-report.json -- true
                reconfigure '[caps]' 'mem = "plenty"'
                note bad $alice jobfence run --report bad-report.json -- true
                finish before 'hog 100'
                stop_agent
                rm "$JOBFENCE_STATE_DIR/last-good-config.json"
                note broken-start jobfence agent
                """);
        assertThat(run.assertEnded("good", 0, "exited").whole("/limits/memory_bytes"))
                .isEqualTo(64 * MIB);
        assertThat(run.assertEnded("bad", 0, "exited").whole("/limits/memory_bytes"))
                .isEqualTo(64 * MIB);
        run.assertEnded("before", 0, "exited");
        assertThat(run.events("config-reloaded")).hasSize(1);
        assertThat(run.events("config-kept")).singleElement().asString().contains("site.toml", "plenty");
        run.assertRefused("broken-start", "plenty");
    }

    @On(HOST)
    void logHasOneLinePerEventWhateverAUserSends(Machine machine) {
        AgentRun run = AgentRun.on(machine, """
                start_agent
                note second-agent jobfence agent
                note a $alice jobfence run --id a --mem 32M -- hog 64 $'\\nforged line'
                note refused $alice jobfence run --mem $'1\\nforged line' -- true
                """);
        assertThat(run.status("second-agent")).isEqualTo(125);
        assertThat(run.file("agent.log").lines())
                .allMatch(line -> line.matches("\\d{4}-\\S+Z [a-z-]+( [a-z_]+=.*)?"))
                .extracting(line -> line.split(" ", -1)[1])
                .containsExactly("ready", "job-started", "job-ended", "refused", "stopped");
        assertThat(run.events("job-ended").get(0))
                .startsWith("job-ended id=\"a\" uid=61001 reason=\"memory-limit\" exit_code=137 wall_seconds=");
    }

    @On(HOST)
    void agentSweepsWhatAPrivateEnforcerLeftWithoutBeingAsked(Machine machine) {
        AgentRun run = AgentRun.on(machine, """
                start_agent
                JOBFENCE_SOCKET='' hold left "$root" --mem 64M
                pids="${fronts[left]} $(enforcer_of ${fronts[left]})"
                kill -STOP $pids
                kill -KILL $pids
                await ended ${job_pids[left]}
                await logged ' job-swept '
                """);
        assertThat(run.events("job-swept")).containsExactly("job-swept id=\"left\" uid=0");
    }

    @On(value = HOST, also = V2)
    void agentKeepsToTheReservedCpus(Machine machine) {
        AgentRun run = AgentRun.on(machine, """
                cpus_of() { grep -hoP 'Cpus_allowed_list:\\s*\\K.*' /proc/$1/task/*/status 2>/dev/null | sort -u; }
                cpus_of $$ >all
                printf '[placement]\\nreserved_cpus = "%s"\\n' "$(grep -oP '^\\d+' all | tee first)" >site.toml
                start_agent
                hold job "$alice" --mem 64M
                cpus_of $agent >reserved; cpus_of ${job_pids[job]} >of-job
                finish job
                echo "* || check_cmd_status -t 120 -r 0 sh $PWD/note-cpus" >nhc.conf
                echo "grep -oP 'Cpus_allowed_list:.\\K.*' /proc/self/status >$PWD/of-check" >note-cpus
                reconfigure "$(<site.toml)" '[health]' 'interval = "1h"' 'timeout = "2m"' "nhc_config = '$PWD/nhc.conf'" 'skip = "file-servers"'
                await logged ' health-'
                reconfigure ''
                cpus_of $agent >afterwards
                """);
        assumeTrue(!run.file("all").equals(run.file("first")), "it needs two CPUs");
        assertThat(run.file("reserved")).isEqualTo(run.file("first"));
        assertThat(run.file("of-job").split("[-,]", -1)[0]).isNotEqualTo(run.file("first"));
        assertThat(run.file("of-check")).isEqualTo(run.file("all"));
        assertThat(run.file("afterwards")).isEqualTo(run.file("all"));
    }

    /** v1 refuses a memory limit from a thread that has a signal pending. The JVM catches this one and does nothing. */
    @On(HOST)
    void signalsToTheAgentFailNoLaunch(Machine machine) {
        AgentRun run = AgentRun.on(machine, """
                start_agent
                loop=$(ls /proc/$agent/task | sort -n | sed -n 2p)
                while [[ ! -e enough ]]; do kill -PIPE $loop; done &
                note all sh -ec 'for job in $(seq 30); do jobfence run --mem 64M -- true; done'
                touch enough; wait $!
                """);
        run.assertSucceeded("all");
    }

    @On(HOST)
    void jobsCostNoThreadsAndOneThatWakesIsMeasured(Machine machine) {
        AgentRun run = AgentRun.on(machine, """
                start_agent
                entries_in /proc/$agent/task >idle
                for job in j{1..60}; do submit $job "$alice" --mem 32M --time 1h; done
                for job in j{1..60}; do await_start $job; done
                entries_in /proc/$agent/task >busy
                hold waking "$alice" --mem 64M
                finish waking 'sleep 6; hog 40 sleep 4'
                for job in j{1..60}; do tell $job exit; done
                for job in j{1..60}; do wait ${fronts[$job]}; done
                rm j[0-9]*
                """);
        assertThat(run.assertEnded("waking", 0, "exited").whole("/usage/memory_peak_bytes"))
                .isBetween(39 * MIB, 48 * MIB);
        // The JVM starts a few of its own as it warms up.
        assertThat(Integer.parseInt(run.file("busy"))).isLessThan(Integer.parseInt(run.file("idle")) + 10);
        assertThat(run.recordedIds("accounting.jsonl")).hasSize(61).doesNotHaveDuplicates();
    }
}
