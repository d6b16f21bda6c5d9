package org.jobfence.launcher.internal.health;

import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.jobfence.enforcer.FenceException;
import org.jobfence.enforcer.internal.kernel.Moment;
import org.jobfence.enforcer.internal.kernel.Workers;
import org.jobfence.enforcer.internal.plan.Wording;

/** Checks under way, all at once, so that one that hangs holds up no other. */
public final class Examination {
    private final Moment began = Moment.now();
    private final List<Check.Named> checks;
    private final List<FutureTask<Finding>> tasks = new ArrayList<>();

    public Examination(Node node, List<Check.Named> checks) {
        this.checks = checks;
        Executor workers = Workers.named("check", Math.max(1, checks.size()));
        for (Check.Named each : checks) {
            FutureTask<Finding> task = new FutureTask<>(() -> each.check().examine(node));
            tasks.add(task);
            workers.execute(task);
        }
    }

    /** Waits for the findings, at most until the time limit has passed since the start. A check that fails to tell has failed. */
    public List<HealthReport.Row> await(Duration limit) {
        List<HealthReport.Row> rows = new ArrayList<>();
        for (int index = 0; index < checks.size(); index++) {
            rows.add(new HealthReport.Row(checks.get(index).name(), finding(tasks.get(index), limit)));
        }
        return rows;
    }

    public static Finding timedOut(Duration limit) {
        return Finding.failed("no answer within " + Wording.of(limit));
    }

    private Finding finding(FutureTask<Finding> task, Duration limit) {
        try {
            return task.get(limit.minus(Moment.now().since(began)).toNanos(), TimeUnit.NANOSECONDS);
        } catch (TimeoutException stuck) {
            return timedOut(limit);
        } catch (ExecutionException failure) {
            Throwable cause = Objects.requireNonNullElse(failure.getCause(), failure);
            return Finding.failed(
                    cause instanceof IOException || cause instanceof FenceException
                            ? String.valueOf(cause.getMessage())
                            : cause.toString());
        } catch (InterruptedException interrupted) {
            Thread.currentThread().interrupt();
            return Finding.failed("it was interrupted");
        }
    }
}
