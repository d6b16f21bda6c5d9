package org.jobfence.tests.health;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jobfence.tests.harness.Json;
import org.jobfence.tests.harness.Machine;
import org.jobfence.tests.harness.Result;

/** What a script left that ran {@code jobfence check} several times, by the names that it gave the runs. */
record Checks(Result result) {
    /** Two sockets of two two-thread cores, 62 of 64 GiB, four InfiniBand ports and a few mounts, in the folder {@code machine}. */
    static final String MACHINE = """
            mkdir -p machine/proc/net machine/sys/devices/system/cpu/cpu{0..7}/topology machine/sys/class/infiniband_mad
            (
              cd machine
              echo 0-7 >sys/devices/system/cpu/online
              for cpu in {0..7}; do
                echo $((cpu & ~1))-$((cpu | 1)) >sys/devices/system/cpu/cpu$cpu/topology/thread_siblings_list
                echo $((cpu / 4)) >sys/devices/system/cpu/cpu$cpu/topology/physical_package_id
              done
              printf '%s: %s kB\\n' MemTotal $((62 << 20)) MemFree 1024 Buffers 1024 Cached 2048 SwapCached 99 \\
                SwapTotal $((2 << 20)) SwapFree 1024 >proc/meminfo
              echo '7.99 4.00 1.50 1/200 999' >proc/loadavg
              printf '%s\\n' 'Inter-|   Receive' '    lo: 1 2' '  eth0: 3 4' >proc/net/dev
              printf '%s 0 0\\n' '/dev/sda1 / ext4 rw,errors=remount-ro' 'auto /home autofs rw' 'fs1:/home /home nfs4 rw,vers=4.2' \\
                'fs1:/apps /my\\040apps nfs ro,vers=3' >proc/mounts
              echo 5 >sys/class/infiniband_mad/abi_version
              port() {
                local folder=sys/class/infiniband/$1/ports/$2
                mkdir -p $folder; echo "$3" >$folder/state; echo "$4" >$folder/phys_state; echo "$5" >$folder/rate
              }
              port mlx5_0 1 '4: ACTIVE' '5: LinkUp' '100 Gb/sec (4X EDR)'
              port mlx5_0 2 '1: DOWN' '2: Polling' '10 Gb/sec (4X SDR)'
              port mlx5_1 1 '4: ACTIVE' '5: LinkUp' '2.5 Gb/sec (1X SDR)'
              port mlx5_2 1 '2: INIT' '5: LinkUp' '200 Gb/sec (4X HDR)'
            )
            """;

    private static final String FUNCTIONS = """
            # check NAME OPTION...: leaves NAME.out, NAME.err and NAME.status.
            check() { local status=0; ${under-} jobfence check "${@:2}" >$1.out 2>$1.err || status=$?; echo $status >$1.status; }
            # site LINE...: keys that come before any table belong to [health].
            site() { printf '%s\\n' '[health]' "$@" >site.toml; export JOBFENCE_CONFIG=$PWD/site.toml; }
            """;

    static Checks on(Machine machine, String script) {
        Result result = machine.run(FUNCTIONS + script);
        assertThat(result.status()).as("status of the script").isZero();
        return new Checks(result);
    }

    /** Runs the script on a throw-away host, whose /etc, /run and processes are its own. */
    static Checks inCluster(Machine machine, String script) {
        return on(machine, "in-cluster <<'END_OF_SCRIPT'\n" + FUNCTIONS + script + "END_OF_SCRIPT\n");
    }

    String output(String name) {
        return result.file(name + ".out");
    }

    int status(String name) {
        return Integer.parseInt(result.file(name + ".status"));
    }

    /** Returns "STATUS: DETAIL" for each check's name, from a run with --json. */
    Map<String, String> findings(String name) {
        Json report = result.json(name + ".out");
        Map<String, String> findings = new LinkedHashMap<>();
        for (int index = 0; index < report.root().at("/checks").size(); index++) {
            String check = "/checks/" + index;
            findings.put(
                    report.text(check + "/name"),
                    report.text(check + "/status") + ": " + report.text(check + "/detail"));
        }
        boolean healthy = findings.values().stream().noneMatch(finding -> finding.startsWith("failed"));
        assertThat(report.flag("/healthy")).as("healthy").isEqualTo(healthy);
        assertThat(status(name)).as("status of " + name).isEqualTo(healthy ? 0 : 1);
        return findings;
    }

    /** Asserts that each line of an NHC config that has a comment {@code # => START} ran, with a finding that starts so. */
    void assertLinesEndAsMarked(String name, String config) {
        Map<String, String> findings = findings(name);
        List<String> lines = config.lines().toList();
        for (int number = 1; number <= lines.size(); number++) {
            String[] sides = lines.get(number - 1).split("# => ", 2);
            String start = "nhc:" + number + " ";
            List<String> found = findings.keySet().stream()
                    .filter(check -> check.startsWith(start))
                    .map(findings::get)
                    .toList();
            if (sides.length < 2) {
                assertThat(found).as(sides[0]).isEmpty();
            } else {
                assertThat(found).as(sides[0]).singleElement().asString().startsWith(sides[1]);
            }
        }
    }

    void assertRefused(String name, String words) {
        assertThat(status(name)).as("status of " + name).isEqualTo(125);
        assertThat(output(name)).startsWith("ERROR ").contains(words);
        assertThat(result.file(name + ".err"))
                .startsWith("jobfence: ")
                .contains(words)
                .hasLineCount(1);
    }
}
