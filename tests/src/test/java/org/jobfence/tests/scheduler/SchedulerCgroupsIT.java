package org.jobfence.tests.scheduler;

import static org.assertj.core.api.Assertions.assertThat;
import static org.jobfence.tests.harness.Json.MIB;
import static org.jobfence.tests.harness.Machine.HOST;
import static org.jobfence.tests.harness.Machine.V2;
import static org.junit.jupiter.api.Assumptions.assumeFalse;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import org.jobfence.tests.harness.AgentRun;
import org.jobfence.tests.harness.GuestLinux;
import org.jobfence.tests.harness.Json;
import org.jobfence.tests.harness.Machine;
import org.jobfence.tests.harness.Needs;
import org.jobfence.tests.harness.On;

/** Jobs inside cgroups that their scheduler has made: Debian's Slurm, and a stand-in with LSF's process tree. */
class SchedulerCgroupsIT {
    private static final String FUNCTIONS = ". \"$TOOLS/scheduler-cgroups.sh\"\n";

    @On(V2)
    void lsfJobGetsKernelLimitsAndLsfKeepsItsCgroup(Machine machine) {
        AgentRun run = AgentRun.on(machine, FUNCTIONS + """
                prepare_lsf
                start_or_share_agent
                lsf_cgroup 7
                limit_memory $cgroup 20M
                inside $cgroup hog 40 || echo max >$cgroup/memory.max
                lsf_job job 7
                cat $cgroup/{memory.max,cpuset.cpus.effective} >during
                grep -cxe ${job_pids[job]} -e $(<job.res) $cgroup/cgroup.procs >listed
                sleep 300 & later=$!
                echo $later >$cgroup/cgroup.procs
                finish job 'jobfence run --mem 8M -- true; hog 30; echo survived; hog 100'
                kill $later; wait $later || echo $? >later.status
                rmdir $cgroup

                lsf_cgroup 8
                limit_memory $cgroup 40M
                lsf_job lower 8
                finish lower 'exec hog 50'
                """);

        assertThat(run.file("during").lines()).containsExactly("" + 64 * MIB, "0-1");
        assertThat(run.file("listed"))
                .as("res and the job, in LSF's cgroup.procs")
                .isEqualTo("2");
        assertThat(run.output("job"))
                .as("neither the earlier kill nor the nested command's limit counts")
                .contains("survived", "shares the scheduler's cgroup", "killed at its 64 MiB memory limit");
        Json report = run.assertEnded("job", 137, "memory-limit");
        assertThat(report.text("/enforced_by/memory_bytes")).isEqualTo("cgroup-v2");
        assertThat(report.text("/enforced_by/cores")).isEqualTo("cgroup-v2");
        assertThat(report.texts("/warnings")).isEmpty();
        assertThat(run.file("job.after").lines()).containsExactly("max", "0-7");
        assertThat(run.status("later")).as("not killed with the job").isEqualTo(143);
        run.assertEnded("lower", 137, "outer-memory");
        assertThat(run.file("lower.after")).startsWith("" + 40 * MIB);
    }

    @On(also = V2)
    void lsfJobOutlivesTheAgentAndItsCgroupCanBeRemovedWithoutOne(Machine machine) {
        AgentRun run = AgentRun.on(machine, FUNCTIONS + """
                prepare_lsf
                start_agent
                lsf_cgroup 8
                lsf_job killed 8
                killed_cgroup=$cgroup
                lsf_cgroup 7
                lsf_job adopted 7
                stop_agent KILL
                echo 1 >$killed_cgroup/cgroup.kill
                await rmdir $killed_cgroup
                start_agent
                $alice sleep 300 & outsider=$!
                await $alice jobfence attach 7 $outsider
                cgroup_of $outsider memory >attached
                finish adopted 'kill '$outsider'; exec hog 100'
                for id in 7 8; do note epilog-$id $alice env LSB_JOBID=$id jobfence epilog; done
                """);

        assertThat(run.output("epilog-8")).contains("job 8 was cancelled");
        assertThat(run.file("attached")).contains("/job.7.");
        assertThat(run.assertEnded("adopted", 137, "memory-limit").text("/enforcement"))
                .isEqualTo("cgroup-v2");
        assertThat(run.file("adopted.after").lines()).containsExactly("max", "0-7");
    }

