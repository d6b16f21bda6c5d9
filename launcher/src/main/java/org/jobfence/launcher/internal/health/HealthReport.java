package org.jobfence.launcher.internal.health;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import org.jobfence.enforcer.internal.json.JsonObject;
import org.jobfence.enforcer.internal.plan.Wording;
import org.jobfence.launcher.internal.report.Table;

/**
 * What {@code check} found and did.
 *
 * @param marking what came of telling the scheduler, if that was asked for
 */
public record HealthReport(String host, List<Row> rows, Optional<Marking> marking) {
    private static final int FORMAT = 1;
    private static final int WIDEST_NAME = 60;

    /** One check's finding. */
    public record Row(String name, Finding finding) {}

    /** Reads what {@code check --json} has printed; nothing if it is a refusal instead. */
    public static Optional<HealthReport> parse(String output) {
        try {
            JsonObject json = JsonObject.parse(output.getBytes(UTF_8));
            return Optional.of(new HealthReport(
                    json.text("host"),
                    json.objects("checks").stream()
                            .map(row -> new Row(
                                    row.text("name"),
                                    new Finding(row.constant("status", Finding.Status.class), row.text("detail"))))
                            .toList(),
                    json.optionalObject("scheduler")
                            .map(done ->
                                    new Marking(done.constant("action", Marking.Action.class), done.text("detail")))));
        } catch (IOException | IllegalArgumentException noReport) {
            return Optional.empty();
        }
    }

    public HealthReport with(Marking done) {
        return new HealthReport(host, rows, Optional.of(done));
    }

    public List<Row> failures() {
        return rows.stream().filter(row -> row.finding.isFailure()).toList();
    }

    public boolean isHealthy() {
        return failures().isEmpty();
    }

    /** Returns one line: the first failure, or else how many checks passed. */
    public String summary() {
        List<Row> failures = failures();
        if (!failures.isEmpty()) {
            return Wording.printable(
                    failures.get(0).name + ": " + failures.get(0).finding.detail()
                            + (failures.size() > 1 ? " (and " + (failures.size() - 1) + " more)" : ""));
        }
        long warnings = count(Finding.Status.WARNING);
        long notRun = count(Finding.Status.NOT_RUN);
        return Wording.count(count(Finding.Status.PASSED), "check") + " passed"
                + (warnings > 0 ? ", " + Wording.count(warnings, "warning") : "")
                + (notRun > 0 ? ", " + notRun + " not run" : "");
    }

    public String text() {
        Table table = new Table();
        rows.stream()
                .sorted(Comparator.comparing(row -> row.finding.status()))
                .forEach(row -> table.row(
                        Wording.of(row.finding.status()).replace('-', ' '),
                        row.name.length() > WIDEST_NAME ? row.name.substring(0, WIDEST_NAME - 3) + "..." : row.name,
                        row.finding.detail()));
        return (isHealthy() ? "OK " : "ERROR ") + summary() + "\n" + table.text("  ")
                + marking.map(done -> "Scheduler: " + Wording.printable(done.detail()) + ".\n")
                        .orElse("");
    }

    public JsonObject json() {
        return new JsonObject()
                .put("format", FORMAT)
                .put("host", host)
                .put("healthy", isHealthy())
                .put("summary", summary())
                .put(
                        "checks",
                        rows.stream()
                                .map(row -> new JsonObject()
                                        .put("name", row.name)
                                        .put("status", row.finding.status())
                                        .put("detail", row.finding.detail()))
                                .toList())
                .put(
                        "scheduler",
                        marking.map(done ->
                                new JsonObject().put("action", done.action()).put("detail", done.detail())));
    }

    private long count(Finding.Status status) {
        return rows.stream().filter(row -> row.finding.status() == status).count();
    }
}
