package org.jobfence.launcher.internal.agent;

import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import org.jobfence.enforcer.FenceException;
import org.jobfence.enforcer.internal.cgroup.AgentPool;
import org.jobfence.enforcer.internal.device.NvidiaCard;
import org.jobfence.enforcer.internal.diskguard.DiskGuard;
import org.jobfence.enforcer.internal.io.MountProbe;
import org.jobfence.enforcer.internal.job.Enforcer;
import org.jobfence.enforcer.internal.job.Job;
import org.jobfence.enforcer.internal.json.JsonObject;
import org.jobfence.enforcer.internal.kernel.EventLoop;
import org.jobfence.enforcer.internal.kernel.ProcessId;
import org.jobfence.enforcer.internal.kernel.Result;
import org.jobfence.enforcer.internal.ledger.JobIdentity;
import org.jobfence.enforcer.internal.ledger.Ledger;
import org.jobfence.enforcer.internal.monitor.ActiveMonitors;
import org.jobfence.enforcer.internal.monitor.JobListener;
import org.jobfence.enforcer.internal.monitor.JobSupervisor;
import org.jobfence.enforcer.internal.policy.DiskGuardRule;
import org.jobfence.launcher.internal.batch.KeptJobs;
import org.jobfence.launcher.internal.config.LastGoodConfig;
import org.jobfence.launcher.internal.config.SiteConfig;
import org.jobfence.launcher.internal.database.RecordDatabases;
import org.jobfence.launcher.internal.scheduler.SchedulerJobStore;
import org.jobfence.launcher.internal.session.EnforcerContext;
import org.jobfence.numa.Bytes;

/** One enforcer for all the jobs of a machine, or of one user. */
public final class Agent implements EnforcerContext {
    private static final Duration UPKEEP = Duration.ofSeconds(5);

    private final EventLoop loop;
    private final AgentPaths paths;
    private final AgentLog log;
    private final AgentPool pool;
    private final Enforcer enforcer;
    private final ActiveMonitors monitors = new ActiveMonitors();
    private final AgentJobListener jobListener;
    private final HealthCheckTimer health;
    private final MetricsService metrics;
    private final Map<ProcessId, JobSupervisor> unclaimed = new HashMap<>();
    private final Map<DiskGuardRule, DiskGuard> guards = new HashMap<>();
    private final ConfigKeeper configs;
    private final AgentCpus cpus = new AgentCpus();
    private boolean busySinceUpkeep;

    Agent(EventLoop loop, AgentPaths paths, AgentLog log) throws FenceException {
        this.loop = loop;
        this.paths = paths;
        this.log = log;
        Ledger ledger = Ledger.openCached(loop, paths.state());
        configs = new ConfigKeeper(loop, paths.config(), LastGoodConfig.ofAgent(ledger.stateFolder()), log);
        pool = new AgentPool(ledger.folder());
        enforcer = new Enforcer(loop, ledger, pool);

        health = new HealthCheckTimer(loop, paths, log, cpus);
        metrics = new MetricsService(loop, enforcer, log);
        jobListener = new AgentJobListener(enforcer, paths, log, metrics);
        monitors.keepJobsWith(new KeptJobs(
                this, problem -> log.warning("scheduler-state", new JsonObject().put("error", problem))));
    }

    /** Takes over the jobs of the agent before, and begins the upkeep. {@code ready} is run when it can admit jobs. */
    void start(Runnable ready) {
        NvidiaCard.readAhead();
        loadProbe();
        configureServices();
        enforcer.adopt(JobIdentity::byAgent, job -> config().of(job).rules(), adopted -> afterAdoption(adopted, ready));
    }

    /** Reads the site config again. Running jobs keep the rules that they started with. */
    void reload() {
        configs.reload(this::reloaded);
    }

    /** Stops the agent. Its jobs run on, and the next agent adopts them. */
    void stop() {
        health.stop();
        metrics.close();
        jobListener.close();
        monitors.stop();
        enforcer.stopLending();
        pool.removeIfEmpty();
    }

    @Override
    public boolean isAgent() {
        return true;
    }

    @Override
    public SiteConfig config() {
        return configs.config();
    }

    @Override
    public Optional<SiteConfig> lastGoodConfig() {
        return Optional.of(config());
    }

    @Override
    public Optional<String> configFault() {
        return configs.fault();
    }

    @Override
    public Enforcer enforcer() {
        busySinceUpkeep = true;
        return enforcer;
    }

    @Override
    public JobListener jobListener() {
        return jobListener;
    }

    @Override
    public SchedulerJobStore jobStore(Consumer<String> warn) {
        return jobListener.jobStore(warn);
    }

