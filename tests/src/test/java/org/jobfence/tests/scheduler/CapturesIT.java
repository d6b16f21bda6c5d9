package org.jobfence.tests.scheduler;

import static org.assertj.core.api.Assertions.assertThat;
import static org.jobfence.tests.harness.Json.MIB;
import static org.jobfence.tests.harness.Machine.HOST;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jobfence.tests.harness.Checkout;
import org.jobfence.tests.harness.Json;
import org.jobfence.tests.harness.Machine;
import org.jobfence.tests.harness.On;

/** Replays what real schedulers gave a job starter, and checks the request against what was submitted. */
class CapturesIT {
    /** Each case with its id, slots, reserved MiB, MiB of limit and of swap, and seconds; then what was submitted. */
    private static final String EXPECTED = """
            volclava/M-not-enforced      | 1 20 20 0 -      | -R rusage[mem=10000] -M 20
            volclava/rusage-above-M      | 1 20 20 0 -      | -R rusage[mem=10000] -M 20
            volclava/array-1             | 1 50 100 0 -     | -R rusage[mem=50] -M 100
            volclava/array-3             | 1 50 100 0 -     | -R rusage[mem=50] -M 100
            volclava/bstop-parallel      | 2 - - - -        | -n 2
            volclava/interactive         | 1 - 100 0 -      | -I -M 100
            volclava/root-pre-post       | 1 - 100 0 -      | -M 100
            volclava/n2-span             | 2 200 300 0 300  | -n 2 -R "span[hosts=1] rusage[mem=200]" -M 300 -W 5
            volclava/queue-defaults      | 1 150 300 0 -    | nothing, to a queue with MEMLIMIT and RES_REQ
            volclava/runlimit            | 1 - - - 60       | -W 1
            volclava/runlimit-repeat     | 1 - - - 60       | -W 1
            volclava/runlimit-sleep      | 1 - - - 60       | -W 1
            volclava/stdin-script        | 1 100 200 0 -    | -R rusage[mem=100] -M 200
            volclava/unit-gb             | 1 2000 3072 0 -  | -R rusage[mem=2] -M 3
            volclava/unit-kb             | 1 10000 20000 0 - | -R rusage[mem=10000] -M 20000
            openpbs/array-1              | 1 100 100 0 -    | select=1:ncpus=1:mem=100mb
            openpbs/array-3              | 1 100 100 0 -    | select=1:ncpus=1:mem=100mb
            openpbs/direct-command       | 1 100 100 0 -    | select=1:ncpus=1:mem=100mb
            openpbs/enforce-mem          | 1 200 200 0 -    | select=1:ncpus=1:mem=200mb
            openpbs/nodes-ppn            | 2 - - - -        | nodes=1:ppn=2
            openpbs/nodes-ppn-mem        | 2 200 200 800 -  | nodes=1:ppn=2,mem=200mb,pvmem=500mb
            openpbs/ompthreads           | 2 - - - -        | select=1:ncpus=2:ompthreads=8
            openpbs/pbsdsh               | 2 200 200 0 -    | select=1:ncpus=2:mpiprocs=2:mem=200mb
            openpbs/select               | 2 200 200 0 300  | select=1:ncpus=2:mem=200mb,walltime=5:00
            openpbs/walltime             | 1 - - - 10       | walltime=10
            torque/mem-exceeded          | 1 200 200 0 -    | nodes=1:ppn=1,mem=200mb
            torque/mem-sum-exceeded      | 1 200 200 0 -    | nodes=1:ppn=1,mem=200mb
            torque/privileged-starter    | 1 200 200 0 -    | nodes=1:ppn=1,mem=200mb
            torque/ncpus                 | 2 - - - -        | ncpus=2
            torque/nodes-ppn             | 2 200 200 0 300  | nodes=1:ppn=2,mem=200mb,walltime=5:00
            torque/pbsdsh                | 2 - - - -        | nodes=1:ppn=2
            torque/pmem-vmem             | 2 200 200 300 -  | nodes=1:ppn=2,pmem=100mb,vmem=500mb
            torque/walltime              | 1 - - - 10       | walltime=10
            gridengine/h_rt              | 1 - - - 10       | h_rt=10
            gridengine/h_vmem-exceeded   | 1 - 200 0 -      | h_vmem=200M
            gridengine/h_vmem-sum-exceeded | 1 - 200 0 -    | h_vmem=200M
            gridengine/pe-smp            | 2 200 400 0 -    | -pe smp 2 -l h_vmem=200M,mem_free=100M
            gridengine/script-h_vmem     | 1 - 200 0 300    | h_vmem=200M,h_rt=0:5:0
            slurm/array-1                | 1 50 50 0 -      | --mem=50M
            slurm/array-3                | 1 50 50 0 -      | --mem=50M
            slurm/mem-cpus               | 2 200 200 0 300  | -c 2 --mem=200M -t 5
            slurm/mem-exceeded           | 1 50 50 0 -      | --mem=50M
            slurm/overmemorykill         | 1 50 50 0 -      | --mem=50M
            slurm/scancel                | 1 50 50 0 -      | --mem=50M
            slurm/mem-per-cpu            | 2 200 200 0 -    | -n 2 --mem-per-cpu=100M
            slurm/timelimit              | 1 50 50 0 60     | --mem=50M -t 1
            """;

