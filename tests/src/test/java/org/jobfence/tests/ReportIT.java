package org.jobfence.tests;

import static org.assertj.core.api.Assertions.assertThat;
import static org.jobfence.tests.harness.Json.MIB;
import static org.jobfence.tests.harness.Machine.HOST;
import static org.jobfence.tests.harness.Machine.HOST_USER;

import org.jobfence.tests.harness.Json;
import org.jobfence.tests.harness.Machine;
import org.jobfence.tests.harness.On;
import org.jobfence.tests.harness.Result;

/** The usage summary and the report file. */
class ReportIT {
    @On(HOST)
    void summaryHasTheFiguresThatLsfUsersKnowButNotLsfsHeading(Machine machine) {
        Result result = machine.run("""
                jobfence run --mem 128M --summary --report report.json -- hog 48 sh -c 'burn 0.3; sleep 1.5'
                """);
        Json report = result.assertEnded(0, "exited");
        assertThat(result.stdout()).isEmpty();
        assertThat(result.stderr())
                .contains(
                        "CPU time",
                        "Average memory",
                        "Delta memory",
                        "Max swap",
                        "Max processes",
                        "Max threads",
                        "Run time")
                .containsPattern("Max memory\\W+(48|49|5\\d)[.\\d]* MiB")
                .containsPattern("Requested memory\\W+128 MiB")
                .doesNotContainIgnoringCase("Resource usage summary");
        assertThat(report.number("/usage/cpu_seconds")).isBetween(0.3, 1.5);
        assertThat(report.number("/usage/wall_seconds")).isGreaterThanOrEqualTo(1.8);
        assertThat(report.whole("/usage/memory_average_bytes"))
                .isBetween(16 * MIB, report.whole("/usage/memory_peak_bytes"));
        assertThat(report.whole("/usage/processes_peak")).isBetween(2L, 3L);
        assertThat(report.flag("/sampling_gap")).isFalse();
    }

    @On(HOST_USER)
    void figureThatPollingCannotKnowIsNull(Machine machine) {
        Json report = machine.run("jobfence run --report report.json -- true").assertEnded(0, "exited");
        assertThat(report.isNull("/usage/memory_peak_total_bytes")).isTrue();
        assertThat(report.isNull("/limits/memory_bytes")).isTrue();
    }

    @On(HOST)
    void reportReplacesTheOldFileInOneStep(Machine machine) {
        Result result = machine.run("""
                echo old >report.json
                ln report.json same-inode
                jobfence run --report report.json -- cat report.json
                """);
        result.assertEnded(0, "exited");
        assertThat(result.stdout()).isEqualTo("old\n");
        assertThat(result.file("same-inode")).isEqualTo("old");
        assertThat(result.files()).containsOnlyKeys("report.json", "same-inode");
    }

    @On(HOST)
    void reportOnStandardOutputKeepsItsPlaceInTheStream(Machine machine) {
        Result result = machine.run("{ jobfence run --report /dev/stdout -- echo before; echo after; } >out");
        assertThat(result.file("out")).startsWith("before\n{").endsWith("}\nafter");
    }

    @On(HOST)
    void reportPathIsBytesAndTheCallersUmaskApplies(Machine machine) {
        Result result = machine.run("""
                umask 027
                LC_ALL=C jobfence run --id 'array[7]' --report $'r\\xc3\\xa9\\xff' -- sh -c 'echo "$JOBFENCE_JOB_ID"'
                mv $'r\\xc3\\xa9\\xff' report.json
                stat -c %a report.json
                """);
        assertThat(result.assertEnded(0, "exited").text("/id")).isEqualTo("array[7]");
        assertThat(result.stdout()).isEqualTo("array[7]\n640\n");
    }

    @On(HOST)
    void reportThatCannotBeWrittenAtTheEndIsMentionedAndTheStatusKept(Machine machine) {
        Result result = machine.run("mkdir out; jobfence run --report out/report.json -- sh -c 'rm -r out; exit 3'");
        assertThat(result.status()).isEqualTo(3);
        assertThat(result.messages()).singleElement().asString().contains("out/report.json");
    }
}
