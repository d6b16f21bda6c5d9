package org.jobfence.launcher.internal.config;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import org.jobfence.enforcer.FenceException;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class MetricsConfigTest {
    @TempDir
    private Path folder;

    @ParameterizedTest
    @CsvSource({"' LocalHost ', 127.0.0.1", "0.0.0.0, 0.0.0.0", "::1, [::1]", "[::], [::]", "FD00::7, [fd00::7]"})
    void readsAddressesAsTheyAreUsuallyWritten(String typed, String address) throws Exception {
        assertThat(load("enabled = 'yes'\naddress = '" + typed + "'"))
                .isEqualTo(new MetricsConfig(true, address, 9753, true));
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "address = \"node7\" | in numbers",
                "address = \"127.0.0.256\" | in numbers",
                "address = \"1:::2\" | in numbers",
                "address = \"\" | in numbers",
                "address = \"0.0.0.0:9753\" | as metrics.port",
                "address = \":9753\" | as metrics.port",
                "address = \"[::1]:9753\" | as metrics.port",
                "port = 65536 | at most 65535"
            })
    void namesWhatIsWrong(String line, String words) {
        assertThatThrownBy(() -> load(line)).hasMessageContainingAll("line 2", words);
    }

    private MetricsConfig load(String lines) throws IOException, FenceException {
        return SiteConfig.load(Optional.of(Files.writeString(folder.resolve("site.toml"), "[metrics]\n" + lines)))
                .metrics();
    }
}
