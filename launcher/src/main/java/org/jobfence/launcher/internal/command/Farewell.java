package org.jobfence.launcher.internal.command;

import java.io.IOException;
import java.util.EnumSet;
import java.util.Optional;
import java.util.Set;
import org.jobfence.enforcer.FenceException;
import org.jobfence.enforcer.Reason;
import org.jobfence.enforcer.internal.outcome.Verdict;
import org.jobfence.enforcer.internal.plan.Machine;
import org.jobfence.launcher.internal.config.SiteConfig;
import org.jobfence.launcher.internal.protocol.Front;
import org.jobfence.launcher.internal.protocol.Notice;
import org.jobfence.launcher.internal.report.Advice;
import org.jobfence.launcher.internal.report.ReportJson;
import org.jobfence.launcher.internal.report.Summary;

/** What is said and written once a job is over. */
record Farewell(
        Front front,
        SiteConfig config,
        Machine machine,
        Optional<ReportFile> report,
        boolean summaryWanted,
        Aftermath aftermath) {
    private static final Set<Reason> WITHOUT_SUMMARY = EnumSet.of(Reason.EXITED, Reason.SIGNALLED, Reason.START_FAILED);

    /** What follows once the owner has been told. */
    interface Aftermath {
        Aftermath NONE = (verdict, next) -> next.run();

        void run(Verdict verdict, Step next) throws FenceException, IOException;
    }

    /** Tells whether the front has been told to write a report, and will answer. */
    boolean orderReport(Verdict verdict) {
        report.ifPresent(file -> file.write(json(verdict)));
        return report.isPresent();
    }

    void reportWritten(Notice.Done done) {
        report.flatMap(file -> file.failure(done)).ifPresent(front::warn);
    }

    void reportWithoutFront(Verdict verdict) {
        report.ifPresent(file -> file.writeWithoutFront(json(verdict)));
    }

    void tell(Verdict verdict) {
        if (verdict.needsExplaining()
                || (summaryWanted && verdict.sparedViolation().isPresent())) {
            front.tell(Advice.message(verdict, config.caps()));
        }
        verdict.survivorWarning().ifPresent(front::warn);
        verdict.scratchWarning().ifPresent(front::warn);
        verdict.hugePageWarning().ifPresent(front::warn);
        if (summaryWanted || !WITHOUT_SUMMARY.contains(verdict.reason())) {
            front.tell(Summary.lines(verdict, config, machine));
        }
    }

    void setExit(Verdict verdict) {
        int status = config.scheduler().exitCode(verdict);
        front.setExit(status, verdict.unexplainedSignal().filter(signal -> status == verdict.exitCode()));
    }

    private String json(Verdict verdict) {
        return ReportJson.of(verdict, config, machine).toIndented();
    }
}
