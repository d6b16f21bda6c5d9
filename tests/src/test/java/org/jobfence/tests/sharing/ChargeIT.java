package org.jobfence.tests.sharing;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;
import static org.jobfence.tests.harness.Json.MIB;
import static org.jobfence.tests.harness.Machine.HOST;

import org.jobfence.tests.harness.Json;
import org.jobfence.tests.harness.Result;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Core equivalents: what a job takes of the machine once its memory is counted in cores. */
class ChargeIT {
    private static final String AT_4G = "[charge]\nmemory_per_core = \"4G\"";

    @ParameterizedTest(name = "[{0}]")
    @CsvSource(delimiter = '|', textBlock = """
            --cores 2 --mem 10G                  | 2.5
            --cores 1 --mem 50G                  | 12.5
            --cores 4 --mem 1G                   | 4
            --cores 2 --mem-per-core 5G          | 2.5
            --cores 1 --mem-reserve 6G --mem 40G | 1.5
            """)
    void chargeIsTheLargerOfCoresAndMemoryUnrounded(String request, double equivalents) {
        assertThat(Sysroot.explain(Sysroot.TWO_NODES, request, AT_4G).number("/charge/core_equivalents"))
                .isEqualTo(equivalents);
    }

    @ParameterizedTest(name = "[{1}]")
    @CsvSource({"'', 4096", "memory_per_core = \"3G\", 3072"})
    void ratioIsTheSitesOrElseTheMachinesOwn(String key, long mebibytes) {
        Json explained = Sysroot.explain(Sysroot.TWO_NODES, "--cores 1 --mem 10G", "[charge]", key);
        assertThat(explained.whole("/charge/memory_per_core_bytes")).isEqualTo(mebibytes * MIB);
        assertThat(explained.number("/charge/core_equivalents")).isCloseTo(10240.0 / (double) mebibytes, within(1e-3));
    }

    @Test
    void explainSaysHowManyCoresStandIdle() {
        assertThat(Sysroot.explainInWords(Sysroot.TWO_NODES, "--cores 1 --mem 50G", AT_4G))
                .contains("12.5 core equivalents", "1 core can use all that memory", "11.5 more cores stand idle")
                .doesNotContain("No other job gets");
    }

    @Test
    void siteCanBookTheIdleCoresRoundedUp() {
        Json explained = Sysroot.explain(Sysroot.TWO_NODES, "--cores 2 --mem 10G", AT_4G, "book_idle_cores = true");
        assertThat(explained.integers("/placement/cpus")).containsExactly(0, 1, 2, 3);
        assertThat(explained.integers("/placement/booked_cpus")).containsExactly(0, 1, 2, 3, 4, 5);
    }

    @Test
    void bookedIdleCoreGoesToNoOtherJob() {
        Result result = Jobs.run(HOST, """
                use_two_cores
                configure [charge] 'memory_per_core = "100M"' 'book_idle_cores = true'
                hold wide --cores 1 --mem 150M
                attempt second jobfence run --cores 1 -- true
                finish wide
                hold narrow --cores 1 --mem 100M
                attempt greedy jobfence run --cores 1 --mem 150M -- true
                finish narrow
                """);
        assertThat(Jobs.cpus(result, "wide")).hasSize(1);
        assertThat(Jobs.report(result, "wide").number("/charge/core_equivalents"))
                .isEqualTo(1.5);
        Jobs.assertRefused(result, "second", "0 of 2 are free", "job wide");
        Jobs.assertRefused(result, "greedy", "1 to stand idle", "job narrow");
    }
}
