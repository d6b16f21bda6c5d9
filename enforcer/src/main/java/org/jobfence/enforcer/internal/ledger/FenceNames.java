package org.jobfence.enforcer.internal.ledger;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jobfence.enforcer.internal.cgroup.CgroupDir;

/**
 * The names of one ledger's fences. Each tells its job, its owner and its ledger, so that a fence can be found when its
 * entry is damaged or was never written.
 */
public final class FenceNames {
    private final String ledgerHash;

    /** Two containers may have a ledger at the same path, so the folder's file system counts too. */
    FenceNames(Path folder) {
        ledgerHash = hex((folder + " " + deviceOf(folder) + " " + PidScope.OURS.pidNamespace()).hashCode());
    }

    /** Returns how the name of this job's fence starts. Up to four random hex digits follow. */
    public String prefix(JobKey key) {
        return CgroupDir.FENCE_PREFIX + key.id() + "." + ledgerHash + hex(key.uid());
    }

    /** Returns the job that a fence of this name was made for; nothing if it is not of this ledger. */
    public Optional<JobKey> keyOf(String name) {
        Matcher parts = Pattern.compile(CgroupDir.FENCE_PREFIX + "(.+)\\." + ledgerHash + "([0-9a-f]{8})[0-9a-f]{1,4}")
                .matcher(name);
        return parts.matches() && JobKey.isPlain(parts.group(1))
                ? Optional.of(new JobKey(Integer.parseUnsignedInt(parts.group(2), 16), parts.group(1)))
                : Optional.empty();
    }

    private static String hex(int value) {
        return Long.toHexString(1L << 32 | Integer.toUnsignedLong(value)).substring(1);
    }

    private static Object deviceOf(Path folder) {
        try {
            return Files.getAttribute(folder, "unix:dev");
        } catch (IOException noFolder) {
            return "";
        }
    }
}
