package org.jobfence.tests.agent;

import static org.assertj.core.api.Assertions.assertThat;
import static org.jobfence.tests.harness.Json.MIB;
import static org.jobfence.tests.harness.Machine.HOST;
import static org.jobfence.tests.harness.Machine.V2;

import org.jobfence.tests.harness.AgentRun;
import org.jobfence.tests.harness.GuestLinux;
import org.jobfence.tests.harness.Machine;
import org.jobfence.tests.harness.On;

/** The cgroup that holds all of an agent's jobs. */
class PoolIT {
    @On(value = HOST, also = V2)
    void capOverAllJobsKillsAJobAndSparesTheAgent(Machine machine) {
        AgentRun run = AgentRun.on(machine, """
                printf '[placement]\\nreserved_memory = "%s"\\n' "$(all_memory_but 128)" >site.toml
                start_agent
                hold large "$alice" --mem 120M
                hold small "$bob" --mem 120M
                tell large 'exec hog 90 sh -c "touch full; exec sleep 300"'
                await test -e full
                finish small 'hog 60'
                collect large

                outer=$(outer_cgroup memory)
                limit_memory $outer 64M
                note restricted inside $outer $alice jobfence run --mem 32M -- cat /proc/self/cgroup
                """);
        run.assertEnded("large", 137, "outer-memory");
        run.assertEnded("small", 0, "exited");
        assertThat(run.output("restricted")).contains("/test-outer/jobfence-").doesNotContain("pool");
        assertThat(run.events("ready")).hasSize(1);
    }

    @On(V2)
    void reservationProtectsPageCache(Machine machine) {
        assertReservationProtectsPageCache(machine, false);
    }

    /** {@link UnitsIT} shows that memory.low is still set after a restart. */
    @On(also = V2)
    void reservationProtectsPageCacheAcrossARestart(Machine machine) {
        assertReservationProtectsPageCache(machine, true);
    }

    /** The pressure comes from a limit above the pool, so the job's memory.low counts only if the pool has one too. */
    private static void assertReservationProtectsPageCache(Machine machine, boolean restart) {
        AgentRun run = AgentRun.on(machine, "restart=" + restart + "\n" + """
                outer=$(outer_cgroup memory)
                in_outer() { echo 0 >$outer/${leaf-}/cgroup.procs; exec "$@"; }
                start_agent in_outer
                hold reserved "$alice" --mem-reserve 48M
                hold plain "$bob" --mem 96M
                for job in reserved plain; do
                  truncate -s 32M $DISK/$job
                  tell $job "cat $DISK/$job >/dev/null; touch $job.read"
                  await test -e $job.read
                done
                pool=$(dirname "$(cgroup_of ${job_pids[reserved]} memory)")
                if $restart; then stop_agent KILL; leaf=jobfence.leaf start_agent in_outer; fi
                cat $pool/memory.low >low

                mkdir $outer/test-reader
                truncate -s 300M $DISK/stream
                echo $(($(<$outer/memory.current) + (32 << 20))) >$outer/memory.max
                inside $outer/test-reader cat $DISK/stream >/dev/null
                echo max >$outer/memory.max
                for job in reserved plain; do
                  awk '$1 == "file" { print $2 }' "$(cgroup_of ${job_pids[$job]} memory)/memory.stat" >$job.cache
                done
                rmdir $outer/test-reader
                rm $DISK/{reserved,plain,stream}
                finish reserved
                cat $pool/memory.low >low-after
                finish plain
                """);
        assertThat(Long.parseLong(run.file("low"))).isEqualTo(48 * MIB);
        // An older kernel's memory.stat lags by what each CPU has not added in yet.
        assertThat(Long.parseLong(run.file("reserved.cache")))
                .isGreaterThanOrEqualTo((GuestLinux.isAtLeast("6.1") ? 32 : 31) * MIB);
        assertThat(Long.parseLong(run.file("plain.cache"))).isLessThan(16 * MIB);
        assertThat(run.file("low-after")).isEqualTo("0");
        assertThat(run.assertEnded("reserved", 0, "exited").flag("/sampling_gap"))
                .isEqualTo(restart);
    }

    @On(V2)
    void usersAgentPoolsJobsFromTheUsersCgroupsAndLeavesOthersWhereTheyAre(Machine machine) {
        AgentRun run = AgentRun.on(machine, """
                outer=$(outer_cgroup memory)
                mkdir $outer/test-shell
                chown -R 61001 $outer $JOBFENCE_STATE_DIR
                in_outer() { echo 0 >$outer/test-shell/cgroup.procs; exec $alice "$@"; }
                start_agent in_outer
                note own inside $outer/test-shell $alice jobfence run --mem 64M -- cat /proc/self/cgroup
                note foreign $alice jobfence run --mem 64M -- cat /proc/self/cgroup
                """);
        run.assertSucceeded("own", "foreign");
        assertThat(run.output("own")).contains("/test-outer/").contains("pool");
        assertThat(run.output("foreign")).contains("polling").endsWith("0::/");
    }
}
