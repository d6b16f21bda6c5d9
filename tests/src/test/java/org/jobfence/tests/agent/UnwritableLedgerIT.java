package org.jobfence.tests.agent;

import static org.assertj.core.api.Assertions.assertThat;
import static org.jobfence.tests.harness.Machine.HOST;

import org.jobfence.tests.harness.AgentRun;
import org.jobfence.tests.harness.Machine;
import org.jobfence.tests.harness.On;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Jobs are started, killed, thawed and freed while the state folder is full, read-only or locked. */
class UnwritableLedgerIT {
    /** The state folder is a tmpfs in a mount namespace, which the commands enter with $there. */
    private static final String SMALL_STATE = """
            mkdir small
            export JOBFENCE_STATE_DIR=$PWD/small
            unshare --mount sh -c 'mount -t tmpfs -o size=64k,mode=755 small small && touch mounted && exec sleep 600' &
            namespace=$!
            await test -e mounted
            there="nsenter --target $namespace --mount --wd=$PWD"
            cpu=$(grep -oP 'Cpus_allowed_list:\\s*\\K\\d+' /proc/self/status)
            make_full() { $there sh -c "cat /dev/zero >>$PWD/small/filler" 2>/dev/null || true; }
            undo_full() { $there rm "$PWD/small/filler"; }
            make_read-only() { $there mount -o remount,ro "$PWD/small"; }
            undo_read-only() { $there mount -o remount,rw "$PWD/small"; }
            ledger_lists() { [[ $($there ls --ignore samples "$PWD/small/ledger-0" | xargs) == "$1" ]]; }
            shown() { $there jobfence status | grep -q "^$1  *[^ ]*  *$2 "; }
            """;

    @ParameterizedTest
    @ValueSource(strings = {"full", "read-only"})
    void agentGoesOnFromMemoryAndWritesWhenItCan(String fault) {
        AgentRun run = AgentRun.on(HOST, SMALL_STATE + "fault=" + fault + "\n" + """
                printf '[accounting]\\nfile = "%s/accounting.jsonl"\\n' "$PWD" >site.toml
                start_agent $there
                hold killed "$root" --cpus $cpu
                hold paused "$root"
                make_$fault
                note suspend jobfence suspend paused
                in_state paused suspended
                note resume jobfence resume paused
                finish paused 'exit 3'
                note kill jobfence kill killed
                collect killed
                make_$fault
                hold new "$root" --cpus $cpu
                note strict jobfence run --strict -- true
                note late jobfence run --time 0.2s -- sleep 100
                undo_$fault
                await ledger_lists new.json
                finish new
                kill $namespace
                """);

        run.assertSucceeded("suspend", "resume", "kill");
        run.assertEnded("paused", 3, "exited");
        run.assertEnded("killed", 143, "cancelled");
        run.assertEnded("new", 0, "exited");
        assertThat(run.output("new")).contains("warning: the job is not in the ledger yet");
        run.assertRefused("strict", "not in the ledger yet");
        assertThat(run.status("late")).isEqualTo(124);
        assertThat(run.recordedIds("accounting.jsonl")).hasSize(4).contains("paused", "killed", "new");
    }

    @On(HOST)
    void nextAgentFindsTheJobsWhoseEntriesWereNeverWritten(Machine machine) {
        AgentRun run = AgentRun.on(machine, SMALL_STATE + """
                printf '[accounting]\\nfile = "%s/accounting.jsonl"\\n' "$PWD" >site.toml
                start_agent $there
                make_full
                hold greedy "$alice" --mem 32M --cpus $cpu
                hold over "$bob" --mem 32M
                stop_agent KILL
                kill -KILL ${fronts[over]} ${job_pids[over]}
                start_agent $there
                note rival jobfence run --cpus $cpu -- true
                finish greedy 'exec hog 64'
                kill $namespace
                """);

        run.assertRefused("rival", "job greedy holds");
        assertThat(run.assertEnded("greedy", 137, "memory-limit").whole("/uid")).isEqualTo(61001);
        assertThat(run.output("greedy")).contains("entry was damaged or lost");
        assertThat(run.recordedIds("accounting.jsonl")).containsExactly("greedy");
    }

    @ParameterizedTest
    @ValueSource(strings = {"full", "read-only"})
    void withoutAnAgentKillAndResumeStillTakeEffect(String fault) {
        AgentRun run = AgentRun.on(HOST, SMALL_STATE + "fault=" + fault + "\n" + """
                JOBFENCE_SOCKET=
                hold killed "$there" --cpus $cpu
                hold frozen "$there" --mem 32M --policy MEM:ALWAYS:SUSPEND
                hold paused "$there"
                $there jobfence suspend paused
                make_$fault
                note suspend $there jobfence suspend killed
                note kill $there jobfence kill killed
                collect killed
                note successor $there jobfence run --cpus $cpu -- true
                make_$fault
                tell frozen 'hog 40 sh -c "until [ -e go ]; do sleep 0.1; done"; exit 4'
                await grep -q 'is suspended' frozen.out
                await shown frozen suspended
                for job in frozen paused; do note resume-$job $there jobfence resume $job; done
                finish paused 'exit 3'
                touch go
                collect frozen
                undo_$fault
                $there jobfence status
                ledger_lists ''
                kill $namespace
                """);

        run.assertRefused("suspend", "was not suspended, since its time limit would have run on");
        run.assertSucceeded("kill", "successor", "resume-frozen", "resume-paused");
        assertThat(run.output("kill")).contains("its report will show a signal");
        run.assertEnded("killed", 143, "signalled");
        run.assertEnded("paused", 3, "exited");
        run.assertEnded("frozen", 4, "exited");
    }

    @On(HOST)
    void limitsAndQueriesDoNotWaitForTheLedgersLock(Machine machine) {
        AgentRun run = AgentRun.on(machine, """
                start_agent
                hold greedy "$alice" --mem 32M
                hold late "$alice" --time 2s
                exec 7<"$JOBFENCE_STATE_DIR/ledger-0"
                flock 7
                submit waiting "$bob" 7<&-
                tell greedy 'exec hog 64'
                for job in greedy late; do await ended ${job_pids[$job]}; done
                await in_state late ending
                [[ ! -e waiting.pid ]]
                exec 7<&-
                for job in greedy late; do collect $job; done
                await_start waiting
                finish waiting
                """);

        run.assertEnded("greedy", 137, "memory-limit");
        run.assertEnded("late", 124, "wall-time-limit");
        run.assertEnded("waiting", 0, "exited");
    }
}
