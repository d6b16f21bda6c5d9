package org.jobfence.enforcer.internal.ledger;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;

/** Writes a file so that a reader finds all of it or none. */
public final class AtomicFile {
    private AtomicFile() {}

    public static void write(Path file, Path temporary, String text) throws IOException {
        try {
            Files.deleteIfExists(temporary);
            Files.write(temporary, text.getBytes(UTF_8), StandardOpenOption.CREATE_NEW);
            Files.move(temporary, file, StandardCopyOption.ATOMIC_MOVE);
        } catch (IOException failure) {
            Files.deleteIfExists(temporary);
            throw failure;
        }
    }
}
