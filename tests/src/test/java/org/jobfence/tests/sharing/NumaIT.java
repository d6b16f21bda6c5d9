package org.jobfence.tests.sharing;

import static org.assertj.core.api.Assertions.assertThat;
import static org.jobfence.tests.harness.Json.MIB;
import static org.jobfence.tests.harness.Machine.FOUR_NODES;
import static org.jobfence.tests.harness.Machine.V1;
import static org.jobfence.tests.harness.Machine.V2;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.jobfence.tests.harness.GuestLinux;
import org.jobfence.tests.harness.Json;
import org.jobfence.tests.harness.Machine;
import org.jobfence.tests.harness.On;
import org.jobfence.tests.harness.Result;

/** Jobs on kernels with several nodes. Node n has CPUs 4n to 4n+3, and CPUs 2n and 2n+1 share a core. */
class NumaIT {
    private static final String INSPECT = """
            has_read_since() { [[ $(grep syscr /proc/$1/io) != "$2" ]]; }
            has_sampled_mib() {
              [[ $(jobfence report $1) =~ 'Max memory'' '+([0-9]+)[.0-9]*' MiB' ]] && ((BASH_REMATCH[1] >= $2))
            }
            # await_sample ID MIB: an agent tells what it has sampled. Of a private enforcer we can only see that it reads.
            await_sample() {
              if [[ $JOBFENCE_SOCKET ]]; then await has_sampled_mib $1 $(($2 - 2)); return; fi
              local enforcer=$(enforcer_of $(<$1.front))
              for _ in 1 2; do await has_read_since $enforcer "$(grep syscr /proc/$enforcer/io)"; done
            }
            # inspect MIB ID...: notes where each job's hog is, and waits until a sample has seen its pages.
            inspect() {
              local id
              for id in "${@:2}"; do
                started $id
                cat /proc/$(<$id.parent)/numa_maps >$id.maps
                allowed Cpus $(<$id.pid) >$id.cpus
                allowed Mems $(<$id.pid) >$id.mems
                await_sample $id $1
              done
            }
            """;

    private static Pages pages(Result result, String id) {
        return Pages.of(result.file(id + ".maps"));
    }

    private static List<Integer> ids(String list) {
        return Arrays.stream(list.split(","))
                .map(range -> range.split("-"))
                .flatMap(ends -> IntStream.rangeClosed(
                                Integer.parseInt(ends[0]), Integer.parseInt(ends[ends.length - 1]))
                        .boxed())
                .toList();
    }

    @On({V2, V1, FOUR_NODES})
    void jobsStartedAtOnceGetDisjointWholeCoresWithTheirPagesBesideThem(Machine machine) {
        Map<String, Integer> cores =
                machine == FOUR_NODES ? Map.of("a", 4, "b", 2, "c", 1) : Map.of("a", 2, "b", 1, "c", 1);
        Result result = Jobs.run(machine, INSPECT + """
                use_shared_agent
                under='hog 24'
                submit a --cores %d --mem 64M; submit b --cores %d --mem 64M; submit c --cores %d --mem 64M
                inspect 24 a b c
                jobfence topology
                finish a b c
                """.formatted(cores.get("a"), cores.get("b"), cores.get("c")));
        List<Integer> taken = new ArrayList<>();
        cores.forEach((id, count) -> {
            Json report = Jobs.report(result, id);
            List<Integer> cpus = ids(result.file(id + ".cpus"));
            assertThat(cpus)
                    .isEqualTo(Jobs.cpus(result, id))
                    .hasSize(2 * count)
                    .allMatch(cpu -> cpus.contains(cpu ^ 1));
            taken.addAll(cpus);
            assertThat(ids(result.file(id + ".mems")))
                    .hasSize((count + 1) / 2)
                    .isEqualTo(cpus.stream().map(cpu -> cpu / 4).distinct().toList())
                    .isEqualTo(report.integers("/placement/allowed_nodes"));
            assertThat(pages(result, id).total()).isGreaterThanOrEqualTo(24 * MIB);
            pages(result, id).assertReportedIn(report);
            assertThat(result.stdout())
                    .containsPattern("[ABC] +job " + id + " +root +CPUs " + result.file(id + ".cpus"));
        });
        assertThat(taken).doesNotHaveDuplicates();
        // The emulated arm64 machine has no L3 cache.
        String marks = GuestLinux.isArm() ? "([ABC])\\1" : "\\[([ABC])\\1]";
        assertThat(result.stdout()).containsPattern("cores +" + marks + "\n +memory +\\|\\1+\\.+\\| 64 MiB of");
    }

