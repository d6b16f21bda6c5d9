package org.jobfence.enforcer.internal.kernel;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import jnr.posix.POSIX;
import jnr.posix.POSIXFactory;
import jnr.posix.Passwd;

/** User look-ups. Loading jnr-posix takes longer than a job's whole start, so nothing on that path comes here. */
public final class Users {
    private static final POSIX POSIX_CALLS = POSIXFactory.getNativePOSIX();
    // A look-up may ask a directory server, and the agent waits meanwhile.
    private static final Map<Integer, String> NAMES = new ConcurrentHashMap<>();

    private Users() {}

    /** Returns the login name, or the number for a user who has none. */
    public static String name(int uid) {
        return NAMES.computeIfAbsent(uid, unknown -> {
            Passwd user = POSIX_CALLS.getpwuid(uid);
            return user == null ? Integer.toUnsignedString(uid) : user.getLoginName();
        });
    }

    /** Reads a login name or a number. */
    public static int uid(String name) {
        if (name.matches("[0-9]{1,10}")) {
            return (int) Long.parseLong(name);
        }
        Passwd user = POSIX_CALLS.getpwnam(name);
        if (user == null) {
            throw new IllegalArgumentException("there is no such user");
        }
        return (int) user.getUID();
    }
}
