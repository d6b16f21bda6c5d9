package org.jobfence.tests.programs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.jobfence.tests.harness.Json.MIB;
import static org.jobfence.tests.harness.Machine.HOST;
import static org.jobfence.tests.harness.Machine.HOST_USER;
import static org.jobfence.tests.harness.Machine.V1;
import static org.jobfence.tests.harness.Machine.V2;

import org.jobfence.tests.harness.Json;
import org.jobfence.tests.harness.Machine;
import org.jobfence.tests.harness.Needs;
import org.jobfence.tests.harness.On;
import org.jobfence.tests.harness.Result;

/** Processes and shared memory that outlive a job's main process. */
class LeftoversIT {
    /** Leaves a System V segment and a file of 12 MiB each, and notes their names. */
    private static final String LEAVES_SHARED_MEMORY = """
            export file="/dev/shm/it's $$ of \\$(touch ran)"
            trap 'rm -f "$file" "$file.other"; ipcrm -m "$(<segment)" 2>/dev/null || true' EXIT
            cat >job <<'END'
            perl -e '$id = shmget(0, 12 << 20, 0600); print $id + 0; shmwrite($id, "x" x (1 << 20), $_ << 20, 1 << 20) for 0 .. 11' >segment
            head -c 12M /dev/zero >"$file"
            END
            note_what_stays() {
              [[ ! -e $file ]] || echo file
              [[ ! -e $file.other ]] || echo other
              awk -v id="$(<segment)" '$2 == id { print "segment" }' /proc/sysvipc/shm
            }
            """;

    @On({HOST, HOST_USER})
    void writerThatOutlivesTheScriptFinishes(Machine machine) {
        Result result = machine.run("""
                jobfence run --mem 256M --report report.json -- bash -c 'seq 1000 > >(sleep 0.5; wc -l >lines)'
                """);
        assertThat(result.assertEnded(0, "exited").whole("/leftover_processes")).isZero();
        assertThat(result.file("lines")).isEqualTo("1000");
        assertThat(result.stderr()).doesNotContain("killed");
    }

    @On({HOST, HOST_USER})
    void daemonsAreKilledAndNamedAfterTheGracePeriod(Machine machine) {
        Result result = machine.run("""
                printf '[cleanup]\\ngrace = "1s"\\n' >site.toml
                JOBFENCE_CONFIG=site.toml jobfence run --report report.json -- sh -c 'sleep 300 & echo $! >pid; (setsid tail -f /dev/null &)'
                """);
        Json report = result.assertEnded(0, "exited");
        assertThat(report.whole("/leftover_processes")).isEqualTo(2);
        assertThat(result.stderr()).contains("left 2 processes", "1 s", result.file("pid") + " (sleep)", "(tail)");
    }

    @On({HOST, HOST_USER})
    @Needs("perl")
    void sharedMemoryIsNamedWithACommandThatRemovesIt(Machine machine) {
        Result result = machine.run(LEAVES_SHARED_MEMORY + """
                jobfence run --mem 64M --report report.json -- sh -c '. ./job; kill -TERM $$' 2>messages || true
                note_what_stays >before
                # Other tests of this user may have shared memory too, which polling cannot tell from ours.
                sed -n 's/.*run on [^:]*: //p' messages | tr ';' '\\n' | grep -e "ipcrm -m $(<segment)\\$" -e "s $$ of" | bash
                note_what_stays >after
                """);
        assertThat(result.file("before").lines()).containsExactly("file", "segment");
        assertThat(result.file("after")).isEmpty();
        assertThat(result.has("ran")).isFalse();
        assertThat(result.file("messages")).contains(machine == HOST ? "left 24 MiB" : "may have left");
    }

    @On(
            value = {HOST, V2},
            also = V1)
    @Needs("perl")
    void siteRemovesOnlyWhatIsTheJobsAndUnused(Machine machine) {
        Result result = machine.run(LEAVES_SHARED_MEMORY + """
                printf '[cleanup]\\nremove_shared_memory = true\\n' >site.toml
                export JOBFENCE_CONFIG=site.toml
                use_shared_agent
                # In a guest that is starved of CPU, an agent's first search can pass its time limit.
                for _ in 1 2 3; do
                  job_ends_with='. ./job' start_job --mem 64M --report report.json
                  head -c 12M /dev/zero >"$file.other"
                  finish_job
                  grep -q 'the search for it took over' report.json || break
                  rm -f "$file"
                  ipcrm -m "$(<segment)" 2>/dev/null || true
                done
                note_what_stays >after
                : >"$file"
                exec 9<"$file"
                jobfence run --mem 64M -- sh job 2>in-use
                note_what_stays >after-use
                """);
        assertThat(result.assertEnded(0, "exited").whole("/usage/shared_memory_left_bytes"))
                .isBetween(23 * MIB, 25 * MIB);
        assertThat(result.file("after")).isEqualTo("other");
        assertThat(result.stderr()).contains("24 MiB", "removes").doesNotContain("other");
        assertThat(result.file("after-use").lines()).containsExactly("file", "other");
        assertThat(result.file("in-use")).contains("To remove it");
    }
}
