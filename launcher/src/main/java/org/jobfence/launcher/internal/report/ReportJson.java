package org.jobfence.launcher.internal.report;

import java.util.List;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jobfence.enforcer.Limits;
import org.jobfence.enforcer.Resource;
import org.jobfence.enforcer.internal.cgroup.CgroupDir;
import org.jobfence.enforcer.internal.cgroup.Controller;
import org.jobfence.enforcer.internal.control.Mechanism;
import org.jobfence.enforcer.internal.io.IoFigures;
import org.jobfence.enforcer.internal.job.JobStatus;
import org.jobfence.enforcer.internal.json.JsonObject;
import org.jobfence.enforcer.internal.json.LimitsJson;
import org.jobfence.enforcer.internal.kernel.Signal;
import org.jobfence.enforcer.internal.ledger.Coverage;
import org.jobfence.enforcer.internal.ledger.Entry;
import org.jobfence.enforcer.internal.ledger.Holder;
import org.jobfence.enforcer.internal.outcome.Figures;
import org.jobfence.enforcer.internal.outcome.Findings;
import org.jobfence.enforcer.internal.outcome.Verdict;
import org.jobfence.enforcer.internal.plan.Charge;
import org.jobfence.enforcer.internal.plan.Wording;
import org.jobfence.enforcer.internal.policy.PolicyJson;
import org.jobfence.enforcer.internal.policy.Terms;
import org.jobfence.enforcer.internal.series.SeriesJson;
import org.jobfence.launcher.internal.config.Settlement;
import org.jobfence.launcher.internal.config.SiteConfig;
import org.jobfence.numa.internal.Placement;
import org.jobfence.numa.internal.Topology;

/** The JSON report. Its keys may be added to, never changed; docs/report.schema.json defines them. */
public final class ReportJson {
    static final int FORMAT = 1;

    private ReportJson() {}

    public static JsonObject of(Verdict verdict, SiteConfig config, Supplier<Topology> machine) {
        Charge charge = Charge.of(verdict.entry().statedLimits(), config.rules().sharing(), machine);
        OptionalDouble localShare = verdict.localShare(machine);
        List<String> message = Advice.message(verdict, config.caps());
        Entry entry = verdict.entry();
        Findings findings = verdict.findings();
        Terms terms = entry.holder().terms();
        Limits limits = terms.observeOnly() ? entry.statedLimits() : entry.limits();
        return new JsonObject()
                .put("format", FORMAT)
                .put("id", entry.key().id())
                .put("scheduler", entry.holder().labels().get(Holder.SCHEDULER))
                .put("isolation", entry.holder().isolation())
                .put("reason", verdict.reason())
                .put("exit_code", verdict.isExitCodeKnown() ? config.scheduler().exitCode(verdict) : null)
                .put("signal", verdict.signal().map(Signal::number))
                .put("message", String.join(" ", message))
                .putAll(coverage(limits, verdict.coverage(), findings.breach().isPresent()))
                .putAll(plan(limits, entry.placement().orElseThrow(), charge))
                .put(
                        "usage",
                        usage(verdict.usage())
                                .put("memory_local_share", localShare.isPresent() ? localShare.getAsDouble() : null)
                                .put("scratch_peak_bytes", entry.standing().scratchPeak()))
                .put("io", io(entry))
                .put(
                        "policy",
                        policy(terms)
                                .put(
                                        "violations",
                                        entry.standing().violations().stream()
                                                .map(PolicyJson::write)
                                                .toList())
                                .put("requeue", verdict.wantsRequeue())
                                .put(
                                        "would_have_ended_as",
                                        verdict.sparedViolation()
                                                .map(spared ->
                                                        spared.rule().measure().reason()))
                                .put(
                                        "would_have_refused",
                                        entry.holder().labels().get(Settlement.WOULD_REFUSE)))
                .put("oom_kills", findings.oomKills())
                .put("leftover_processes", findings.leftovers())
                .put("survivors", findings.survivors())
                .put("sampling_gap", findings.samplingGap())
                .put("warnings", verdict.warnings())
                .put("advice", RightSizer.of(verdict, charge, config.caps()).map(Sizing::toJson))
                .put("series", verdict.usage().series().map(SeriesJson::write));
    }

