package org.jobfence.launcher.internal.report;

import java.time.ZoneId;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import org.apache.commons.text.WordUtils;
import org.jobfence.enforcer.internal.plan.Wording;

/** What {@code report} prints: the summary, small charts and the advice. */
public final class TextReport {
    private static final int WIDTH = 78;

    private TextReport() {}

    /**
     * Returns the text, in which nothing of the job's can drive a terminal.
     *
     * @param unicode whether the reader's locale is UTF-8
     */
    public static String of(Recap job, ZoneId zone, boolean unicode) {
        Particulars particulars = new Particulars(job, zone);
        List<String> lines = new ArrayList<>(List.of("Job " + job.id() + ": " + particulars.state()));
        addWrapped(lines, particulars.message());
        particulars.warnings().forEach(warning -> addWrapped(lines, "Warning: " + warning));
        lines.add("");
        Table table = particulars.facts().row("Placement", particulars.placement());
        Summary.figures(job).rows().forEach(row -> table.row(row.toArray(String[]::new)));
        table.lines().forEach(line -> lines.add("  " + line));
        lines.add("");
        lines.addAll(job.series()
                .map(series -> (unicode ? TextChart.BLOCKS : TextChart.ASCII).draw(job, series))
                .orElseGet(() -> List.of("  " + particulars.whyNoCharts())));
        lines.addAll(List.of("", "Advice"));
        particulars.advice().forEach(note -> addWrapped(lines, note));
        job.sizing().flatMap(Sizing::request).ifPresent(options -> lines.add("  Ask for: " + options));
        return lines.stream().map(line -> Wording.printable(line) + "\n").collect(Collectors.joining());
    }

    private static void addWrapped(List<String> lines, String text) {
        WordUtils.wrap(Wording.printable(text), WIDTH, "\n", false).lines().forEach(line -> lines.add("  " + line));
    }
}
