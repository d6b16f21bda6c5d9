package org.jobfence.launcher.internal.report;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.StringJoiner;
import java.util.function.Supplier;
import org.jobfence.enforcer.Limits;
import org.jobfence.enforcer.internal.outcome.Figures;
import org.jobfence.enforcer.internal.outcome.Verdict;
import org.jobfence.enforcer.internal.plan.Charge;
import org.jobfence.enforcer.internal.plan.Wording;
import org.jobfence.numa.Bytes;
import org.jobfence.numa.internal.Topology;

/** The figures that LSF's users know. The heading is our own, since workflow tools search job output for LSF's. */
public final class Summary {
    private static final String UNKNOWN = "not measured";

    private Summary() {}

    public static List<String> lines(Verdict verdict, Supplier<Topology> machine) {
        Figures used = verdict.usage();
        Limits limits = verdict.entry().statedLimits();
        Optional<Bytes> requested = Charge.requestedMemory(limits);
        Table table = new Table()
                .row("CPU time", used.cpuTime().map(Wording::of).orElse(UNKNOWN))
                .row("Max memory", size(used.memoryPeak()) + peakNotes(verdict))
                .row(
                        "Average memory",
                        size(used.memoryAverage()) + (used.memoryAverage().isPresent() ? " (sampled)" : ""))
                .row("Requested memory", requested.map(Bytes::toString).orElse("none"))
                .row(
                        "Delta memory",
                        requested
                                .flatMap(asked -> used.memoryPeak().map(peak -> delta(asked, peak)))
                                .orElse("-"))
                .row("Max swap", size(used.swapPeak()))
                .row("Max processes", count(used.processesPeak()))
                .row("Max threads", count(used.threadsPeak()))
                .row("Run time", Wording.of(used.wallTime()));
        IoReport.addRows(table, verdict.entry().standing().io());
        verdict.entry().standing().scratchPeak().ifPresent(peak -> table.row("Max scratch", peak + " (sampled)"));
        if (used.memoryPerNode().size() > 1) {
            StringJoiner nodes = new StringJoiner(", ");
            used.memoryPerNode().forEach((node, size) -> nodes.add(size + " on " + node));
            verdict.localShare(machine).ifPresent(share -> nodes.add(Math.round(share * 100) + "% local"));
            table.row("Memory by node", nodes.toString());
        }
        used.sharedMemoryLeft()
                .filter(left -> left.count() > 0)
                .ifPresent(left -> table.row("Shared memory left", left.toString()));
        List<String> lines =
                new ArrayList<>(List.of("what job " + verdict.entry().key().id() + " used"));
        lines.addAll(table.lines());
        return lines;
    }

    private static String peakNotes(Verdict verdict) {
        Figures used = verdict.usage();
        StringJoiner notes = new StringJoiner("; ", " (", ")").setEmptyValue("");
        if (used.memoryPeak().isPresent()) {
            notes.add(used.memoryPeak().equals(verdict.figures().memoryPeak()) ? "sampled" : "its limit");
        }
        used.memoryPeakTotal().ifPresent(total -> notes.add("the kernel's peak, with page cache, was " + total));
        return notes.toString();
    }

    private static String delta(Bytes asked, Bytes peak) {
        return peak.equals(asked)
                ? "0 B"
                : peak.exceeds(asked) ? peak.minus(asked) + " over" : asked.minus(peak) + " unused";
    }

    private static String size(Optional<Bytes> size) {
        return size.map(Bytes::toString).orElse(UNKNOWN);
    }

    private static String count(OptionalLong count) {
        return count.isPresent() ? Long.toString(count.getAsLong()) : UNKNOWN;
    }
}
