package org.jobfence.enforcer.internal.series;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import org.jobfence.enforcer.internal.io.Traffic;
import org.jobfence.enforcer.internal.policy.CpuLoad;
import org.jobfence.numa.Bytes;
import org.jspecify.annotations.Nullable;

/** Builds a job's series from its samples. When it is full, neighbours merge in pairs and keep their peaks. */
public final class Timeline {
    public static final int MOST_SPANS = 120;

    // The kernel counts CPU time in ticks, so over less a rate is mostly noise.
    private static final long SHORTEST_MILLIS = 100;
    // Both lie just under the pace of a cgroup's samples. Polling samples more often, and its counters are dear.
    private static final long LONGEST_MILLIS = 900;
    private static final int READINGS_PER_AGE = 25;

    private final BusyTimes busyTimes = new BusyTimes();
    private List<Span> spans = new ArrayList<>();
    private long cellMillis = SHORTEST_MILLIS;
    private long startMillis;
    private @Nullable Reading last;
    private double latestMemory = Double.NaN;
    private double memorySinceLast = Double.NaN;
    private Optional<Duration> kill = Optional.empty();

    /** A job's counters at one point of its run time. */
    public record Reading(Duration at, Optional<Duration> cpuTime, Optional<Traffic> io) {
        private static final Reading AT_BIRTH =
                new Reading(Duration.ZERO, Optional.of(Duration.ZERO), Optional.of(Traffic.NONE));
    }

    /** Begins at the job's start, or for a job that has been running unseen, at the first reading. */
    public Timeline(boolean fromBirth) {
        last = fromBirth ? Reading.AT_BIRTH : null;
    }

    public void noteMemory(Bytes needed) {
        latestMemory = (double) needed.count();
        memorySinceLast = Span.higher(memorySinceLast, latestMemory);
    }

    /** The first one counts. */
    public void noteKill(Duration at) {
        kill = kill.isPresent() ? kill : Optional.of(at);
    }

    /** Tells whether it is time for a reading. */
    public boolean isDue(Duration at) {
        long before = last == null ? 0 : last.at.toMillis();
        return last == null
                || at.toMillis() - before
                        >= Math.max(SHORTEST_MILLIS, Math.min(LONGEST_MILLIS, before / READINGS_PER_AGE));
    }

    /** Takes a reading that {@link #isDue}. */
    public void add(Reading now) {
        if (last == null) {
            startMillis = now.at.toMillis();
        } else {
            Span span = span(last, now);
            busyTimes.add(span.cpus(), span.endMillis() - last.at.toMillis());
            append(spans, span);
            memorySinceLast = Double.NaN;
        }
        last = now;
        // The last place is for what follows the last reading.
        while (spans.size() >= MOST_SPANS) {
            cellMillis *= 2;
            List<Span> fewer = new ArrayList<>(MOST_SPANS);
            spans.forEach(span -> append(fewer, span));
            spans = fewer;
        }
    }

    /** Returns the series up to this reading; none for a job that was never sampled. */
    public Optional<Series> until(Reading now) {
        if (last == null || (spans.isEmpty() && Double.isNaN(latestMemory))) {
            return Optional.empty();
        }
        List<Span> all = new ArrayList<>(spans);
        Span rest = span(last, now);
        if (all.isEmpty() || rest.endMillis() - last.at.toMillis() >= SHORTEST_MILLIS) {
            all.add(rest);
        } else {
            mergeIntoLast(all, withoutPeakRates(rest));
        }
        return Optional.of(new Series(Duration.ofMillis(startMillis), all, kill, busyTimes.sustained()));
    }

    private Span span(Reading from, Reading to) {
        // The samples go on while what a job left behind is killed, which is after its run time has ended.
        long millis = Math.max(0, to.at.toMillis() - from.at.toMillis());
        return new Span(
                from.at.toMillis() + millis,
                Double.isNaN(memorySinceLast) ? latestMemory : memorySinceLast,
                Rate.of(seconds(to.cpuTime) - seconds(from.cpuTime), millis),
                Rate.of(bytes(to.io, Traffic::read) - bytes(from.io, Traffic::read), millis),
                Rate.of(bytes(to.io, Traffic::written) - bytes(from.io, Traffic::written), millis));
    }

    /** Spans that end in the same cell of run time are one. */
    private void append(List<Span> to, Span span) {
        if (!to.isEmpty() && cellOf(to.get(to.size() - 1)) == cellOf(span)) {
            mergeIntoLast(to, span);
        } else {
            to.add(span);
        }
    }

    private long cellOf(Span span) {
        return (span.endMillis() - startMillis - 1) / cellMillis;
    }

    private void mergeIntoLast(List<Span> to, Span span) {
        int index = to.size() - 1;
        to.set(
                index,
                to.get(index)
                        .followedBy(
                                span,
                                index == 0 ? startMillis : to.get(index - 1).endMillis()));
    }

    /** What happened in too short a time adds to the means alone. */
    private static Span withoutPeakRates(Span brief) {
        return new Span(
                brief.endMillis(),
                brief.memoryBytes(),
                new Rate(brief.cpus().mean(), 0),
                new Rate(brief.read().mean(), 0),
                new Rate(brief.written().mean(), 0));
    }

    private static double seconds(Optional<Duration> time) {
        return time.isPresent() ? CpuLoad.seconds(time.get()) : Double.NaN;
    }

    private static double bytes(Optional<Traffic> traffic, Function<Traffic, Bytes> way) {
        return traffic.isPresent() ? (double) way.apply(traffic.get()).count() : Double.NaN;
    }
}
