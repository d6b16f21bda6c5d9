package org.jobfence.launcher.internal.command;

import java.io.IOException;
import java.util.Optional;
import org.jobfence.enforcer.FenceException;
import org.jobfence.enforcer.internal.plan.Machine;
import org.jobfence.enforcer.internal.plan.Request;
import org.jobfence.launcher.internal.config.SiteConfig;
import org.jobfence.launcher.internal.protocol.RawText;
import org.jobfence.launcher.internal.request.Wish;
import org.jobfence.launcher.internal.scheduler.Grant;
import org.jobfence.launcher.internal.scheduler.Schedulers;
import org.jobfence.launcher.internal.scheduler.lsf.Lsf;
import org.jobfence.launcher.internal.scheduler.pbs.Pbs;

/** Finds out what {@code run} or {@code explain} is asked for: by options, in a scheduler's words, or by the job around it. */
final class Asking {
    private Asking() {}

    /**
     * Hands on the request. An option overrides the same limit in --lsf or --pbs.
     *
     * @param explaining whether nothing is to run, so that a scheduler's job may be meant and this host may be too small
     */
    static void ask(
            Invocation call,
            Arguments arguments,
            SiteConfig config,
            Machine machine,
            boolean explaining,
            Inquiry.Sequel<Asked> sequel)
            throws FenceException, IOException {
        Wish options = arguments.wish();
        Optional<String> lsf = arguments.value("--lsf").map(RawText::decoded);
        Optional<String> pbs = arguments.value("--pbs").map(RawText::decoded);
        if (lsf.isPresent() && pbs.isPresent()) {
            throw new FenceException("--lsf and --pbs each give the whole request. Give only one.");
        }
        Request.WhenFull whenFull = arguments.has("--wait") ? Request.WhenFull.QUEUE : Request.WhenFull.REFUSE;
        Asked plain = new Asked(Grant.NOTHING.overriddenBy(options), whenFull, Optional.empty());
        boolean typed = lsf.isPresent() || pbs.isPresent();
        if (!typed && !(explaining && !arguments.asksForLimits() && call.hello().servesSchedulers())) {
            sequel.take(plain);
            return;
        }
        Inquiry inquiry =
                new Inquiry(call, config, machine, Inquiry.likeStarter(arguments.value("--host", String::strip)));
        if (typed) {
            inquiry.ask(
                    scene ->
                            lsf.isPresent() ? Lsf.readTyped(scene, lsf.get()) : Pbs.readTyped(scene, pbs.orElseThrow()),
                    grant -> sequel.take(new Asked(
                            grant.overriddenBy(options),
                            explaining ? Request.WhenFull.SQUEEZE : whenFull,
                            Optional.empty())));
            return;
        }
        Optional<Schedulers.Found> found = Schedulers.detect(inquiry.scene());
        if (found.isEmpty()) {
            sequel.take(plain);
        } else {
            ScheduledJob job =
                    new ScheduledJob(call, inquiry, found.get(), call.caller().uid());
            inquiry.ask(job::grant, grant -> sequel.take(new Asked(grant, Request.WhenFull.SQUEEZE, found)));
        }
    }

    /**
     * A request before the site's policy.
     *
     * @param job the scheduler's job that it is from
     */
    record Asked(Grant grant, Request.WhenFull whenFull, Optional<Schedulers.Found> job) {}
}