    @On(FOUR_NODES)
    void spreadInterleaveAndNoneDoWhatTheySay(Machine machine) {
        Result result = Jobs.run(machine, INSPECT + """
                use_shared_agent
                under='hog 32'
                for policy in spread interleave; do hold $policy --cores 3 --mem 48M --numa $policy; done
                submit none --cores 1 --mem 48M --numa none
                inspect 32 spread interleave none
                finish spread
                jobfence run -- head -n 1 /proc/$(<interleave.parent)/numa_maps >released
                finish interleave none
                """);
        for (String id : List.of("spread", "interleave")) {
            assertThat(ids(result.file(id + ".mems")))
                    .hasSize(3)
                    .isEqualTo(Jobs.cpus(result, id).stream()
                            .map(cpu -> cpu / 4)
                            .distinct()
                            .toList());
            pages(result, id).assertReportedIn(Jobs.report(result, id));
        }
        assertThat(result.file("spread.maps")).doesNotContain("interleave");
        assertThat(ids(result.file("interleave.mems")))
                .allSatisfy(
                        node -> assertThat(pages(result, "interleave").on(node)).isBetween(8 * MIB, 14 * MIB));
        // The kernel renumbers a policy's nodes when the cpuset changes, which shows only if they have a gap.
        assertThat(result.file("interleave.mems")).isEqualTo("0-1,3");
        assertThat(result.file("released")).containsPattern(" interleave\\S*:0-1,3 ");
        assertThat(result.file("none.mems")).isEqualTo("0-3");
        assertThat(Jobs.report(result, "none").isNull("/placement/allowed_nodes"))
                .isTrue();
    }

    @On(FOUR_NODES)
    void memoryFollowsOntoFurtherNodesUntilTheLimitFits(Machine machine) {
        Result result = Jobs.run(machine, INSPECT + """
                use_shared_agent
                under='hog 390' submit wide --cores 1 --mem 410M
                inspect 390 wide
                finish wide
                """);
        Jobs.assertSucceeded(result, "wide");
        Json report = Jobs.report(result, "wide");
        assertThat(ids(result.file("wide.mems"))).hasSize(2).isEqualTo(report.integers("/placement/allowed_nodes"));
        assertThat(report.text("/placement/note")).contains("410 MiB does not fit");
        if (Pages.areCountedFor(report)) {
            assertThat(report.number("/usage/memory_local_share")).isStrictlyBetween(0.0, 0.97);
        }
        pages(result, "wide").assertReportedIn(report);
    }

    /** Either limit fits node 1, of 768 MiB, but the two jobs' pages do not. */
    @On({V2, V1})
    void newcomerThatFillsANodeKillsNoNeighbour(Machine machine) {
        Result result = Jobs.run(machine, """
                use_shared_agent
                under='hog 250' afterwards='exec hog 170' hold first --cpus 4-5 --mem 450M
                allowed Mems $(<first.pid) >alone
                under='hog 420' hold newcomer --cpus 6-7 --mem 450M
                finish first newcomer
                """);
        assertThat(result.file("alone")).isEqualTo("1");
        Jobs.assertSucceeded(result, "first", "newcomer");
        Json first = Jobs.report(result, "first");
        assertThat(first.isNull("/placement/allowed_nodes")).isTrue();
        assertThat(first.text("/placement/note")).contains("other jobs could fill");
        assertThat(Jobs.report(result, "newcomer").text("/placement/note")).contains("beside the limits of other jobs");
    }

    @On({V2, V1})
    void jobWithNoLimitLetsItsNeighboursOntoAllNodes(Machine machine) {
        Result result = Jobs.run(machine, """
                use_shared_agent
                under='jobfence run --cores 1 --mem 32M --' submit near --cpus 4-5 --mem 200M
                hold far --cpus 0-1 --mem 64M
                started near
                mems() { echo $(for id; do allowed Mems $(<$id.pid); done); }
                mems near far >before
                hold unlimited --cpus 6-7
                mems near far >after
                finish near
                jobfence run --cpus 4-5 --mem 64M -- grep Mems_allowed_list /proc/self/status >latecomer
                finish far unlimited
                """);
        Jobs.assertSucceeded(result, "near", "far", "unlimited");
        assertThat(result.file("before")).isEqualTo("1 0");
        assertThat(result.file("after")).isEqualTo("0-1 0");
        assertThat(result.file("latecomer")).endsWith("\t0-1");
        assertThat(result.file("near.err")).as("warnings of a changed fence").isEmpty();
    }

    /** Without an agent, so that one private enforcer widens the cpuset of another's job. */
    @On(V2)
    void jobThatAsksForNothingCouldFillAnyNode(Machine machine) {
        Result result = Jobs.run(machine, """
                hold confined --cores 1 --mem 64M
                allowed Mems $(<confined.pid) >before
                jobfence run -- grep Mems_allowed_list /proc/$(<confined.pid)/status >during
                finish confined
                """);
        assertThat(ids(result.file("before"))).hasSize(1);
        assertThat(result.file("during")).endsWith("\t0-1");
        assertThat(result.file("confined.err"))
                .as("warnings of a changed fence")
                .isEmpty();
    }
}
