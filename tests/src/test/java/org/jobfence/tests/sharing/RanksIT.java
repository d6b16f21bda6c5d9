package org.jobfence.tests.sharing;

import static org.assertj.core.api.Assertions.assertThat;
import static org.jobfence.tests.harness.Machine.HOST;
import static org.jobfence.tests.harness.Machine.HOST_USER;
import static org.jobfence.tests.harness.Machine.V2;

import org.jobfence.tests.harness.Machine;
import org.jobfence.tests.harness.Needs;
import org.jobfence.tests.harness.On;
import org.jobfence.tests.harness.Result;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Binding a job's threads and ranks, by the recipes of docs/sharing.md. */
class RanksIT {
    private static final String SHOW_OPENMP = "sh -c 'echo ${OMP_NUM_THREADS-unset} ${OMP_PLACES-unset}'";

    /** Shared memory and loopback only, which also spares a guest the search for networks. */
    private static final String LOCAL_MPI = """
            export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 TMPDIR=$PWD
            export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_osc=sm OMPI_MCA_oob_tcp_if_include=lo
            """;

    @ParameterizedTest(name = "[{0}]")
    @CsvSource(delimiter = '|', textBlock = """
            jobfence run --cores 2 --                                            | 2 unset
            jobfence run --mem 64M --                                            | unset unset
            OMP_NUM_THREADS=7 jobfence run --cores 2 --                          | 7 unset
            OMP_PLACES=sockets jobfence run --cores 2 --                         | 2 sockets
            jobfence run --cores 2 -- jobfence run --cores 1 --                  | 1 unset
            jobfence run --cores 2 -- jobfence run --cpus $cpu_b --              | 1 unset
            OMP_NUM_THREADS=2 jobfence run --cores 2 -- jobfence run --cores 1   | 2 unset
            jobfence run --cores 2 env OMP_NUM_THREADS=5 jobfence run --cores 1  | 5 unset
            jobfence run --pbs select=1:ncpus=2 --                               | 2 unset
            jobfence run --pbs select=1:ncpus=2:mpiprocs=2 --                    | 1 unset
            jobfence run --lsf '-n 2' --                                         | unset unset
            jobfence run --lsf '-n 8' --cores 2 --                               | 2 unset
            configure [placement] omp_places=true; jobfence run --cores 2 --     | 2 cores
            configure [placement] 'slot = "thread"' omp_places=true; jobfence run --slots 2 -- | 2 threads
            """)
    void openMpVariablesAreSetUnlessTheUserHas(String command, String expected) {
        assertThat(Jobs.run(HOST, "use_two_cores; " + command + " " + SHOW_OPENMP)
                        .stdout()
                        .strip())
                .isEqualTo(expected);
    }

    @Test
    void openMpProgramGetsAThreadOnEachCoreWhereTheSiteAsks() {
        Result result = Jobs.run(HOST, """
                use_two_cores
                configure [placement] omp_places=true
                printf 'int main(void) {\\n#pragma omp parallel\\n__builtin_printf("");\\n}' | cc -fopenmp -xc -o threads -
                OMP_DISPLAY_AFFINITY=true OMP_AFFINITY_FORMAT=%A jobfence run --cores 2 -- ./threads 2>&1
                """);
        assertThat(result.stdout().lines()).containsExactlyInAnyOrder(result.file("cpu_a"), result.file("cpu_b"));
    }

    /** The first core is taken, so that ranks bound from core 0 up would show. */
    @On(also = V2)
    @Needs("mpirun")
    void mpirunBindsEachRankToACoreOfTheJob(Machine machine) {
        Result result = Jobs.run(machine, LOCAL_MPI + """
                configure [placement] 'reserved_cpus = "0-1"'
                use_shared_agent
                jobfence run --cores 3 --mem 500M -- \\
                  mpirun -np 3 --map-by core --bind-to core -x OMP_NUM_THREADS=1 mpi-rank
                """);
        assertThat(result.stdout().lines()).containsExactlyInAnyOrder("0 of 3: 2 3", "1 of 3: 4 5", "2 of 3: 6 7");
    }

    @On({HOST, HOST_USER})
    @Needs("mpirun")
    void nestedRunBindsEachRankWithOrWithoutACpuset(Machine machine) {
        Result result = Jobs.run(machine, LOCAL_MPI + """
                use_two_cores
                jobfence run --cores 2 -- mpirun -np 2 --bind-to none jobfence run --cores 1 -- mpi-rank
                """);
        assertThat(result.stdout().lines().map(line -> line.replaceFirst("^[01] of 2: ", "")))
                .containsExactlyInAnyOrder(result.file("cpu_a"), result.file("cpu_b"));
    }
}
