package org.jobfence.launcher.internal.health.nhc;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import org.jobfence.enforcer.internal.kernel.KernelException;
import org.jobfence.enforcer.internal.kernel.Moment;
import org.jobfence.enforcer.internal.kernel.Self;
import org.jobfence.launcher.internal.config.HealthConfig;
import org.jobfence.launcher.internal.health.Check;
import org.jobfence.launcher.internal.health.Examination;
import org.jobfence.launcher.internal.health.Finding;
import org.jobfence.launcher.internal.health.HealthReport;
import org.jobfence.launcher.internal.health.Node;
import org.jobfence.launcher.internal.protocol.Notice;
import org.jobfence.launcher.internal.protocol.RawText;

/** The checking of a file's lines: first, all at once, those that are built in; then the others by nhc, in turn. */
public final class NhcRun {
    private static final Duration NHC_OWN_TIMEOUT = Duration.ofSeconds(30);
    private static final String TOLERATED = " (non-fatal)";

    private final NhcFile file;
    private final HealthConfig config;
    private final Examination builtIn;
    private final List<HealthReport.Row> rows = new ArrayList<>();
    private Optional<String> whyNoNhc;

    /** Runs a command with the caller's rights, and ends it at the limit. */
    public interface Runner {
        void run(NhcCall call, Duration limit, Consumer<Notice.Answer> then);
    }

    /** Begins the built-in checks. */
    public NhcRun(NhcFile file, Node node, HealthConfig config) {
        this.file = file;
        this.config = config;
        whyNoNhc = whyNhcCannotCheck(node);
        builtIn = new Examination(
                node,
                file.lines().stream()
                        .map(line -> new Check.Named(
                                line.name(),
                                line.translation().map(Translation::check).orElse(anyNode -> Finding.notRun(""))))
                        .toList());
    }

    private static Optional<String> whyNhcCannotCheck(Node node) {
        if (!node.isLocal()) {
            return Optional.of("nhc cannot check a --sysroot");
        }
        // Lines that only root can pass would have a user's prolog requeue every job.
        return Self.UID == 0 ? Optional.empty() : Optional.of("nhc is run for root only");
    }

    /** Waits for the built-in checks, and hands on a row for each line once nhc has had the rest. */
    public void finish(Runner runner, Consumer<List<HealthReport.Row>> then) {
        rows.addAll(builtIn.await(builtInLimit()));
        handOver(0, Moment.now(), runner, then);
    }

    private void handOver(int from, Moment began, Runner runner, Consumer<List<HealthReport.Row>> then) {
        Duration limit = file.timeout().orElse(NHC_OWN_TIMEOUT);
        for (int index = from; index < rows.size(); index++) {
            NhcLine line = file.lines().get(index);
            Optional<Translation> own = line.translation();
            if (own.isPresent()
                    && !(own.get().repairs() && rows.get(index).finding().isFailure())) {
                settle(index, rows.get(index).finding());
            } else if (whyNoNhc.isPresent()) {
                settle(
                        index,
                        own.isPresent()
                                ? Finding.failed(rows.get(index).finding().detail()
                                        + "; its repair was not tried, since " + whyNoNhc.get())
                                : Finding.notRun("it is not built in, and " + whyNoNhc.get()));
            } else {
                int asked = index;
                Duration left = limit.minus(Moment.now().since(began));
                runner.run(
                        NhcCall.of(config.nhc(), line),
                        left.isNegative() ? Duration.ZERO : left,
                        answer -> handOver(take(asked, answer, limit), began, runner, then));
                return;
            }
        }
        then.accept(rows);
    }

    /** Returns the index to go on from. */
    private int take(int index, Notice.Answer answer, Duration limit) {
        List<String> output = answer.output()
                .decoded()
                .lines()
                .filter(line -> !line.isBlank())
                .toList();
        int status = answer.ending().exitCode();
        if (answer.timedOut()) {
            whyNoNhc = Optional.of("nhc's time has run out");
            settle(index, Examination.timedOut(limit));
        } else if (answer.errno() != 0) {
            settle(index, Finding.failed("nhc failed: " + KernelException.describe(answer.errno())));
        } else if (answer.foundNothing()) {
            whyNoNhc = Optional.of(
                    config.nhc().map(path -> path + " cannot be run").orElse("nhc is not installed"));
            return index;
        } else if (status == 0 && !output.contains(NhcCall.EVALUATED)) {
            whyNoNhc = Optional.of("nhc ends without checking");
            return index;
        } else {
            Finding found = judge(status, output);
            Optional<Translation> repaired =
                    file.lines().get(index).translation().filter(own -> !found.isFailure());
            settle(index, repaired.isPresent() ? examineAgain(repaired.get().check()) : found);
        }
        return index + 1;
    }

    /** nhc's word that a repair has worked is not enough: it passes a mount that does not answer. */
    private Finding examineAgain(Check check) {
        try (Node afresh = new Node(Optional.empty())) {
            return new Examination(afresh, List.of(new Check.Named("", check)))
                    .await(builtInLimit())
                    .get(0)
                    .finding();
        }
    }

    private Duration builtInLimit() {
        return file.timeout().orElse(config.timeout());
    }

    private static Finding judge(int status, List<String> output) {
        Optional<String> error = output.stream()
                .filter(line -> line.matches("ERROR:.*Health check failed:.*"))
                .findFirst();
        if (status == 0 && error.isEmpty()) {
            return output.stream()
                    .filter(line -> line.endsWith(TOLERATED))
                    .findFirst()
                    .map(line -> Finding.failed(
                                    RawText.of(line.replace(TOLERATED, "")).toString())
                            .tolerated())
                    .orElse(Finding.passed("by nhc"));
        }
        return Finding.failed(error.map(line -> RawText.of(line.replaceFirst(".*?Health check failed:\\s*", ""))
                        .toString())
                .orElseGet(() -> "nhc exited with " + status
                        + output.stream()
                                .filter(line -> !line.equals(NhcCall.EVALUATED))
                                .reduce((earlier, later) -> later)
                                .map(line -> ": " + RawText.of(line))
                                .orElse("")));
    }

    private void settle(int index, Finding finding) {
        NhcLine line = file.lines().get(index);
        boolean tolerated = line.translation().filter(Translation::tolerated).isPresent();
        rows.set(index, new HealthReport.Row(line.name(), tolerated ? finding.tolerated() : finding));
    }
}
