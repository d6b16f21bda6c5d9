package org.jobfence.launcher.internal.command;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.concurrent.Executor;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import org.jobfence.enforcer.FenceException;
import org.jobfence.enforcer.internal.cgroup.Controller;
import org.jobfence.enforcer.internal.cgroup.ParentCgroupStrategy;
import org.jobfence.enforcer.internal.cgroup.ParentCgroups;
import org.jobfence.enforcer.internal.control.Mechanism;
import org.jobfence.enforcer.internal.device.Gpus;
import org.jobfence.enforcer.internal.job.Enforcer;
import org.jobfence.enforcer.internal.kernel.CurrentProcess;
import org.jobfence.enforcer.internal.kernel.OomRecord;
import org.jobfence.enforcer.internal.kernel.Processes;
import org.jobfence.enforcer.internal.kernel.Workers;
import org.jobfence.enforcer.internal.ledger.Ledger;
import org.jobfence.enforcer.internal.ledger.LedgerEntry;
import org.jobfence.enforcer.internal.limit.LimitSpecs;
import org.jobfence.enforcer.internal.plan.Machine;
import org.jobfence.enforcer.internal.text.Formats;
import org.jobfence.launcher.internal.cli.Arguments;
import org.jobfence.launcher.internal.cli.Syntax;
import org.jobfence.launcher.internal.config.SiteConfig;
import org.jobfence.launcher.internal.launch.SandboxTrial;
import org.jobfence.launcher.internal.protocol.Protocol;
import org.jobfence.launcher.internal.report.ExplainReport;
import org.jobfence.launcher.internal.report.TopologyDrawing;
import org.jobfence.launcher.internal.request.LimitOption;
import org.jobfence.launcher.internal.session.Command;
import org.jobfence.launcher.internal.session.Invocation;
import org.jobfence.launcher.internal.session.UserNames;
import org.jobfence.launcher.internal.setup.Finding;
import org.jobfence.launcher.internal.text.ByteString;
import org.jobfence.launcher.internal.text.Table;
import picocli.CommandLine.Model.CommandSpec;

/** {@code doctor}: what jobfence can enforce for this caller, whether the scheduler is set up, and what cures each fault. */
final class DoctorCommand implements Command {
    // What stands in for a missing controller. For one that is not listed, nothing does.
    private static final Map<Controller, String> FALLBACKS = Map.of(
            Controller.MEMORY, "polling, which can miss a short spike",
            Controller.CPUSET, "affinity, which a job can widen",
            Controller.CPUACCT, "polling",
            Controller.FREEZER, "signals",
            Controller.IO, "pacing by the freezer, and no figures by device",
            Controller.DEVICES, "nothing: GPUs are booked but not hidden");

    private static final Executor DATABASE_WORKER = Workers.named("doctor", 1);

    private final Invocation call;
    private final Optional<ByteString> candidate;
    private final Table findings = new Table();
    // Each is some sentences, and then any lines to type or add.
    private final List<List<String>> remedies = new ArrayList<>();
    private final List<List<String>> faults = new ArrayList<>();
    private boolean lacksOptionalController;

    DoctorCommand(Invocation call, Arguments arguments) {
        this.call = call;
        candidate = arguments.value("--config");
    }

    static CommandSpec syntax() {
        CommandSpec spec = Syntax.command(
                "doctor",
                "Says where your fences would go, tests the scheduler's setup, and prints the cure for each fault.",
                """
                jobfence doctor
                jobfence doctor --config new/jobfence.toml    before you install it""");
        Syntax.option(spec, "--config", "FILE", "Judge this site config, with the conf.d beside it, and nothing else.");
        return spec;
    }

    @Override
    public void start() throws FenceException, IOException {
        if (call.namesAnotherConfig()
                || (candidate.isPresent() && call.context().isAgent())) {
            call.front().goPrivate();
        } else if (candidate.isPresent()) {
            examineCandidate(call.ourViewOf(candidate.get()));
        } else {
            UserNames.names(call, List.of(call.caller().uid(), CurrentProcess.UID), this::examineSetup);
        }
    }

    private void examineCandidate(Optional<Path> file) throws FenceException, IOException {
        SiteConfig config;
        try {
            config = SiteConfig.load(file);
        } catch (FenceException broken) {
            findings.row("Site config", "unusable");
            faults.add(List.of(String.valueOf(broken.getMessage())));
            printFindings();
            return;
        }
        describe(config);
        examineGpus(Machine.local().gpus(config.rules()));
        examineScheduler(config);
    }

