package org.jobfence.tests.sharing;

import static org.assertj.core.api.Assertions.assertThat;
import static org.jobfence.tests.harness.Json.MIB;
import static org.jobfence.tests.harness.Machine.HOST;
import static org.jobfence.tests.harness.Machine.HOST_USER;
import static org.jobfence.tests.harness.Machine.V1;
import static org.jobfence.tests.harness.Machine.V2;

import java.util.List;
import org.jobfence.tests.harness.AgentRun;
import org.jobfence.tests.harness.GuestLinux;
import org.jobfence.tests.harness.Json;
import org.jobfence.tests.harness.Machine;
import org.jobfence.tests.harness.On;
import org.jobfence.tests.harness.Result;

/** Jobs that exceed their memory limit with {@code --borrow}, and the jobs that take that memory back. */
class BorrowingIT {
    private static final String FUNCTIONS = """
            # grow ID MIB: has a job take memory and keep it. It stops at half of its limit of 32 MiB until its credit is in
            # place, so that it cannot lose that race on a loaded machine.
            grow() {
              tell $1 "hog 16 sh -c 'while ! test -e $1.go; do sleep 0.1; done; exec hog $(($2 - 16)) sh -c \\"touch $1.grown; exec sleep 300\\"' &"
              await has_credit_in_place $1
              touch $1.go
              await test -e $1.grown
            }
            limit_of() { cat "$(memory_limit_file ${job_pids[$1]})"; }
            has_credit_in_place() { (($(limit_of $1) > 32 << 20)); }
            is_killed_first() { [[ $(</proc/${job_pids[$1]}/oom_score_adj) == 1000 ]]; }
            small_pool() { printf '[placement]\\nreserved_memory = "%s"\\n' "$(all_memory_but $1)" >site.toml; }
            """;

    @On(
            value = {HOST, V2},
            also = V1)
    void fastAllocatorsFinishAndAreToldAndCharged(Machine machine) {
        int limit = limitForFastJob(machine);
        AgentRun run = AgentRun.on(machine, "limit=" + limit + "\n" + """
                start_or_share_agent
                for way in touch populate read tmpfs; do
                  # Only the samples tell a file in memory from the cache of one that has been removed.
                  [[ $way == tmpfs ]] && rest=1.2 || rest=0
                  note $way $alice jobfence run --mem ${limit}M --borrow 128M --report $way-report.json -- take $way $((limit + 32)) sleep $rest
                done
                note greedy jobfence run --mem ${limit}M --borrow 16M --report greedy-report.json -- take read $((limit + 32))
                truncate -s 100M $DISK/stream
                note reader jobfence run --mem 32M --borrow 100M --report reader-report.json -- cksum $DISK/stream
                rm $DISK/stream
                """);

        for (String way : List.of("touch", "populate", "read", "tmpfs")) {
            Json report = run.assertEnded(way, 0, "exited");
            long borrowed = report.whole("/usage/memory_borrowed_peak_bytes");
            assertThat(borrowed).isBetween(28 * MIB, 44 * MIB);
            assertThat(report.whole("/charge/memory_bytes")).isEqualTo(limit * MIB + borrowed);
            assertThat(report.texts("/warnings")).isEmpty();
            assertThat(run.output(way)).containsPattern("It borrowed .* beyond its " + limit + " MiB memory limit");
        }
        run.assertEnded("greedy", 137, "memory-limit");
        assertThat(run.output("greedy")).contains("all that it may borrow, 16 MiB (--borrow 16M)");
        assertThat(run.assertEnded("reader", 0, "exited").whole("/usage/memory_borrowed_peak_bytes"))
                .as("page cache is no loan")
                .isZero();
    }

    /** Before Linux 5.18 nothing holds such a job. Its samples are a second apart by then, and it is not on the agent's CPU. */
    @On(also = V2)
    void oldJobThatGrowsWithinOneSystemCallGetsItsCredit(Machine machine) {
        AgentRun run = AgentRun.on(machine, """
                start_or_share_agent
                jobs=(a b c d)
                for job in "${jobs[@]}"; do hold $job "$alice" --mem 192M --borrow 32M; done
                sleep 20
                for job in "${jobs[@]}"; do finish $job 'taskset -c 1 take populate 200'; done
                """);

        List.of("a", "b", "c", "d").forEach(job -> run.assertEnded(job, 0, "exited"));
    }

