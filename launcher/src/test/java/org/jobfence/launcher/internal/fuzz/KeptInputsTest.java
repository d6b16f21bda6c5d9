package org.jobfence.launcher.internal.fuzz;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;

import java.io.File;
import java.nio.file.Files;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Replays the inputs from which {@code tests/fuzz} starts, and those with which it has found a fault. */
class KeptInputsTest {
    @ParameterizedTest
    @EnumSource
    void areReadOrRefused(FuzzTarget target) {
        File[] inputs = target.keptInputs();
        assertThat(inputs).isNotEmpty();
        for (File input : inputs) {
            assertThatCode(() -> target.read(Files.readAllBytes(input.toPath())))
                    .as(input.toString())
                    .doesNotThrowAnyException();
        }
    }
}
