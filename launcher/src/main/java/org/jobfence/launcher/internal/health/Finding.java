package org.jobfence.launcher.internal.health;

/**
 * What one check found.
 *
 * @param detail a clause, with what was measured and what was expected
 */
public record Finding(Status status, String detail) {
    /** In the order of a report. */
    public enum Status {
        FAILED,
        /** It failed, but the site has said that this does not make the node unfit. */
        WARNING,
        NOT_RUN,
        PASSED
    }

    public static Finding passed(String detail) {
        return new Finding(Status.PASSED, detail);
    }

    public static Finding failed(String detail) {
        return new Finding(Status.FAILED, detail);
    }

    public static Finding notRun(String why) {
        return new Finding(Status.NOT_RUN, why);
    }

    /** Passes with what was measured, or fails with what was expected too. */
    static Finding of(boolean holds, String measured, String expected) {
        return holds ? passed(measured) : failed(measured + "; expected " + expected);
    }

    public boolean isFailure() {
        return status == Status.FAILED;
    }

    public Finding tolerated() {
        return isFailure() ? new Finding(Status.WARNING, detail) : this;
    }
}
