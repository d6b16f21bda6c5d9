package org.jobfence.tests.sharing;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.jobfence.tests.harness.Json;
import org.jobfence.tests.harness.Machine;
import org.jobfence.tests.harness.Result;

/** Runs scripts that keep several named jobs going at once. */
final class Jobs {
    private static final String FUNCTIONS = """

            # submit ID OPTION...: starts a job in the background that waits for "finish ID", then runs $afterwards.
            # $under is a command that the waiting shell runs under, such as "hog 20" or a nested "jobfence run".
            submit() {
              mkfifo $1.fifo
              jobfence run --id $1 --report $1.report.json "${@:2}" -- ${under-} sh -c \\
                'exec 9<>$0.fifo; echo $PPID >$0.parent; echo $$ >$0.pid; read -r _ <&9; eval "$1"' \\
                $1 "${afterwards:-true}" 2>$1.err &
              echo $! >$1.front
            }
            has_started() { [[ -s $1.pid ]] || ended $(<$1.front); }
            started() { await has_started $1 && [[ -s $1.pid ]]; }
            hold() { submit "$@"; started $1; }
            has_queued() { grep -qs waits: $1.err || has_started $1; }
            enqueue() { submit "$@" --wait; await has_queued $1; }
            # collect ID: waits for the job's jobfence, and leaves its status in ID.status.
            collect() { local status=0; wait $(<$1.front) || status=$?; echo $status >$1.status; }
            # Opened both ways, the fifo does not block if the job has died.
            finish() { local id; for id; do started $id; echo 8<>$id.fifo >&8; collect $id; done; }
            # attempt NAME COMMAND...: leaves the status in NAME.status and the messages in NAME.err.
            attempt() { local status=0; "${@:2}" 2>$1.err || status=$?; echo $status >$1.status; }
            allowed() { sed -n "s/^$1_allowed_list:\\t//p" /proc/$2/status; }
            configure() { printf '%s\\n' "$@" >site.toml; export JOBFENCE_CONFIG=$PWD/site.toml; }
            # Makes any machine look like one of two cores, $cpu_a and $cpu_b.
            use_two_cores() {
              local cpu usable=()
              for cpu in $(lscpu -p=CORE,CPU | awk -F, '/^[0-9]/ && !seen[$1]++ { print $2 }'); do
                if ((${#usable[@]} < 2)) && taskset -c $cpu true 2>/dev/null; then usable+=($cpu); fi
              done
              cpu_a=${usable[0]} cpu_b=${usable[1]}
              taskset -cp $cpu_a,$cpu_b $$ >/dev/null
              echo $cpu_a >cpu_a; echo $cpu_b >cpu_b
            }
            """;

    private Jobs() {}

    /** Runs the script with the functions above, and fails unless it reaches its end. */
    static Result run(Machine machine, String script) {
        Result result = machine.run(FUNCTIONS + script);
        assertThat(result.status()).as("status of the script").isZero();
        return result;
    }

    static Json report(Result result, String id) {
        return result.json(id + ".report.json");
    }

    static List<Integer> cpus(Result result, String id) {
        return report(result, id).integers("/placement/cpus");
    }

    static void assertSucceeded(Result result, String... names) {
        for (String name : names) {
            assertThat(result.file(name + ".status")).as("status of " + name).isEqualTo("0");
        }
    }

    static void assertRefused(Result result, String name, String... words) {
        assertThat(result.file(name + ".status")).as("status of " + name).isEqualTo("125");
        assertThat(result.file(name + ".err"))
                .startsWith("jobfence: ")
                .hasLineCount(1)
                .contains(words);
    }
}
