package org.jobfence.enforcer.internal.kernel;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.jna.Native;
import com.sun.jna.NativeLibrary;
import com.sun.jna.Platform;
import com.sun.jna.Pointer;
import org.jspecify.annotations.Nullable;

/** The C calls that Java lacks. Mapped directly, which links far faster than an interface proxy. */
final class Libc {
    static {
        Native.register(Libc.class, NativeLibrary.getInstance(Platform.C_LIBRARY_NAME));
    }

    private Libc() {}

    static native int open(byte[] path, int flags, int mode);

    static native int close(int descriptor);

    static native long read(int descriptor, byte[] buffer, long size);

    static native long pread(int descriptor, byte[] buffer, long size, long offset);

    static native long write(int descriptor, byte[] buffer, long size);

    static native int mkdir(byte[] path, int mode);

    static native int rmdir(byte[] path);

    static native int access(byte[] path, int mode);

    static native long getxattr(byte[] path, byte[] name, byte[] value, long size);

    static native int flock(int descriptor, int operation);

    static native int eventfd(int initial, int flags);

    static native int epoll_create1(int flags);

    static native int epoll_ctl(int epoll, int operation, int descriptor, byte[] event);

    static native int epoll_wait(int epoll, byte[] events, int count, int millis);

    static native long recvmsg(int socket, Pointer message, int flags);

    static native long sendmsg(int socket, Pointer message, int flags);

    static native int getsockopt(int socket, int level, int name, int[] value, int[] size);

    static native int setsockopt(int socket, int level, int name, int[] value, int size);

    static native int sched_setaffinity(int thread, long size, long[] mask);

    static native int sched_getaffinity(int thread, long size, long[] mask);

    static native int prlimit(int pid, int resource, long @Nullable [] wanted, long @Nullable [] before);

    static native int kill(int pid, int signal);

    static native long signal(int signal, long handler);

    static native int getpid();

    static native int geteuid();

    static native int getpagesize();

    static native int klogctl(int action, byte[] buffer, int size);

    static native long syscall(long number, long first, long second, long third, long fourth);

    static native String strerror(int errno);

    static native void _exit(int status);

    static int errno() {
        return Native.getLastError();
    }

    static byte[] text(Object value) {
        return (value + "\0").getBytes(UTF_8);
    }

    /** Passes a call's result through, or throws for its errno. */
    static long check(long result, String action, Object subject) throws KernelException {
        if (result < 0) {
            int errno = errno();
            throw new KernelException(action + " " + subject, errno);
        }
        return result;
    }
}
