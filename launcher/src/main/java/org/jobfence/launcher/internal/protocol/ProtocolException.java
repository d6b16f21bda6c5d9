package org.jobfence.launcher.internal.protocol;

import java.io.IOException;

/** A front sent what no front of this version would. */
public final class ProtocolException extends IOException {
    public ProtocolException(String message) {
        super(message);
    }
}
