package org.jobfence.enforcer.internal.kernel;

import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import jnr.posix.POSIX;
import jnr.posix.POSIXFactory;
import jnr.posix.Passwd;

/** User look-ups. Loading jnr-posix takes longer than a job's whole start, so nothing on that path comes here. */
public final class Users {
    private static final POSIX POSIX_CALLS = POSIXFactory.getNativePOSIX();
    private static final int MOST_GROUPS = 65_536;
    // A look-up may ask a directory server, and its caller waits meanwhile.
    private static final Map<Integer, String> NAMES = new ConcurrentHashMap<>();
    private static final Map<Integer, Optional<String>> HOMES = new ConcurrentHashMap<>();

    private Users() {}

    /** Returns the login name, or the number for a user who has none. A known name waits for no other's look-up. */
    public static String name(int uid) {
        String known = NAMES.get(uid);
        return known == null ? lookUpName(uid) : known;
    }

    /** Like every look-up here it takes the lock, since the C library has one buffer for all answers. */
    private static synchronized String lookUpName(int uid) {
        Passwd user = POSIX_CALLS.getpwuid(uid);
        String name = user == null ? Integer.toUnsignedString(uid) : user.getLoginName();
        NAMES.put(uid, name);
        return name;
    }

    /** Returns the home folder that the user database gives. */
    public static Optional<String> home(int uid) {
        return HOMES.containsKey(uid) ? HOMES.get(uid) : lookUpHome(uid);
    }

    private static synchronized Optional<String> lookUpHome(int uid) {
        return HOMES.computeIfAbsent(
                uid, unknown -> Optional.ofNullable(POSIX_CALLS.getpwuid(uid)).map(Passwd::getHome));
    }

    /** The ids that a user's processes have. */
    public record Identity(int uid, int gid, List<Integer> groups) {}

    public static synchronized Identity identity(int uid) {
        Passwd user = POSIX_CALLS.getpwuid(uid);
        if (user == null) {
            throw new IllegalArgumentException("there is no such user");
        }
        int[] groups = new int[MOST_GROUPS];
        int count = Libc.getgrouplist(
                Libc.text(user.getLoginName()), (int) user.getGID(), groups, new int[] {groups.length});
        return new Identity(
                uid,
                (int) user.getGID(),
                Arrays.stream(groups, 0, Math.max(0, count)).boxed().toList());
    }

    /** Reads a login name or a number. */
    public static synchronized int uid(String name) {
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
