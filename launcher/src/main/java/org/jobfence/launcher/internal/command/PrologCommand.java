package org.jobfence.launcher.internal.command;

import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.TreeMap;
import org.jobfence.enforcer.FenceException;
import org.jobfence.enforcer.Resource;
import org.jobfence.enforcer.internal.job.Custody;
import org.jobfence.enforcer.internal.job.Job;
import org.jobfence.enforcer.internal.kernel.ProcessId;
import org.jobfence.enforcer.internal.kernel.Processes;
import org.jobfence.enforcer.internal.ledger.Entry;
import org.jobfence.enforcer.internal.plan.Caller;
import org.jobfence.launcher.internal.config.Settlement;
import org.jobfence.launcher.internal.protocol.Front;
import org.jobfence.launcher.internal.protocol.Protocol;
import org.jobfence.launcher.internal.protocol.RawText;
import org.jobfence.launcher.internal.request.Policies;
import org.jobfence.launcher.internal.scheduler.Bulletin;
import org.jobfence.launcher.internal.scheduler.Grant;
import org.jobfence.launcher.internal.scheduler.Registration;
import org.jobfence.launcher.internal.scheduler.Scene;
import org.jobfence.launcher.internal.scheduler.Schedulers;
import org.jobfence.launcher.internal.scheduler.Ticket;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Model.CommandSpec;

/** {@code prolog}: checks the request, as root registers it, and fences the job if no starter will. It can be repeated. */
final class PrologCommand implements Command {
    private final Invocation call;
    private final List<RawText> arguments;
    private @Nullable ScheduledJob job;
    private boolean fencedLater = true;
    private Optional<Integer> statusToFailJob = Optional.empty();

    PrologCommand(Invocation call, List<RawText> arguments) {
        this.call = call;
        this.arguments = arguments;
    }

    static CommandSpec syntax() {
        CommandSpec spec = Syntax.command(
                "prolog",
                "For the scheduler, before a job: registers its request, and fences it if no starter will.",
                """
                PRE_EXEC = /opt/jobfence/bin/jobfence prolog     in LSF's lsb.queues
                Prolog=/opt/jobfence/libexec/jobfence-prolog     in slurm.conf""");
        Syntax.operands(spec, "ARGUMENTS", "The scheduler's own.");
        return spec;
    }

    @Override
    public void start() throws FenceException, IOException {
        Inquiry inquiry = ScheduledJob.inquiry(call, call.host().config(), Scene.Role.PROLOG, arguments);
        Schedulers.Found found = ScheduledJob.detect(inquiry);
        if (found.job().part() == Ticket.Part.TASK_SCRIPT) {
            call.front().relayMessages("print");
        }
        new HealthGate(call, inquiry, found).pass(() -> prepare(inquiry, found));
    }

    private void prepare(Inquiry inquiry, Schedulers.Found found) throws FenceException, IOException {
        // From here on a refusal is the job's fault, and no longer the node's.
        statusToFailJob = Optional.of(
                inquiry.scene().config().watch().observeOnly()
                        ? 0
                        : found.scheduler().statusToFailJob(inquiry.scene()));
        ScheduledJob scheduled = ScheduledJob.forScript(call, inquiry, found);
        inquiry.ask(found.scheduler()::isFencedLater, later -> {
            boolean decidedBySite = found.job().part() == Ticket.Part.JOB;
            fencedLater = inquiry.scene()
                    .config()
                    .scheduler()
                    .fenceInProlog()
                    .filter(set -> decidedBySite)
                    .map(here -> !here)
                    .orElse(later);
            job = scheduled;
            if (found.job().part() == Ticket.Part.TASK_SCRIPT) {
                fence(scheduled);
            } else {
                register(scheduled);
            }
        });
    }

