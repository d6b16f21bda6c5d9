package org.jobfence.launcher.internal.command;

import java.io.IOException;
import java.util.List;
import java.util.Optional;
import org.jobfence.enforcer.FenceException;
import org.jobfence.enforcer.internal.job.Custody;
import org.jobfence.enforcer.internal.job.Job;
import org.jobfence.enforcer.internal.kernel.ProcessId;
import org.jobfence.enforcer.internal.kernel.Users;
import org.jobfence.enforcer.internal.ledger.Entry;
import org.jobfence.enforcer.internal.ledger.JobKey;
import org.jobfence.enforcer.internal.plan.Machine;
import org.jobfence.launcher.internal.config.SchedulerConfig;
import org.jobfence.launcher.internal.config.SiteConfig;
import org.jobfence.launcher.internal.protocol.Front;
import org.jobfence.launcher.internal.protocol.Notice;
import org.jobfence.launcher.internal.protocol.Program;
import org.jobfence.launcher.internal.protocol.Protocol;
import org.jobfence.launcher.internal.protocol.RawText;
import org.jobfence.launcher.internal.scheduler.Bulletin;
import org.jobfence.launcher.internal.scheduler.Grant;
import org.jobfence.launcher.internal.scheduler.Scene;
import org.jobfence.launcher.internal.scheduler.Schedulers;
import org.jobfence.launcher.internal.scheduler.Ticket;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Model.CommandSpec;

/** {@code start}: the job starter. It fences what the scheduler would have run, to what the job asked of the scheduler. */
final class StartCommand implements Command {
    private static final String REPORT_VARIABLE = "JOBFENCE_REPORT";

    private final Invocation call;
    private final Arguments arguments;
    private Optional<ReportFile> report = Optional.empty();
    private Optional<Integer> statusForRefusal = Optional.empty();
    private @Nullable Attendant attendant;

    StartCommand(Invocation call, Arguments arguments) {
        this.call = call;
        this.arguments = arguments;
    }

    static CommandSpec syntax() {
        CommandSpec spec = Syntax.command(
                "start", "The scheduler's job starter: fences a job to what it asked the scheduler for.", """
                $job_starter /opt/jobfence/libexec/jobfence-start     in Torque's mom config
                srun jobfence start ./solver                          by hand, inside a job""");
        Syntax.option(
                spec, "--report", "FILE", "Write a JSON report when the job ends. Default: $" + REPORT_VARIABLE + ".");
        Syntax.flag(spec, "--summary", "Print what the job used, even if it succeeds.");
        // Grid Engine's script_from_stdin mode passes -s.
        spec.parser().unmatchedOptionsArePositionalParams(true);
        Syntax.operands(spec, "COMMAND", "What the scheduler passes on.");
        return spec;
    }

    @Override
    public void start() throws FenceException, IOException {
        boolean resumed = call.hello().resumed();
        SiteConfig config =
                resumed ? call.host().configOrDefault() : call.host().config();
        statusForRefusal = resumed ? Optional.empty() : config.scheduler().exitCodeForRefusal();
        if (arguments.operands().isEmpty()) {
            throw new FenceException("there is no command to start. A scheduler puts it after jobfence start.");
        }
        Inquiry inquiry = ScheduledJob.inquiry(call, config, Scene.Role.START, List.of());
        Schedulers.Found found = ScheduledJob.detect(inquiry);
        Optional<RawText> path = arguments
                .value("--report")
                .or(() -> inquiry.scene()
                        .trusted(REPORT_VARIABLE)
                        .flatMap(set -> call.hello().variable(REPORT_VARIABLE)));
        // Root must write no file that a job's owner can have named.
        path = inquiry.scene().call().wary() && found.scheduler().name() == SchedulerConfig.Name.TORQUE
                ? Optional.empty()
                : path;
        report = path.isPresent() ? Optional.of(new ReportFile(call, path.get())) : Optional.empty();
        if (resumed) {
            resume(inquiry, found);
            return;
        }
        inquiry.ask(
                scene -> found.scheduler()
                        .program(scene, arguments.operands())
                        .runningAs(
                                scene.call().wary() ? found.scheduler().owner(scene, found.job()) : Optional.empty()),
                program -> {
                    int owner = program.user()
                            .map(Users.Identity::uid)
                            .orElse(call.caller().uid());
                    ScheduledJob job = new ScheduledJob(call, inquiry, found, owner);
                    ReportFile.whenPrepared(report, () -> arrive(job, program));
                });
    }

