package org.jobfence.launcher.internal.command;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import org.jobfence.enforcer.FenceException;
import org.jobfence.enforcer.internal.kernel.CurrentProcess;
import org.jobfence.enforcer.internal.kernel.KernelException;
import org.jobfence.enforcer.internal.kernel.MonotonicTime;
import org.jobfence.enforcer.internal.kernel.Result;
import org.jobfence.enforcer.internal.kernel.Workers;
import org.jobfence.enforcer.internal.ledger.StateFolder;
import org.jobfence.enforcer.internal.plan.Machine;
import org.jobfence.enforcer.internal.text.Formats;
import org.jobfence.launcher.internal.batch.CallerProcess;
import org.jobfence.launcher.internal.batch.SchedulerQuery;
import org.jobfence.launcher.internal.batch.Schedulers;
import org.jobfence.launcher.internal.cli.Arguments;
import org.jobfence.launcher.internal.cli.Syntax;
import org.jobfence.launcher.internal.config.HealthConfig;
import org.jobfence.launcher.internal.config.HealthExpectations;
import org.jobfence.launcher.internal.config.SiteConfig;
import org.jobfence.launcher.internal.health.CheckCommandLine;
import org.jobfence.launcher.internal.health.CheckResult;
import org.jobfence.launcher.internal.health.CheckRunner;
import org.jobfence.launcher.internal.health.CheckedNode;
import org.jobfence.launcher.internal.health.HealthReport;
import org.jobfence.launcher.internal.health.NodeOffliner;
import org.jobfence.launcher.internal.health.OfflineFile;
import org.jobfence.launcher.internal.health.OfflineRecord;
import org.jobfence.launcher.internal.health.OfflineResult;
import org.jobfence.launcher.internal.health.SiteChecks;
import org.jobfence.launcher.internal.health.SweptLedger;
import org.jobfence.launcher.internal.health.nhc.NhcCall;
import org.jobfence.launcher.internal.health.nhc.NhcFile;
import org.jobfence.launcher.internal.health.nhc.NhcRun;
import org.jobfence.launcher.internal.protocol.Front;
import org.jobfence.launcher.internal.protocol.Notice;
import org.jobfence.launcher.internal.scheduler.HostName;
import org.jobfence.launcher.internal.scheduler.NodeControl;
import org.jobfence.launcher.internal.scheduler.SchedulerContext;
import org.jobfence.launcher.internal.session.Command;
import org.jobfence.launcher.internal.session.CommandStep;
import org.jobfence.launcher.internal.session.Continuation;
import org.jobfence.launcher.internal.session.Invocation;
import org.jobfence.launcher.internal.text.ByteString;
import picocli.CommandLine.Model.CommandSpec;

/**
 * {@code check}: whether this node is fit for jobs. It always runs in a private enforcer, so that nothing that hangs
 * affects the agent. Reading the NHC config and all built-in checks share one {@code health.timeout}.
 */
final class CheckCommand implements Command {
    private static final int UNHEALTHY = 1;
    private static final String NHC_CONFIG = "--nhc-config";
    private static final String STRICT = "--strict";
    private static final String SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

    private final Invocation call;
    private final Arguments arguments;
    private final List<HealthReport.Row> rows = new ArrayList<>();
    private final MonotonicTime began;
    private final Executor worker = Workers.named("check-setup", 2);
    private Optional<CheckedNode> checked = Optional.empty();

    CheckCommand(Invocation call, Arguments arguments) {
        began = call.loop().now();
        this.call = call;
        this.arguments = arguments;
    }

