package org.jobfence.tests;

import static org.assertj.core.api.Assertions.assertThat;
import static org.jobfence.tests.harness.Json.MIB;
import static org.jobfence.tests.harness.Machine.HOST;
import static org.jobfence.tests.harness.Machine.HOST_USER;
import static org.jobfence.tests.harness.Machine.V1;
import static org.jobfence.tests.harness.Machine.V2;

import org.jobfence.tests.harness.GuestLinux;
import org.jobfence.tests.harness.Json;
import org.jobfence.tests.harness.Machine;
import org.jobfence.tests.harness.On;
import org.jobfence.tests.harness.Result;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The job's own memory limit, and what is measured against it. */
class MemoryIT {
    @On(HOST)
    void killReachesPeopleAndProgramsWithTheLimitAndItsOrigin(Machine machine) {
        Result result = machine.run("ending ending jobfence run --mem 64M --id big --report report.json -- hog 200");
        Json report = result.report();
        assertThat(result.file("ending")).isEqualTo("exit 137");
        assertThat(report.text("/reason")).isEqualTo("memory-limit");
        assertThat(report.text("/id")).isEqualTo("big");
        assertThat(report.whole("/exit_code")).isEqualTo(137);
        assertThat(report.whole("/oom_kills")).isPositive();
        assertThat(report.whole("/limits/memory_bytes")).isEqualTo(64 * MIB);
        assertThat(report.text("/origins/memory_bytes")).isEqualTo("--mem 64M");
        assertThat(report.whole("/usage/memory_peak_bytes")).isGreaterThanOrEqualTo(64 * MIB);
        assertThat(report.text("/message")).contains("64 MiB", "--mem");
        assertThat(result.stderr()).containsIgnoringWhitespaces(report.text("/message"));
    }

    @On({HOST, V2, V1})
    void killOfAChildIsReportedThoughTheJobExitsZero(Machine machine) {
        Result result = machine.run("""
                use_shared_agent
                jobfence run --mem 64M --report report.json -- sh -c 'hog 200; echo $? >recorded; exit 0'
                """);
        result.assertEnded(137, "memory-limit");
        assertThat(result.file("recorded"))
                .as("what the wrapper script saw in its grace")
                .isEqualTo("137");
    }

    @On(HOST)
    void restOfTheJobIsKilledWithoutWarningAfterAChildWas(Machine machine) {
        Result result = machine.run("""
                jobfence run --mem 64M --report report.json -- sh -c 'trap ": >warned" TERM; hog 200; sleep 300 & wait'
                """);
        assertThat(result.assertEnded(137, "memory-limit").number("/usage/wall_seconds"))
                .isLessThan(300);
        assertThat(result.has("warned")).isFalse();
    }

    @ParameterizedTest
    @CsvSource({"0, exited", "3, memory-limit"})
    void onOomContinueLetsTheJobOutliveAChildAndKeepItsStatus(int status, String reason) {
        Result result = HOST.run("""
                printf '[kill]\\noom_grace = "0s"\\n' >site.toml
                JOBFENCE_CONFIG=site.toml jobfence run --mem 64M --on-oom continue --report report.json -- \\
                  sh -c 'hog 200; sleep 1; exit %d'
                """.formatted(status));
        assertThat(result.assertEnded(status, reason).whole("/oom_kills")).isEqualTo(1);
        assertThat(result.messages()).anyMatch(line -> line.contains("64 MiB"));
    }

    @On(HOST)
    void limitCoversAllProcessesTogether(Machine machine) {
        machine.run("jobfence run --mem 100M --report report.json -- hog 40 hog 40 hog 40")
                .assertEnded(137, "memory-limit");
    }

    @On({HOST, V2})
    void pageCacheAtTheLimitIsNeitherPunishedNorCountedAsNeeded(Machine machine) {
        Result result = machine.run("""
                use_shared_agent
                jobfence run --mem 64M --report report.json -- \\
                  hog 16 sh -c 'dd if=/dev/zero of="$DISK/stream" bs=1M count=100 conv=fsync status=none; sleep 1.5'
                rm "$DISK/stream"
                """);
        Json report = result.assertEnded(0, "exited");
        assertThat(result.stderr()).isEmpty();
        if (machine == V2 && !GuestLinux.isAtLeast("5.19")) {
            assertThat(report.isNull("/usage/memory_peak_total_bytes")).isTrue();
        } else {
            assertThat(report.whole("/usage/memory_peak_total_bytes")).isGreaterThan(56 * MIB);
        }
        assertThat(report.whole("/usage/memory_peak_bytes")).isBetween(16 * MIB, 32 * MIB);
        assertThat(report.whole("/usage/memory_anonymous_peak_bytes")).isBetween(16 * MIB, 24 * MIB);
        assertThat(report.whole("/usage/memory_cache_peak_bytes")).isGreaterThan(24 * MIB);
        assertThat(report.whole("/usage/memory_shared_peak_bytes")).isLessThan(4 * MIB);
    }

