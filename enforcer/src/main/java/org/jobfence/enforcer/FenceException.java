package org.jobfence.enforcer;

/** A fence was refused or could not be built. The message says what failed, why, and who can do what. */
public final class FenceException extends Exception {
    /** Creates a refusal. */
    public FenceException(String message) {
        super(message);
    }

    /** Creates a failure that {@code cause} led to. */
    public FenceException(String message, Throwable cause) {
        super(message, cause);
    }
}
