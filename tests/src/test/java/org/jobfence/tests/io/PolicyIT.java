package org.jobfence.tests.io;

import static org.assertj.core.api.Assertions.assertThat;
import static org.jobfence.tests.harness.Json.MIB;
import static org.jobfence.tests.harness.Machine.HOST;
import static org.jobfence.tests.harness.Machine.V1;
import static org.jobfence.tests.harness.Machine.V2;

import org.jobfence.tests.harness.AgentRun;
import org.jobfence.tests.harness.Json;
import org.jobfence.tests.harness.Machine;
import org.jobfence.tests.harness.On;
import org.jobfence.tests.harness.Result;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Each policy and action, from the text that a site pastes to what the job meets. */
class PolicyIT {
    @On(HOST)
    void toleratedOveruseMovesTheLimitToTheCeiling(Machine machine) {
        AgentRun run = AgentRun.on(machine, """
                start_agent
                job() { note $1 $alice jobfence run --report $1-report.json "${@:2}"; }
                rule='RESOURCELIMITPOLICY  mem:always,extendedviolation:notify,cancel:00:02'
                job spike --mem 50M --policy "${rule/00:02/01:00}" -- hog 70 sh -c 'until [ -s spike.out ]; do sleep 0.1; done' &
                job lasting --mem 50M --policy "$rule" -- hog 70 sleep 100 &
                job ceiling --mem 50M --policy "$rule" -- hog 120 &
                job reserved --mem-reserve 50M --policy JOBMEM -- hog 70 sleep 100 &
                job late --time 1s --policy WALLTIME:EXTENDEDVIOLATION:CANCEL:10 -- sleep 1.3 &
                job writer --write-limit 4M --policy DISK:ALWAYS:NOTIFY -- sh -c 'head -c 6M /dev/zero >written' &
                job migrate --mem 50M --policy MEM:ALWAYS:MIGRATE -- touch ran
                await eval '(($(ls *.status | wc -l) == 7))'
                """);

        assertThat(run.assertEnded("spike", 0, "exited").whole("/limits/memory_bytes"))
                .isEqualTo(100 * MIB);
        assertThat(run.output("spike")).contains("warning", "over 50 MiB (--mem 50M)");
        Json lasting = run.assertEnded("lasting", 137, "memory-limit");
        assertThat(lasting.text("/message"))
                .contains("under MEM:ALWAYS,EXTENDEDVIOLATION:NOTIFY,CANCEL:00:02 (--policy)", "--mem 100M");
        assertThat(lasting.number("/policy/violations/1/at_seconds")).isGreaterThan(2);
        assertThat(run.assertEnded("ceiling", 137, "memory-limit").text("/message"))
                .contains("100 MiB memory limit", "the ceiling under", "--mem 200M");
        assertThat(run.assertEnded("reserved", 137, "memory-limit").flag("/policy/requeue"))
                .isTrue();
        run.assertEnded("late", 0, "exited");
        assertThat(run.assertEnded("writer", 0, "exited").text("/policy/violations/0/measure"))
                .isEqualTo("written");
        run.assertRefused("migrate", "cannot MIGRATE");
        assertThat(run.events("rule-broken")).hasSizeGreaterThanOrEqualTo(5);
    }

    @On({V2, V1})
    void swapOverItsLimitIsToleratedForItsTimeAndThenCancelled(Machine machine) {
        Json report = machine.run("""
                use_shared_agent
                jobfence run --mem 40M --swap 20M --policy SWAP:EXTENDEDVIOLATION:CANCEL:00:02 --report report.json -- hog 65 sleep 100
                """).assertEnded(137, "memory-limit");

        assertThat(report.whole("/limits/swap_bytes")).isEqualTo(40 * MIB);
        assertThat(report.text("/policy/violations/0/measure")).isEqualTo("swap");
        assertThat(report.number("/policy/violations/0/measured")).isGreaterThan(20 * MIB);
        assertThat(report.number("/policy/violations/0/at_seconds")).isGreaterThan(2);
    }

    @On(HOST)
    void suspensionLastsUntilResumedOrUntilTheNodeHasRoom(Machine machine) {
        AgentRun run = AgentRun.on(machine, """
                printf '[policy]\\r\\nrules = [\\r\\n"RESOURCELIMITPOLICY DISK:ALWAYS:SUSPEND  # from maui.cfg",\\r\\n]\\r\\n' >site.toml
                start_agent
                hold a "$alice" --write-limit 4M
                tell a 'head -c 5M /dev/zero >written'
                await in_state a suspended
                note owner $alice jobfence resume a
                jobfence resume a
                finish a

                cpu=$(grep -oP 'Cpus_allowed_list:\\s*\\K\\d+' /proc/self/status)
                hold b "$alice" --mem 40M --cpus $cpu --policy MEM:BLOCKEDWORKLOADONLY:SUSPEND
                tell b 'hog 60 sh -c "touch over; exec sleep 100" &'
                await test -e over; sleep 0.5
                note unblocked in_state b running
                submit waiting "$bob" --cpus $cpu --wait
                await in_state b suspended
                jobfence kill waiting
                await in_state b running
                finish b
                """);

        run.assertRefused("owner", "suspended by root");
        run.assertEnded("a", 0, "exited");
        assertThat(run.output("a")).contains("is suspended", "an administrator runs jobfence resume a");
        run.assertSucceeded("unblocked");
        run.assertEnded("b", 0, "exited");
        assertThat(run.output("b")).contains("while the node was short", "goes on: the node has room again");
    }

