package org.jobfence.launcher.internal.scheduler;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jobfence.enforcer.Limits;
import org.jobfence.enforcer.Resource;
import org.jobfence.enforcer.internal.plan.Pinning;
import org.jobfence.launcher.internal.request.Phrasing;
import org.jobfence.launcher.internal.request.Wish;
import org.jobfence.numa.Bytes;
import org.jobfence.numa.IdSet;

/**
 * This host's share of a scheduler's request.
 *
 * @param warnings for the owner, as the job starts
 * @param advice by the report key of a limit, what to say if that limit kills the job
 * @param gap why the request is only partly known
 */
public record Grant(Wish wish, List<String> warnings, Map<String, String> advice, Optional<String> gap) {
    public static final Grant NOTHING = new Grant(Wish.NOTHING, List.of(), Map.of(), Optional.empty());

    public Limits limits() {
        return wish.limits();
    }

    public <T> Grant with(Resource<T> resource, T value, String origin) {
        return withLimits(limits().with(resource, value, origin));
    }

    public Grant without(Resource<?> resource) {
        return withLimits(limits().without(resource));
    }

    /** Lets jobfence's own options have the last word. */
    public Grant overriddenBy(Wish options) {
        Limits limits = limits();
        Map<String, String> kept = new TreeMap<>(advice);
        boolean pinned = options.slots().isPresent() || Pinning.isAskedIn(options.limits());
        for (Resource<?> resource : Resource.all()) {
            if (options.limits().has(resource)) {
                limits = copy(resource, options.limits(), limits);
                kept.remove(resource.key());
            } else if ((pinned && Pinning.askedIn(limits).contains(resource))
                    || (resource == Resource.GPU_IDS && options.limits().has(Resource.GPUS))
                    || (resource == Resource.MEMORY_RESERVATION && options.reservesMemory())) {
                limits = limits.without(resource);
            }
        }
        return new Grant(
                new Wish(limits, options.memoryPerCore(), pinned ? options.slots() : wish.slots()),
                warnings,
                kept,
                gap);
    }

    /** No slots at all is a job that is not pinned. */
    public Grant withSlots(long count, String origin) {
        Optional<Wish.Slots> slots =
                count > 0 ? Optional.of(new Wish.Slots(Amounts.count(count), origin)) : Optional.empty();
        return new Grant(new Wish(limits(), wish.memoryPerCore(), slots), warnings, advice, gap);
    }

    /**
     * No GPUs at all is a job that asks for none.
     *
     * @param chosen the scheduler's numbers for them. A submitter's own variable can show through, so they count only
     *     if they are as many
     */
    public Grant withGpus(long count, String origin, IdSet chosen) {
        Grant counted = count > 0 ? with(Resource.GPUS, Amounts.count(count), origin) : this;
        return count > 0 && chosen.size() == count
                ? counted.with(Resource.GPU_IDS, chosen, "the scheduler's choice, for " + origin)
                : counted;
    }

    /** A limit of zero is none, to every scheduler. */
    public Grant withTime(Resource<Duration> resource, Duration limit, String origin, String doubled) {
        return limit.isZero() ? this : with(resource, limit, origin).askingNext(resource, doubled);
    }

    /** Lowers the memory limit to this, and the reservation with it. */
    public Grant withMemoryAtMost(Bytes most, String origin) {
        if (limits().get(Resource.MEMORY).filter(limit -> !limit.exceeds(most)).isPresent()) {
            return this;
        }
        Grant lowered = with(Resource.MEMORY, most, origin);
        return limits().get(Resource.MEMORY_RESERVATION)
                        .filter(reserved -> reserved.exceeds(most))
                        .isPresent()
                ? lowered.with(
                        Resource.MEMORY_RESERVATION,
                        most,
                        limits().origin(Resource.MEMORY_RESERVATION).orElse("") + ", cut to the memory limit")
                : lowered;
    }

    /** Applies a limit on memory and swap together. */
    public Grant withVirtualMemory(Bytes most, String origin) {
        Grant limited = withMemoryAtMost(most, origin);
        return limited.with(
                Resource.SWAP,
                most.minus(limited.limits().get(Resource.MEMORY).orElseThrow()),
                origin + ", less the memory limit");
    }

    /** Notes how to ask for twice as much, in the scheduler's own words. */
    public Grant askingNext(Resource<?> resource, String doubled) {
        return advising(resource, "Next time ask for more, such as " + doubled + ".");
    }

    /** Notes how to ask for other cores and memory, for the advice after the job. */
    public Grant phrased(Phrasing phrasing) {
        return noting(Phrasing.KEY, phrasing.stored());
    }

    public Grant advising(Resource<?> resource, String sentences) {
        return noting(resource.key(), sentences);
    }

    private Grant noting(String key, String text) {
        Map<String, String> more = new TreeMap<>(advice);
        more.put(key, text);
        return new Grant(wish, warnings, more, gap);
    }

    public Grant warning(String warning) {
        return new Grant(
                wish, Stream.concat(warnings.stream(), Stream.of(warning)).toList(), advice, gap);
    }

    public Grant lacking(String problem) {
        return new Grant(
                wish,
                warnings,
                advice,
                Optional.of("the scheduler could not be asked for the job's request (" + problem
                        + "), so only the limits that its environment shows are known."
                        + " An administrator can check scheduler.path in the site config."));
    }

    /** Returns the warnings, with the gap first. */
    public List<String> allWarnings() {
        return Stream.concat(gap.stream(), warnings.stream()).toList();
    }

    private static <T> Limits copy(Resource<T> resource, Limits from, Limits to) {
        return to.with(
                resource,
                from.get(resource).orElseThrow(),
                from.origin(resource).orElseThrow());
    }

    private Grant withLimits(Limits changed) {
        return new Grant(new Wish(changed, wish.memoryPerCore(), wish.slots()), warnings, advice, gap);
    }
}