    private static final String ONE_SLOT_AND_NO_LIMIT = "1 - - - -";

    @On(HOST)
    void everyCaptureGivesTheRequestThatWasSubmitted(Machine machine) throws IOException {
        ClusterRun run = ClusterRun.on(machine, """
                start_node_agent
                for command in bjobs qstat scontrol; do stand_in $command 'cat "$CASE/listing"'; done
                cp -r "$CHECKOUT/tests/captures" captures
                for case in "$PWD"/captures/*/*/; do
                  name=${case#*/captures/}
                  mapfile -t variables <$case/env
                  (
                    [[ ! -e $case/resident-limit ]] || ulimit -m $(($(<$case/resident-limit) / 1024))
                    as_alice env -i "${variables[@]}" CASE=$case PATH=$PWD/bin LSF_ENVDIR=$case PBS_NODEFILE=$case/nodefile \\
                      $(grep -q ^SGE_JOB_SPOOL_DIR $case/env && echo SGE_JOB_SPOOL_DIR=$case) \\
                      /opt/jobfence/bin/jobfence explain --json >${name//\\//:}
                  ) 2>>warnings
                done
                """);

        Map<String, String> expected = new TreeMap<>();
        try (Stream<Path> cases =
                Files.find(Checkout.ROOT.resolve("tests/captures"), 3, (path, kind) -> path.endsWith("env"))) {
            cases.forEach(env -> expected.put(
                    env.subpath(env.getNameCount() - 3, env.getNameCount() - 1).toString(), ONE_SLOT_AND_NO_LIMIT));
        }
        EXPECTED.lines().map(line -> line.split(" *\\| *", -1)).forEach(row -> expected.put(row[0], row[1]));
        Map<String, String> found = new TreeMap<>();
        expected.keySet().forEach(name -> found.put(name, request(explained(run, name))));
        assertThat(found).hasSizeGreaterThan(70).isEqualTo(expected);
        assertThat(Stream.of(
                                "volclava/array-3",
                                "openpbs/array-3",
                                "torque/array-3",
                                "gridengine/array-3",
                                "slurm/array-3",
                                "volclava/user-env")
                        .map(name -> explained(run, name))
                        .map(json -> json.text("/scheduler") + " " + json.text("/id")))
                .containsExactly(
                        "lsf 10[3]", "openpbs 6[3].node1", "torque 4[3].node1", "gridengine 18.3", "slurm 3", "lsf 17");
        assertThat(run.file("warnings")).doesNotContain("could not be asked");
    }

    private static Json explained(ClusterRun run, String name) {
        return run.result().json(name.replace('/', ':') + ":");
    }

    private static String request(Json json) {
        return Stream.of("cores", "memory_reserved_bytes", "memory_bytes", "swap_bytes", "wall_seconds")
                .map(key -> json.isNull("/limits/" + key)
                        ? "-"
                        : Long.toString((long) json.number("/limits/" + key) / (key.endsWith("bytes") ? MIB : 1)))
                .collect(Collectors.joining(" "));
    }
}