    @Override
    public void received(Notice notice) throws FenceException, IOException {
        if (attendant != null) {
            statusForRefusal = notice instanceof Notice.Held ? Optional.empty() : statusForRefusal;
            attendant.received(notice);
        } else if (notice instanceof Notice.Done done && report.isPresent()) {
            report.get().prepared(done);
        } else {
            Command.super.received(notice);
        }
    }

    @Override
    public void refuse(String message, Front front) {
        front.tell(message);
        front.exit(statusForRefusal.orElse(Protocol.REFUSAL));
    }

    @Override
    public void frontGone(Runnable finished) {
        report.ifPresent(ReportFile::removeTemporary);
        if (attendant == null) {
            finished.run();
        } else {
            attendant.frontGone(finished);
        }
    }

    private void arrive(ScheduledJob job, Program program) throws FenceException, IOException {
        job.arrive(call.caller(), arguments.operands().get(0).toString(), job::grant, new ScheduledJob.Arrival() {
            @Override
            public void made(Job admitted, Grant grant) throws FenceException, IOException {
                grant.allWarnings().forEach(call.front()::warn);
                RunningJob running =
                        lead(job, new Custody(call.loop(), admitted, call.host().records()));
                Isolating.giveTmp(call, admitted.entry(), program);
                running.launch(program);
            }

            @Override
            public void found(Entry entry) throws IOException {
                JoinedTask task =
                        new JoinedTask(call, job, entry.key(), entry.layout().name());
                attendant = task;
                task.launch(program, entry);
            }
        });
    }

    /** A front that leads no job in the ledger had joined another's. */
    private void resume(Inquiry inquiry, Schedulers.Found found) throws FenceException, IOException {
        ProcessId front = call.caller().process();
        Optional<Custody> custody = call.host().reclaim(front);
        Optional<Entry> entry = custody.map(own -> own.job().entry());
        for (Entry other :
                entry.isPresent() ? List.<Entry>of() : call.host().enforcer().sweep()) {
            entry = other.guests().processes().contains(front) ? Optional.of(other) : entry;
        }
        ScheduledJob job = new ScheduledJob(
                call,
                inquiry,
                found,
                entry.map(known -> known.key().uid()).orElse(call.caller().uid()));
        if (custody.isPresent()) {
            lead(job, custody.get()).resume();
        } else {
            attendant = new JoinedTask(
                    call,
                    job,
                    entry.map(Entry::key).orElse(job.key()),
                    entry.map(known -> known.layout().name()).orElse(""));
        }
    }

    private RunningJob lead(ScheduledJob job, Custody custody) throws FenceException, IOException {
        SiteConfig config = job.inquiry().scene().config();
        Machine machine = call.host().enforcer().machine();
        TimeExtension extension = new TimeExtension(call, job, custody.job());
        extension.watch();
        IoPosts posts = new IoPosts(call, job, custody.job());
        posts.begin();
        Farewell farewell =
                new Farewell(call.front(), config, machine, report, arguments.has("--summary"), (verdict, next) -> {
                    extension.cancel();
                    posts.cancel();
                    Bulletin news = Bulletin.of(verdict, config, machine);
                    JobKey key = verdict.entry().key();
                    if (news.isNews()
                            && (job.scheduler().postsAsRoot()
                                    || !verdict.entry().guests().processes().isEmpty())) {
                        job.dossiers().keep(key, news.asTold());
                    } else if (news.isNews()) {
                        job.dossiers().forgetOutcome(key);
                    }
                    job.scheduler()
                            .term(news.reason())
                            .ifPresent(term -> call.front().tell("the scheduler's name for this is " + term + "."));
                    job.post(news, next);
                });
        RunningJob running =
                new RunningJob(call, custody, farewell, job.ticket().part() == Ticket.Part.TASK);
        attendant = running;
        return running;
    }
}
