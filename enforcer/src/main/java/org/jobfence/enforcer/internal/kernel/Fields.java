package org.jobfence.enforcer.internal.kernel;

import java.nio.file.Path;
import java.util.Optional;
import java.util.OptionalLong;
import org.jobfence.numa.Bytes;

/** A kernel file of {@code name value} or {@code Name: value kB} lines. */
public final class Fields {
    private final String text;

    private Fields(String text) {
        this.text = "\n" + text + "\n";
    }

    /** An unreadable file has no fields. */
    public static Fields read(Path file) {
        return new Fields(KernelFiles.read(file).orElse(""));
    }

    public Optional<String> text(String name) {
        String start = "\n" + name;
        for (int at = text.indexOf(start); at >= 0; at = text.indexOf(start, at + 1)) {
            int after = at + start.length();
            if (text.charAt(after) == ' ' || text.charAt(after) == ':') {
                return Optional.of(
                        text.substring(after + 1, text.indexOf('\n', after)).trim());
            }
        }
        return Optional.empty();
    }

    public OptionalLong number(String name) {
        Optional<String> value = text(name);
        return value.isPresent() ? OptionalLong.of(leadingNumber(value.get())) : OptionalLong.empty();
    }

    public Optional<Bytes> size(String name) {
        return text(name).map(value -> new Bytes(leadingNumber(value) * (value.endsWith("kB") ? 1024 : 1)));
    }

    private static long leadingNumber(String value) {
        int end = 0;
        while (end < value.length() && Character.isDigit(value.charAt(end))) {
            end++;
        }
        // Per-CPU counters can dip below zero, and old kernels print that unsigned.
        return end == 0 ? 0 : Math.max(0, Long.parseUnsignedLong(value, 0, end, 10));
    }
}
