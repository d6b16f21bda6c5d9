package org.jobfence.launcher.internal.scheduler;

import java.util.Optional;

/**
 * What came of reading a file or running a command.
 *
 * @param problem a clause for a message; empty text if all went well
 */
public record Reply(String output, String problem, boolean missing) {
    public static Reply of(String output) {
        return new Reply(output, "", false);
    }

    public static Reply failed(String problem) {
        return new Reply("", problem, false);
    }

    public static Reply notFound(String name) {
        return new Reply("", name + " was not found", true);
    }

    /** Returns the output with plain line ends, if all went well. */
    public Optional<String> text() {
        return problem.isEmpty() ? Optional.of(output.replace("\r\n", "\n")) : Optional.empty();
    }

    /** Says why the output is of no use. */
    public String problemOr(String otherwise) {
        return problem.isEmpty() ? otherwise : problem;
    }
}
