package org.jobfence.tests;

import static org.assertj.core.api.Assertions.assertThat;
import static org.jobfence.tests.harness.Json.MIB;
import static org.jobfence.tests.harness.Machine.HOST;
import static org.jobfence.tests.harness.Machine.HOST_USER;
import static org.jobfence.tests.harness.Machine.SYSTEMD_USER;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import org.jobfence.tests.harness.Checkout;
import org.jobfence.tests.harness.Json;
import org.jobfence.tests.harness.Machine;
import org.jobfence.tests.harness.On;
import org.jobfence.tests.harness.Result;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The commands that run no job. */
class CommandsIT {
    @ParameterizedTest(name = "[{0}]")
    @CsvSource({"--help, doctor", "run --help, --cpu-time", "explain --help, --json"})
    void helpHasExamples(String arguments, String mentioned) {
        Result result = HOST.run("jobfence " + arguments);
        assertThat(result.status()).isZero();
        assertThat(result.stdout()).contains("Usage", "Example", mentioned);
        assertThat(result.stderr()).isEmpty();
    }

    @On(HOST)
    void versionIsTheBuilds(Machine machine) throws IOException {
        Result result = machine.run("jobfence --version");
        assertThat(result.stdout()).matches("jobfence \\S+\n");
        assertThat(Files.readString(Checkout.ROOT.resolve("pom.xml")))
                .contains("<version>" + result.stdout().strip().split(" ")[1] + "</version>");
    }

    @On(HOST)
    void explainShowsEachLimitWithItsOrigin(Machine machine) {
        Result result = machine.run("""
                printf '[defaults]\\ntime = "2h"\\n' >site.toml
                JOBFENCE_CONFIG=site.toml jobfence explain --mem-reserve 100M --cores 1
                """);
        assertThat(result.status()).isZero();
        assertThat(result.stdout()).contains("100 MiB", "200 MiB", "--mem-reserve", "--cores", "site.toml");
    }

    @On(HOST)
    void explainAgreesWithRun(Machine machine) {
        Result result = machine.run("""
                request='--mem 64M --cores 1 --time 1h30m --pids 9'
                jobfence explain $request --json >explained
                jobfence run $request --report report.json -- true
                """);
        for (String key : List.of("limits", "placement", "charge")) {
            assertThat(result.json("explained").root().required(key))
                    .isEqualTo(result.report().root().required(key));
        }
        assertThat(result.report().number("/limits/wall_seconds")).isEqualTo(5400);
    }

    @ParameterizedTest(name = "[{0}]")
    @CsvSource({"4 GiB, 4294967296", "81920K, 83886080"})
    void unitsAreBinaryAndTheResultingBytesAreShown(String size, long bytes) {
        Json explained = Json.parse(
                HOST.run("jobfence explain --json --mem '" + size + "'").stdout());
        assertThat(explained.whole("/limits/memory_bytes")).isEqualTo(bytes);
        assertThat(explained.isNull("/limits/memory_reserved_bytes"))
                .as("a limit reserves nothing")
                .isTrue();
    }

    @On(HOST)
    void memoryPerCoreIsMultipliedOnAnotherMachinesTopology(Machine machine) {
        Result result = machine.run("""
                system=other/sys/devices/system
                mkdir -p other/proc $system/cpu/cpu{0..7}/topology $system/node/node{0,1}
                echo 'MemTotal: 67108864 kB' >other/proc/meminfo
                echo 0-7 >$system/cpu/online
                echo 0-1 >$system/node/online
                for cpu in {0..7}; do
                  echo $cpu >$system/cpu/cpu$cpu/topology/thread_siblings_list
                  echo $((cpu / 4)) >$system/cpu/cpu$cpu/topology/physical_package_id
                done
                for node in 0 1; do
                  echo $((node * 4))-$((node * 4 + 3)) >$system/node/node$node/cpulist
                  echo "Node $node MemTotal: 33554432 kB" >$system/node/node$node/meminfo
                  echo $((10 + node * 10)) $((20 - node * 10)) >$system/node/node$node/distance
                done
                jobfence explain --json --sysroot other --cores 3 --mem-per-core 2G
                """);
        Json explained = Json.parse(result.stdout());
        assertThat(explained.whole("/limits/memory_reserved_bytes")).isEqualTo(6144 * MIB);
        assertThat(explained.integers("/placement/cpus")).hasSize(3);
        assertThat(explained.integers("/placement/nodes")).hasSize(1);
    }

    @On(
            value = {HOST, HOST_USER},
            also = SYSTEMD_USER)
    void doctorSaysHowJobsWouldBeHeld(Machine machine) {
        Result result = machine.run("jobfence doctor");
        assertThat(result.stdout().replace("cgroup v", "cgroup-v")).contains(machine.enforcement(), "memory");
        assertThat(result.stderr()).isEmpty();
        assertThat(result.stdout()).doesNotContainPattern("(?s)is not enforced.*Every limit can be enforced\\.");
    }

    @On(HOST)
    void copyOfTheTreeRunsFromAnOddPathThroughASymlink(Machine machine) {
        Result result = machine.run("""
                mkdir -p 'my tööls/日本' bin
                cp -r "$PRODUCT" 'my tööls/日本/job fence'
                ln -s '../my tööls/日本/job fence/bin/jobfence' bin/fence
                LC_ALL=C PATH=$PWD/bin:$PATH fence run --mem 64M --report report.json -- hog 200
                """);
        result.assertEnded(137, "memory-limit");
        assertThat(result.stdout()).isEmpty();
        assertThat(result.stderr()).startsWith("jobfence: ");
    }
}
