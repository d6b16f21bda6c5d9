package org.jobfence.launcher.internal.session;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import java.util.function.Consumer;
import org.jobfence.enforcer.FenceException;
import org.jobfence.enforcer.internal.job.Enforcer;
import org.jobfence.enforcer.internal.json.JsonObject;
import org.jobfence.enforcer.internal.kernel.EventLoop;
import org.jobfence.enforcer.internal.kernel.ProcessId;
import org.jobfence.enforcer.internal.kernel.Processes;
import org.jobfence.enforcer.internal.kernel.Result;
import org.jobfence.enforcer.internal.ledger.Ledger;
import org.jobfence.enforcer.internal.ledger.StateFolder;
import org.jobfence.enforcer.internal.monitor.ActiveMonitors;
import org.jobfence.enforcer.internal.monitor.JobListener;
import org.jobfence.enforcer.internal.monitor.JobSupervisor;
import org.jobfence.enforcer.internal.outcome.JobOutcome;
import org.jobfence.enforcer.internal.plan.Caller;
import org.jobfence.launcher.internal.config.LastGoodConfig;
import org.jobfence.launcher.internal.config.SiteConfig;
import org.jobfence.launcher.internal.database.RecordDatabases;
import org.jobfence.launcher.internal.protocol.Notice;
import org.jobfence.launcher.internal.records.HostLogs;
import org.jobfence.launcher.internal.records.PrivateRecorder;
import org.jobfence.launcher.internal.report.ReportJson;
import org.jobfence.launcher.internal.text.ByteString;
import org.jspecify.annotations.Nullable;

/** A private enforcer, which has its caller's rights and takes its paths from the caller's environment. */
public final class PrivateEnforcerContext implements EnforcerContext, PrivateRecorder.Settings {
    private final EventLoop loop;
    private final Caller caller;
    private final Notice.Hello hello;
    private final boolean calledByScheduler;
    private final Runnable jobTaken;
    private final ActiveMonitors monitors = new ActiveMonitors();
    private @Nullable Enforcer enforcer;
    private @Nullable PrivateRecorder recorder;
    private @Nullable SiteConfig lastLoaded;
    // Kept, since a relative path cannot be resolved once the front is gone.
    private Optional<Path> stateFolder = Optional.empty();

    public PrivateEnforcerContext(
            EventLoop loop, Caller caller, Notice.Hello hello, boolean calledByScheduler, Runnable jobTaken) {
        this.loop = loop;
        this.caller = caller;
        this.hello = hello;
        this.calledByScheduler = calledByScheduler;
        this.jobTaken = jobTaken;
    }

    @Override
    public boolean isAgent() {
        return false;
    }

    @Override
    public SiteConfig config() throws FenceException, IOException {
        lastLoaded = SiteConfig.load(pathIn(SiteConfig.VARIABLE));
        return lastLoaded;
    }

    @Override
    public Optional<SiteConfig> lastGoodConfig() throws IOException {
        return LastGoodConfig.ofCommand(pathIn(StateFolder.VARIABLE)).read(pathIn(SiteConfig.VARIABLE));
    }

    @Override
    public Enforcer enforcer() throws FenceException, IOException {
        if (enforcer == null) {
            stateFolder = pathIn(StateFolder.VARIABLE);
            enforcer = new Enforcer(loop, Ledger.open(loop, stateFolder));
        }
        return enforcer;
    }

    @Override
    public ActiveMonitors monitors() {
        return monitors;
    }

    @Override
    public JobListener jobListener() {
        // Only a command that is about to supervise a job asks for it.
        jobTaken.run();
        if (recorder == null) {
            recorder = new PrivateRecorder(loop, this);
        }
        return recorder;
    }

    @Override
    public JsonObject reportOf(JobOutcome outcome) throws FenceException, IOException {
        return ReportJson.of(
                outcome,
                loadedConfig().of(outcome.entry().identity()),
                enforcer().machine());
    }

    @Override
    public HostLogs hostLogs() throws IOException {
        return HostLogs.of(loadedConfig().agent().accounting(), stateFolder);
    }

    @Override
    public RecordDatabases accounting() throws FenceException, IOException {
        Path state = enforcer().ledger().stateFolder();
        return RecordDatabases.ofCommand(config().agent().accounting(), pathIn(StateFolder.VARIABLE), state);
    }

    @Override
    public void reclaim(ProcessId front, Consumer<Result<Optional<JobSupervisor>>> done)
            throws FenceException, IOException {
        SiteConfig config = configOrDefault();
        enforcer()
                .adopt(
                        identity -> identity.front().isSame(front),
                        job -> config.of(job).rules(),
                        adopted -> done.accept(Result.attempt(
                                () -> adopted.get().stream().findFirst().map(this::supervise))));
    }

    /** Returns a path as the caller means it. */
    static Path resolve(Caller caller, ByteString path) throws IOException {
        return path.toPath(
                path.bytes().startsWith("/")
                        ? Path.of("/")
                        : Files.readSymbolicLink(Processes.file(caller.process().pid(), "cwd")));
    }

    private SiteConfig loadedConfig() throws IOException {
        return lastLoaded == null ? configOrDefault() : lastLoaded;
    }

    private Optional<Path> pathIn(String variable) throws IOException {
        // What a scheduler runs has the submitter's environment. That must steer neither root, nor what the site has
        // chosen for a node whose agent is dead.
        Optional<ByteString> named = calledByScheduler && (caller.uid() == 0 || hello.agentIsDead())
                ? Optional.empty()
                : hello.variable(variable);
        return named.isPresent() ? Optional.of(resolve(caller, named.get())) : Optional.empty();
    }
}
