package org.jobfence.launcher.internal.batch;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.jobfence.enforcer.FenceException;
import org.jobfence.enforcer.internal.kernel.CurrentProcess;
import org.jobfence.launcher.internal.config.SchedulerConfig;
import org.jobfence.launcher.internal.config.SiteConfig;
import org.jobfence.launcher.internal.health.CheckCommandLine;
import org.jobfence.launcher.internal.health.CheckRunner;
import org.jobfence.launcher.internal.health.HealthReport;
import org.jobfence.launcher.internal.health.OfflineResult;
import org.jobfence.launcher.internal.protocol.Notice;
import org.jobfence.launcher.internal.scheduler.NodeControl;
import org.jobfence.launcher.internal.scheduler.SchedulerJobId;
import org.jobfence.launcher.internal.session.CommandStep;
import org.jobfence.launcher.internal.session.Invocation;
import org.jobfence.launcher.internal.text.ByteString;

/** A prolog's check of the node, which sends the job back to the queue if the node is unfit. */
public record PrologHealthCheck(Invocation call, SchedulerQuery query, Schedulers.Found found) {
    /** Runs the next step if the node is healthy, or if prologs do not check it. */
    public void pass(CommandStep next) throws FenceException, IOException {
        SiteConfig config = query.context().config();
        if (!config.health().inProlog() || found.job().part() == SchedulerJobId.Part.TASK_SCRIPT) {
            next.run();
            return;
        }
        int uid = call.caller().uid();
        CheckCommandLine check = CheckCommandLine.of(
                config,
                uid == CurrentProcess.UID
                        ? Optional.of(call.context().enforcer().ledger().stateFolder())
                        : Optional.empty(),
                uid == 0 && config.health().offlining().isPresent() ? List.of(CheckCommandLine.OFFLINE) : List.of());
        Map<String, String> environment = new TreeMap<>(check.environment());
        // This variable can be trusted: slurmd sets it, and a Prolog gets none of the submitter's.
        if (found.scheduler().name() == SchedulerConfig.Name.SLURM) {
            query.context().variable("SLURMD_NODENAME").ifPresent(name -> environment.put("SLURMD_NODENAME", name));
        }
        call.front()
                .runCommand(
                        check.argv().stream().map(ByteString::of).toList(),
                        environment,
                        false,
                        CheckCommandLine.LONGEST_RUN,
                        answer -> answer.ifPresent(given -> call.guard().accept(() -> decide(given, next))));
    }

    private void decide(Notice.Answer answer, CommandStep next) throws FenceException, IOException {
        String output = answer.output().decoded();
        Optional<HealthReport> report = HealthReport.parse(output);
        if (answer.timedOut()) {
            requeue(CheckRunner.timedOut(CheckCommandLine.LONGEST_RUN).detail(), Optional.empty());
        } else if (report.isEmpty()) {
            // A mistake in a config that all nodes share must not stop the whole cluster.
            call.front().warn("this node's health was not checked: " + CheckCommandLine.problem(output));
            next.run();
        } else if (report.get().isHealthy()) {
            next.run();
        } else {
            requeue(report.get().summary(), report.get().offlineResult());
        }
    }

    private void requeue(String reason, Optional<OfflineResult> offlineResult) throws FenceException, IOException {
        NodeControl scheduler = found.scheduler().nodeControl();
        query.ask(context -> scheduler.prepareRequeue(context, found.job()), reply -> {
            List<String> lines = new ArrayList<>(List.of(
                    "job " + found.job().id() + " goes back to the queue, since this node is unfit: " + reason + "."));
            offlineResult.ifPresent(done -> lines.add(done.detail() + "."));
            if (reply.text().isEmpty()) {
                lines.add("It may be held or lost instead: " + reply.problem() + ".");
            }
            call.front().tell(lines);
            call.front().exit(scheduler.statusToRequeue());
        });
    }
}
