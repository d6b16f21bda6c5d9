package org.jobfence.enforcer.internal.outcome;

import org.jobfence.enforcer.internal.kernel.KernelException;
import org.jobfence.enforcer.internal.kernel.Signal;

/** How a job's main process ended. */
public sealed interface Ending {
    record Exited(int code) implements Ending {}

    record Signalled(Signal signal) implements Ending {}

    /** Its command could not be executed. */
    record NotStarted(int errno) implements Ending {}

    /** Nobody saw it end: its parent was lost, or it cannot be killed. */
    record Unseen() implements Ending {}

    static Ending ofWaitStatus(int status) {
        int signal = status & 0x7f;
        return signal == 0 ? new Exited(status >> 8 & 0xff) : new Signalled(new Signal(signal));
    }

    /** Returns the status as a shell gives it. */
    default int exitCode() {
        if (this instanceof Exited exited) {
            return exited.code();
        } else if (this instanceof NotStarted failed) {
            return failed.errno() == KernelException.ENOENT ? 127 : 126;
        }
        return 128 + (this instanceof Signalled signalled ? signalled.signal() : Signal.KILL).number();
    }
}