    @On(value = HOST, also = V2)
    void runtimeThatStartsLateStillSeesTheRequest(Machine machine) {
        Result result = machine.run("""
                jobfence run --mem 1G --borrow 300% -- sh -c 'sleep 1; java -XX:+PrintFlagsFinal -version 2>&1' |
                  awk '$2 == "MaxHeapSize" { print $4 }'
                """);

        assertThat(result.stdout().strip()).isEqualTo("" + 256 * MIB);
    }

    @On(
            value = {HOST, V2},
            also = V1)
    void arrivalTakesUnusedCreditAndPageCacheAndThenEndsTheFewestBorrowers(Machine machine) {
        AgentRun run = AgentRun.on(machine, FUNCTIONS + """
                small_pool 400
                start_or_share_agent
                hold large "$alice" --mem 32M --borrow 1G
                grow large 130
                hold small "$bob" --mem 32M --borrow 30M
                grow small 48
                await is_killed_first large
                truncate -s 150M $DISK/stream
                tell large "cat $DISK/stream >/dev/null; touch large.read"
                await test -e large.read
                hold first "$bob" --mem 200M
                echo $(($(limit_of large) + $(limit_of small))) >lent
                jobfence status >status
                rm $DISK/stream
                tell first 'exec hog 190 sh -c "touch first.full; exec sleep 300"'
                await test -e first.full
                note second $bob jobfence run --id second --mem 100M --report second-report.json -- take populate 90
                collect large
                jobfence kill first; collect first
                jobfence kill small; collect small
                """);

        assertThat(Long.parseLong(run.file("lent"))).isBetween(178 * MIB, 201 * MIB);
        assertThat(run.file("status")).containsPattern("large .* running .* / 32 MiB \\+ 1[0-9.]+ MiB");
        run.assertEnded("second", 0, "exited");
        assertThat(run.assertEnded("large", 137, "memory-limit").whole("/usage/memory_borrowed_peak_bytes"))
                .isBetween(94 * MIB, 104 * MIB);
        assertThat(run.output("large")).contains("borrowed was recalled: job second has been promised that memory");
        run.assertEnded("first", 143, "cancelled");
        run.assertEnded("small", 143, "cancelled");
    }

    @On(value = HOST, also = V2)
    void privateEnforcerRecallsWhileTheAgentIsDown(Machine machine) {
        AgentRun run = AgentRun.on(machine, FUNCTIONS + """
                small_pool 300
                start_agent
                hold borrower "$alice" --mem 32M --borrow 1G
                grow borrower 130
                stop_agent KILL
                note honest env JOBFENCE_SOCKET= jobfence run --id honest --mem 200M -- \\
                  sh -c "! grep -s RssAnon /proc/${job_pids[borrower]}/status"
                start_agent
                collect borrower
                await test ! -e "$JOBFENCE_STATE_DIR/ledger-0/61001@borrower.json"
                """);

        run.assertSucceeded("honest");
        assertThat(run.status("borrower")).isEqualTo(137);
        assertThat(run.records("accounting.jsonl"))
                .anySatisfy(record -> assertThat(record.text("/message")).contains("was recalled: job honest"));
    }

    @On(value = HOST, also = V2)
    void withoutAnAgentAJobThatHasNoLimitTakesMemoryBackAsItGrows(Machine machine) {
        AgentRun run = AgentRun.on(machine, FUNCTIONS + """
                small_pool 300
                export JOBFENCE_SOCKET=''
                hold borrower "$root" --mem 32M --borrow 1G
                grow borrower 130
                hold unlimited "$root"
                tell unlimited 'hog 200 sleep 300 &'
                collect borrower
                jobfence kill unlimited; collect unlimited
                """);

        run.assertEnded("borrower", 137, "memory-limit");
        assertThat(run.output("borrower")).contains("was recalled: other jobs or the system need that memory");
        run.assertEnded("unlimited", 143, "cancelled");
    }

