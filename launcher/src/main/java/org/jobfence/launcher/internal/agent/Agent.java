package org.jobfence.launcher.internal.agent;

import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jobfence.enforcer.FenceException;
import org.jobfence.enforcer.Resource;
import org.jobfence.enforcer.internal.cgroup.Pool;
import org.jobfence.enforcer.internal.io.MountProbe;
import org.jobfence.enforcer.internal.job.Custody;
import org.jobfence.enforcer.internal.job.DiskGuard;
import org.jobfence.enforcer.internal.job.Enforcer;
import org.jobfence.enforcer.internal.job.Job;
import org.jobfence.enforcer.internal.json.JsonObject;
import org.jobfence.enforcer.internal.kernel.EventLoop;
import org.jobfence.enforcer.internal.kernel.ProcessId;
import org.jobfence.enforcer.internal.ledger.Entry;
import org.jobfence.enforcer.internal.ledger.Holder;
import org.jobfence.enforcer.internal.ledger.Ledger;
import org.jobfence.enforcer.internal.outcome.Verdict;
import org.jobfence.enforcer.internal.policy.GuardRule;
import org.jobfence.enforcer.internal.policy.Violation;
import org.jobfence.launcher.internal.command.Host;
import org.jobfence.launcher.internal.config.SiteConfig;
import org.jobfence.launcher.internal.history.AccountingFiles;
import org.jobfence.launcher.internal.report.ReportJson;
import org.jobfence.launcher.internal.scheduler.Bulletin;
import org.jobfence.launcher.internal.scheduler.Dossiers;
import org.jobfence.numa.Bytes;

/** One enforcer for all the jobs of a machine, or of one user. */
public final class Agent implements Host, Custody.Records {
    private static final Duration UPKEEP = Duration.ofSeconds(5);

    private final EventLoop loop;
    private final AgentPaths paths;
    private final Journal journal;
    private final Pool pool;
    private final Enforcer enforcer;
    private final Accounting accounting;
    private final HealthWatch health;
    private final MetricsPort metrics;
    private final Map<ProcessId, Custody> unclaimed = new HashMap<>();
    private final Map<GuardRule, DiskGuard> guards = new HashMap<>();
    private SiteConfig config;
    private boolean busySinceUpkeep;

    Agent(EventLoop loop, AgentPaths paths, Journal journal) throws FenceException {
        this.loop = loop;
        this.paths = paths;
        this.journal = journal;
        config = SiteConfig.load(paths.config());
        Ledger ledger = Ledger.open(paths.state()).cached();
        pool = new Pool(ledger.folder());
        enforcer = new Enforcer(loop, ledger, pool);
        accounting = new Accounting(journal);
        health = new HealthWatch(loop, paths, journal);
        metrics = new MetricsPort(loop, enforcer, journal);
    }

    /** Takes over the jobs of the agent before, and begins the upkeep. */
    void start() throws IOException {
        loadProbe();
        apply();
        for (Job job : enforcer.adopt(Holder::byAgent, config.rules())) {
            Custody custody = new Custody(loop, job, this);
            unclaimed.put(job.entry().holder().front(), custody);
            journal.info("job-adopted", Journal.job(job.entry().key()));
            try {
                custody.awaitFront();
            } catch (IOException fenceGone) {
                if (!accounting.wasRecordedEarlier(job.entry())) {
                    journal.warning("job-lost", Journal.job(job.entry().key()).put("error", fenceGone.getMessage()));
                }
                custody.close();
            }
        }
        guard();
        upkeep();
    }

    /** Running jobs keep the limits and grace periods that they started with. */
    void reload() {
        try {
            config = SiteConfig.load(paths.config());
            apply();
            guard();
            journal.info(
                    "config-reloaded",
                    new JsonObject().put("file", config.file().map(Path::toString)));
        } catch (FenceException broken) {
            journal.warning("config-kept", new JsonObject().put("error", broken.getMessage()));
        }
    }

    /** Jobs run on, and wait for the next agent. */
    void stop() {
        health.stop();
        metrics.close();
        enforcer.letJobsGo();
        pool.removeIfEmpty();
    }

    @Override
    public boolean isAgent() {
        return true;
    }

    @Override
    public SiteConfig config() {
        return config;
    }

    @Override
    public Enforcer enforcer() {
        busySinceUpkeep = true;
        return enforcer;
    }

    @Override
    public Custody.Records records() {
        return this;
    }

    @Override
    public AccountingFiles accounting() {
        return AccountingFiles.of(config.agent().accounting(), paths.state());
    }