    private void examineSetup(IntFunction<String> userNames) throws FenceException, IOException {
        findings.row(
                "User",
                userNames.apply(call.caller().uid()) + " (uid " + call.caller().uid() + ")");
        findings.row("Machine", TopologyDrawing.overview(Machine.local().topology()));
        SiteConfig config = examineConfig();
        findings.row(
                "Enforcer",
                call.context().isAgent()
                        ? "the agent, process " + CurrentProcess.PROCESS.pid() + " of "
                                + userNames.apply(CurrentProcess.UID)
                        : "a private one for each command; no agent is in use");
        if (!System.getProperty("java.vm.info", "").contains("sharing")) {
            findings.row("Class archive", "stale, which slows each start; its owner can run libexec/jobfence-refresh");
        }
        Enforcer enforcer;
        try {
            enforcer = call.context().enforcer();
        } catch (FenceException unusable) {
            recordUnusable("Ledger", unusable);
            examineEnforcement(Optional.empty(), config);
            return;
        }
        call.afterSweep(entries -> {
            examineLedger(enforcer.ledger(), entries);
            examineEnforcement(Optional.of(enforcer), config);
        });
    }

    private void examineEnforcement(Optional<Enforcer> enforcer, SiteConfig config) throws FenceException, IOException {
        ParentCgroups parentCgroups = enforcer.map(known -> known.look(call.caller(), config.rules()))
                .orElseGet(() -> ParentCgroupStrategy.BESIDE_CALLER.look(
                        call.caller().process().pid(), config.rules().mayLeaveRestrictedCgroup()));
        examineCgroups(parentCgroups, config);
        enforcer.ifPresent(known -> findings.row(
                "I/O by mount",
                known.probe().whyNone().map(why -> "not counted: " + why).orElse("counted, by eBPF")));
        examineGpus(Machine.local().gpus(config.rules()));
        if (!config.monitor().guards().isEmpty() && !call.context().isAgent()) {
            suggest(
                    "Only an agent guards file systems, so the site's disk_guard does nothing here. An administrator can start one.");
        }
        parentCgroups.systemdRemedies(call.loop(), call.then(aboutUnits -> {
            aboutUnits.forEach(this::suggest);
            examineSandbox(config);
        }));
    }

    private void examineSandbox(SiteConfig config) {
        SandboxTrial.run(call, config, result -> {
            findings.row("Sandbox", result);
            call.guard().accept(() -> examineDatabases(config));
        });
    }

    private void examineDatabases(SiteConfig config) throws FenceException, IOException {
        if (!call.context().isAgent()) {
            examineScheduler(config);
            return;
        }
        call.onWorker(DATABASE_WORKER, call.context().accounting()::status, status -> {
            findings.row("Database", status.summary());
            status.faults().forEach(fault -> faults.add(List.of(fault)));
            examineScheduler(config);
        });
    }

    private void examineScheduler(SiteConfig config) throws FenceException, IOException {
        SchedulerExamination.run(call, config, found -> {
            findings.row("Scheduler", found.scheduler().map(Formats::of).orElse("none found"));
            for (Finding finding : found.findings()) {
                findings.row("  " + finding.subject(), finding.state());
                if (finding.severity() != Finding.Severity.NONE) {
                    (finding.severity() == Finding.Severity.FAULT ? faults : remedies).add(finding.remedy());
                }
            }
            printFindings();
        });
    }

    private void printFindings() {
        String allIsWell = candidate.isPresent()
                ? "\nThis config can be installed.\n"
                : "\nEvery limit can be enforced" + (lacksOptionalController ? ", except as said above.\n" : ".\n");
        call.front()
                .print(findings.text("")
                        + list("Faults:", faults)
                        + list("What would improve it:", remedies)
                        + (faults.isEmpty() && remedies.isEmpty() ? allIsWell : ""));
        call.front().exit(faults.isEmpty() ? 0 : Protocol.REFUSED);
    }

    private static String list(String heading, List<List<String>> items) {
        return items.stream()
                .map(lines ->
                        lines.stream().map(Formats::printable).collect(Collectors.joining("\n      ", "  - ", "\n")))
                .collect(Collectors.joining("", items.isEmpty() ? "" : "\n" + heading + "\n", ""));
    }

    private void suggest(String remedy) {
        remedies.add(List.of(remedy));
    }

