package org.jobfence.tests;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jobfence.tests.harness.Checkout;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Each module may use only the ones below it, and these tests use none: they see the product from outside. */
class ModuleDirectionTest {
    private static final Map<String, Set<String>> MAY_USE = Map.of(
            "numa", Set.of(),
            "enforcer", Set.of("numa"),
            "launcher", Set.of("numa", "enforcer"),
            "tests", Set.of());

    static Set<String> modules() {
        return MAY_USE.keySet();
    }

    @Test
    void everyModuleHasARule() throws IOException {
        assertThat(matches("<module>(\\w+)</module>", Checkout.ROOT.resolve("pom.xml")))
                .containsExactlyInAnyOrderElementsOf(modules());
    }

    @ParameterizedTest
    @MethodSource("modules")
    void dependsOnlyOnModulesBelowIt(String module) throws IOException {
        assertThat(matches("<artifactId>jobfence-(\\w+)<", Checkout.ROOT.resolve(module + "/pom.xml")))
                .isSubsetOf(itselfAndBelow(module));
    }

    /** Catches what the compiler cannot: a class loaded by name, or a file that claims another module's package. */
    @ParameterizedTest
    @MethodSource("modules")
    void namesOnlyPackagesBelowIt(String module) throws IOException {
        String anyModule = "org\\.jobfence\\.(" + String.join("|", modules()) + ")\\b";
        for (Path source : sources(module + "/src")) {
            assertThat(matches(anyModule, source)).as(source.toString()).isSubsetOf(itselfAndBelow(module));
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"numa", "enforcer"})
    void libraryHasNoCommandLine(String module) throws IOException {
        for (Path source : sources(module + "/src/main")) {
            assertThat(matches("(picocli|System\\.exit)", source))
                    .as(source.toString())
                    .isEmpty();
        }
    }

    private static List<String> itselfAndBelow(String module) {
        return Stream.concat(Stream.of(module), MAY_USE.get(module).stream()).toList();
    }

    private static List<Path> sources(String folder) throws IOException {
        try (Stream<Path> paths = Files.walk(Checkout.ROOT.resolve(folder))) {
            List<Path> sources =
                    paths.filter(path -> path.toString().endsWith(".java")).toList();
            assertThat(sources).as("sources in " + folder).isNotEmpty();
            return sources;
        }
    }

    private static List<String> matches(String regex, Path file) throws IOException {
        return Pattern.compile(regex)
                .matcher(Files.readString(file))
                .results()
                .map(match -> match.group(1))
                .toList();
    }
}
