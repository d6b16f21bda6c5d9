package org.jobfence.enforcer.internal.kernel;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;

/** Files under /proc and /sys, which may vanish at any moment and answer writes with an errno. */
public final class KernelFiles {
    private static final int SHORT_FILE = 1024;
    private static final int PAGE = 4096;
    private static final int READABLE = 4;
    private static final int WRITABLE = 2;

    private KernelFiles() {}

    /** Returns the file's text without surrounding space, or nothing if it cannot be read. */
    public static Optional<String> read(Path file) {
        try (InputStream in = new FileInputStream(file.toFile())) {
            byte[] start = new byte[SHORT_FILE];
            int size = Math.max(0, in.read(start));
            // The kernel fills a read for as long as whole lines fit, so one that is half empty was the last.
            if (size < SHORT_FILE / 2) {
                return Optional.of(new String(start, 0, size, UTF_8).trim());
            }
            ByteArrayOutputStream text = new ByteArrayOutputStream();
            byte[] buffer = new byte[PAGE];
            text.write(start, 0, size);
            for (int count = in.read(buffer); count > 0; count = in.read(buffer)) {
                text.write(buffer, 0, count);
            }
            return Optional.of(text.toString(UTF_8).trim());
        } catch (IOException gone) {
            return Optional.empty();
        }
    }

    public static List<String> lines(Path file) {
        String text = read(file).orElse("");
        return text.isEmpty() ? List.of() : Arrays.asList(text.split("\n", -1));
    }

    /** Returns the numbers among a folder's names: processes in /proc, or threads in a task folder. */
    public static List<Integer> numberedEntries(Path folder) {
        List<Integer> numbers = new ArrayList<>();
        String[] names = folder.toFile().list();
        for (String name : names == null ? new String[0] : names) {
            if (Character.isDigit(name.charAt(0))) {
                numbers.add(Integer.valueOf(name));
            }
        }
        return numbers;
    }

    public static void write(Path file, String value) throws KernelException {
        byte[] bytes = value.getBytes(UTF_8);
        try (Descriptor out = Descriptor.forWriting(file)) {
            Libc.check(Libc.write(out.number(), bytes, bytes.length), "write " + value + " to", file);
        }
    }

    /** For writes whose target may rightly be gone or absent; tells whether it took. */
    public static boolean tryWrite(Path file, String value) {
        try {
            write(file, value);
            return true;
        } catch (KernelException refused) {
            return false;
        }
    }

    /** Creates the folder unless it is there. */
    public static void createFolder(Path folder, int mode) throws KernelException {
        if (Libc.mkdir(Libc.text(folder), mode) < 0) {
            int errno = Libc.errno();
            if (errno != KernelException.EEXIST) {
                throw new KernelException("create " + folder, errno);
            }
        }
    }

    /** Tells whether the folder is gone afterwards. */
    public static boolean removeFolder(Path folder) {
        return Libc.rmdir(Libc.text(folder)) == 0 || Libc.errno() == KernelException.ENOENT;
    }

    public static boolean isWritable(Path path) {
        return Libc.access(Libc.text(path), WRITABLE) == 0;
    }

    /** A device cgroup answers EPERM, where file modes answer EACCES. */
    public static boolean isDeniedByCgroup(Path device) {
        return Libc.access(Libc.text(device), READABLE | WRITABLE) < 0 && Libc.errno() == KernelException.EPERM;
    }

    public static boolean hasAttribute(Path path, String name) {
        return Libc.getxattr(Libc.text(path), Libc.text(name), new byte[8], 8) > 0;
    }
}