    @On(value = HOST, also = V2)
    void nestedJobBorrowsOnlyFromTheJobAroundIt(Machine machine) {
        AgentRun run = AgentRun.on(machine, "limit=" + limitForFastJob(machine) + "\n" + """
                start_or_share_agent
                note outer jobfence run --mem $((limit + 72))M --on-oom continue -- sh -c "
                  jobfence run --mem ${limit}M --borrow 1G --report fits-report.json -- hog $((limit + 32))
                  jobfence run --mem ${limit}M --borrow 1G --report greedy-report.json -- hog $((limit + 122)); true"
                """);

        assertThat(run.result().json("fits-report.json").text("/reason")).isEqualTo("exited");
        Json greedy = run.result().json("greedy-report.json");
        assertThat(greedy.text("/reason")).isEqualTo("memory-limit");
        assertThat(greedy.text("/message")).containsPattern("only [67][0-9.]+ MiB was free to lend");
    }

    @On(HOST_USER)
    void polledJobBorrowsToo(Machine machine) {
        Result result = machine.run("""
                jobfence run --mem 32M --borrow 64M --report fits-report.json -- hog 64 sleep 0.5
                jobfence run --mem 32M --borrow 64M --report report.json -- hog 128 sleep 30
                """);

        result.assertEnded(137, "memory-limit");
        assertThat(result.json("fits-report.json").whole("/usage/memory_borrowed_peak_bytes"))
                .isBetween(30 * MIB, 36 * MIB);
    }

    /** Each of the guest's two nodes has room for some 550 MiB. */
    @On(value = V2, also = V1)
    void loansAreRecalledOnTheNodeThatNeedsThem(Machine machine) {
        AgentRun run = AgentRun.on(machine, FUNCTIONS + """
                start_or_share_agent
                hold borrower "$alice" --cpus 0 --mem 32M --borrow 300M
                grow borrower 200
                note far $bob jobfence run --cpus 4 --mem 420M -- grep Mems_allowed_list /proc/self/status
                jobfence status >after-far
                note anywhere $bob jobfence run --mem 420M -- true
                grep Mems_allowed_list /proc/${job_pids[borrower]}/status >widened
                note near $bob jobfence run --id near --cpus 2 --mem 420M -- grep Mems_allowed_list /proc/self/status
                collect borrower
                """);

        run.assertSucceeded("far", "anywhere", "near");
        assertThat(run.output("far")).endsWith("\t1");
        assertThat(run.file("after-far")).containsPattern("borrower .* running .* \\+ 300 MiB");
        assertThat(run.file("widened")).as("in place of a kill").endsWith("0-1");
        assertThat(run.output("near")).endsWith("\t0");
        run.assertEnded("borrower", 137, "memory-limit");
        assertThat(run.output("borrower")).contains("was recalled: job near");
    }

    @On(V2)
    void schedulersJobBorrowsWhatTheSiteGivesUnlessTheSchedulerLimitsIt(Machine machine) {
        AgentRun run = AgentRun.on(machine, """
                . "$TOOLS/scheduler-cgroups.sh"
                prepare_lsf
                printf '[defaults]\\nborrow = "100%%"\\n' >>site.toml
                start_or_share_agent
                lsf_cgroup 7
                lsf_job job 7
                finish job 'hog 90 sleep 0.2'
                lsf_cgroup 8
                limit_memory $cgroup 200M
                lsf_job limited 8
                finish limited 'exec hog 90'
                """);

        assertThat(run.assertEnded("job", 0, "exited").whole("/usage/memory_borrowed_peak_bytes"))
                .isBetween(20 * MIB, 40 * MIB);
        assertThat(run.file("job.after")).startsWith("max");
        run.assertEnded("limited", 137, "memory-limit");
        assertThat(run.output("limited")).contains("cannot borrow memory (defaults.borrow");
    }