    @Override
    public RecordDatabases accounting() {
        return jobListener.accounting();
    }

    @Override
    public ActiveMonitors monitors() {
        return monitors;
    }

    @Override
    public void reclaim(ProcessId front, Consumer<Result<Optional<JobSupervisor>>> done) {
        Optional<JobSupervisor> job = Optional.ofNullable(unclaimed.remove(front));
        done.accept(() -> job);
    }

    void refused(int uid, String message) {
        metrics.counters().refused();
        log.info("refused", new JsonObject().put("uid", uid).put("message", message));
    }

    private void afterAdoption(Result<List<Job>> adopted, Runnable ready) {
        try {
            adopted.get().forEach(this::monitorAdopted);
        } catch (IOException | FenceException failure) {
            log.warning("sweep-failed", new JsonObject().put("error", failure.getMessage()));
        } finally {
            // The adopted jobs have their deadlines already, since this may wait for systemd.
            configurePool(() -> {
                enforcer.ledger().entries().forEach(enforcer::updateReservations);
                upkeep();
                ready.run();
            });
        }
        configureDiskGuards();
    }

    private void monitorAdopted(Job job) {
        JobSupervisor supervisor = supervise(job);
        jobListener.adopted(job.entry());
        try {
            supervisor.awaitFront();
            unclaimed.put(job.entry().identity().front(), supervisor);
        } catch (IOException fenceGone) {
            jobListener.lost(job.entry(), fenceGone);
            supervisor.close(() -> {});
        }
    }

    private void reloaded() {
        configureServices();
        configureDiskGuards();
        configurePool(() -> log.info(
                "config-reloaded", new JsonObject().put("file", config().file().map(Path::toString))));
    }

    private void loadProbe() {
        if (!config().monitor().ebpf() || paths.forbidsEbpf()) {
            enforcer.probe().doWithout("eBPF is turned off for the agent");
            return;
        }
        try {
            // The agent runs in the lib folder.
            enforcer.probe().use(MountProbe.load(Path.of("mounts.bpf.o").toAbsolutePath()));
        } catch (IOException missing) {
            enforcer.probe().doWithout(String.valueOf(missing.getMessage()));
            log.info("no-probe", new JsonObject().put("error", missing.getMessage()));
        }
    }

    /** A rule that has not changed keeps its guard, with the rates that it has measured. */
    private void configureDiskGuards() {
        List<DiskGuardRule> rules = config().monitor().guards();
        guards.forEach((rule, guard) -> {
            if (!rules.contains(rule)) {
                guard.close();
            }
        });
        guards.keySet().retainAll(rules);
        DiskGuard.resumeUnguarded(monitors, rules);
        for (DiskGuardRule rule : rules) {
            guards.computeIfAbsent(
                    rule,
                    fresh -> new DiskGuard(
                            loop,
                            monitors,
                            rule,
                            (changed, state) -> log.warning(
                                    "disk-guard",
                                    new JsonObject()
                                            .put("mount", changed.path())
                                            .put("state", state))));
        }
    }

    private void configureServices() {
        cpus.keepTo(config().rules().sharing().reservedCpus());
        jobListener.configure(config(), this);
        health.configure(config());
        metrics.configure(config());
    }

    private void configurePool(Runnable done) {
        Bytes reserve = config().rules().sharing().reservedMemory();
        Optional<Bytes> cap = reserve.count() == 0
                ? Optional.empty()
                : enforcer.machine().get().memory().map(all -> all.minus(reserve));
        pool.configure(loop, cap, whyNone -> {
            whyNone.ifPresent(why -> log.warning(
                    "no-pool", new JsonObject().put("error", why).put("effect", "there is no cap over all jobs")));
            done.run();
        });
    }

    private void upkeep() {
        loop.after(UPKEEP, this::upkeep);
        pool.upkeep();
        cpus.keepTo(config().rules().sharing().reservedCpus());
        // A job that has ended is kept for as long as its front may still come to ask how.
        unclaimed
                .entrySet()
                .removeIf(job -> job.getValue().isClosed() && !job.getKey().isAlive());
        metrics.openIfWanted();
        try {
            enforcer.ledger().ensureFolder();
            enforcer.upkeep(key -> log.info("job-swept", AgentLog.job(key)));
        } catch (FenceException failure) {
            log.warning("sweep-failed", new JsonObject().put("error", failure.getMessage()));
        }
        if (!busySinceUpkeep && !enforcer.isAdmitting()) {
            pool.removeIfEmpty();
        }
        busySinceUpkeep = false;
    }
}
