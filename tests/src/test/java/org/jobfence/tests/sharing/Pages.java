package org.jobfence.tests.sharing;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;
import static org.jobfence.tests.harness.Json.MIB;

import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Pattern;
import org.jobfence.tests.harness.GuestLinux;
import org.jobfence.tests.harness.Json;

/** Where a process's anonymous pages are, in bytes by node, as its {@code numa_maps} says. */
record Pages(Map<Integer, Long> byNode) {
    private static final Pattern COUNT = Pattern.compile(" N(\\d+)=(\\d+)(?=.* kernelpagesize_kB=(\\d+))");
    // The job's shell has pages too, and a cgroup's counters lag by a batch for each CPU.
    private static final long TOLERANCE = 4 * MIB;

    static Pages of(String numaMaps) {
        Map<Integer, Long> byNode = new TreeMap<>();
        numaMaps.lines()
                .filter(line -> line.contains(" anon=") && !line.contains(" file="))
                .flatMap(line -> COUNT.matcher(line).results())
                .forEach(count -> byNode.merge(
                        Integer.valueOf(count.group(1)),
                        Long.parseLong(count.group(2)) * Long.parseLong(count.group(3)) * 1024,
                        Long::sum));
        return new Pages(byNode);
    }

    long on(int node) {
        return byNode.getOrDefault(node, 0L);
    }

    long total() {
        return byNode.values().stream().mapToLong(Long::longValue).sum();
    }

    /** Tells whether the kernel counts this job's pages by node. */
    static boolean areCountedFor(Json report) {
        return !report.text("/enforcement").equals("cgroup-v2") || GuestLinux.isAtLeast("5.10");
    }

    /** Asserts that the report has the same bytes on each node and the same local share. A guest's node has four CPUs. */
    void assertReportedIn(Json report) {
        assertThat(report.integers("/placement/nodes")).containsAll(byNode.keySet());
        if (!areCountedFor(report)) {
            assertThat(report.isNull("/usage/memory_by_node_bytes")).isTrue();
            return;
        }
        byNode.forEach((node, bytes) -> assertThat(report.whole("/usage/memory_by_node_bytes/" + node))
                .as("bytes on node " + node)
                .isCloseTo(bytes, within(TOLERANCE)));
        long local = report.integers("/placement/cpus").stream()
                .map(cpu -> cpu / 4)
                .distinct()
                .mapToLong(this::on)
                .sum();
        assertThat(report.number("/usage/memory_local_share"))
                .isCloseTo((double) local / (double) total(), within(0.03));
    }
}