    private SiteConfig examineConfig() throws IOException {
        SiteConfig config;
        try {
            config = call.context().config();
        } catch (FenceException broken) {
            recordUnusable("Site config", broken);
            return call.context().configOrDefault();
        }
        describe(config);
        call.context().configFault().ifPresent(why -> {
            findings.row("", "the agent runs on its last good copy, since the files have a mistake");
            faults.add(List.of(why + " Correct that, and run:", "systemctl reload jobfence"));
        });
        return config;
    }

    private void describe(SiteConfig config) {
        List<Path> files = config.settings().files();
        findings.row(
                "Site config",
                files.isEmpty()
                        ? "none at " + SiteConfig.USUAL_FILE + "; the defaults apply"
                        : files.get(0).toString());
        files.stream().skip(1).forEach(file -> findings.row("", file.toString()));
        if (config.monitor().observeOnly()) {
            suggest("The site config has enforcement.observe_only, so no limit is enforced.");
        }
    }

    private void examineLedger(Ledger ledger, List<LedgerEntry> entries) {
        findings.row("Ledger", ledger.folder() + ", with " + Formats.count(entries.size(), "job"));
        for (LedgerEntry entry : entries) {
            if (entry.stuck()) {
                suggest("Job " + entry.key().id() + " is over but stays booked: "
                        + Processes.describe(Enforcer.processesOf(entry))
                        + " cannot be killed. An administrator can check for a dead disk or file server.");
            }
        }
        ledger.damage().forEach(this::suggest);
    }

    private void examineCgroups(ParentCgroups parentCgroups, SiteConfig config) {
        findings.row("Fences go", ExplainReport.where(parentCgroups));
        List<String> missing = new ArrayList<>();
        for (Controller controller : Controller.values()) {
            Optional<Mechanism> version = parentCgroups.version(controller);
            findings.row(
                    "  " + controller.kernelName(),
                    version.map(Formats::of).orElseGet(() -> withoutController(controller)));
            lacksOptionalController |= version.isEmpty() && controller.isOptional();
            if (version.isEmpty() && !controller.isOptional()) {
                missing.add(controller.kernelName());
            }
        }
        if (parentCgroups.kind() == ParentCgroups.Kind.POLLING) {
            boolean strict = config.rules().strictness().isPresent();
            (strict ? faults : remedies)
                    .add(List.of("No cgroup can be used: " + parentCgroups.obstacle() + "."
                            + (strict ? " The site config is strict, so jobs are refused." : "")));
        } else if (!missing.isEmpty()) {
            suggest(
                    "An administrator can provide " + String.join(" and ", missing) + ": "
                            + (parentCgroups.kind() == ParentCgroups.Kind.SYSTEMD_SCOPE && CurrentProcess.UID != 0
                                    ? "run systemctl edit user@.service and set Delegate=cpu cpuset memory pids under [Service]; then log in again."
                                    : "mount it, or enable it in cgroup.subtree_control above the caller (under systemd, with Delegate=yes)."));
        }
        findings.row(
                "Kill evidence",
                OomRecord.isLogReadable()
                        ? "cgroup counters and the kernel log"
                        : "cgroup counters; the kernel log is closed to you");
    }

    private static String withoutController(Controller missing) {
        String unenforced = LimitSpecs.ALL.stream()
                .filter(spec -> spec.controller().equals(Optional.of(missing)))
                .map(spec -> LimitOption.setting(spec.resource())
                        .map(LimitOption::flag)
                        .orElse("the " + spec.resource()))
                .collect(Collectors.joining(" or "));
        return FALLBACKS.getOrDefault(missing, "nothing: " + unenforced + " is not enforced");
    }

    private void examineGpus(Gpus gpus) {
        findings.row(
                "GPUs", gpus.all().isEmpty() ? "none found" : "" + gpus.all().size());
        for (int id : gpus.ids()) {
            OptionalInt node = gpus.all().get(id).node();
            findings.row(
                    "  GPU " + id,
                    gpus.all().get(id).files().keySet().stream()
                                    .map(Path::toString)
                                    .collect(Collectors.joining(" "))
                            + (node.isPresent() ? ", on NUMA node " + node.getAsInt() : ""));
        }
    }

    private void recordUnusable(String what, FenceException why) {
        findings.row(what, "unusable, so every job is refused");
        faults.add(List.of(String.valueOf(why.getMessage())));
    }
}
