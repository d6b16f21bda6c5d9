package org.jobfence.launcher.internal.health;

import java.util.Comparator;
import java.util.List;
import java.util.stream.Collectors;

/**
 * What came of telling the scheduler about the node's health.
 *
 * @param detail a clause for a message
 */
public record Marking(Action action, String detail) {
    /** Of several, the first that applies describes the whole. */
    public enum Action {
        /** A command of the scheduler's failed. */
        FAILED,
        OFFLINED,
        RESUMED,
        /** Someone else has it out of service. */
        LEFT_ALONE,
        NONE
    }

    static Marking of(List<Marking> parts) {
        Action action = parts.stream()
                .map(Marking::action)
                .min(Comparator.naturalOrder())
                .orElse(Action.NONE);
        return new Marking(action, parts.stream().map(Marking::detail).collect(Collectors.joining("; ")));
    }
}
