package org.jobfence.enforcer.internal.outcome;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jobfence.enforcer.Limits;
import org.jobfence.enforcer.Reason;
import org.jobfence.enforcer.Resource;
import org.jobfence.enforcer.internal.io.Traffic;
import org.jobfence.enforcer.internal.kernel.KernelException;
import org.jobfence.enforcer.internal.ledger.Cause;
import org.jobfence.enforcer.internal.ledger.Standing;
import org.jobfence.enforcer.internal.plan.Wording;
import org.jobfence.enforcer.internal.policy.Measure;
import org.jobfence.enforcer.internal.policy.Rule;
import org.jobfence.enforcer.internal.policy.Violation;
import org.jobfence.numa.Bytes;

/** Tells a verdict in sentences: what happened, where the limit came from, and what was measured. */
final class Narrative {
    private final Verdict verdict;
    private final Limits limits;
    private final Figures used;
    private final String job;
    private final String after;
    private final List<String> sentences = new ArrayList<>();

    Narrative(Verdict verdict) {
        this.verdict = verdict;
        limits = verdict.entry().limits();
        used = verdict.figures();
        job = "job " + verdict.entry().key().id();
        after = " after " + Wording.of(used.wallTime());
    }

    List<String> sentences() {
        Optional<Cause> cause = verdict.entry().cause();
        Optional<Cause> oomKill = verdict.findings().firstOomKill();
        Optional<Violation> fatal = verdict.fatalViolation();
        if (fatal.isPresent()) {
            tell(fatal.get());
        } else if (cause.isPresent() && verdict.metLimitPerProcess()) {
            sentences.add(job + " was killed at its " + limit(Resource.PROCESS_MEMORY) + ".");
            sentences.add("Its " + cause.get().evidence() + ".");
        } else if (cause.isPresent()) {
            tell(cause.get(), job + " was killed");
        } else if (oomKill.isPresent()) {
            tell(oomKill.get(), job + " had " + Wording.count(verdict.findings().oomKills(), "process") + " killed");
            sentences.add("It was left to go on, and " + ownEnd() + ".");
        } else {
            tellOwnEnd();
        }
        if (verdict.wantsRequeue()) {
            sentences.add("A policy asks that it be requeued"
                    + (verdict.entry().holder().isScheduled() ? "." : ", which is up to whoever started it."));
        }
        verdict.sparedViolation()
                .ifPresent(spared -> sentences.add(
                        "This site only observes; otherwise it would have been ended after " + Wording.of(spared.at())
                                + " as " + spared.rule().measure().reason() + ": " + spared + "."));
        used.sharedMemoryLeft()
                .filter(left -> left.exceeds(Bytes.mebibytes(1))
                        && verdict.needsExplaining()
                        && verdict.entry().holder().isolation().isEmpty())
                .ifPresent(left -> sentences.add("It left " + left
                        + " of shared memory behind, which stays in RAM until you remove it; look in /dev/shm."));
        return sentences;
    }

    private void tell(Cause cause, String killed) {
        switch (cause.reason()) {
            case MEMORY_LIMIT -> {
                sentences.add(killed + " at its " + limit(Resource.MEMORY) + ".");
                sentences.add(memoryAtLimit() + (cause.evidence().isEmpty() ? "." : "; " + cause.evidence() + "."));
            }
            case NUMA_MEMORY, OUTER_MEMORY -> {
                sentences.add(killed + " because " + cause.evidence() + ".");
                sentences.add(memoryBelowLimit());
            }
            case WALL_TIME_LIMIT -> {
                sentences.add(killed + " at its " + limit(Resource.WALL_TIME) + ".");
                sentences.add("It ran for " + Wording.of(used.wallTime())
                        + used.cpuTime()
                                .map(cpu -> " and used " + Wording.of(cpu) + " of CPU time")
                                .orElse("") + ".");
            }
            case CPU_TIME_LIMIT -> {
                sentences.add(killed + " at its " + limit(Resource.CPU_TIME) + ".");
                used.cpuTime()
                        .ifPresent(cpu -> sentences.add("Its processes used " + Wording.of(cpu) + " of CPU time in "
                                + Wording.of(used.wallTime()) + "."));
            }
            default -> sentences.add(job + " was cancelled" + after + ": " + cause.evidence() + ".");
        }
    }

