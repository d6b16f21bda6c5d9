package org.jobfence.tests.agent;

import static org.assertj.core.api.Assertions.assertThat;
import static org.jobfence.tests.harness.Machine.HOST;

import java.util.Map;
import org.jobfence.tests.harness.AgentRun;
import org.jobfence.tests.harness.Machine;
import org.jobfence.tests.harness.On;

/** What the agent does with clients that do not keep to the protocol. */
class BadMessagesIT {
    private static final Map<String, String> REFUSALS = Map.of(
            "half-header", "cut short",
            "truncated", "cut short",
            "oversized", "over the limit",
            "negative", "over the limit",
            "version", "speaks protocol 99",
            "endless-list", "malformed",
            "no-greeting", "no greeting",
            "unknown", "no message of type 77",
            "silent", "no whole request came",
            "stalled", "no whole request came");

    @On(HOST)
    void eachBadMessageIsRefusedWhileOthersAreServed(Machine machine) {
        AgentRun run = AgentRun.on(machine, """
                start_agent
                # The JVM opens a socket of its own when it writes the first record.
                jobfence run -- true; await test -s $JOBFENCE_STATE_DIR/accounting.jsonl
                hold a "$bob" --mem 64M
                sockets() { find /proc/$agent/fd -lname 'socket:*' | wc -l; }
                before=$(sockets)
                send() { $alice mock-front agent.sock "${@:2}" >$1.out; }
                send silent --stall </dev/null &
                stalling=($!)
                { header 100 1; number 1; } | send stalled --stall &
                stalling+=($!)
                await grep -qs sent silent.out
                await grep -qs sent stalled.out
                note served $alice jobfence run --mem 64M -- true
                cat silent.out stalled.out >while-served

                number 9 | send half-header
                { header 100 1; number 1 0; } | send truncated
                { header $((9 << 20)) 1; head -c 9M /dev/zero; } | send oversized
                header -1 1 | send negative
                number 99 0 0 0 | frame 1 | send version
                number 1 0 2000000000 | frame 1 | send endless-list
                number 0 | frame 3 | send no-greeting
                number 0 | frame 77 | send unknown
                RANDOM=1
                for round in {1..20}; do
                  noise=($((RANDOM * RANDOM)) $((RANDOM * RANDOM)) $((RANDOM * RANDOM)) $RANDOM)
                  number ${noise[@]} | send random-$round
                  number 1 0 ${noise[@]} | frame 1 | send random-greeting-$round
                done
                tail -qn 1 random-* >random
                rm random-*
                wait ${stalling[@]}
                await eval '(($(sockets) == before))'
                finish a
                """);
        run.assertSucceeded("served");
        assertThat(run.file("while-served")).isEqualTo("sent\nsent");
        REFUSALS.forEach((name, words) ->
                assertThat(run.output(name)).as(name).contains(words).endsWith("exit -1"));
        assertThat(run.file("random").lines()).hasSize(40).containsOnly("exit -1");
        assertThat(run.events("refused")).hasSize(50).allMatch(line -> line.contains("uid=61001"));
        run.assertEnded("a", 0, "exited");
    }
}
