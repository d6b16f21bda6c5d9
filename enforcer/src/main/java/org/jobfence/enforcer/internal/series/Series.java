package org.jobfence.enforcer.internal.series;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.jobfence.numa.Bytes;

/**
 * A job's use over its run time.
 *
 * @param start where the first span begins: zero, unless the job's enforcer was replaced
 * @param kill when jobfence or the kernel first began to kill
 */
public record Series(Duration start, List<Span> spans, Optional<Duration> kill) {
    public Series {
        spans = List.copyOf(spans);
        if (spans.isEmpty() || start.isNegative()) {
            throw new IllegalArgumentException("a series needs a span, and starts at 0 or later");
        }
        long before = start.toMillis();
        for (Span span : spans) {
            if (span.endMillis() < before) {
                throw new IllegalArgumentException("the times of a series must rise");
            }
            before = span.endMillis();
        }
    }

    public Duration end() {
        return Duration.ofMillis(spans.get(spans.size() - 1).endMillis());
    }

    public long startMillisOf(int index) {
        return index == 0 ? start.toMillis() : spans.get(index - 1).endMillis();
    }

    /** Makes it agree with a peak that is known better. One that the samples missed goes at the kill, or the end. */
    public Series withMemoryPeak(Bytes peak) {
        double most = (double) peak.count();
        boolean reached = spans.stream().anyMatch(span -> span.memoryBytes() >= most);
        long missedAt = Math.min(kill.orElse(end()).toMillis(), end().toMillis());
        List<Span> agreed = new ArrayList<>();
        for (Span span : spans) {
            boolean raised = !reached && span.endMillis() >= missedAt;
            agreed.add(raised || span.memoryBytes() > most ? span.withMemory(most) : span);
            reached |= raised;
        }
        return new Series(start, agreed, kill);
    }

    /** Returns the lowest count of busy CPUs that the job passed only in spans that make up this share of its time. */
    public Optional<Double> cpusPassedFor(double share) {
        List<Integer> busiestFirst = IntStream.range(0, spans.size())
                .filter(index -> spans.get(index).cpus().isKnown())
                .boxed()
                .sorted(Comparator.comparing(index -> -spans.get(index).cpus().peak()))
                .toList();
        double millisLeft = share * (double) end().minus(start).toMillis();
        for (int index : busiestFirst) {
            millisLeft -= (double) (spans.get(index).endMillis() - startMillisOf(index));
            if (millisLeft < 0) {
                return Optional.of((double) spans.get(index).cpus().peak());
            }
        }
        return Optional.empty();
    }
}
