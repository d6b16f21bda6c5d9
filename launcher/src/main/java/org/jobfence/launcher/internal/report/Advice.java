package org.jobfence.launcher.internal.report;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;
import org.jobfence.enforcer.Limits;
import org.jobfence.enforcer.Reason;
import org.jobfence.enforcer.Resource;
import org.jobfence.enforcer.internal.ledger.Cause;
import org.jobfence.enforcer.internal.ledger.Entry;
import org.jobfence.enforcer.internal.ledger.Holder;
import org.jobfence.enforcer.internal.outcome.Verdict;
import org.jobfence.enforcer.internal.plan.Wording;
import org.jobfence.enforcer.internal.policy.Measure;
import org.jobfence.enforcer.internal.policy.Rule;
import org.jobfence.enforcer.internal.policy.Violation;
import org.jobfence.launcher.internal.request.Durations;
import org.jobfence.launcher.internal.request.Phrasing;
import org.jobfence.launcher.internal.request.Sizes;
import org.jobfence.numa.Bytes;

/** What to ask for next time, as options that the site would accept. */
public final class Advice {
    private static final String LABEL = "advice_on_";
    static final Bytes LEAST_USEFUL = Bytes.mebibytes(16);

    private Advice() {}

    /** Returns labels that keep advice in a scheduler's words with the job, from sentences by the report key of a limit. */
    public static Map<String, String> labels(Map<String, String> advice) {
        Map<String, String> labels = new TreeMap<>();
        advice.forEach((key, sentences) -> labels.put(LABEL + key, sentences));
        return labels;
    }

    /** Returns the verdict's sentences, with the advice last. */
    public static List<String> message(Verdict verdict, Limits caps) {
        List<String> sentences = new ArrayList<>(verdict.sentences());
        Reason reason = verdict.reason() == Reason.EXITED
                ? verdict.findings().firstOomKill().map(Cause::reason).orElse(Reason.EXITED)
                : verdict.reason();
        next(reason, verdict, caps).ifPresent(sentences::add);
        return sentences;
    }

    private static Optional<String> next(Reason reason, Verdict verdict, Limits caps) {
        Optional<Rule> broken = verdict.fatalViolation().map(Violation::rule);
        double reached = verdict.fatalViolation().map(Violation::measured).orElse(0.0);
        // Under a policy, the job's own request is what it has to raise.
        Entry job = verdict.entry().withLimits(verdict.entry().statedLimits());
        boolean confinedByUs = verdict.entry()
                .placement()
                .filter(placement -> !placement.allowedNodes().isEmpty())
                .isPresent();
        return switch (reason) {
            case MEMORY_LIMIT ->
                more(
                                job,
                                caps,
                                verdict.metLimitPerProcess() ? Resource.PROCESS_MEMORY : Resource.MEMORY,
                                Raise.ofSize(memoryReached(verdict)),
                                size -> "--mem " + Sizes.spell(size))
                        .map(advice -> "How much it needs is unknown. " + advice);
            case WALL_TIME_LIMIT ->
                more(job, caps, Resource.WALL_TIME, Raise.ofTime(reached), time -> "--time " + Durations.spell(time));
            case CPU_TIME_LIMIT ->
                more(
                        job,
                        caps,
                        Resource.CPU_TIME,
                        Raise.ofTime(reached),
                        time -> "--cpu-time " + Durations.spell(time));
            case PROCESS_LIMIT ->
                more(job, caps, Resource.PROCESSES, Raise.ofCount(reached), count -> "--pids " + count);
            case NUMA_MEMORY ->
                Optional.of(
                        job.holder().isScheduled()
                                ? "An administrator can set defaults.numa to none, which lets jobs use the memory of every node."
                                : confinedByUs
                                        ? "Next time add --numa none, which lets it use the memory of every node."
                                        : "That confinement came from outside jobfence; next time start it where it may use more nodes.");
            case OUTER_MEMORY ->
                Optional.of(
                        (job.holder().isScheduled() ? "Asking for more memory" : "Raising --mem")
                                + " will not help. Next time run it where more memory is free, or have the outer limit raised.");
            case START_FAILED ->
                Optional.of(
                        verdict.exitCode() == 127
                                ? "Check its name, your PATH, and the #! line if it is a script."
                                : "Check that it is a program, and that you may execute it.");
            case CPU_OVERUSE -> Optional.of("Next time ask for more cores, or start fewer threads.");
            case DISK_LIMIT ->
                broken.map(Rule::threshold).flatMap(limit -> onDisk(limit, Raise.ofSize(reached), job, caps));
            case EXITED, SIGNALLED, CANCELLED -> Optional.empty();
        };
    }

    private static Optional<String> onDisk(Rule.Threshold limit, Raise<Bytes> raise, Entry job, Limits caps) {
        if (limit.measure() == Measure.FILLING) {
            return Optional.of("Remove what you can from there, or write elsewhere; an administrator can add space.");
        } else if (limit.mount().isPresent()) {
            return Optional.of("Next time write less there, or ask for more, such as --write-limit "
                    + limit.mount().get() + "=" + Sizes.spell(raise.from(new Bytes((long) limit.value()))) + ".");
        }
        boolean scratch = limit.measure() == Measure.SCRATCH;
        return job.holder().isScheduled()
                ? Optional.of("Write less, or ask an administrator to raise that limit.")
                : more(
                        job,
                        caps,
                        scratch ? Resource.SCRATCH : Resource.WRITE_LIMIT,
                        raise,
                        size -> (scratch ? "--scratch " : "--write-limit ") + Sizes.spell(size));
    }

    private static <T extends Comparable<T>> Optional<String> more(
            Entry job, Limits caps, Resource<T> resource, Raise<T> raise, Function<T, String> option) {
        return job.limits().get(resource).map(limit -> {
            T raised = raise.from(limit);
            T allowed =
                    caps.get(resource).filter(cap -> cap.compareTo(raised) < 0).orElse(raised);
            String worded = job.holder().labels().get(LABEL + resource.key());
            if (allowed.compareTo(limit) > 0 && (worded != null || job.holder().isScheduled())) {
                return (worded == null ? "Next time ask the scheduler for more." : worded)
                        + (raise.doublingWillDo(limit)
                                ? ""
                                : " It has already used twice its request, so ask for more than that.")
                        + (allowed.equals(raised) ? "" : " This site allows at most " + Wording.of(allowed) + ".");
            }
            return allowed.compareTo(limit) > 0
                    ? "Next time ask for more, such as " + option.apply(allowed) + "."
                    : "This site allows no more; an administrator can raise its cap.";
        });
    }

    /** Returns how the job's scheduler takes a request. */
    static Optional<Phrasing> phrasing(Holder job) {
        return Optional.ofNullable(job.labels().get(LABEL + Phrasing.KEY)).flatMap(Phrasing::read);
    }

    /** A job that broke no rule has met the kernel's limit, which a policy may have moved. */
    private static double memoryReached(Verdict verdict) {
        Resource<Bytes> met = verdict.metLimitPerProcess() ? Resource.PROCESS_MEMORY : Resource.MEMORY;
        return verdict.fatalViolation()
                .map(Violation::measured)
                .or(() -> verdict.entry().limits().get(met).map(limit -> (double) limit.count()))
                .orElse(0.0);
    }

    /** Rounds up to a size worth asking for. */
    static Bytes rounded(Bytes size) {
        long mebibyte = Bytes.mebibytes(1).count();
        return Bytes.mebibytes((size.count() + mebibyte - 1) / mebibyte).max(LEAST_USEFUL);
    }
}