    /** Returns the keys that a job has before it ends, for a {@link Recap}. They are never stored. */
    public static JsonObject soFar(JobStatus job, Figures used, SiteConfig config, Supplier<Topology> machine) {
        Entry entry = job.entry();
        String message = "It is " + Wording.of(job.state())
                + job.memory().map(size -> " and holds " + size).orElse("") + ". These are its figures so far."
                + (entry.holder().byAgent()
                        ? ""
                        : " No agent watches it, so its peaks and charts come only in its --report file.");
        return new JsonObject()
                .put("format", FORMAT)
                .put("id", entry.key().id())
                .put("uid", entry.key().uid())
                .put("command", job.command())
                .put("scheduler", entry.holder().labels().get(Holder.SCHEDULER))
                .put("message", message)
                .putAll(plan(
                        entry.limits(),
                        entry.placement().orElseThrow(),
                        Charge.of(entry.statedLimits(), config.rules().sharing(), machine)))
                .put(
                        "usage",
                        usage(used).put("scratch_peak_bytes", entry.standing().scratchPeak()))
                .put(
                        "io",
                        IoReport.json(
                                entry.standing().io().ratedSince(IoFigures.UNKNOWN, used.wallTime()), Optional.empty()))
                .put(
                        "sampling_gap",
                        used.series().filter(series -> !series.start().isZero()).isPresent())
                .put("series", used.series().map(SeriesJson::write));
    }

    /** Returns what {@code explain --json} prints. There is no coverage for another machine. */
    public static JsonObject explanation(
            Limits limits, Placement placement, Charge charge, Optional<Coverage> coverage, List<String> warnings) {
        JsonObject json = new JsonObject().put("format", FORMAT).putAll(plan(limits, placement, charge));
        coverage.ifPresent(known -> json.putAll(coverage(limits, known, false)));
        return json.put(
                "warnings",
                Stream.concat(warnings.stream(), coverage.map(Coverage::gaps).orElse(List.of()).stream())
                        .toList());
    }

    public static JsonObject policy(Terms terms) {
        return new JsonObject()
                .put("observe_only", terms.observeOnly())
                .put("rules", terms.rules().stream().map(PolicyJson::write).toList());
    }

    static JsonObject io(Entry entry) {
        return IoReport.json(
                entry.standing().io(), entry.layout().dir(Controller.IO).map(CgroupDir::version));
    }

    static JsonObject placement(Placement placement) {
        return new JsonObject()
                .put("cpus", placement.cpus())
                .put("booked_cpus", placement.bookedCpus())
                .put("nodes", placement.nodes())
                .put("allowed_nodes", placement.allowedNodes().isEmpty() ? null : placement.allowedNodes())
                .put("note", placement.note());
    }

    private static JsonObject plan(Limits limits, Placement placement, Charge charge) {
        return LimitsJson.write(limits)
                .put("placement", placement(placement))
                .put(
                        "charge",
                        new JsonObject()
                                .put("core_equivalents", charge.coreEquivalents())
                                .put("cores", charge.cores())
                                .put("memory_bytes", charge.memory())
                                .put("memory_per_core_bytes", charge.memoryPerCore()));
    }

    /** After a breach we cannot say which of the kernel's limits held. */
    private static JsonObject coverage(Limits limits, Coverage coverage, boolean breached) {
        JsonObject enforcedBy = new JsonObject();
        for (Resource<?> resource : Resource.all()) {
            if (limits.has(resource) && !resource.type().isEnum()) {
                Mechanism mechanism = coverage.heldBy().get(resource.key());
                enforcedBy.put(
                        resource.key(), mechanism != null && breached && mechanism.isCgroup() ? null : mechanism);
            }
        }
        return new JsonObject().put("enforcement", coverage.overall()).put("enforced_by", enforcedBy);
    }

    private static JsonObject usage(Figures used) {
        return new JsonObject()
                .put("wall_seconds", used.wallTime())
                .put("cpu_seconds", used.cpuTime())
                .put("memory_peak_bytes", used.memoryPeak())
                .put("memory_peak_total_bytes", used.memoryPeakTotal())
                .put("memory_average_bytes", used.memoryAverage())
                .put("memory_anonymous_peak_bytes", used.anonymousPeak())
                .put("memory_shared_peak_bytes", used.sharedPeak())
                .put("memory_cache_peak_bytes", used.cachePeak())
                .put("memory_by_node_bytes", used.memoryPerNode().isEmpty() ? null : used.memoryPerNode())
                .put("swap_peak_bytes", used.swapPeak())
                .put("shared_memory_left_bytes", used.sharedMemoryLeft())
                .put("processes_peak", used.processesPeak())
                .put("threads_peak", used.threadsPeak())
                .put("samples", used.samples());
    }
}
