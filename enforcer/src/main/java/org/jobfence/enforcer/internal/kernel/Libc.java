package org.jobfence.enforcer.internal.kernel;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.jna.Native;
import com.sun.jna.NativeLibrary;
import com.sun.jna.Platform;
import com.sun.jna.Pointer;
import org.jspecify.annotations.Nullable;

/** The C calls that Java lacks. Each is looked up when first made: a proxy or a direct mapping slows the start. */
final class Libc {
    private static final NativeLibrary LIBRARY = NativeLibrary.getInstance(Platform.C_LIBRARY_NAME);

    private Libc() {}

    static int open(byte[] path, int flags, int mode) {
        return callForInt("open", path, flags, mode);
    }

    static int close(int descriptor) {
        return callForInt("close", descriptor);
    }

    static long read(int descriptor, byte[] buffer, long size) {
        return callForLong("read", descriptor, buffer, size);
    }

    static long pread(int descriptor, byte[] buffer, long size, long offset) {
        return callForLong("pread", descriptor, buffer, size, offset);
    }

    static long write(int descriptor, byte[] buffer, long size) {
        return callForLong("write", descriptor, buffer, size);
    }

    static int mkdir(byte[] path, int mode) {
        return callForInt("mkdir", path, mode);
    }

    static int rmdir(byte[] path) {
        return callForInt("rmdir", path);
    }

    static int access(byte[] path, int mode) {
        return callForInt("access", path, mode);
    }

    static long getxattr(byte[] path, byte[] name, byte[] value, long size) {
        return callForLong("getxattr", path, name, value, size);
    }

    static int flock(int descriptor, int operation) {
        return callForInt("flock", descriptor, operation);
    }

    static int futimens(int descriptor, long[] times) {
        return callForInt("futimens", descriptor, times);
    }

    static int eventfd(int initial, int flags) {
        return callForInt("eventfd", initial, flags);
    }

    static int epollCreate1(int flags) {
        return callForInt("epoll_create1", flags);
    }

    static int epollCtl(int epoll, int operation, int descriptor, byte[] event) {
        return callForInt("epoll_ctl", epoll, operation, descriptor, event);
    }

    static int epollWait(int epoll, byte[] events, int count, int millis) {
        return callForInt("epoll_wait", epoll, events, count, millis);
    }

    static long recvmsg(int socket, Pointer message, int flags) {
        return callForLong("recvmsg", socket, message, flags);
    }

    static long sendmsg(int socket, Pointer message, int flags) {
        return callForLong("sendmsg", socket, message, flags);
    }

    static int socket(int domain, int type) {
        return callForInt("socket", domain, type, 0);
    }

    static int bind(int socket, byte[] address, int size) {
        return callForInt("bind", socket, address, size);
    }

    static int connect(int socket, byte[] address, int size) {
        return callForInt("connect", socket, address, size);
    }

    static int listen(int socket, int backlog) {
        return callForInt("listen", socket, backlog);
    }

    static int accept4(int socket, int flags) {
        return callForInt("accept4", socket, null, null, flags);
    }

    static int fcntl(int descriptor, int command, int value) {
        return callForInt("fcntl", descriptor, command, value);
    }

    static int signalfd(long[] signals, int flags) {
        return callForInt("signalfd", -1, signals, flags);
    }

    static int getsockopt(int socket, int level, int name, int[] value, int[] size) {
        return callForInt("getsockopt", socket, level, name, value, size);
    }

    static int setsockopt(int socket, int level, int name, int[] value, int size) {
        return callForInt("setsockopt", socket, level, name, value, size);
    }

    static int schedSetaffinity(int thread, long size, long[] mask) {
        return callForInt("sched_setaffinity", thread, size, mask);
    }

    static int schedGetaffinity(int thread, long size, long[] mask) {
        return callForInt("sched_getaffinity", thread, size, mask);
    }

    static int prlimit(int pid, int resource, long @Nullable [] wanted, long @Nullable [] before) {
        return callForInt("prlimit", pid, resource, wanted, before);
    }

    static int kill(int pid, int signal) {
        return callForInt("kill", pid, signal);
    }

    static long signal(int signal, long handler) {
        return callForLong("signal", signal, handler);
    }

    static int getpid() {
        return callForInt("getpid");
    }

    static int geteuid() {
        return callForInt("geteuid");
    }

    static int getpagesize() {
        return callForInt("getpagesize");
    }

    static int klogctl(int action, byte[] buffer, int size) {
        return callForInt("klogctl", action, buffer, size);
    }

    static long syscall(long number, long first, long second, long third, long fourth) {
        return callForLong("syscall", number, first, second, third, fourth);
    }

    static String strerror(int errno) {
        return LIBRARY.getFunction("strerror").invokeString(new Object[] {errno}, false);
    }

    static void exit(int status) {
        callForInt("_exit", status);
    }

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

    private static int callForInt(String name, @Nullable Object... arguments) {
        return LIBRARY.getFunction(name).invokeInt(arguments);
    }

    private static long callForLong(String name, @Nullable Object... arguments) {
        return LIBRARY.getFunction(name).invokeLong(arguments);
    }
}
