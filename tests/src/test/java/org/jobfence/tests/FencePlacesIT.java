package org.jobfence.tests;

import static org.assertj.core.api.Assertions.assertThat;
import static org.jobfence.tests.harness.Machine.HOST;
import static org.jobfence.tests.harness.Machine.HOST_USER;
import static org.jobfence.tests.harness.Machine.HYBRID;
import static org.jobfence.tests.harness.Machine.SYSTEMD;
import static org.jobfence.tests.harness.Machine.V1;
import static org.jobfence.tests.harness.Machine.V2;
import static org.junit.jupiter.api.Assumptions.assumeFalse;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.util.List;
import org.jobfence.tests.harness.GuestLinux;
import org.jobfence.tests.harness.Json;
import org.jobfence.tests.harness.Machine;
import org.jobfence.tests.harness.On;
import org.jobfence.tests.harness.Result;

/** Where a fence goes: under the caller's cgroup, in a place of its own, or nowhere but in a polling loop. */
class FencePlacesIT {
    @On(
            value = {HOST, V2, HYBRID},
            also = {V1, SYSTEMD})
    void everyLimitIsInTheKernelWhenTheJobStarts(Machine machine) {
        Result result = machine.run("""
                cat >job <<'END'
                . "$TOOLS/functions.sh"
                show() { read -r value <"$(cgroup_of $$ "$2")/$3"; echo "$1 $value"; }
                show pids pids pids.max
                if on_v2; then
                  show memory memory memory.max; show reserved memory memory.low; show quota cpu cpu.max
                else
                  show memory memory memory.limit_in_bytes; show quota cpu cpu.cfs_quota_us
                fi
                END
                jobfence run --strict --mem 64M --mem-reserve 32M --cores 1 --cpu-quota 0.9 --pids 50 \\
                  --time 5m --cpu-time 5m --report report.json -- bash -e job
                """);
        Json report = result.assertEnded(0, "exited");
        assertThat(result.stdout()).contains("pids 50\n", "memory 67108864\n", "quota 90000");
        if (machine.enforcement().equals("cgroup-v2")) {
            // Recent kernels ignore what is written to v1's counterpart, the soft limit.
            assertThat(result.stdout()).contains("reserved 33554432\n");
        }
        assertThat(result.stderr()).isEmpty();
        for (String limit : List.of("memory_bytes", "cores", "cpu_quota", "pids")) {
            assertThat(report.text("/enforced_by/" + limit)).as(limit).isEqualTo(machine.enforcement());
        }
        assertThat(report.text("/enforced_by/wall_seconds")).isEqualTo("timer");
    }

    @On(V1)
    void enclosingCpusetBoundsThePlacement(Machine machine) {
        Result result = machine.run("""
                use_shared_agent
                outer=$(outer_cgroup cpuset)
                echo 6-7 >"$outer/cpuset.cpus"
                echo 1 >"$outer/cpuset.mems"
                inside "$outer" jobfence run --cores 1 -- grep -h -e _allowed_list -e :cpuset: /proc/self/{status,cgroup}
                """);
        assertThat(result.stdout())
                .contains("Cpus_allowed_list:\t6-7\n", "Mems_allowed_list:\t1\n", ":cpuset:/test-outer/jobfence-");
    }

    @On(V2)
    void callerAloneInItsCgroupMovesToALeafSoThatControllersCanBeEnabled(Machine machine) {
        Result result = machine.run("""
                outer=$(outer_cgroup memory)
                limit_memory "$outer" 400M
                inside "$outer" jobfence run --mem 64M --report report.json -- cat /proc/self/cgroup
                """);
        assertThat(result.assertEnded(0, "exited").text("/enforced_by/memory_bytes"))
                .isEqualTo("cgroup-v2");
        assertThat(result.stdout()).startsWith("0::/test-outer/jobfence-");
    }

    @On(V2)
    void otherProcessesInARestrictedCgroupAreNamedAndTheJobDoesNotEscapeIt(Machine machine) {
        Result result = machine.run(besideAnotherProcess("limit_memory \"$outer\" 400M"));
        assertThat(result.assertEnded(0, "exited").text("/enforcement")).isEqualTo("polling");
        assertThat(result.stdout()).isEqualTo("0::/test-outer\n");
        assertThat(result.stderr()).contains(result.file("other.pid"));
        assertThat(result.file("other.cgroup")).isEqualTo("0::/test-outer");
    }

