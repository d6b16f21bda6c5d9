package org.jobfence.enforcer.internal.control;

/**
 * Running counts of out-of-memory events.
 *
 * @param ownLimit times that the job's own limit was met with nothing to reclaim
 * @param outerLimit the same for the cgroups around it
 * @param kills its processes killed for memory, by any limit but that of a fence inside it
 * @param nearbyKills kills in a cgroup that the job shares with others, so perhaps not its own
 */
public record OomCounts(long ownLimit, long outerLimit, long kills, long nearbyKills) {}
