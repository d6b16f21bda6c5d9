package org.jobfence.launcher.internal.agent;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Executor;
import org.jobfence.enforcer.FenceException;
import org.jobfence.enforcer.internal.json.JsonObject;
import org.jobfence.enforcer.internal.kernel.CurrentProcess;
import org.jobfence.enforcer.internal.kernel.EventLoop;
import org.jobfence.enforcer.internal.kernel.Wait;
import org.jobfence.enforcer.internal.kernel.Workers;
import org.jobfence.launcher.internal.config.SiteConfig;
import org.jobfence.launcher.internal.health.CheckCommandLine;
import org.jobfence.launcher.internal.health.ClosedNode;
import org.jobfence.launcher.internal.health.HealthReport;
import org.jobfence.launcher.internal.health.OfflineFile;
import org.jobfence.launcher.internal.health.OfflineResult;
import org.jspecify.annotations.Nullable;

/** Runs {@code jobfence check} as a child process at {@code health.interval}, and logs each change of its result. */
final class HealthCheckTimer {
    private static final Duration CLOSED_NODE_INTERVAL = Duration.ofSeconds(15);

    private final EventLoop loop;
    private final AgentPaths paths;
    private final AgentLog log;
    private final AgentCpus cpus;
    private final Executor worker = Workers.named("health", 1);
    private SiteConfig config = SiteConfig.DEFAULT;
    private Wait timer = Wait.NONE;
    private boolean checking;
    private boolean watchesForClosedNode;
    private volatile @Nullable Process child;
    private int failuresInARow;
    // What the last check took offline and could not store. The next check is given it, and tries again.
    private Map<String, String> unwritten = Map.of();
    private String loggedHealth = "";
    private String loggedOfflineResult = "";

    HealthCheckTimer(EventLoop loop, AgentPaths paths, AgentLog log, AgentCpus cpus) {
        this.loop = loop;
        this.paths = paths;
        this.log = log;
        this.cpus = cpus;
    }

    /** Checks at once, since a reload often follows a repair. A check that is running is left to finish. */
    void configure(SiteConfig changed) {
        config = changed;
        if (!watchesForClosedNode) {
            watchesForClosedNode = true;
            watchForClosedNode();
        }
        if (!checking) {
            schedule(Duration.ZERO);
        }
    }

    /**
     * Brings the node back if a prolog has closed it for want of an agent. It looks again and again, since the scheduler
     * may not answer yet, and since a prolog also gives up on an agent that is only stalled.
     */
    private void watchForClosedNode() {
        ProcessBuilder reopen = process(List.of(CheckCommandLine.RESUME));
        loop.runOnWorker(
                worker, () -> CurrentProcess.UID == 0 && ClosedNode.read().isPresent() ? run(reopen) : "", output -> {
                    loop.after(CLOSED_NODE_INTERVAL, this::watchForClosedNode);
                    try {
                        HealthReport.parse(output.get())
                                .flatMap(HealthReport::offlineResult)
                                .ifPresent(this::log);
                    } catch (FenceException | IOException failure) {
                        log(new OfflineResult(OfflineResult.Action.FAILED, String.valueOf(failure.getMessage())));
                    }
                });
    }

    void stop() {
        timer.cancel();
        kill();
    }

    private void schedule(Duration delay) {
        timer.cancel();
        timer = config.health().interval().isZero() ? Wait.NONE : loop.after(delay, this::begin);
    }

    private void begin() {
        List<String> flags = new ArrayList<>();
        config.health().offlining().ifPresent(rule -> {
            flags.add(CheckCommandLine.RESUME);
            if (failuresInARow + 1 >= rule.after()) {
                flags.add(CheckCommandLine.OFFLINE);
            }
        });
        ProcessBuilder builder = process(flags);
        if (!unwritten.isEmpty()) {
            JsonObject units = new JsonObject();
            unwritten.forEach(units::put);
            builder.environment().put(OfflineFile.UNWRITTEN_VARIABLE, units.toIndented());
        }
        checking = true;
        timer = loop.after(CheckCommandLine.LONGEST_RUN, this::kill);
        // Even starting the child may wait for a file server, if jobfence is installed on one.
        loop.runOnWorker(worker, () -> run(builder), output -> {
            try {
                finish(output.get());
            } catch (FenceException | IOException failure) {
                finish(String.valueOf(failure.getMessage()));
            }
        });
    }

    private ProcessBuilder process(List<String> flags) {
        CheckCommandLine call = CheckCommandLine.of(config, paths.state(), flags);
        ProcessBuilder builder = new ProcessBuilder(call.argv()).redirectErrorStream(true);
        builder.environment().clear();
        builder.environment().putAll(call.environment());
        return builder;
    }

    private String run(ProcessBuilder builder) throws IOException {
        try {
            Process started = cpus.startUnpinned(builder);
            child = started;
            started.getOutputStream().close();
            return new String(started.getInputStream().readAllBytes(), UTF_8);
        } finally {
            child = null;
        }
    }

    private void kill() {
        Process running = child;
        if (running != null) {
            List<ProcessHandle> descendants = running.descendants().toList();
            running.toHandle().destroyForcibly();
            descendants.forEach(ProcessHandle::destroyForcibly);
        }
    }

    private void finish(String output) {
        checking = false;
        schedule(config.health().interval());
        Optional<HealthReport> parsed = HealthReport.parse(output);
        if (parsed.isEmpty()) {
            if (hasChanged(CheckCommandLine.problem(output))) {
                log.warning("health-unknown", new JsonObject().put("error", CheckCommandLine.problem(output)));
            }
            return;
        }
        HealthReport report = parsed.get();
        failuresInARow = report.isHealthy() ? 0 : failuresInARow + 1;
        List<String> failed =
                report.failures().stream().map(HealthReport.Row::name).toList();
        if (hasChanged(failed.toString())) {
            JsonObject fields = new JsonObject().put("summary", report.summary());
            if (report.isHealthy()) {
                log.info("health-passed", fields);
            } else {
                log.warning("health-failed", fields.put("checks", failed));
            }
        }
        report.offlineResult().ifPresent(this::log);
        unwritten = report.offlineResult().map(OfflineResult::unwritten).orElse(unwritten);
    }

    private boolean hasChanged(String health) {
        boolean changed = !health.equals(loggedHealth);
        loggedHealth = health;
        return changed;
    }

    private void log(OfflineResult offlineResult) {
        JsonObject fields = new JsonObject().put("detail", offlineResult.detail());
        boolean changed = !offlineResult.detail().equals(loggedOfflineResult);
        loggedOfflineResult = offlineResult.detail();
        if (offlineResult.action() == OfflineResult.Action.OFFLINED) {
            log.warning("node-offlined", fields);
        } else if (offlineResult.action() == OfflineResult.Action.RESUMED) {
            log.info("node-resumed", fields);
        } else if (changed && offlineResult.action() == OfflineResult.Action.LEFT_ALONE) {
            log.info("node-left-alone", fields);
        } else if (changed && offlineResult.action() == OfflineResult.Action.FAILED) {
            log.warning("node-not-marked", fields);
        }
    }
}
