package org.jobfence.enforcer.internal.io;

import java.time.Duration;
import org.jobfence.numa.Bytes;

/** Bytes read and written, or so many each second. */
public record Traffic(Bytes read, Bytes written) {
    public static final Traffic NONE = new Traffic(Bytes.ZERO, Bytes.ZERO);

    public Traffic plus(Traffic other) {
        return new Traffic(read.plus(other.read), written.plus(other.written));
    }

    /** Stops at zero. */
    public Traffic minus(Traffic other) {
        return new Traffic(read.minus(other.read), written.minus(other.written));
    }

    public Traffic max(Traffic other) {
        return new Traffic(read.max(other.read), written.max(other.written));
    }

    public Traffic perSecondOver(Duration time) {
        double seconds = Math.max(1e-3, (double) time.toNanos() / 1e9);
        return new Traffic(
                new Bytes(Math.round((double) read.count() / seconds)),
                new Bytes(Math.round((double) written.count() / seconds)));
    }

    public boolean isNone() {
        return read.count() == 0 && written.count() == 0;
    }
}