    @On(V2)
    void rootMakesItsOwnPlaceWhenItsCgroupIsSharedAndRestrictsNothing(Machine machine) {
        Result result = machine.run(besideAnotherProcess(""));
        assertThat(result.assertEnded(0, "exited").text("/enforced_by/memory_bytes"))
                .isEqualTo("cgroup-v2");
        assertThat(result.stdout()).contains("/jobfence-").doesNotContain("test-outer");
        assertThat(result.file("other.cgroup")).isEqualTo("0::/test-outer");
    }

    @On(V2)
    void siteMayLetAJobLeaveARestrictedCgroup(Machine machine) {
        Result result = machine.run(besideAnotherProcess("""
                limit_memory "$outer" 400M
                echo 'enforcement.leave_restricted_cgroup = true' >site.toml
                export JOBFENCE_CONFIG=site.toml
                use_shared_agent"""));
        assertThat(result.assertEnded(0, "exited").text("/enforcement")).isEqualTo("cgroup-v2");
        assertThat(result.stdout()).contains("/jobfence-").doesNotContain("test-outer");
    }

    private static String besideAnotherProcess(String setUp) {
        return """
                outer=$(outer_cgroup memory)
                %s
                sleep 300 &
                echo $! | tee other.pid >"$outer/cgroup.procs"
                trap 'cat /proc/$!/cgroup >other.cgroup; kill $!' EXIT
                inside "$outer" jobfence run --mem 64M --report report.json -- cat /proc/self/cgroup
                """.formatted(setUp);
    }

    @On(value = HYBRID, also = V2)
    void rootInAContainerWithReadOnlyCgroupsPolls(Machine machine) {
        Result result = machine.run("""
                in_container jobfence run --mem 32M --cores 1 --time 1m --report report.json -- \\
                  sh -c 'count-cpus; hog 64 sleep 300'
                """);
        Json report = result.assertEnded(137, "memory-limit");
        assertThat(report.text("/enforcement")).isEqualTo("polling");
        assertThat(report.text("/enforced_by/cores")).isEqualTo("affinity");
        assertThat(result.stdout()).isEqualTo("2\n");
    }

    /** Debian's kernel, and so the guests, have no CONFIG_RT_GROUP_SCHED. */
    @On(HOST)
    void realTimeJobGetsNoCpuCgroupOnV1(Machine machine) {
        Result result = machine.run("""
                own=$(cgroup_of $$ cpu)
                echo 100000 2>/dev/null >"$own/cpu.rt_runtime_us" || exit 77
                trap 'echo 0 >"$own/cpu.rt_runtime_us"' EXIT
                jobfence run --cpu-quota 50% --report plain.report.json -- true
                chrt --fifo 1 jobfence run --cpu-quota 50% --report report.json -- sh -c 'chrt --pid $$'
                """);
        assumeTrue(result.status() != 77, "needs cgroup v1 with real-time runtime to give out");
        assertThat(result.assertEnded(0, "exited").isNull("/enforced_by/cpu_quota"))
                .isTrue();
        assertThat(result.stdout()).contains("SCHED_FIFO");
        assertThat(result.messages()).singleElement().asString().contains("quota", "real-time");
        assertThat(result.json("plain.report.json").text("/enforced_by/cpu_quota"))
                .isEqualTo("cgroup-v1");
    }

    @On(HOST_USER)
    void pollingWarnsInOneLine(Machine machine) {
        Result result = machine.run("jobfence run --mem 64M --report report.json -- true");
        assertThat(result.assertEnded(0, "exited").texts("/warnings")).hasSize(1);
        assertThat(result.stderr()).hasLineCount(1).startsWith("jobfence: ").contains("poll");
    }

    @On(HOST_USER)
    void strictRefusesToPoll(Machine machine) {
        machine.run("jobfence run --strict --mem 64M -- touch ran").assertRefused("strict");
    }

    @On(HOST_USER)
    void quotaThatNothingCanHoldIsNotSilentlyAccepted(Machine machine) {
        Result result = machine.run("jobfence run --cpu-quota 25% --report report.json -- true");
        assertThat(result.assertEnded(0, "exited").isNull("/enforced_by/cpu_quota"))
                .isTrue();
        assertThat(result.stderr()).contains("quota");
    }

