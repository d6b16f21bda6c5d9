package org.jobfence.launcher.internal.scheduler;

/**
 * This host's name.
 *
 * @param given whether {@code --host} says it, so that it must be among the job's hosts
 */
public record HostName(String name, boolean given) {
    /** Schedulers and kernels differ on whether a name has its domain. */
    public boolean is(String other) {
        return name.equalsIgnoreCase(other)
                || (!isAddress(other) && withoutDomain(name).equalsIgnoreCase(withoutDomain(other)));
    }

    private static boolean isAddress(String host) {
        return host.matches("[0-9.]+");
    }

    private static String withoutDomain(String host) {
        int dot = host.indexOf('.');
        return dot < 0 ? host : host.substring(0, dot);
    }
}