    static CommandSpec syntax() {
        CommandSpec spec = Syntax.command(
                "check", "Checks that this node is fit for jobs. If not, prints ERROR first and exits with 1.", """
                jobfence check
                jobfence check --nhc-config /etc/nhc/nhc.conf --json
                jobfence check --offline --resume""");
        Syntax.option(
                spec, NHC_CONFIG, "FILE", "Also run the checks of this LBNL NHC config. Default: health.nhc_config.");
        Syntax.flag(spec, STRICT, "Count a check that was not run as a failure. Default for root: health.strict.");
        Syntax.flag(spec, "--json", "Print JSON.");
        Syntax.flag(
                spec,
                CheckCommandLine.OFFLINE,
                "If it fails, take the node offline. Needs health.offline in the site config.");
        Syntax.flag(
                spec,
                CheckCommandLine.RESUME,
                "If it passes, bring back a node that jobfence took offline. Needs the same.");
        Syntax.option(spec, "--sysroot", "DIR", "Check another, idle machine, whose sys/ and proc/ are in DIR.");
        Syntax.option(
                spec,
                "--host",
                "NAME",
                "The node's name, for NHC's host patterns and the scheduler. Default: this host's.");
        return spec;
    }

    @Override
    public void start() throws FenceException, IOException {
        if (call.context().isAgent()) {
            call.front().goPrivate();
            return;
        }
        Duration limit = HealthConfig.DEFAULT.timeout();
        onWorkerWithin(limit, this::readConfig, this::startChecks, () -> {
            throw new FenceException("the site config could not be read within " + Formats.of(limit)
                    + ". An administrator can check its file system.");
        });
    }

    @Override
    public void frontGone(Runnable finished) {
        checked.ifPresent(CheckedNode::close);
        finished.run();
    }

    /** The agent goes on with its last good config, so a mistake must neither stop the checks nor fail them. */
    private SiteConfig readConfig() throws FenceException, IOException {
        try {
            return call.context().config();
        } catch (FenceException bad) {
            SiteConfig lastGood = call.context().lastGoodConfig().orElseThrow(() -> bad);
            String detail = "the last good one is used, because of " + bad.getMessage();
            rows.add(new HealthReport.Row("config", CheckResult.failed(detail).tolerated()));
            return lastGood;
        }
    }

    private void startChecks(SiteConfig config) throws FenceException {
        if (arguments.has(CheckCommandLine.OFFLINE) || arguments.has(CheckCommandLine.RESUME)) {
            requireOfflineEnabled(config);
        }
        HostName host = CallerProcess.hostName(arguments.value("--host", CheckCommand::hostName));
        new Run(config, host).start();
    }

    private static String textOf(String source, Notice.Answer answer) throws FenceException {
        if (answer.errno() != 0 || answer.exitStatus().exitCode() != 0) {
            throw new FenceException("cannot read " + source + ": "
                    + (answer.errno() == 0
                            ? "it is no file that you may read"
                            : KernelException.describe(answer.errno()))
                    + ".");
        }
        return answer.output().decoded();
    }

    /** Also prints ERROR on stdout, since Torque treats a node as healthy unless it reads that word. */
    @Override
    public void refuse(String message, Front front) {
        if (!arguments.has("--json")) {
            front.print("ERROR the checks could not run: " + Formats.printable(message) + "\n");
        }
        Command.super.refuse(message, front);
    }

    @Override
    public void fail(String message, Front front) {
        refuse(message, front);
    }

    private void requireOfflineEnabled(SiteConfig config) throws FenceException {
        if (config.health().offlining().isEmpty()) {
            throw new FenceException(
                    "--offline and --resume need health.offline = true in the site config. An administrator can set that.");
        } else if (arguments.has("--sysroot")) {
            throw new FenceException("--offline and --resume are for this machine. Leave out --sysroot.");
        }
    }

    private static String hostName(String typed) {
        if (!typed.strip().matches("\\w[\\w.-]{0,254}")) {
            throw new IllegalArgumentException("write a host's name, of letters, digits and ._-");
        }
        return typed.strip();
    }