    @On(V2)
    void controllerThatIsNotDelegatedIsNamedAndStrictRefuses(Machine machine) {
        Result result = machine.run("""
                outer=$(outer_cgroup memory)
                echo +memory >"$outer/cgroup.subtree_control"
                mkdir "$outer"/{lenient,strict}
                inside "$outer/strict" jobfence run --strict --cpu-quota 25% -- touch ran 2>refusal || echo $? >refused
                inside "$outer/lenient" jobfence run --mem 64M --cpu-quota 25% --report report.json -- true
                """);
        Json report = result.assertEnded(0, "exited");
        assertThat(report.text("/enforced_by/memory_bytes")).isEqualTo("cgroup-v2");
        assertThat(report.isNull("/enforced_by/cpu_quota")).isTrue();
        assertThat(result.messages()).singleElement().asString().contains("quota");
        assertThat(result.file("refused")).isEqualTo("125");
        assertThat(result.has("ran")).isFalse();
    }

    @On(value = HOST, also = V2)
    void nestedFenceSitsInsideTheOuterOneAndDrawsOnItsCores(Machine machine) {
        Result result = machine.run("""
                use_shared_agent
                jobfence run --id outer --cores 1 --mem 400M --on-oom continue --report outer.report.json -- \\
                  jobfence run --id inner --cores 1 --mem 32M --report report.json -- \\
                  sh -c 'cat /proc/self/cgroup; echo "id $JOBFENCE_JOB_ID"; exec hog 64'
                """);
        Json inner = result.assertEnded(137, "memory-limit");
        assertThat(result.stdout())
                .containsPattern("/jobfence-outer\\.\\S*/jobfence-inner\\.")
                .contains("id inner");
        Json outer = result.json("outer.report.json");
        assertThat(inner.integers("/placement/cpus")).isEqualTo(outer.integers("/placement/cpus"));
        assertThat(outer.text("/reason"))
                .as("the outer limit was never reached")
                .isNotEqualTo("memory-limit");
    }

    @On(HOST)
    void nestedFenceCannotLoosenTheOuterLimit(Machine machine) {
        machine.run("""
                jobfence run --mem 128M --report report.json -- jobfence run --mem 1G -- hog 300
                """).assertEnded(137, "memory-limit");
    }

    @On(HOST)
    void endOfTheOuterJobRemovesANestedFence(Machine machine) {
        Result result = machine.run("""
                mkfifo started
                jobfence run --mem 400M --report report.json -- \\
                  sh -c 'jobfence run --mem 64M -- sh -c "echo >started; exec sleep 300" & read -r _ <started'
                jobfence explain >/dev/null
                """);
        assertThat(result.assertEnded(0, "exited").whole("/leftover_processes")).isPositive();
    }

    @On(HOST)
    void limitChangedByAnotherProgramIsReported(Machine machine) {
        Result result = machine.run("""
                start_job --mem 64M --report report.json
                echo 48M >"$(memory_limit_file $job)"
                finish_job
                """);
        assertThat(result.assertEnded(0, "exited").texts("/warnings")).anyMatch(line -> line.contains("memory"));
        assertThat(result.messages()).isNotEmpty();
    }

    @On(V2)
    void jobMovedOutOfItsFenceIsReported(Machine machine) {
        Result result = machine.run("""
                use_shared_agent
                job_ends_with='sleep 3' start_job --mem 64M --report report.json
                echo $job >/sys/fs/cgroup/cgroup.procs
                finish_job
                """);
        assertThat(result.assertEnded(0, "exited").texts("/warnings")).isNotEmpty();
        assertThat(result.messages()).isNotEmpty();
    }

    @On(V1)
    void noLimitIsEscapedWhereCgroupsLeaveOutTheirChildren(Machine machine) {
        assumeFalse(GuestLinux.isAtLeast("5.11"), "every cgroup counts its children from Linux 5.11");
        Result result = machine.run("""
                outer=$(outer_cgroup memory)
                limit_memory "$outer" 200M
                echo 0 >"$outer/memory.use_hierarchy"
                inside "$outer" jobfence run --report kept-report.json -- grep :memory: /proc/self/cgroup >kept
                jobfence run --mem 32M -- bash -c '. $TOOLS/functions.sh
                  own=$(cgroup_of $$ memory); mkdir $own/child; inside $own/child hog 64'
                """);
        assertThat(result.file("kept")).endsWith("/test-outer");
        assertThat(result.json("kept-report.json").text("/enforcement")).isEqualTo("polling");
        assertThat(result.status()).isEqualTo(137);
    }
}
