package org.jobfence.enforcer.internal.kernel;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;

/**
 * Reads and writes files under /proc and /sys. They may vanish at any moment, and refuse a write with an errno that
 * callers need.
 */
public final class KernelFiles {
    private static final int SHORT_FILE = 1024;
    private static final int PAGE = 4096;
    private static final int READABLE = 4;
    private static final int WRITABLE = 2;

    private KernelFiles() {}

    /** Returns the file's text without surrounding space, or nothing if it cannot be read. */
    public static Optional<String> read(Path file) {
        int descriptor = Libc.open(Libc.text(file), Descriptor.CLOSE_ON_EXEC, 0);
        if (descriptor < 0) {
            return Optional.empty();
        }
        try {
            return readToEnd(descriptor).map(String::trim);
        } finally {
            Libc.close(descriptor);
        }
    }

    private static Optional<String> readToEnd(int descriptor) {
        byte[] buffer = new byte[SHORT_FILE];
        long size = Libc.read(descriptor, buffer, buffer.length);
        // The kernel fills the buffer with as many whole lines as fit, so a read that is half empty was the last.
        if (size < SHORT_FILE / 2) {
            return size < 0 ? Optional.empty() : Optional.of(new String(buffer, 0, (int) size, UTF_8));
        }
        ByteArrayOutputStream text = new ByteArrayOutputStream(PAGE);
        while (size > 0) {
            text.write(buffer, 0, (int) size);
            buffer = buffer.length < PAGE ? new byte[PAGE] : buffer;
            size = Libc.read(descriptor, buffer, buffer.length);
        }
        return size < 0 ? Optional.empty() : Optional.of(text.toString(UTF_8));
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
            long written;
            // v1 gives up on a memory limit if a signal is pending, as when this process is stopped and continued.
            do {
                written = Libc.write(out.number(), bytes, bytes.length);
            } while (written < 0 && Libc.errno() == KernelException.EINTR);
            Libc.check(written, "write " + value + " to", file);
        }
    }

    /** Writes to a file that may be absent or gone, and tells whether the write succeeded. */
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

    /** Removes an empty folder, and tells whether it is gone afterwards. */
    public static boolean removeFolder(Path folder) {
        return Libc.rmdir(Libc.text(folder)) == 0 || Libc.errno() == KernelException.ENOENT;
    }

    /**
     * Replaces one of jobfence's files by writing a temporary file and renaming it, so that a reader never sees a part.
     * The paths must be valid text, since they are passed on as UTF-8.
     */
    public static void replace(Path file, Path temporary, byte[] contents) throws KernelException {
        try (Descriptor out = Descriptor.forOverwriting(temporary)) {
            for (byte[] rest = contents; rest.length > 0; ) {
                long written = Libc.check(Libc.write(out.number(), rest, rest.length), "write", temporary);
                rest = Arrays.copyOfRange(rest, (int) written, rest.length);
            }
            Libc.check(Libc.rename(Libc.text(temporary), Libc.text(file)), "replace", file);
        } catch (KernelException failure) {
            Libc.unlink(Libc.text(temporary));
            throw failure;
        }
    }

    /** Removes a file. It is not an error if there is none. */
    public static void remove(Path file) throws KernelException {
        if (Libc.unlink(Libc.text(file)) < 0 && Libc.errno() != KernelException.ENOENT) {
            throw new KernelException("remove " + file, Libc.errno());
        }
    }

    public static boolean isWritable(Path path) {
        return Libc.access(Libc.text(path), WRITABLE) == 0;
    }

    /**
     * Tells whether a cgroup's device rules deny the device. They fail with EPERM, where file modes fail with EACCES.
     */
    public static boolean isDeniedByCgroup(Path device) {
        return Libc.access(Libc.text(device), READABLE | WRITABLE) < 0 && Libc.errno() == KernelException.EPERM;
    }

    public static boolean hasAttribute(Path path, String name) {
        return Libc.getxattr(Libc.text(path), Libc.text(name), new byte[8], 8) > 0;
    }
}
