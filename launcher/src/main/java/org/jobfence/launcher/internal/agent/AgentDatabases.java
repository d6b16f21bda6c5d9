package org.jobfence.launcher.internal.agent;

import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.jobfence.enforcer.FenceException;
import org.jobfence.enforcer.internal.job.Enforcer;
import org.jobfence.enforcer.internal.json.JsonObject;
import org.jobfence.enforcer.internal.kernel.EventLoop;
import org.jobfence.enforcer.internal.kernel.Result;
import org.jobfence.enforcer.internal.kernel.Wait;
import org.jobfence.enforcer.internal.ledger.LedgerEntry;
import org.jobfence.launcher.internal.config.AgentConfig;
import org.jobfence.launcher.internal.database.DatabaseUpdater;
import org.jobfence.launcher.internal.database.RecordDatabases;
import org.jobfence.launcher.internal.records.DatabaseFault;
import org.jobfence.launcher.internal.records.FileRecordStore;
import org.jobfence.launcher.internal.report.StoredReport;
import org.jobfence.launcher.internal.session.EnforcerContext;
import org.jobfence.launcher.internal.session.RunningReports;

/** The agent's accounting files and databases, for the config in force. Call it on the loop only. */
final class AgentDatabases {
    /** How often the cluster's database is told the figures of the running jobs. */
    private static final Duration RUNNING_INTERVAL = Duration.ofMinutes(1);

    private final FileRecordStore files;
    private final RecordDatabases databases;
    private final DatabaseUpdater updater;
    private final Enforcer enforcer;
    private final AgentLog log;
    private final DatabaseFault faultFile;
    private Wait nextReport = Wait.NONE;
    private boolean hadFault;

    /** Starts the thread that updates the databases. It touches no file on this thread. */
    AgentDatabases(
            AgentConfig.Accounting rules, EnforcerContext agent, Enforcer enforcer, AgentPaths paths, AgentLog log) {
        this.enforcer = enforcer;
        this.log = log;
        Path state = enforcer.ledger().stateFolder();
        faultFile = new DatabaseFault(state);
        files = new FileRecordStore(rules, paths.state(), this::recorded);
        databases = RecordDatabases.ofAgent(
                rules,
                files,
                paths.state(),
                state,
                why -> log.warning("database-rebuilt", new JsonObject().put("error", why)));
        updater = new DatabaseUpdater(databases, this::faultChanged);
        updater.start();
        if (rules.database().server().isPresent()) {
            reportRunningLater(agent, true);
        }
    }

    FileRecordStore files() {
        return files;
    }

    RecordDatabases databases() {
        return databases;
    }

    /** Stops the updates, without waiting for the last. */
    void close() {
        nextReport.cancel();
        updater.close();
    }

    void awaitClosed() {
        updater.awaitClosed();
    }

    /** Runs on the worker that writes records. */
    private void recorded(boolean rotated) {
        updater.recorded(rotated);
    }

    /** Runs on the updater's thread. */
    private void faultChanged(Optional<String> fault) {
        faultFile.write(fault);
        if (fault.isPresent()) {
            log.warning("database-behind", new JsonObject().put("error", fault.get()));
        } else if (hadFault) {
            log.info("database-current", new JsonObject());
        }
        hadFault = fault.isPresent();
    }

    /** An idle node says once that it has no jobs, and then leaves the server alone. */
    private void reportRunningLater(EnforcerContext agent, boolean hadJobs) {
        EventLoop loop = enforcer.loop();
        nextReport = loop.after(RUNNING_INTERVAL, () -> {
            List<LedgerEntry> entries = enforcer.ledger().entries();
            reportRunningLater(agent, !entries.isEmpty());
            if (hadJobs || !entries.isEmpty()) {
                RunningReports.collect(agent, step -> loop.after(Duration.ofMillis(1), step), entries, this::report);
            }
        });
    }

    private void report(Result<List<StoredReport>> jobs) {
        try {
            updater.report(jobs.get());
        } catch (FenceException | IOException failure) {
            log.warning("internal-error", new JsonObject().put("error", failure.toString()));
        }
    }
}
