package org.jobfence.launcher.internal.command;

import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jobfence.enforcer.FenceException;
import org.jobfence.enforcer.Resource;
import org.jobfence.enforcer.internal.plan.Machine;
import org.jobfence.enforcer.internal.plan.Request;
import org.jobfence.launcher.internal.config.Settlement;
import org.jobfence.launcher.internal.config.SiteConfig;
import org.jobfence.launcher.internal.protocol.RawText;
import org.jobfence.launcher.internal.request.Policies;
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
        Policies policies = arguments.policies();
        Wish options = arguments.wish();
        Request.WhenFull usual = arguments.has("--wait") ? Request.WhenFull.QUEUE : Request.WhenFull.REFUSE;
        MountLimits.resolve(
                call,
                arguments,
                config,
                perMount -> grant(call, arguments, config, machine, explaining, (scheduled, job) -> {
                    Grant grant = scheduled.orElse(Grant.NOTHING).overriddenBy(options);
                    sequel.take(new Asked(
                            grant,
                            Settlement.of(config, grant.wish(), policies, perMount, machine),
                            explaining && scheduled.isPresent() ? Request.WhenFull.SQUEEZE : usual,
                            job));
                }));
    }

    private static void grant(
            Invocation call,
            Arguments arguments,
            SiteConfig config,
            Machine machine,
            boolean explaining,
            Granted granted)
            throws FenceException, IOException {
        Optional<String> lsf = arguments.value("--lsf").map(RawText::decoded);
        Optional<String> pbs = arguments.value("--pbs").map(RawText::decoded);
        if (lsf.isPresent() && pbs.isPresent()) {
            throw new FenceException("--lsf and --pbs each give the whole request. Give only one.");
        }
        boolean typed = lsf.isPresent() || pbs.isPresent();
        if (!typed && !(explaining && !arguments.asksForLimits() && call.hello().servesSchedulers())) {
            granted.take(Optional.empty(), Optional.empty());
            return;
        }
        Inquiry inquiry =
                new Inquiry(call, config, machine, Inquiry.likeStarter(arguments.value("--host", String::strip)));
        Optional<Schedulers.Found> found = typed ? Optional.empty() : Schedulers.detect(inquiry.scene());
        if (typed) {
            inquiry.ask(
                    scene ->
                            lsf.isPresent() ? Lsf.readTyped(scene, lsf.get()) : Pbs.readTyped(scene, pbs.orElseThrow()),
                    grant -> granted.take(Optional.of(withKnownGpus(grant, config, machine)), found));
        } else if (found.isPresent()) {
            inquiry.ask(
                    new ScheduledJob(call, inquiry, found.get(), call.caller().uid())::grant,
                    grant -> granted.take(Optional.of(grant), found));
        } else {
            granted.take(Optional.empty(), found);
        }
    }

    /** A request is often typed on a machine without the GPUs that the scheduler would find for it. */
    private static Grant withKnownGpus(Grant typed, SiteConfig config, Machine machine) {
        return typed.limits().has(Resource.GPUS)
                        && machine.gpus(config.rules()).all().isEmpty()
                ? typed.without(Resource.GPUS)
                        .without(Resource.GPU_IDS)
                        .warning("jobfence finds no GPU here, so "
                                + typed.limits().origin(Resource.GPUS).orElse("") + " is left out.")
                : typed;
    }

    private interface Granted {
        void take(Optional<Grant> inSchedulersWords, Optional<Schedulers.Found> job) throws FenceException, IOException;
    }

    /**
     * A request, before and after the site's policy.
     *
     * @param job the scheduler's job that it is from
     */
    record Asked(Grant grant, Settlement settlement, Request.WhenFull whenFull, Optional<Schedulers.Found> job) {
        List<String> warnings() {
            return Stream.concat(grant.allWarnings().stream(), settlement.warnings().stream())
                    .toList();
        }
    }
}
