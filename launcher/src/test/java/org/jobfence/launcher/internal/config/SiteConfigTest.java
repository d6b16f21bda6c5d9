package org.jobfence.launcher.internal.config;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Locale;
import java.util.Optional;
import org.jobfence.enforcer.FenceException;
import org.jobfence.enforcer.Limits;
import org.jobfence.enforcer.Resource;
import org.jobfence.enforcer.internal.kernel.Signal;
import org.jobfence.enforcer.internal.plan.Machine;
import org.jobfence.launcher.internal.request.LimitOption;
import org.jobfence.launcher.internal.request.RequestedLimits;
import org.jobfence.numa.Bytes;
import org.jobfence.numa.IdSet;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SiteConfigTest {
    @TempDir
    private Path folder;

    @Test
    void aReservationAloneSetsTheLimitByTheRatio() throws Exception {
        assertThat(limits("", "mem_reserve=1G").get(Resource.MEMORY)).contains(Bytes.gibibytes(2));
        Limits limits = limits("memory.limit_ratio = 1.5", "mem_per_core=1G", "cores=2");
        assertThat(limits.get(Resource.MEMORY_RESERVATION)).contains(Bytes.gibibytes(2));
        assertThat(limits.get(Resource.MEMORY)).contains(Bytes.gibibytes(3));
        assertThat(limits.origin(Resource.MEMORY)).contains("1.5 times the reservation (mem_per_core=1G for 2 cores)");
    }

    @Test
    void defaultsGiveWayToTheRequest() throws Exception {
        String config = "[defaults]\nmem = '1G'\nmem_reserve = '512M'\ncores = 2\nswap = '1G'";
        assertThat(limits(config, "mem_reserve=4G").get(Resource.MEMORY)).contains(Bytes.gibibytes(8));
        assertThat(limits(config, "mem=100M").get(Resource.MEMORY_RESERVATION)).contains(Bytes.mebibytes(100));
        assertThat(limits(config, "cpus=0").has(Resource.CORES)).isFalse();
        assertThat(limits(config).get(Resource.SWAP)).contains(Bytes.gibibytes(1));
        assertThat(limits("defaults.swap = '1G'").has(Resource.SWAP)).isFalse();
    }

    @Test
    void aDefaultLimitGrowsWithADefaultReservationPerCore() throws Exception {
        assertThat(limits("[defaults]\nmem = '4G'\nmem_per_core = '1G'", "cores=8")
                        .get(Resource.MEMORY))
                .contains(Bytes.gibibytes(16));
    }

    @Test
    void aCapRefusesMoreAndLimitsThoseWhoAskNothing() throws Exception {
        String config = "[caps]\nmem = '4G'\ntime = 01:00:00";
        assertThat(limits(config).get(Resource.WALL_TIME)).contains(Duration.ofHours(1));
        assertThat(limits(config, "mem_reserve=3G").get(Resource.MEMORY)).contains(Bytes.gibibytes(4));
        assertThatThrownBy(() -> limits(config, "mem=5G"))
                .hasMessageContainingAll("5 GiB (mem=5G)", "cap of 4 GiB", "line 2");
    }

    @Test
    void aSlotIsWhatTheSiteSays() throws Exception {
        assertThat(limits("", "slots=3").get(Resource.CORES)).contains(3);
        Limits threads = limits("placement.slot = 'Thread'", "slots=3", "mem_per_core=1G");
        assertThat(threads.get(Resource.THREADS)).contains(3);
        assertThat(threads.get(Resource.MEMORY_RESERVATION)).contains(Bytes.gibibytes(3));
    }

    @Test
    void readsAFileAsEditorsSaveIt() throws Exception {
        SiteConfig config = load(
                "\uFEFF\r\n[ Kill ]\r\n\r\n  Warning-Signal = 'sigusr2'  \r\ngrace=10\r\n[placement]\r\nreserved_cpus = [0, '2-3']\r\n[caps]\r\n");
        assertThat(config.rules().killing().warning()).isEqualTo(Signal.USER_2);
        assertThat(config.rules().killing().grace()).isEqualTo(Duration.ofSeconds(10));
        assertThat(config.rules().sharing().reservedCpus()).isEqualTo(IdSet.of(0, 2, 3));
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            quoteCharacter = '`',
            value = {
                "[defaults]~~men = '1G'|line 3: unknown key defaults.men; the nearest known one is defaults.mem",
                "[defaults]~grace = 1|line 2: unknown key defaults.grace; the nearest known one is caps.grace or cleanup.grace or kill.grace",
                "[capz]|line 1: unknown key capz; the nearest known one is caps",
                "[defaults]~mem = 4096|line 2: defaults.mem = 4096: a size needs a unit",
                "[defaults]~mem = 4G|line 2: this is not TOML",
                "[defaults]~mem = '1G'~MEM = '2G'|is also set on line",
                "memory.limit_ratio = 0.5|between 1 and 1000",
                "caps.cores = 0|caps.cores on line 1",
                "defaults.mem = '2G'~caps.mem = '1G'|above this site's cap"
            })
    void namesTheLineAndTheCause(String lines, String expected) {
        assertThatThrownBy(() -> load(lines.replace('~', '\n')))
                .isInstanceOf(FenceException.class)
                .hasMessageContaining(expected);
    }

    @Test
    void refusesAFileOnWhichTheTomlLibraryFails() {
        assertThatThrownBy(() -> load("a = { b = 1, #\0 c = [1] }\nd.e[f"))
                .isInstanceOf(FenceException.class)
                .hasMessageContainingAll("site.toml", "this is not TOML");
    }

    @Test
    void refusesAFilePastItsLimits() {
        assertThatThrownBy(() -> load("#".repeat(300_000))).hasMessageContaining("over the limit of 256 KiB");
        assertThatThrownBy(() -> load("a = " + "[".repeat(50_000)))
                .isInstanceOf(FenceException.class)
                .hasMessageContaining("line 1");
    }

    private SiteConfig load(String text) throws IOException, FenceException {
        return SiteConfig.load(Optional.of(Files.writeString(folder.resolve("site.toml"), text)));
    }

    private Limits limits(String config, String... options) throws IOException, FenceException {
        RequestedLimits requested = RequestedLimits.NOTHING;
        for (String option : options) {
            String[] parts = option.split("=", 2);
            requested = LimitOption.valueOf(parts[0].toUpperCase(Locale.ROOT)).addTo(requested, parts[1], option);
        }
        return DefaultsAndCaps.apply(load(config), requested, Machine.local());
    }
}