    private void tell(Violation fatal) {
        Rule.Threshold limit = fatal.rule().threshold();
        if (!fatal.rule().policy().isEmpty()) {
            sentences.add(
                    job + " was killed" + after + " under " + fatal.rule().policy() + ": " + fatal.evidence() + ".");
            return;
        }
        Standing standing = verdict.entry().standing();
        boolean scratch = limit.measure() == Measure.SCRATCH;
        // It may have gone on for a moment after it was found over.
        Bytes last = (scratch
                        ? standing.scratchPeak()
                        : standing.io()
                                .writtenTo(flow ->
                                        limit.mount().orElse(flow.name()).equals(flow.name()))
                                .or(() -> standing.io().storage().map(Traffic::written)))
                .orElse(Bytes.ZERO)
                .max(new Bytes((long) fatal.measured()));
        sentences.add(job + " exceeded its " + (scratch ? "scratch" : "write") + " limit of " + limit
                + ", which came from " + limit.origin() + ".");
        sentences.add((scratch ? "Its TMPDIR held " : "It wrote ") + last + ", which is "
                + last.minus(new Bytes((long) limit.value())) + " past the limit.");
    }

    private void tellOwnEnd() {
        if (verdict.ending() instanceof Ending.NotStarted failed) {
            sentences.add(job + " could not run " + verdict.entry().holder().command() + ": "
                    + KernelException.describe(failed.errno()) + ".");
        } else if (verdict.ending() instanceof Ending.NoSandbox) {
            sentences.add(job + " was not run, because bubblewrap could not build its sandbox.");
            sentences.add("Its reason is on standard error; jobfence doctor says what an administrator can do.");
        } else if (verdict.reason() == Reason.PROCESS_LIMIT) {
            sentences.add(job + " failed after meeting its process limit of "
                    + limits.get(Resource.PROCESSES).orElse(0) + ", which came from "
                    + limits.origin(Resource.PROCESSES).orElse("") + ".");
            sentences.add("It was refused a new process or thread "
                    + Wording.count(verdict.findings().refusedForks(), "time") + ", and " + ownEnd() + ".");
        } else if (verdict.needsExplaining()) {
            sentences.add(job + " " + ownEnd() + after
                    + ". It did not come from jobfence, and no kill for memory was recorded.");
        } else {
            sentences.add(job + " " + ownEnd() + after + ".");
        }
    }

    private String ownEnd() {
        return verdict.signal()
                .map(signal -> "was ended by " + signal)
                .orElse(
                        verdict.ending() instanceof Ending.Untold
                                ? "ended with a status that only the scheduler saw"
                                : "exited with status " + verdict.ending().exitCode());
    }

    private String memoryAtLimit() {
        Bytes limit = limits.get(Resource.MEMORY).orElse(Bytes.ZERO);
        Bytes swap = limits.get(Resource.SWAP).orElse(Bytes.ZERO);
        if (!verdict.coverage().overall().isCgroup()) {
            return "It was found using " + used.memoryPeak().orElse(limit);
        }
        return "It used all " + limit
                + (swap.count() > 0
                        ? " and " + used.swapPeak().map(peak -> peak + " of ").orElse("") + "its " + swap + " of swap,"
                        : "")
                + " and needed more";
    }

    private String memoryBelowLimit() {
        String peak = used.memoryPeak()
                .map(size -> "It had used " + size + " when last sampled")
                .orElse("Its use had not been sampled yet");
        return peak
                + limits.get(Resource.MEMORY)
                        .map(limit -> "; its own limit of " + limit + " ("
                                + limits.origin(Resource.MEMORY).orElse("") + ") was not the cause.")
                        .orElse(", and had no memory limit of its own.");
    }

    private String limit(Resource<?> resource) {
        return limits.get(resource).map(Wording::of).orElse("") + " " + resource + ", which came from "
                + limits.origin(resource).orElse("");
    }
}