    @On(HOST)
    void peakJustBeforeTheEndIsNotMissed(Machine machine) {
        Result result = machine.run("jobfence run --mem 256M --report report.json -- sh -c 'sleep 1; hog 100'");
        assertThat(result.assertEnded(0, "exited").whole("/usage/memory_peak_total_bytes"))
                .isBetween(100 * MIB, 120 * MIB);
    }

    @On({HOST, HOST_USER})
    void segmentSharedByFourRanksCountsOnce(Machine machine) {
        Result result = machine.run("""
                jobfence run --mem 100M --warn-at 55% --time 2m --report report.json -- \\
                  hog --shared 60 sh -c 'until grep -q "of its memory limit" said; do sleep 0.1; done' 2>said
                """);
        assertThat(result.assertEnded(0, "exited").whole("/usage/memory_peak_bytes"))
                .isBetween(55 * MIB, 80 * MIB);
    }

    @On(V2)
    void jobDoesNotInheritItsCallersOomImmunity(Machine machine) {
        Result result = machine.run("""
                use_shared_agent
                choom -n -1000 -- jobfence run --mem 64M --time 1m --report report.json -- \\
                  sh -c 'cat /proc/self/oom_score_adj; exec hog 100'
                """);
        result.assertEnded(137, "memory-limit");
        assertThat(result.stdout()).isEqualTo("0\n");
    }

    @On(HOST)
    void frontAndEnforcerStayOutsideTheLimitAndSurviveTheKill(Machine machine) {
        Result result = machine.run("""
                job_ends_with='exec hog 50' start_job --mem 8M --report report.json
                cgroup_of $$ memory >caller
                cgroup_of $job memory >job
                cgroup_of $front memory >front
                cgroup_of "$(enforcer_of $front)" memory >enforcer
                finish_job
                """);
        assertThat(result.assertEnded(137, "memory-limit").whole("/oom_kills")).isPositive();
        assertThat(result.file("job")).contains("/jobfence-").isNotEqualTo(result.file("caller"));
        assertThat(result.file("front")).doesNotStartWith(result.file("job"));
        assertThat(result.file("enforcer")).doesNotStartWith(result.file("job"));
    }

    @On({HOST, HOST_USER})
    void addressSpaceIsNotLimitedAsIfItWereMemory(Machine machine) {
        Result result = machine.run("""
                ulimit -v -d >outside
                jobfence run --mem 64M -- bash -c 'ulimit -v -d' >inside
                """);
        assertThat(result.status()).isZero();
        assertThat(result.file("inside")).isEqualTo(result.file("outside"));
    }

    @On({V2, V1})
    void swapDoesNotDefeatTheLimit(Machine machine) {
        Json report = machine.run("use_shared_agent; jobfence run --mem 32M --report report.json -- hog 64")
                .assertEnded(137, "memory-limit");
        assertThat(report.whole("/limits/swap_bytes")).isZero();
        assertThat(report.whole("/usage/swap_peak_bytes")).isLessThan(4 * MIB);
    }

    /** 50 MiB fits in neither alone, and 100 MiB would fit if either were counted twice. */
    @On({V2, V1})
    void swapComesOnTopOfMemory(Machine machine) {
        Result result = machine.run("""
                use_shared_agent
                jobfence run --mem 40M --swap 40M --report report.json -- sh -c 'hog 50 sleep 2 && : >fitted; hog 100'
                """);
        Json report = result.assertEnded(137, "memory-limit");
        assertThat(result.has("fitted")).isTrue();
        assertThat(report.text("/enforced_by/swap_bytes")).isEqualTo(machine.enforcement());
        assertThat(report.whole("/usage/swap_peak_bytes")).isGreaterThan(8 * MIB);
    }

    @On(HOST)
    void reservationAloneSetsTheLimitToTwiceItself(Machine machine) {
        Result result = machine.run("""
                jobfence run --mem-reserve 32M --report report.json -- sh -c 'hog 48 && : >fitted; hog 100'
                """);
        Json report = result.assertEnded(137, "memory-limit");
        assertThat(result.has("fitted")).isTrue();
        assertThat(report.whole("/limits/memory_reserved_bytes")).isEqualTo(32 * MIB);
        assertThat(report.whole("/limits/memory_bytes")).isEqualTo(64 * MIB);
        assertThat(result.stderr()).contains("--mem-reserve");
    }
}
