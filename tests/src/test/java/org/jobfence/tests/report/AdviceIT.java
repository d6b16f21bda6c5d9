package org.jobfence.tests.report;

import static org.assertj.core.api.Assertions.assertThat;
import static org.jobfence.tests.harness.Json.MIB;
import static org.jobfence.tests.harness.Machine.HOST;
import static org.jobfence.tests.harness.Machine.HOST_USER;
import static org.jobfence.tests.harness.Machine.V1;
import static org.jobfence.tests.harness.Machine.V2;

import java.util.List;
import org.jobfence.tests.harness.Json;
import org.jobfence.tests.harness.Machine;
import org.jobfence.tests.harness.On;
import org.jobfence.tests.harness.Result;

/** A job that is run again with its "Ask for" line succeeds, and one that thrashes is told so. */
class AdviceIT {
    // A guest's own folder is in memory.
    private static final String PRELUDE = """
            use_shared_agent
            disk=$PWD
            if in_guest; then disk=$(mktemp -d -p /scratch); trap 'rm -r "$disk"' EXIT; fi
            table() { dd if=/dev/zero of="$disk/table" bs=1M count="$1" conv=fsync status=none; }
            uncache() { dd if="$disk/table" iflag=nocache count=0 status=none; }
            # A guest that is starved of CPU misses samples, and then rightly gives no figure.
            measure() { for _ in 1 2 3; do jobfence run --report "$@"; grep -q '"sampling_gap":true' "$1" || break; done; }
            request() { sed -n 's/^ *"request":"\\(.*\\)",/\\1/p' "$1"; }
            """;

    @On(
            value = {HOST, HOST_USER, V2},
            also = V1)
    void mappedFileCountsOnceThoughAnotherCgroupHasCachedIt(Machine machine) {
        Json report = machine.run(PRELUDE + """
                table 48
                measure report.json --mem 512M -- sh -c 'for _ in 1 2 3; do reread map "$0" 2 & done; wait' "$disk/table"
                """).assertEnded(0, "exited");
        assertThat(report.whole("/usage/memory_peak_bytes")).isLessThan(16 * MIB);
        assertThat(report.whole("/advice/memory_bytes")).isBetween(56 * MIB, 80 * MIB);
        assertThat(String.join(" ", report.texts("/advice/notes"))).contains("files that it had mapped");
    }

    @On(
            value = {HOST, V2},
            also = V1)
    void spikeBelowAnEarlierPeakOfPageCacheIsCovered(Machine machine) {
        // In the guests the spike is in transparent huge pages, and so takes few faults.
        Result result = machine.run(PRELUDE + """
                job=(hog 20 sh -c 'truncate -s 120M "$0"; dd if="$0" of=/dev/null bs=1M status=none; sleep 0.3; rm "$0"; sleep 1.5; hog 30 hog 30; sleep 0.2' "$disk/out")
                measure first-report.json --mem 512M -- "${job[@]}"
                jobfence run $(request first-report.json) --report report.json -- "${job[@]}"
                """);
        result.assertEnded(0, "exited");
        assertThat(result.json("first-report.json").whole("/usage/memory_needed_bytes"))
                .isGreaterThan(79 * MIB);
    }

    @On(
            value = HOST,
            also = {V2, V1})
    void spikeThatEvictsPageCacheAtTheLimitIsCovered(Machine machine) {
        // Samples are 0.4 s apart by the time of the spike, so the page cache is usually back before the next.
        Json report = machine.run(PRELUDE + """
                table 96
                uncache
                measure report.json --mem 72M -- hog 24 sh -c '{ head -c 48M; sleep 8; hog 24; cat; sleep 0.5; } <"$0"' "$disk/table" >/dev/null
                """).assertEnded(0, "exited");
        assertThat(report.whole("/usage/memory_needed_bytes")).isGreaterThan(45 * MIB);
    }

