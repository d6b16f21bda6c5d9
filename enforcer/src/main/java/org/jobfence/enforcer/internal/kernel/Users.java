package org.jobfence.enforcer.internal.kernel;

import jnr.posix.POSIX;
import jnr.posix.POSIXFactory;
import jnr.posix.Passwd;

/** User look-ups. Loading jnr-posix takes longer than a job's whole start, so nothing on that path comes here. */
public final class Users {
    private static final POSIX POSIX_CALLS = POSIXFactory.getNativePOSIX();

    private Users() {}

    /** Returns the login name, or the number for a user who has none. */
    public static String name(int uid) {
        Passwd user = POSIX_CALLS.getpwuid(uid);
        return user == null ? Integer.toString(uid) : user.getLoginName();
    }
}