    @On(V2)
    @Needs({"slurmctld", "slurmd", "sbatch", "ip"})
    void slurmWithItsCgroupsStillSignalsAccountsAndCleansUp(Machine machine) {
        assumeTrue(GuestLinux.isAtLeast("5.2"), "Slurm needs the freezer of cgroup v2");
        AgentRun run = AgentRun.on(machine, FUNCTIONS + """
                echo 'placement.slot = "thread"' >site.toml
                start_or_share_agent
                start_slurm_with_cgroups
                mkfifo -m 666 never
                await $nobody sbatch -o cancelled.out --mem=64M --wrap \\
                  'trap "echo terminated; echo >never; wait" TERM; hog 20 sh -c "touch up; read _ <never" & wait'
                # The step has Slurm allow 48 MiB of swap again, with which the hog would fit.
                $nobody sbatch -o step.out -n 2 -c 2 --mem=48M --wrap 'srun true && exec hog 60'
                await eval 'test -e up || ended ${slurm_daemons[1]}'
                sstat --noheader --noconvert -j 1.batch -o MaxRSS >accounted
                find $slurm_scope -name 'jobfence*' >children
                $nobody scancel 1
                await logged job-ended 2
                await eval '[[ ! $(squeue --noheader) ]]'
                await no_slurm_jobs
                scontrol show job 2 >step.shown
                sinfo --noheader --list-reasons >drained
                """);

        assertThat(run.output("cancelled")).contains("terminated").doesNotContain("jobfence:");
        assertThat(Long.parseLong(run.file("accounted").strip())).isGreaterThan(20 * MIB);
        assertThat(run.file("children")).isEmpty();
        assertThat(run.output("step"))
                .contains("killed at its 48 MiB memory limit")
                .doesNotContain("warning");
        assertThat(run.file("step.shown")).contains("Comment=jobfence: memory-limit");
        assertThat(run.events("job-started")).as("one fence for each job").hasSize(2);
        assertThat(run.file("drained")).isEmpty();
    }

    /** Without a batch script on the host, Slurm removes the job's cgroup after each step. */
    @On(also = V2)
    @Needs({"slurmctld", "slurmd", "salloc", "ip"})
    void slurmStepsAreLimitedWhileTheJobsCgroupComesAndGoes(Machine machine) {
        AgentRun run = AgentRun.on(machine, FUNCTIONS + """
                echo 'placement.slot = "thread"' >site.toml
                start_or_share_agent
                start_slurm_with_cgroups
                await eval '[[ $(sinfo --noheader --format %t) == idle ]]'
                note job $nobody salloc --mem=64M sh -c '
                  srun --mem=32M hog 100; srun hog 30 echo survived; srun hog 100 >last.out 2>&1'
                await logged job-ended
                await eval '[[ ! $(squeue --noheader) ]]'
                await no_slurm_jobs
                """);

        assertThat(run.output("job")).contains("survived").doesNotContain("jobfence:");
        assertThat(run.output("last")).contains("killed at its 64 MiB memory limit");
        assertThat(run.events("job-ended")).last().asString().contains("memory-limit");
        assertThat(run.events("job-warning")).isEmpty();
    }

    /** Slurm signals the pids in the cgroup.procs of its freezer cgroup. */
    @On(HOST)
    void onV1TheJobStaysInTheSchedulersFreezer(Machine machine) {
        AgentRun run = AgentRun.on(machine, """
                if on_v2; then touch on-v2; exit; fi
                step=$(outer_cgroup freezer)/job_7/step_0
                mkdir -p $step
                JOBFENCE_SOCKET= note job inside $step jobfence run --mem 64M -- cat /proc/self/cgroup
                """);

        assumeFalse(run.result().has("on-v2"), "needs cgroup v1");
        assertThat(run.output("job"))
                .containsPattern(":memory:.*/jobfence-")
                .containsPattern("(?m):freezer:.*/job_7/step_0$");
    }
}