    /** A later step can tell the owner, whom a prolog's output may never reach. */
    @Override
    public void refuse(String message, Front front) {
        ScheduledJob known = job;
        job = null;
        front.tell(message);
        if (known == null || statusToFailJob.isEmpty()) {
            front.exit(statusToFailJob.orElse(Protocol.REFUSAL));
            return;
        }
        call.guard().accept(() -> {
            if (registers(known)) {
                known.dossiers().register(known.key(), Registration.of(Grant.NOTHING, Optional.of(message)));
            }
            if (fencedLater && known.scheduler().defersRefusal(known.ticket())) {
                front.exit(0);
            } else {
                known.post(Bulletin.ofRefusal(message), () -> front.exit(statusToFailJob.orElseThrow()));
            }
        });
    }

    private boolean registers(ScheduledJob scheduled) {
        return call.caller().uid() == 0 && scheduled.ticket().part() != Ticket.Part.TASK_SCRIPT;
    }

    private void register(ScheduledJob scheduled) throws FenceException, IOException {
        scheduled.inquiry().ask(scene -> scheduled.scheduler().read(scene, scheduled.ticket()), grant -> {
            Settlement.of(
                    scheduled.inquiry().scene().config(),
                    grant.wish(),
                    Policies.NONE,
                    List.of(),
                    call.host().enforcer().machine());
            boolean running =
                    call.host().enforcer().ledger().read(scheduled.key()).isPresent();
            // A repeated prolog must not part a running job from its registration.
            if (registers(scheduled)
                    && !(running
                            && scheduled
                                    .dossiers()
                                    .registration(scheduled.key())
                                    .isPresent())) {
                scheduled.dossiers().forget(scheduled.key());
                if (grant.gap().isEmpty()) {
                    scheduled.dossiers().register(scheduled.key(), Registration.of(grant, Optional.empty()));
                } else if (fencedLater) {
                    call.front()
                            .warn("job " + scheduled.key().id() + " is not registered: "
                                    + grant.gap().get());
                }
            }
            if (fencedLater) {
                call.front().exit(0);
            } else {
                fence(scheduled);
            }
        });
    }

    private void fence(ScheduledJob scheduled) throws FenceException, IOException {
        Scene scene = scheduled.inquiry().scene();
        int uid = call.caller().uid();
        Optional<ProcessId> process = scheduled
                .scheduler()
                .futureJob(scene)
                .filter(future -> uid == 0 || Processes.belongsWhollyTo(future.pid(), uid));
        if (process.isEmpty() || !call.host().isAgent()) {
            leaveUnfenced(
                    scheduled,
                    process.isEmpty()
                            ? "no process that this prolog may fence will become the job"
                            : "no jobfence agent runs on this host");
            return;
        }
        // With no front there is nobody to ask whether the time has been extended, and the scheduler keeps it anyway.
        scheduled.arrive(
                new Caller(process.get(), uid),
                "",
                asked -> scheduled.grant(asked).without(Resource.WALL_TIME),
                new ScheduledJob.Arrival() {
                    @Override
                    public void made(Job admitted, Grant grant) throws IOException {
                        new Custody(call.loop(), admitted, call.host().records()).beginWithoutFront();
                        grant.allWarnings().forEach(call.front()::warn);
                        admitted.coverage().gaps().forEach(call.front()::warn);
                        finish(scheduled, admitted.entry());
                    }

                    @Override
                    public void found(Entry entry) throws FenceException, IOException {
                        scheduled.control(entry.key()).attach(List.of(process.get()));
                        finish(scheduled, entry);
                    }
                });
    }

    private void leaveUnfenced(ScheduledJob scheduled, String why) throws FenceException {
        String gap = "job " + scheduled.key().id() + " is not fenced by its prolog, since " + why
                + ". An administrator can check the scheduler's set-up.";
        Optional<String> strictness =
                scheduled.inquiry().scene().config().rules().strictness();
        if (strictness.isPresent()) {
            throw new FenceException("the job was not run, because of " + strictness.get() + ": " + gap);
        }
        call.front().warn(gap);
        call.front().exit(0);
    }

    private void finish(ScheduledJob scheduled, Entry entry) {
        if (scheduled.ticket().part() == Ticket.Part.TASK_SCRIPT) {
            entry.start()
                    .ifPresent(start -> new TreeMap<>(start.variables())
                            .forEach((name, value) -> call.front().print("export " + name + "=" + value + "\n")));
        }
        call.front().exit(0);
    }
}