    private Optional<Path> sysroot() throws FenceException, IOException {
        Optional<ByteString> named = arguments.value("--sysroot");
        Optional<Path> folder = named.isPresent() ? call.ourViewOf(named.get()) : Optional.empty();
        if (folder.filter(root -> !Files.isDirectory(root.resolve("sys")) && !Files.isDirectory(root.resolve("proc")))
                .isPresent()) {
            throw new FenceException("--sysroot " + named.orElseThrow() + ": it has neither sys/ nor proc/.");
        }
        return folder;
    }

    /** Rewrites a path such as /dev/fd/63, since the front's child reads the file, and has none of the front's descriptors. */
    private ByteString pathForChild(ByteString path) {
        return new ByteString(path.bytes()
                .replaceFirst("^/dev/stdin$", "/dev/fd/0")
                .replaceFirst(
                        "^/(dev|proc/self)/fd/",
                        "/proc/" + call.caller().process().pid() + "/fd/"));
    }

    private void runNhc(NhcCall nhc, Duration limit, Consumer<Notice.Answer> then) {
        String path = call.hello()
                        .variable("PATH")
                        .map(given -> given.decoded() + ":")
                        .orElse("")
                + SYSTEM_PATH;
        Map<String, String> variables = new TreeMap<>(nhc.variables());
        variables.putIfAbsent("PATH", path);
        call.front()
                .runCommand(
                        nhc.argv().stream().map(ByteString::of).toList(),
                        variables,
                        true,
                        limit,
                        answer -> answer.ifPresent(then));
    }

    /** The scheduler's commands are found as for root's prolog, so that they are the same whoever has called. */
    private void tellScheduler(SiteConfig config, HostName host, HealthReport report)
            throws FenceException, IOException {
        NodeControl scheduler =
                Schedulers.named(config.scheduler().name().orElseThrow()).nodeControl();
        OfflineFile file = OfflineFile.read(stateFolder());
        OfflineRecord offlineRecord = file.record(
                call.hello().variable(OfflineFile.UNWRITTEN_VARIABLE).map(ByteString::decoded));
        new SchedulerQuery(
                        call,
                        config,
                        Machine.local(),
                        new SchedulerContext.Call(SchedulerContext.Role.PROLOG, List.of(), false, true, host))
                .ask(
                        context -> new NodeOffliner(context, scheduler, offlineRecord).apply(report),
                        result -> printAndExit(report.with(file.update(result))));
    }

    /** Does not fail if the ledger cannot be opened, since that is itself a reason to take the node offline. */
    private Path stateFolder() throws IOException {
        try {
            return call.context().enforcer().ledger().stateFolder();
        } catch (FenceException noLedger) {
            Optional<ByteString> named = call.hello().variable(StateFolder.VARIABLE);
            return named.isPresent() ? call.ourViewOf(named.get()).orElseThrow() : StateFolder.usual();
        }
    }

    private void printAndExit(HealthReport report) {
        call.front().print(arguments.has("--json") ? report.json().toIndented() : report.text());
        call.front().exit(report.isHealthy() ? 0 : UNHEALTHY);
    }

    /** Goes on with {@code next} once the work is done, or with {@code tooSlow} if the limit passes first. */
    private <T> void onWorkerWithin(Duration limit, Result<T> work, Continuation<T> next, CommandStep tooSlow) {
        AtomicBoolean first = new AtomicBoolean(true);
        call.after(limit, () -> {
            if (first.getAndSet(false)) {
                tooSlow.run();
            }
        });
        call.loop().runOnWorker(worker, work, result -> {
            if (first.getAndSet(false)) {
                call.then(next).accept(result);
            }
        });
    }

    /** One run of the checks. Its methods are the steps, in order. */
    private final class Run {
        private final SiteConfig config;
        private final HostName host;
        private final Duration timeout;

        Run(SiteConfig config, HostName host) {
            this.config = config;
            this.host = host;
            timeout = config.health().timeout();
        }

