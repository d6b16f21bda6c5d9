package org.jobfence.tests.harness;

import java.util.stream.Stream;

/** The kernel that all guests of a run boot, by its name in {@code tests/guest --linux}. */
public final class GuestLinux {
    static final String NAME = System.getProperty("jobfence.linux", "6.1");

    private GuestLinux() {}

    /** Tells whether guests have what came with this version of Linux. */
    public static boolean isAtLeast(String version) {
        String own = NAME.endsWith("-reduced") ? "4.18" : NAME.replaceFirst("-.*", "");
        return Runtime.Version.parse(own).compareTo(Runtime.Version.parse(version)) >= 0;
    }

    /** Returns a sandboxed job's lines, less the warning that it gets on a kernel without seccomp listeners. */
    public static Stream<String> withoutSocketWarning(String output) {
        return output.lines().filter(line -> isAtLeast("5.9") || !line.contains("cannot create Unix sockets"));
    }

    public static boolean isArm() {
        return NAME.endsWith("-arm64");
    }
}
