package org.jobfence.tests.sharing;

import static org.jobfence.tests.harness.Machine.HOST;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.nio.file.Files;
import java.nio.file.Path;
import org.jobfence.tests.harness.Checkout;
import org.jobfence.tests.harness.Json;

/** Scripts that lay out another machine in the folder {@code machine}, for {@code --sysroot}. */
final class Sysroot {
    /** Two nodes of 32 GiB and eight cores. Node 0 has CPUs 0-15, and CPUs 2n and 2n+1 share a core. */
    static final String TWO_NODES = """
            system=machine/sys/devices/system
            mkdir -p machine/proc $system/node/node{0,1} $system/cpu/cpu{0..31}/topology
            echo 'MemTotal: 67108864 kB' >machine/proc/meminfo
            echo 0-31 >$system/cpu/online
            echo 0-1 >$system/node/online
            for cpu in {0..31}; do
              echo $((cpu & ~1))-$((cpu | 1)) >$system/cpu/cpu$cpu/topology/thread_siblings_list
              echo $((cpu / 16)) >$system/cpu/cpu$cpu/topology/physical_package_id
            done
            for node in 0 1; do
              echo $((node * 16))-$((node * 16 + 15)) >$system/node/node$node/cpulist
              echo "Node $node MemTotal: 33554432 kB" >$system/node/node$node/meminfo
              echo $((10 + node * 11)) $((21 - node * 11)) >$system/node/node$node/distance
            done
            """;

    /** Snapshots of real machines, which for their licences' sake are kept beside the checkout and not in it. */
    static final Path SNAPSHOTS = Checkout.ROOT.resolve("../shared/topologies");

    private Sysroot() {}

    /** Skips the test where there are no snapshots. */
    static String snapshot(String name) {
        assumeTrue(Files.isDirectory(SNAPSHOTS), "no snapshots at " + SNAPSHOTS);
        return "mkdir machine; tar xzf '%s' -C machine\n".formatted(SNAPSHOTS.resolve(name + ".tar.gz"));
    }

    /** Returns what {@code explain --json} says of the request on that machine, under these lines of site config. */
    static Json explain(String machine, String request, String... config) {
        return Json.parse(explainInWords(machine, "--json " + request, config));
    }

    static String explainInWords(String machine, String request, String... config) {
        return Jobs.run(
                        HOST,
                        machine
                                + "configure '%s'; jobfence explain --sysroot machine %s"
                                        .formatted(String.join("' '", config), request))
                .stdout();
    }
}