        void start() {
            HealthExpectations expected = config.health().expected();
            Result<SweptLedger> ledger = arguments.has("--sysroot")
                    ? Result.failure(new IOException("a --sysroot has no ledger"))
                    : SweptLedger.read(
                            call.loop(),
                            call.context()::enforcer,
                            !expected.skipped().contains(HealthExpectations.Standard.LEFTOVERS));
            onWorkerWithin(
                    timeLeft(),
                    () -> {
                        CheckedNode node = new CheckedNode(sysroot());
                        return new CheckRunner(node, SiteChecks.of(expected, node, ledger), began);
                    },
                    this::readNhcConfig,
                    () -> printAndExit(new HealthReport(host.name(), List.of(timedOut("mounts")), Optional.empty())));
        }

        private void readNhcConfig(CheckRunner site) {
            checked = Optional.of(site.node());
            NhcFile none = NhcFile.empty(host.name(), site.node());
            Optional<ByteString> named = arguments
                    .value(NHC_CONFIG)
                    .or(() -> config.health().nhcConfig().map(path -> ByteString.of(path.toString())));
            if (named.isEmpty()) {
                awaitChecks(site, none);
                return;
            }
            String source = "the NHC config " + named.get();
            // A file that cannot be read in time, as on a hung mount, is a fault of the node and not of the config.
            CommandStep tooSlow = () -> {
                rows.add(timedOut("nhc-config " + named.get()));
                awaitChecks(site, none);
            };
            call.front()
                    .readFile(
                            pathForChild(named.get()),
                            timeLeft(),
                            answer -> answer.ifPresent(given -> {
                                if (given.timedOut()) {
                                    call.guard().accept(tooSlow);
                                } else {
                                    onWorkerWithin(
                                            timeLeft(),
                                            () -> NhcFile.parse(
                                                    source, textOf(source, given), host.name(), site.node()),
                                            file -> {
                                                if (file.checksNothing()) {
                                                    rows.add(new HealthReport.Row(
                                                            "nhc-config " + named.get(),
                                                            CheckResult.notRun("it has no check for " + host.name())));
                                                }
                                                awaitChecks(site, file);
                                            },
                                            tooSlow);
                                }
                            }));
        }

        /** A worker waits, since the loop has to go on with the sweep. */
        private void awaitChecks(CheckRunner site, NhcFile file) {
            NhcRun lines = new NhcRun(file, site.node(), config.health(), began);
            call.onWorker(worker, () -> site.await(timeout), siteRows -> {
                rows.addAll(0, siteRows);
                lines.finish(
                        CheckCommand.this::runNhc,
                        nhcRows -> call.guard().accept(() -> {
                            site.node().close();
                            rows.addAll(nhcRows);
                            HealthReport report = new HealthReport(host.name(), rows, Optional.empty());
                            tellSchedulerIfAsked(isStrict(site.node()) ? report.strictly() : report, file);
                        }));
            });
        }

        /** The site's setting is for root alone. Others cannot run every check, so their prolog would requeue each job. */
        private boolean isStrict(CheckedNode node) {
            return arguments.has(STRICT) || (config.health().strict() && CurrentProcess.UID == 0 && node.isLocal());
        }

        private void tellSchedulerIfAsked(HealthReport report, NhcFile file) throws FenceException, IOException {
            boolean asked = report.isHealthy()
                    ? arguments.has(CheckCommandLine.RESUME)
                            && config.health().offlining().orElseThrow().resume()
                    : arguments.has(CheckCommandLine.OFFLINE);
            if (asked && file.forbidsOffline()) {
                printAndExit(report.with(new OfflineResult(
                        OfflineResult.Action.NONE, "it was not told, since the NHC config has MARK_OFFLINE=0")));
            } else if (asked) {
                tellScheduler(config, host, report);
            } else {
                printAndExit(report);
            }
        }

        private Duration timeLeft() {
            Duration left = timeout.minus(call.loop().since(began));
            return left.isNegative() ? Duration.ZERO : left;
        }

        private HealthReport.Row timedOut(String name) {
            return new HealthReport.Row(name, CheckRunner.timedOut(timeout));
        }
    }
}
