package org.jobfence.tests.report;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;
import static org.jobfence.tests.harness.Json.MIB;
import static org.jobfence.tests.harness.Machine.HOST;
import static org.jobfence.tests.harness.Machine.HOST_USER;

import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;
import org.jobfence.tests.harness.AgentRun;
import org.jobfence.tests.harness.Json;
import org.jobfence.tests.harness.Machine;
import org.jobfence.tests.harness.On;
import org.jobfence.tests.harness.Result;

/** What a report holds of a job's use over time, and the advice drawn from that. */
class SeriesIT {
    @On({HOST, HOST_USER})
    void seriesShowsEachPhaseInTurnAndAddsUpToTheTotals(Machine machine) {
        Result result = machine.run("""
                jobfence run --mem 256M --report report.json -- sh -c 'hog 80 sleep 1.1; sleep 0.3; burn 0.3; head -c 20M /dev/zero >data; sleep 0.3'
                """);
        Json report = result.assertEnded(0, "exited");
        List<Double> memory = column(report, "memory_bytes");
        List<Double> cpus = column(report, "cpus");
        List<Double> written = column(report, "written_bytes_per_second");

        assertThat(Collections.max(memory))
                .isEqualTo(report.number("/usage/memory_peak_bytes"))
                .isGreaterThan(79.0 * MIB);
        assertThat(memory.get(written.indexOf(Collections.max(written)))).isLessThan(30.0 * MIB);
        assertThat(written.indexOf(Collections.max(written))).isGreaterThan(memory.indexOf(Collections.max(memory)));
        assertThat(sum(report, cpus)).isCloseTo(report.number("/usage/cpu_seconds"), within(0.1));
        assertThat(sum(report, written)).isBetween(19.0 * MIB, 22.0 * MIB);
        assertThat(report.isNull("/series/kill_seconds")).isTrue();
    }

    @On(HOST)
    void adviceIsInTheWordsOfTheRequestAndAJobRunsUnderIt(Machine machine) {
        Result result = machine.run("""
                printf '[lsf]\\nunit = "MB"\\n[charge]\\nmemory_per_core = "512M"\\n' >site.toml
                export JOBFENCE_CONFIG=$PWD/site.toml
                jobfence run --mem 1G --report plain-report.json -- hog 80 sleep 2.3 2>plain &
                jobfence run --lsf '-n 2 -R "rusage[mem=1024]" -M 1024' --summary --report report.json -- hog 49 sh -c 'burn 0.3; sleep 2'
                wait $!
                jobfence run --lsf "$(sed -n 's/^ *"request":"\\(.*\\)",/\\1/p' report.json | tr -d '\\\\')" --report next-report.json -- hog 49
                """);
        Json report = result.assertEnded(0, "exited");
        long mebibytes = (report.whole("/usage/memory_needed_bytes") * 6 / 5 + MIB - 1) / MIB;
        String request = "-n 1 -R \"rusage[mem=%d]\" -M %d".formatted(mebibytes, mebibytes);

        assertThat(report.text("/advice/request")).isEqualTo(request);
        assertThat(result.json("plain-report.json").text("/advice/request")).matches("--mem (9[6-9]|10\\d)M");
        assertThat(result.file("plain")).isEmpty();
        assertThat(report.whole("/advice/idle_cores")).isEqualTo(1);
        assertThat(report.number("/advice/core_equivalents_saved")).isEqualTo(1);
        assertThat(result.stderr()).contains(request, "1 of its 2 cores stood idle");
        assertThat(result.json("next-report.json").whole("/limits/memory_bytes"))
                .isEqualTo(mebibytes * MIB);
        assertThat(result.json("next-report.json").whole("/limits/cores")).isEqualTo(1);
    }

    @On(HOST)
    void killIsMarkedWhenItCameAndLeavesTheNeedUnknown(Machine machine) {
        Json report = machine.run("""
                        jobfence run --mem 32M --on-oom continue --report report.json -- sh -c 'sleep 0.4; hog 64; sleep 1'
                        """).assertEnded(0, "exited");
        assertThat(report.number("/series/kill_seconds")).isBetween(0.4, report.number("/usage/wall_seconds") - 0.5);
        assertThat(Collections.max(column(report, "memory_bytes"))).isEqualTo(32.0 * MIB);
        assertThat(report.isNull("/advice/memory_bytes")).isTrue();
        assertThat(report.text("/advice/request")).startsWith("--mem 64M");
        assertThat(report.texts("/advice/notes")).first().asString().contains("true need is unknown");
    }

    @On(HOST)
    void seriesPeaksAndNamesOutlastAnAgentThatIsKilledOrStopped(Machine machine) {
        AgentRun run = AgentRun.on(machine, """
                start_agent
                hold a "$alice" --mem 256M --name step
                tell a 'hog 80 sh -c "until [ -e saved ]; do sleep 0.1; done"; touch freed'
                await eval 'grep -qsE "\\"series\\":.*\\"memory_bytes\\":.[0-9,]*8[0-9]{7}" $JOBFENCE_STATE_DIR/*/samples/*'
                stop_agent KILL
                touch saved; await test -e freed
                tell a 'burn 0.3; touch burnt'; await test -e burnt
                start_agent
                stop_agent TERM
                start_agent
                finish a
                """);

        Json report = run.assertEnded("a", 0, "exited");
        assertThat(report.number("/series/start_seconds")).isZero();
        assertThat(column(report, "memory_bytes").indexOf(report.number("/usage/memory_peak_bytes")))
                .isBetween(0, column(report, "memory_bytes").size() - 2);
        assertThat(report.whole("/usage/memory_peak_bytes")).isGreaterThan(79 * MIB);
        assertThat(report.text("/processes/0/name")).isEqualTo("hog");
        assertThat(sum(report, column(report, "cpus"))).isCloseTo(report.number("/usage/cpu_seconds"), within(0.1));
        assertThat(report.flag("/sampling_gap")).isTrue();
        assertThat(List.of(report.text("/name"), report.text("/group"))).containsExactly("step", "61001");
        assertThat(run.records("accounting.jsonl")).containsExactly(report);
    }

    private static List<Double> column(Json report, String key) {
        return report.root()
                .at("/series/" + key)
                .valueStream()
                .map(item -> item.isNull() ? Double.NaN : item.doubleValue())
                .toList();
    }

    private static double sum(Json report, List<Double> rates) {
        List<Double> ends = column(report, "end_seconds");
        return IntStream.range(0, ends.size())
                .mapToDouble(span -> rates.get(span) * (ends.get(span) - (span == 0 ? 0 : ends.get(span - 1))))
                .sum();
    }
}