    @On(V2)
    void jobWithinItsRequestIsNotSlowedWhileTheAgentIsDead(Machine machine) {
        String way = GuestLinux.isAtLeast("5.18") ? "populate" : "touch";
        AgentRun run = AgentRun.on(machine, "way=" + way + "\n" + """
                high() { cat "$(cgroup_of ${job_pids[borrower]} memory)/memory.high"; }
                is_lifted() { [[ $(high) == max ]]; }
                is_above() { ! is_lifted && (($(high) > $1 << 20)); }
                start_agent
                hold borrower "$alice" --mem 32M --borrow 100M
                is_above 24
                (($(<"$(memory_limit_file ${job_pids[borrower]})") == 32 << 20))
                jobfence update borrower --mem 64M
                await is_above 48
                stop_agent KILL
                await is_lifted
                start_agent
                await is_above 48
                finish borrower "take $way 100 sleep 0.1"
                """);

        assertThat(run.assertEnded("borrower", 0, "exited").whole("/usage/memory_borrowed_peak_bytes"))
                .isBetween(32 * MIB, 44 * MIB);
    }

    @On(V2)
    void borrowerWithAFenceInsideItGetsItsCredit(Machine machine) {
        AgentRun run = AgentRun.on(machine, """
                start_or_share_agent
                note outer jobfence run --mem 64M --borrow 100M --report outer-report.json -- \\
                  sh -c 'jobfence run --mem 16M -- true; take touch 100'
                """);

        run.assertEnded("outer", 0, "exited");
    }

    @On(value = HOST, also = V2)
    void updatesOfABorrowerKeepItsLimitAndCreditWithinThePool(Machine machine) {
        AgentRun run = AgentRun.on(machine, FUNCTIONS + """
                has_limit_under() { (($(limit_of $1) < $2 << 20)); }
                small_pool 400
                start_or_share_agent
                hold honest "$bob" --mem 100M
                hold raised "$alice" --mem 32M --borrow 1G
                grow raised 100
                jobfence update raised --mem 200M
                limit_of raised >after-raise
                jobfence update raised --borrow 0
                await has_limit_under raised 201
                jobfence kill raised; collect raised
                hold lowered "$alice" --mem 200M --borrow 20M
                tell lowered 'hog 150 sleep 0.3; touch shrunk'
                await test -e shrunk
                jobfence update lowered --mem 50M
                await has_limit_under lowered 71
                finish lowered
                finish honest
                """);

        assertThat(Long.parseLong(run.file("after-raise"))).isBetween(200 * MIB, 301 * MIB);
        run.assertEnded("raised", 143, "cancelled");
        assertThat(run.assertEnded("lowered", 0, "exited").whole("/usage/memory_borrowed_peak_bytes"))
                .as("what it used under its earlier limit")
                .isZero();
    }

    @On(value = HOST, also = V2)
    void agentThatIsStoppedPutsCreditInPlaceFirst(Machine machine) {
        AgentRun run = AgentRun.on(machine, """
                start_agent
                hold borrower "$alice" --mem 32M --borrow 100M
                stop_agent TERM
                tell borrower 'hog 64 touch grown'
                await test -e grown
                start_agent
                finish borrower
                """);

        assertThat(run.assertEnded("borrower", 0, "exited").whole("/usage/memory_borrowed_peak_bytes"))
                .isBetween(28 * MIB, 36 * MIB);
    }

    /** A short run of {@code tests/borrowing}, without its bound on the wait, which a loaded machine could miss. */
    @On(HOST)
    void noHonestJobDiesAmongBorrowersWhileTheAgentIsKilled(Machine machine) {
        Result result = machine.runSlow("JOBS_PER_AGENT=20 LONGEST_WAIT=60 \"$CHECKOUT/tests/borrowing\" 80 1");

        assertThat(result.status()).isZero();
        assertThat(result.stdout())
                .contains("honest | finished", "borrower | finished")
                .doesNotContain(" 0 kills");
    }

    /**
     * Returns a limit in MiB for a job that does not wait for its credit. On v1 nothing holds it above its threshold, and
     * on a busy host it can cross a small limit's margin before the enforcer gets a CPU. Guests are slow and small.
     */
    private static int limitForFastJob(Machine machine) {
        return machine.isGuest() ? 128 : 1000;
    }
}
