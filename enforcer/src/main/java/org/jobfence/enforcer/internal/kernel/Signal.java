package org.jobfence.enforcer.internal.kernel;

import java.util.List;
import java.util.Locale;

/** A signal by its Linux number. */
public record Signal(int number) {
    public static final Signal HANGUP = new Signal(1);
    public static final Signal INTERRUPT = new Signal(2);
    public static final Signal KILL = new Signal(9);
    public static final Signal USER_2 = new Signal(12);
    public static final Signal TERMINATE = new Signal(15);
    public static final Signal CONTINUE = new Signal(18);
    public static final Signal STOP = new Signal(19);

    private static final List<String> NAMES =
            List.of(("HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT CHLD CONT STOP TSTP "
                            + "TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS")
                    .split(" ", -1));

    public Signal {
        if (number < 1 || number > 64) {
            throw new IllegalArgumentException("signals are numbered from 1 to 64");
        }
    }

    /** Reads {@code TERM}, {@code sigterm} or {@code 15}. */
    public static Signal parse(String text) {
        String name = text.strip().toUpperCase(Locale.ROOT);
        int index = NAMES.indexOf(name.startsWith("SIG") ? name.substring(3) : name);
        if (index >= 0) {
            return new Signal(index + 1);
        }
        if (name.matches("[0-9]{1,9}")) {
            return new Signal(Integer.parseInt(name));
        }
        throw new IllegalArgumentException("that is not a signal; write one such as TERM, USR2 or 15");
    }

    @Override
    public String toString() {
        return number <= NAMES.size() ? "SIG" + NAMES.get(number - 1) : "signal " + number;
    }
}
