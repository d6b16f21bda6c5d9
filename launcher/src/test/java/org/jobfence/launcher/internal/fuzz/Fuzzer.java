package org.jobfence.launcher.internal.fuzz;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.util.Locale;

/** What Jazzer calls, under {@code tests/fuzz}. */
public final class Fuzzer {
    private static FuzzTarget target = FuzzTarget.REQUEST;

    private Fuzzer() {}

    public static void fuzzerInitialize(String[] arguments) throws IOException {
        target = FuzzTarget.valueOf(arguments[0].toUpperCase(Locale.ROOT));
        // Instrumenting the classes takes seconds, which would count against the first input.
        for (File input : target.keptInputs()) {
            target.read(Files.readAllBytes(input.toPath()));
        }
    }

    public static void fuzzerTestOneInput(byte[] input) {
        target.read(input);
    }
}
