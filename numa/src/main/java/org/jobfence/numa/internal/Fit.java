package org.jobfence.numa.internal;

/** The answer to a demand. Its texts are clauses for the user, with no full stop. */
public sealed interface Fit {
    /** The job can start now. */
    record Placed(Placement placement) implements Fit {}

    /** The job would fit if others ended. */
    record Busy(String shortage) implements Fit {}

    /** The job would not fit even if it were alone. */
    record Impossible(String why) implements Fit {}
}
