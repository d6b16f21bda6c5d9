package org.jobfence.enforcer.internal.outcome;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.function.Supplier;
import org.jobfence.enforcer.Outcome;
import org.jobfence.enforcer.Reason;
import org.jobfence.enforcer.Resource;
import org.jobfence.enforcer.internal.kernel.Processes;
import org.jobfence.enforcer.internal.kernel.Signal;
import org.jobfence.enforcer.internal.ledger.Coverage;
import org.jobfence.enforcer.internal.ledger.Entry;
import org.jobfence.enforcer.internal.plan.Pinning;
import org.jobfence.enforcer.internal.policy.Rule;
import org.jobfence.enforcer.internal.policy.Violation;
import org.jobfence.numa.Bytes;
import org.jobfence.numa.IdSet;
import org.jobfence.numa.internal.Placement;
import org.jobfence.numa.internal.Topology;

/**
 * Why a job ended.
 *
 * @param entry the job, with the cause if jobfence or the kernel ended it
 */
public record Verdict(Entry entry, Coverage coverage, Ending ending, Figures figures, Findings findings)
        implements Outcome {
    @Override
    public Reason reason() {
        if (entry.cause().isPresent()) {
            return entry.cause().get().reason();
        }
        boolean failed = ending.exitCode() != 0;
        if (failed && findings.firstOomKill().isPresent()) {
            return findings.firstOomKill().get().reason();
        } else if (ending instanceof Ending.NotStarted || ending instanceof Ending.NoSandbox) {
            return Reason.START_FAILED;
        } else if (failed && findings.refusedForks() > 0 && !wasKilledOutright()) {
            return Reason.PROCESS_LIMIT;
        }
        return ending instanceof Ending.Exited || ending instanceof Ending.Untold ? Reason.EXITED : Reason.SIGNALLED;
    }

    @Override
    public int exitCode() {
        if (entry.cause().isEmpty()) {
            return ending.exitCode();
        }
        return switch (reason()) {
            case MEMORY_LIMIT, NUMA_MEMORY, OUTER_MEMORY -> 137;
            case WALL_TIME_LIMIT -> 124;
            case CPU_TIME_LIMIT -> 152;
            case DISK_LIMIT -> 153;
            default -> 143;
        };
    }

    /** Returns the broken rule for which the job was ended. */
    public Optional<Violation> fatalViolation() {
        return entry.cause()
                .flatMap(cause -> entry.standing().violations().stream()
                        .filter(violation -> violation.enforced()
                                && violation.rule().action().ends()
                                && violation.toString().equals(cause.evidence()))
                        .findFirst());
    }

    /** Returns the first rule that would have ended the job, had it been enforced. */
    public Optional<Violation> sparedViolation() {
        return entry.standing().violations().stream()
                .filter(violation ->
                        !violation.enforced() && violation.rule().action().ends())
                .findFirst();
    }

    /** Tells whether a policy wants the job run again. The kernel or a timer may have been quicker than its rule. */
    public boolean wantsRequeue() {
        return fatalViolation()
                .filter(violation -> !violation.rule().policy().isEmpty())
                .map(violation -> violation.rule().action() == Rule.Action.REQUEUE)
                .orElseGet(() -> entry.cause().isPresent()
                        && entry.holder().terms().rules().stream()
                                .anyMatch(rule -> rule.action() == Rule.Action.REQUEUE
                                        && rule.measure().reason() == reason()));
    }

    public boolean isExitCodeKnown() {
        return entry.cause().isPresent() || !(ending instanceof Ending.Untold);
    }

    /** The limit for the whole job always shows as a kill. */
    public boolean metLimitPerProcess() {
        return reason() == Reason.MEMORY_LIMIT
                && entry.limits().has(Resource.PROCESS_MEMORY)
                && findings.firstOomKill().isEmpty()
                && fatalViolation().isEmpty();
    }

    /** Returns the signal that ended the main process. */
    public Optional<Signal> signal() {
        return ending.signal();
    }

    /** Returns the signal by which the caller should see the job die: one that no limit explains. */
    public Optional<Signal> unexplainedSignal() {
        return reason() == Reason.SIGNALLED || reason() == Reason.PROCESS_LIMIT ? signal() : Optional.empty();
    }

    /** Tells whether the owner needs the message. SIGKILL does, since its status looks like a memory kill. */
    public boolean needsExplaining() {
        return findings.oomKills() > 0
                || (reason() == Reason.SIGNALLED ? wasKilledOutright() : reason() != Reason.EXITED);
    }

    @Override
    public String message() {
        return String.join(" ", sentences());
    }

    public List<String> sentences() {
        return new Narrative(this).sentences();
    }

    @Override
    public Figures usage() {
        Optional<Bytes> limit = entry.limits().get(Resource.MEMORY);
        boolean metLimit = (reason() == Reason.MEMORY_LIMIT
                        && !metLimitPerProcess()
                        && fatalViolation().isEmpty())
                || findings.firstOomKill()
                        .filter(kill -> kill.reason() == Reason.MEMORY_LIMIT)
                        .isPresent();
        return metLimit && limit.isPresent() ? figures.withMemoryPeakAtLeast(limit.get()) : figures;
    }

    @Override
    public List<String> warnings() {
        List<String> warnings = new ArrayList<>(coverage.gaps());
        findings.breach().ifPresent(warnings::add);
        survivorWarning().ifPresent(warnings::add);
        scratchWarning().ifPresent(warnings::add);
        hugePageWarning().ifPresent(warnings::add);
        return warnings;
    }

    /** Returns the share of a pinned job's memory that lay on the nodes of its CPUs, when its need was highest. */
    public OptionalDouble localShare(Supplier<Topology> machine) {
        IdSet cpus = entry.placement().map(Placement::cpus).orElse(IdSet.EMPTY);
        Map<Integer, Bytes> perNode = figures.memoryPerNode();
        long all = perNode.values().stream().mapToLong(Bytes::count).sum();
        if (!Pinning.isAskedIn(entry.limits()) || all == 0) {
            return OptionalDouble.empty();
        }
        long local = machine.get().nodes().stream()
                .filter(node -> node.cpus().intersects(cpus))
                .mapToLong(node -> perNode.getOrDefault(node.id(), Bytes.ZERO).count())
                .sum();
        return OptionalDouble.of((double) local / (double) all);
    }

    /** Many programs go on with ordinary pages, so this is no reason for the job's end. */
    public Optional<String> hugePageWarning() {
        return entry.limits()
                .get(Resource.HUGE_PAGES)
                .filter(limit -> findings.refusedHugePages() > 0)
                .map(limit -> "job " + entry.key().id() + " was refused huge pages at its limit of " + limit
                        + ", which came from "
                        + entry.limits().origin(Resource.HUGE_PAGES).orElse("") + ".");
    }

    public Optional<String> scratchWarning() {
        return findings.scratchLeft()
                .map(folder -> "the scratch folder " + folder
                        + " could not be removed. It may hold a mount, or its file system may hang, which an administrator can check."
                        + " The job stays booked until a later jobfence command has removed it.");
    }

    public Optional<String> survivorWarning() {
        return findings.survivors().isEmpty()
                ? Optional.empty()
                : Optional.of("job " + entry.key().id() + " left processes that could not be killed: "
                        + Processes.describe(findings.survivors())
                        + ". They may be waiting for a dead disk or file server, which an administrator can check."
                        + " The job stays booked until a later jobfence command finds them gone.");
    }

    private boolean wasKilledOutright() {
        return signal().filter(signal -> signal.number() == Signal.KILL.number())
                .isPresent();
    }
}
