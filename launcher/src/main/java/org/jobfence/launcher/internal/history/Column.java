package org.jobfence.launcher.internal.history;

import java.math.BigDecimal;
import java.math.RoundingMode;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import org.jobfence.enforcer.internal.json.JsonObject;
import org.jobfence.enforcer.internal.kernel.Users;

/**
 * One figure of the history, under the key that JSON and CSV give it.
 *
 * @param <T> what a row is of
 */
record Column<T>(String key, Function<T, Object> value) {
    static final List<Column<EndedJob>> OF_JOBS = List.of(
            new Column<>("id", EndedJob::id),
            new Column<>("user", job -> Users.name(job.uid())),
            new Column<>("uid", job -> Integer.toUnsignedLong(job.uid())),
            new Column<>("ended_at", job -> job.endedAt().toString()),
            new Column<>("reason", EndedJob::reason),
            new Column<>("exit_code", EndedJob::exitCode),
            new Column<>("wall_seconds", EndedJob::wallTime),
            new Column<>("cpu_seconds", EndedJob::cpuTime),
            new Column<>("memory_peak_bytes", EndedJob::memoryPeak),
            new Column<>("memory_requested_bytes", EndedJob::requestedMemory),
            new Column<>("core_equivalents", job -> rounded(job.coreEquivalents())),
            new Column<>("core_equivalent_hours", job -> rounded(job.coreEquivalentHours())),
            new Column<>("wasted_gib_hours", job -> rounded(job.wastedGibHours())),
            new Column<>("scheduler", EndedJob::scheduler),
            new Column<>("inside", EndedJob::inside),
            new Column<>("command", EndedJob::command));

    static final List<Column<Totals.Total>> OF_TOTALS = List.of(
            new Column<>("user", total -> Users.name(total.uid())),
            new Column<>("uid", total -> Integer.toUnsignedLong(total.uid())),
            new Column<>("jobs", Totals.Total::jobs),
            new Column<>("killed", Totals.Total::killed),
            new Column<>("cpu_hours", total -> rounded(total.cpuHours())),
            new Column<>("core_equivalent_hours", total -> rounded(total.coreEquivalentHours())),
            new Column<>("wasted_gib_hours", total -> rounded(total.wastedGibHours())));

    static <T> JsonObject json(List<Column<T>> columns, T row) {
        JsonObject json = new JsonObject();
        columns.forEach(column -> json.put(column.key, column.value.apply(row)));
        return json;
    }

    /** To six decimals, which never need an exponent. */
    private static Optional<BigDecimal> rounded(Optional<Double> number) {
        return number.map(known -> BigDecimal.valueOf(known).setScale(6, RoundingMode.HALF_UP));
    }
}