    @On(
            value = {HOST, HOST_USER},
            also = V2)
    void jobThatEndsAtOnceGetsAdviceThatFits(Machine machine) {
        Result result = machine.run(PRELUDE + """
                jobfence run --mem 1G --report first-report.json -- hog 40
                jobfence run $(request first-report.json) --report report.json -- hog 40 sleep 0.3
                """);
        result.assertEnded(0, "exited");
        assertThat(result.json("first-report.json").whole("/advice/memory_bytes"))
                .isBetween(48 * MIB, 56 * MIB);
    }

    @On(HOST)
    void jvmStillGetsItsHeapUnderTheAdvice(Machine machine) {
        Result result = machine.run(PRELUDE + """
                echo 'class Heap { public static void main(String[] no) throws Exception { var all = new byte[1500][100_000]; Thread.sleep(300); System.out.println(all.length); } }' >Heap.java
                jobfence run --mem 4G --report first-report.json -- java -XX:TieredStopAtLevel=1 Heap.java
                jobfence run $(request first-report.json) --report report.json -- java -XX:TieredStopAtLevel=1 Heap.java
                """);
        result.assertEnded(0, "exited");
        assertThat(result.json("first-report.json").whole("/advice/memory_bytes"))
                .isBetween(600 * MIB, 2048 * MIB);
    }

    @On(HOST)
    void everyKillGivesOneLineThatRaisesItsLimit(Machine machine) {
        Result result = machine.run("""
                jobfence run --mem 32M --summary -- hog 64 2>memory || true
                jobfence run --mem 1G --time 1.2s --summary --report time-report.json -- sleep 60 2>time || true
                jobfence report time-report.json >shown
                """);
        assertThat(requests(result.file("memory"))).singleElement().asString().contains("--mem 64M");
        assertThat(result.file("memory")).contains("--borrow");
        for (String file : List.of("time", "shown")) {
            assertThat(requests(result.file(file))).singleElement().asString().endsWith("Ask for: --time 2s400ms");
        }
    }

    @On(
            value = {HOST, V2},
            also = V1)
    void thrashingIsToldWhileItRunsAndStreamingIsNot(Machine machine) {
        Result result = machine.run(PRELUDE + """
                table 48
                uncache
                measure stream-report.json --mem 16M -- reread stream "$disk/table" 4 2>stream
                uncache
                # An emulated CPU is slower than its disk, so without PSI nothing would show that the waits cost time.
                if in_guest && ! on_v2; then quota='--cpu-quota 40%'; fi
                jobfence run --id slow --mem 16M ${quota-} --report report.json -- reread map "$disk/table" 600 2>told &
                await grep -q thrashing told
                touch stop
                wait $!
                """);
        assertThrashed(result);
        assertThat(result.file("stream")).isEmpty();
        assertThat(result.json("stream-report.json").number("/usage/thrashing_seconds"))
                .isZero();
        assertThat(result.json("stream-report.json").text("/advice/request")).isEqualTo("--mem 16M");
    }

    @On(value = HOST, also = V2)
    void thrashingInReadCallsIsToldWithoutPsi(Machine machine) {
        assertThrashed(machine.run(PRELUDE + """
                table 32
                uncache
                jobfence run --id slow --mem 16M --report report.json -- sh -c 'echo $$ >pid; exec reread read "$0" 600' "$disk/table" 2>told &
                await test -s pid
                if in_guest; then find "$(cgroup_of "$(<pid)" memory)"/.. -name cgroup.pressure -path '*slow*' -exec sh -c 'echo 0 >"$0"' {} ';'; fi
                await grep -q thrashing told
                touch stop
                wait $!
                """));
    }

    private static void assertThrashed(Result result) {
        Json report = result.assertEnded(0, "exited");
        assertThat(result.file("told")).containsOnlyOnce("job slow is thrashing at its 16 MiB memory limit");
        assertThat(report.texts("/warnings")).singleElement().asString().contains("was thrashing");
        assertThat(report.isNull("/usage/memory_needed_bytes")).isTrue();
        assertThat(report.text("/advice/request")).startsWith("--mem 32M");
    }

    private static List<String> requests(String output) {
        return output.lines()
                .filter(line -> line.contains("Ask for") || line.contains("such as"))
                .toList();
    }
}