    @Override
    public Optional<Custody> reclaim(ProcessId front) {
        return Optional.ofNullable(unclaimed.remove(front));
    }

    @Override
    public void started(Job job) {
        metrics.tally().started();
        Entry entry = job.entry();
        journal.info(
                "job-started",
                Journal.job(entry.key())
                        .put("pid", job.main().map(ProcessId::pid))
                        .put("command", entry.holder().command())
                        .put(
                                "cpus",
                                job.placement().cpus().isEmpty()
                                        ? null
                                        : job.placement().cpus().toString())
                        .put("memory_bytes", entry.limits().get(Resource.MEMORY)));
    }

    @Override
    public void launched(Duration latency) {
        metrics.tally().launched(latency);
    }

    void refused(int uid, String message) {
        metrics.tally().refused();
        journal.info("refused", new JsonObject().put("uid", uid).put("message", message));
    }

    @Override
    public void ended(Verdict verdict) {
        metrics.tally().ended(verdict.reason());
        new Dossiers(enforcer.ledger()).ended(verdict, () -> Bulletin.of(verdict, config, enforcer.machine()));
        accounting.append(verdict, () -> ReportJson.of(verdict, config, enforcer.machine()));
        journal.info(
                "job-ended",
                Journal.job(verdict.entry().key())
                        .put("reason", verdict.reason())
                        .put(
                                "exit_code",
                                verdict.isExitCodeKnown() ? config.scheduler().exitCode(verdict) : null)
                        .put("wall_seconds", verdict.figures().wallTime()));
        verdict.warnings()
                .forEach(warning -> journal.warning(
                        "job-warning", Journal.job(verdict.entry().key()).put("warning", warning)));
    }

    @Override
    public void violated(Job job, Violation violation) {
        metrics.tally().violated(violation);
        journal.warning(
                "rule-broken",
                Journal.job(job.entry().key())
                        .put("action", violation.rule().action())
                        .put("enforced", violation.enforced())
                        .put("evidence", violation.toString()));
    }

    @Override
    public void removed(Job job) {
        if (!unclaimed.isEmpty()) {
            unclaimed.remove(job.entry().holder().front());
        }
    }

    private void loadProbe() {
        if (!config.watch().ebpf() || paths.forbidsEbpf()) {
            enforcer.doWithoutProbe("eBPF is turned off for the agent");
            return;
        }
        try {
            // The agent runs in the lib folder.
            enforcer.useProbe(MountProbe.load(Path.of("mounts.bpf.o").toAbsolutePath()));
        } catch (IOException missing) {
            enforcer.doWithoutProbe(String.valueOf(missing.getMessage()));
            journal.info("no-probe", new JsonObject().put("error", missing.getMessage()));
        }
    }

    /** A rule that has not changed keeps its guard, and with that what it knows. */
    private void guard() {
        List<GuardRule> rules = config.watch().guards();
        guards.forEach((rule, guard) -> {
            if (!rules.contains(rule)) {
                guard.close();
            }
        });
        guards.keySet().retainAll(rules);
        DiskGuard.releaseOthers(enforcer, rules);
        for (GuardRule rule : rules) {
            guards.computeIfAbsent(
                    rule,
                    fresh -> new DiskGuard(
                            enforcer,
                            rule,
                            (changed, state) -> journal.warning(
                                    "disk-guard",
                                    new JsonObject()
                                            .put("mount", changed.path())
                                            .put("state", state))));
        }
    }

    private void apply() {
        accounting.configure(config.agent().accounting(), accounting());
        health.configure(config);
        metrics.configure(config);
        Bytes reserve = config.rules().sharing().reservedMemory();
        Optional<Bytes> cap = reserve.count() == 0
                ? Optional.empty()
                : enforcer.machine().get().memory().map(all -> all.minus(reserve));
        pool.configure(cap)
                .ifPresent(why -> journal.warning(
                        "no-pool", new JsonObject().put("error", why).put("effect", "there is no cap over all jobs")));
    }

    private void upkeep() {
        loop.after(UPKEEP, this::upkeep);
        pool.upkeep();
        metrics.openIfWanted();
        try {
            enforcer.ledger().ensureFolder();
            enforcer.upkeep(key -> journal.info("job-swept", Journal.job(key)));
        } catch (IOException | FenceException failure) {
            journal.warning("sweep-failed", new JsonObject().put("error", failure.getMessage()));
        }
        if (!busySinceUpkeep) {
            pool.removeIfEmpty();
        }
        busySinceUpkeep = false;
    }
}
