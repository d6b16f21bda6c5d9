package org.jobfence.launcher.internal.command;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.jobfence.enforcer.FenceException;
import org.jobfence.enforcer.internal.kernel.Self;
import org.jobfence.launcher.internal.config.SchedulerConfig;
import org.jobfence.launcher.internal.config.SiteConfig;
import org.jobfence.launcher.internal.health.CheckCall;
import org.jobfence.launcher.internal.health.Examination;
import org.jobfence.launcher.internal.health.HealthReport;
import org.jobfence.launcher.internal.health.Marking;
import org.jobfence.launcher.internal.protocol.Notice;
import org.jobfence.launcher.internal.protocol.RawText;
import org.jobfence.launcher.internal.scheduler.NodeSwitch;
import org.jobfence.launcher.internal.scheduler.Schedulers;
import org.jobfence.launcher.internal.scheduler.Ticket;

/** A prolog's check of the node, which sends the job back to the queue if the node is unfit. */
record HealthGate(Invocation call, Inquiry inquiry, Schedulers.Found found) {
    void pass(Step next) throws FenceException, IOException {
        SiteConfig config = inquiry.scene().config();
        if (!config.health().inProlog() || found.job().part() == Ticket.Part.TASK_SCRIPT) {
            next.run();
            return;
        }
        int uid = call.caller().uid();
        CheckCall check = CheckCall.of(
                config,
                uid == Self.UID
                        ? Optional.ofNullable(
                                call.host().enforcer().ledger().folder().getParent())
                        : Optional.empty(),
                uid == 0 && config.health().offlining().isPresent() ? List.of(CheckCall.OFFLINE) : List.of());
        Map<String, String> environment = new TreeMap<>(check.environment());
        // slurmd sets it, and a Prolog has none of the submitter's variables.
        if (found.scheduler().name() == SchedulerConfig.Name.SLURM) {
            inquiry.scene().variable("SLURMD_NODENAME").ifPresent(name -> environment.put("SLURMD_NODENAME", name));
        }
        call.front()
                .runCommand(
                        check.argv().stream().map(RawText::of).toList(),
                        environment,
                        false,
                        CheckCall.PATIENCE,
                        answer -> answer.ifPresent(given -> call.guard().accept(() -> decide(given, next))));
    }

    private void decide(Notice.Answer answer, Step next) throws FenceException, IOException {
        String output = answer.output().decoded();
        Optional<HealthReport> report = HealthReport.parse(output);
        if (answer.timedOut()) {
            requeue(Examination.timedOut(CheckCall.PATIENCE).detail(), Optional.empty());
        } else if (report.isEmpty()) {
            // A mistake in a config that all nodes share must not stop the whole cluster.
            call.front().warn("this node's health was not checked: " + CheckCall.problem(output));
            next.run();
        } else if (report.get().isHealthy()) {
            next.run();
        } else {
            requeue(report.get().summary(), report.get().marking());
        }
    }

    private void requeue(String reason, Optional<Marking> marking) throws FenceException, IOException {
        NodeSwitch scheduler = NodeSwitch.of(found.scheduler().name());
        inquiry.ask(scene -> scheduler.prepareRequeue(scene, found.job()), reply -> {
            List<String> lines = new ArrayList<>(List.of(
                    "job " + found.job().id() + " goes back to the queue, since this node is unfit: " + reason + "."));
            marking.ifPresent(done -> lines.add(done.detail() + "."));
            if (reply.text().isEmpty()) {
                lines.add("It may be held or lost instead: " + reply.problem() + ".");
            }
            call.front().tell(lines);
            call.front().exit(scheduler.statusToRequeue());
        });
    }
}