    /** The jobs ask for a sliver of a CPU, so that they are over it however busy this machine is. */
    @ParameterizedTest
    @ValueSource(
            strings = {
                "PROC:EXTENDEDVIOLATION:CANCEL:1",
                "$enforce cpuaverage\n$enforce average_trialperiod 2\n$enforce average_percent_over 1",
                "cpuburst delta_percent_over=1 max_check_poll=1"
            })
    void cpuOveruseEndsTheJob(String policy) {
        Result result = HOST.run("jobfence run --time 1m --cpu-quota 0.05 --policy '" + policy
                + "' --report report.json -- sh -c 'while :; do :; done'");

        assertThat(result.assertEnded(143, "cpu-overuse").number("/limits/cpu_quota"))
                .isBetween(0.1, 0.13);
    }

    @On(HOST)
    void observingSiteEnforcesNothingAndRecordsWhatItWouldHave(Machine machine) {
        AgentRun run = AgentRun.on(machine, """
                printf '[enforcement]\\nobserve_only = true\\n[caps]\\nmem = "1G"\\n' >site.toml
                start_agent
                job() { note $1 $alice jobfence run --report $1-report.json "${@:2}"; }
                job greedy --mem 20M --cores 1 -- hog 60 sh -c 'sleep 0.5; nproc'
                job late --time 100ms --summary -- sleep 0.5
                job fine --mem 500M --write-limit 1G -- true
                job large --mem 2G -- true
                nproc >cpus
                """);

        Json greedy = run.assertEnded("greedy", 0, "exited");
        assertThat(greedy.text("/policy/would_have_ended_as")).isEqualTo("memory-limit");
        assertThat(greedy.whole("/limits/memory_bytes")).isEqualTo(20 * MIB);
        assertThat(greedy.isNull("/enforced_by/memory_bytes")).isTrue();
        assertThat(run.output("greedy")).isEqualTo(run.file("cpus"));
        assertThat(run.output("late")).contains("would have been ended", "as wall-time-limit");
        assertThat(run.assertEnded("fine", 0, "exited").isNull("/policy/would_have_ended_as"))
                .isTrue();
        assertThat(run.assertEnded("large", 0, "exited").text("/policy/would_have_refused"))
                .contains("above this site's cap");
        assertThat(run.events("rule-broken")).hasSize(2).allMatch(line -> line.contains("enforced=false"));
    }

    /** This disk is in use to at least a hundredth of a percent, so the rule applies at once. */
    @ParameterizedTest
    @ValueSource(strings = {"notify", "suspend", "cancel"})
    void guardWithoutTheProbeFindsTheWriterByItsOpenFiles(String action) {
        AgentRun run = AgentRun.on(HOST, "action=" + action + "\n" + """
                printf '[[disk_guard]]\\nmount = "%s"\\nfill = "0.01%%"\\naction = "%s"\\n' $PWD $action >site.toml
                start_agent
                hold quiet "$bob"; hold loud "$alice"
                tell quiet 'while [ ! -e enough ]; do echo log; head -c 1M /dev/zero >/dev/null; sleep 0.05; done >log'
                tell loud 'while [ ! -e enough ]; do head -c 1M /dev/zero; sleep 0.05; done >big'
                await logged rule-broken
                if [[ $action == suspend ]]; then
                  await in_state loud suspended
                  stop_agent KILL; start_agent
                  note still in_state loud suspended
                  reconfigure ''
                fi
                touch enough
                finish loud; finish quiet
                """);

        run.assertEnded("quiet", 0, "exited");
        assertThat(run.output("quiet")).isEmpty();
        run.assertEnded("loud", action.equals("cancel") ? 153 : 0, action.equals("cancel") ? "disk-limit" : "exited");
        assertThat(run.output("loud"))
                .containsPattern("was \\d+% full while it wrote .*/s there")
                .contains("the disk_guard on line 2");
        assertThat(run.events("rule-broken")).singleElement().asString().contains("id=\"loud\"");
        assertThat(!action.equals("suspend") || run.status("still") == 0).isTrue();
    }

    @On(HOST)
    void aRulesSuspensionStopsInnerClocksAndDoesNotLiftAnothers(Machine machine) {
        AgentRun run = AgentRun.on(machine, """
                start_agent
                cpu=$(grep -oP 'Cpus_allowed_list:\\s*\\K\\d+' /proc/self/status)
                hold b "$alice" --mem 40M --cpus $cpu --policy MEM:BLOCKEDWORKLOADONLY:SUSPEND
                tell b 'jobfence run --id inner -- hog 60 sh -c "touch over; exec sleep 100" &'
                await test -e over
                submit waiting "$bob" --cpus $cpu --wait
                await in_state b suspended
                note inner in_state inner suspended
                jobfence suspend b
                jobfence kill waiting; collect waiting
                sleep 2
                note stays in_state b suspended
                jobfence resume b
                finish b
                """);

        run.assertSucceeded("inner", "stays", "b");
    }
}
