package org.jobfence.enforcer.internal.io;

import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import org.jobfence.numa.Bytes;

/**
 * A job's I/O so far. What is absent could not be measured.
 *
 * @param calls what its read and write calls moved, to pipes and terminals too
 * @param storage what it fetched from storage or a file server, and has sent or will send there
 * @param rate of {@link #total}: now, or for a job that has ended, on average
 */
public record IoFigures(
        Optional<Traffic> calls,
        Optional<Traffic> storage,
        Optional<List<Flow>> mounts,
        Optional<List<Flow>> devices,
        Traffic rate,
        Traffic peakRate) {
    public static final IoFigures UNKNOWN = new IoFigures(
            Optional.empty(), Optional.empty(), Optional.empty(), Optional.empty(), Traffic.NONE, Traffic.NONE);

    /** Returns the traffic with files where that is known, and else that of all calls. */
    public Optional<Traffic> total() {
        return mounts.map(flows -> flows.stream().map(Flow::total).reduce(Traffic.NONE, Traffic::plus))
                .or(() -> calls);
    }

    public boolean isKnown() {
        return total().isPresent() || storage.isPresent() || devices.isPresent();
    }

    public Optional<Bytes> writtenTo(Predicate<Flow> mount) {
        return mounts.map(flows ->
                flows.stream().filter(mount).map(flow -> flow.total().written()).reduce(Bytes.ZERO, Bytes::plus));
    }

    /** Returns these figures with the rates at which they have grown since the earlier ones. */
    public IoFigures ratedSince(IoFigures earlier, Duration time) {
        Traffic now = total().orElse(Traffic.NONE)
                .minus(earlier.total().orElse(Traffic.NONE))
                .perSecondOver(time);
        return new IoFigures(
                calls,
                storage,
                mounts.map(flows -> rated(flows, earlier.mounts.orElse(List.of()), time)),
                devices.map(flows -> rated(flows, earlier.devices.orElse(List.of()), time)),
                now,
                now.max(peakRate).max(earlier.peakRate));
    }

    public IoFigures withPeakAtLeast(Traffic least) {
        return new IoFigures(calls, storage, mounts, devices, rate, peakRate.max(least));
    }

    private static List<Flow> rated(List<Flow> flows, List<Flow> earlier, Duration time) {
        return flows.stream()
                .map(flow -> flow.at(flow.total()
                        .minus(earlier.stream()
                                .filter(old -> old.name().equals(flow.name()))
                                .map(Flow::total)
                                .findFirst()
                                .orElse(Traffic.NONE))
                        .perSecondOver(time)))
                .toList();
    }
}
