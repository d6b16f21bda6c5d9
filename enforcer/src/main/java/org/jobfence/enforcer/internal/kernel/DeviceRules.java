package org.jobfence.enforcer.internal.kernel;

import com.sun.jna.Memory;
import com.sun.jna.Pointer;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;

/** Device rules on cgroup v2, which are BPF programs and show in no file. */
public final class DeviceRules {
    private static final Map<String, Integer> BPF_CALL =
            Map.of("amd64", 321, "aarch64", 280, "riscv64", 280, "ppc64le", 361, "s390x", 351);
    private static final int PROG_QUERY = 16;
    private static final int CGROUP_DEVICE = 6;
    // Newer kernels write beyond the fields that we pass.
    private static final int ATTRIBUTES_SIZE = 128;
    private static final int ATTRIBUTES_PASSED = 32;
    private static final int COUNT_AT = 24;

    private DeviceRules() {}

    /** Tells whether the cgroup itself has such rules; nothing if we may not ask, as only root may. */
    public static Optional<Boolean> areOn(Path cgroup) {
        Integer call = BPF_CALL.get(System.getProperty("os.arch", ""));
        if (call == null) {
            return Optional.empty();
        }
        try (Descriptor folder = Descriptor.forReading(cgroup);
                Memory attributes = new Memory(ATTRIBUTES_SIZE)) {
            attributes.clear();
            attributes.setInt(0, folder.number());
            attributes.setInt(Integer.BYTES, CGROUP_DEVICE);
            return Libc.syscall(call, PROG_QUERY, Pointer.nativeValue(attributes), ATTRIBUTES_PASSED, 0) < 0
                    ? Optional.empty()
                    : Optional.of(attributes.getInt(COUNT_AT) > 0);
        } catch (KernelException gone) {
            return Optional.empty();
        }
    }
}
