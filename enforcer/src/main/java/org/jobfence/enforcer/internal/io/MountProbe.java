package org.jobfence.enforcer.internal.io;

import com.sun.jna.Native;
import com.sun.jna.NativeLibrary;
import com.sun.jna.Pointer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jobfence.enforcer.internal.control.IoBytes;
import org.jobfence.enforcer.internal.kernel.CurrentProcess;
import org.jobfence.enforcer.internal.kernel.KernelException;
import org.jobfence.numa.Bytes;
import org.jspecify.annotations.Nullable;

/**
 * Loads the eBPF program that counts each job's bytes by mount, through libbpf, and reads its maps. Attaching and
 * detaching may wait for the kernel, and are for one thread at a time.
 */
public final class MountProbe {
    // As in mounts.bpf.c, each slot has four words: a hash key, the mount's device and id, and two counts.
    private static final int SLOTS = 33;
    private static final int WORDS = 4;
    private static final int MARKS = 16384;
    private static final long ALWAYS = 0;
    private static final long UNLESS_PRESENT = 1;
    private static final int MAX_ERRNO = 4095;

    private final NativeLibrary libbpf;
    private final Pointer object;
    private final List<Pointer> links = new ArrayList<>();
    private final int map;
    private final int marksMap;
    private final int[] marks = new int[MARKS];

    private MountProbe(NativeLibrary libbpf, Pointer object) {
        this.libbpf = libbpf;
        this.object = object;
        map = number(libbpf, "bpf_object__find_map_fd_by_name", object, "jobs");
        marksMap = number(libbpf, "bpf_object__find_map_fd_by_name", object, "marks");
    }

    /** Loads and attaches the program. The message of a failure says what is missing, and who can fix it. */
    public static MountProbe load(Path program) throws IOException {
        if (CurrentProcess.UID != 0) {
            throw new IOException("only root's agent may load eBPF");
        } else if (!Files.exists(program)) {
            throw new IOException(
                    "jobfence was built without clang, so it has no probe; an administrator can install clang and build it again");
        } else if (!Files.exists(Path.of("/sys/kernel/btf/vmlinux"))) {
            throw new IOException("this kernel was built without type information (CONFIG_DEBUG_INFO_BTF)");
        }
        // RHEL 8 has only the second.
        NativeLibrary libbpf = library("libbpf.so.1")
                .or(() -> library("libbpf.so.0"))
                .orElseThrow(
                        () -> new IOException(
                                "neither libbpf.so.1 nor libbpf.so.0 is installed; an administrator can install libbpf 0.5 or later"));
        try {
            return open(libbpf, program);
        } catch (UnsatisfiedLinkError lacking) {
            throw new IOException("this libbpf is too old; an administrator can install 0.5 or later", lacking);
        }
    }

    private static MountProbe open(NativeLibrary libbpf, Path program) throws IOException {
        Pointer object = made(libbpf, "bpf_object__open_file", program.toString(), null);
        int status = number(libbpf, "bpf_object__load", object);
        if (status != 0) {
            throw refused(-status);
        }
        return new MountProbe(libbpf, object).attach();
    }

    /** Attaches all of the program's functions, unless that has been done. After a failure none is attached. */
    MountProbe attach() throws IOException {
        Pointer each = links.isEmpty() ? nextProgram(libbpf, object, null) : null;
        try {
            for (; each != null; each = nextProgram(libbpf, object, each)) {
                links.add(made(libbpf, "bpf_program__attach", each));
            }
            return this;
        } catch (IOException refused) {
            detach();
            throw refused;
        }
    }

    void detach() {
        links.forEach(link -> number(libbpf, "bpf_link__destroy", link));
        links.clear();
    }

    private static Optional<NativeLibrary> library(String name) {
        try {
            return Optional.of(NativeLibrary.getInstance(name));
        } catch (UnsatisfiedLinkError absent) {
            return Optional.empty();
        }
    }

    /** Calls a function that makes an object. Before 1.0, libbpf returns a negative errno in place of a null pointer. */
    private static Pointer made(NativeLibrary libbpf, String function, @Nullable Object... arguments)
            throws IOException {
        Pointer result = pointer(libbpf, function, arguments);
        if (result == null) {
            throw refused(Native.getLastError());
        }
        long address = Pointer.nativeValue(result);
        if (address < 0 && address >= -MAX_ERRNO) {
            throw refused((int) -address);
        }
        return result;
    }

    /** libbpf has the first of these functions from 0.6 on, and the second before 1.0. */
    private static @Nullable Pointer nextProgram(NativeLibrary libbpf, Pointer object, @Nullable Pointer previous) {
        try {
            return pointer(libbpf, "bpf_object__next_program", object, previous);
        } catch (UnsatisfiedLinkError older) {
            return pointer(libbpf, "bpf_program__next", previous, object);
        }
    }

    /**
     * Starts counting for a memory cgroup and its descendants, unless it is counted already. Returns nothing if the BPF
     * map is full.
     */
    public Optional<Counter> count(Path cgroup) {
        try {
            Counter counter = new Counter((Long) Files.getAttribute(cgroup, "unix:ino"));
            if (number(libbpf, "bpf_map_update_elem", map, counter.key, new long[SLOTS * WORDS], UNLESS_PRESENT) == 0) {
                mark(counter.key[0], 1);
            }
            return counter.read().map(counts -> counter);
        } catch (IOException gone) {
            return Optional.empty();
        }
    }

    /** One job's counts. */
    public final class Counter implements AutoCloseable {
        private final long[] key;

        private Counter(long cgroupId) {
            key = new long[] {cgroupId};
        }

        /**
         * Returns the bytes by mount. A key has the device number in its upper half and the mount id in its lower half;
         * key 0 is for all mounts that found no free slot.
         */
        Optional<Map<Long, IoBytes>> read() {
            long[] slots = new long[SLOTS * WORDS];
            if (number(libbpf, "bpf_map_lookup_elem", map, key, slots) != 0) {
                return Optional.empty();
            }
            Map<Long, IoBytes> counts = new HashMap<>();
            for (int at = 1; at < slots.length; at += WORDS) {
                if (slots[at + 1] != 0 || slots[at + 2] != 0) {
                    counts.merge(
                            slots[at], new IoBytes(new Bytes(slots[at + 1]), new Bytes(slots[at + 2])), IoBytes::plus);
                }
            }
            return Optional.of(counts);
        }

        @Override
        public void close() {
            if (number(libbpf, "bpf_map_delete_elem", map, key) == 0) {
                mark(key[0], -1);
            }
        }
    }

    private void mark(long cgroupId, int change) {
        int index = Math.floorMod(cgroupId, MARKS);
        marks[index] += change;
        number(libbpf, "bpf_map_update_elem", marksMap, new int[] {index}, new int[] {marks[index]}, ALWAYS);
    }

    private static IOException refused(int errno) {
        return new IOException("the kernel or libbpf refused the probe (" + KernelException.describe(errno)
                + "); it needs Linux 5.12 or later on x86-64, outside a container and without lockdown, and a libbpf"
                + " of 0.5 or later that can read this kernel's BTF");
    }

    private static @Nullable Pointer pointer(NativeLibrary library, String function, @Nullable Object... arguments) {
        return library.getFunction(function).invokePointer(arguments);
    }

    private static int number(NativeLibrary library, String function, @Nullable Object... arguments) {
        return library.getFunction(function).invokeInt(arguments);
    }
}
