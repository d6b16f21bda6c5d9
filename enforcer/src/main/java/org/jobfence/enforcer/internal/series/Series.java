package org.jobfence.enforcer.internal.series;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jobfence.numa.Bytes;

/**
 * A job's use over its run time.
 *
 * @param start where the first span begins: zero, unless the job's enforcer was replaced
 * @param kill when jobfence or the kernel first began to kill
 * @param sustainedCpus the busy CPUs that it reached in a tenth of its run or more
 */
public record Series(Duration start, List<Span> spans, Optional<Duration> kill, Optional<Double> sustainedCpus) {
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
        return new Series(start, agreed, kill, sustainedCpus);
    }
}
