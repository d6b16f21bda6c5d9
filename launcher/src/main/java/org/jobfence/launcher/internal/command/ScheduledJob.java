package org.jobfence.launcher.internal.command;

import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jobfence.enforcer.FenceException;
import org.jobfence.enforcer.Resource;
import org.jobfence.enforcer.internal.job.Admission;
import org.jobfence.enforcer.internal.job.Enforcer;
import org.jobfence.enforcer.internal.job.Job;
import org.jobfence.enforcer.internal.job.JobControl;
import org.jobfence.enforcer.internal.kernel.Moment;
import org.jobfence.enforcer.internal.kernel.Users;
import org.jobfence.enforcer.internal.ledger.Entry;
import org.jobfence.enforcer.internal.ledger.Holder;
import org.jobfence.enforcer.internal.ledger.JobKey;
import org.jobfence.enforcer.internal.plan.Bookings;
import org.jobfence.enforcer.internal.plan.Caller;
import org.jobfence.enforcer.internal.plan.Request;
import org.jobfence.enforcer.internal.plan.Wording;
import org.jobfence.launcher.internal.config.SchedulerConfig;
import org.jobfence.launcher.internal.config.Settlement;
import org.jobfence.launcher.internal.config.SiteConfig;
import org.jobfence.launcher.internal.protocol.RawText;
import org.jobfence.launcher.internal.report.Advice;
import org.jobfence.launcher.internal.request.Policies;
import org.jobfence.launcher.internal.scheduler.Bulletin;
import org.jobfence.launcher.internal.scheduler.Dossiers;
import org.jobfence.launcher.internal.scheduler.Grant;
import org.jobfence.launcher.internal.scheduler.Registration;
import org.jobfence.launcher.internal.scheduler.Scene;
import org.jobfence.launcher.internal.scheduler.Scheduler;
import org.jobfence.launcher.internal.scheduler.Schedulers;
import org.jobfence.launcher.internal.scheduler.Ticket;

/** A scheduler's job on this host, as its starter, prolog and epilog all need it. */
final class ScheduledJob {
    private static final String STAMP = "registration";
    private static final Duration LOOK_AGAIN = Duration.ofMillis(20);
    private static final Duration PATIENCE = Duration.ofSeconds(60);

    private final Invocation call;
    private final Inquiry inquiry;
    private final Scheduler scheduler;
    private final Ticket ticket;
    private final Enforcer enforcer;
    private final Dossiers dossiers;
    private final JobKey key;

    /** What a process of the job does about its fence. */
    interface Arrival {
        void made(Job job, Grant grant) throws FenceException, IOException;

        void found(Entry job) throws FenceException, IOException;
    }

    ScheduledJob(Invocation call, Inquiry inquiry, Schedulers.Found found, int owner)
            throws FenceException, IOException {
        this.call = call;
        this.inquiry = inquiry;
        scheduler = found.scheduler();
        ticket = found.job();
        enforcer = call.host().enforcer();
        dossiers = new Dossiers(enforcer.ledger());
        key = new JobKey(owner, ticket.id());
    }

    /** Prepares a call by a scheduler. Root's comes with the submitter's environment. */
    static Inquiry inquiry(Invocation call, SiteConfig config, Scene.Role role, List<RawText> arguments)
            throws FenceException, IOException {
        return new Inquiry(
                call,
                config,
                call.host().enforcer().machine(),
                new Scene.Call(
                        role,
                        arguments.stream().map(RawText::decoded).toList(),
                        call.hello().argv().get(0).bytes().startsWith("-"),
                        call.caller().uid() == 0,
                        CallerSurroundings.hostName(Optional.empty())));
    }

    static Schedulers.Found detect(Inquiry inquiry) throws FenceException {
        Scene scene = inquiry.scene();
        return Schedulers.detect(scene)
                .orElseThrow(() -> new FenceException(
                        "jobfence " + Wording.of(scene.call().role()) + " is for a scheduler to call, and no job of "
                                + scene.config()
                                        .scheduler()
                                        .name()
                                        .map(Wording::of)
                                        .orElse("LSF, PBS, Torque, Slurm or Grid Engine")
                                + " shows in its environment. To fence a command by hand, use jobfence run."));
    }

    /** For a prolog or epilog, which root runs for the job's owner. */
    static ScheduledJob forScript(Invocation call, Inquiry inquiry, Schedulers.Found found)
            throws FenceException, IOException {
        try {
            int owner = call.caller().uid() == 0
                    ? found.job().owner().map(Users::uid).orElse(0)
                    : call.caller().uid();
            return new ScheduledJob(call, inquiry, found, owner);
        } catch (IllegalArgumentException unknown) {
            throw new FenceException(
                    "the owner of job " + found.job().id() + ", "
                            + RawText.of(found.job().owner().orElse(""))
                            + ", has no account on this host. An administrator can check its user database.",
                    unknown);
        }
    }

    Scheduler scheduler() {
        return scheduler;
    }

    Ticket ticket() {
        return ticket;
    }

    JobKey key() {
        return key;
    }

    Inquiry inquiry() {
        return inquiry;
    }

    Dossiers dossiers() {
        return dossiers;
    }

    /** Returns what root has registered, or else asks the scheduler. */
    Grant grant(Scene scene) throws FenceException {
        try {
            return strictGrant(scene);
        } catch (FenceException refusal) {
            if (!scene.config().watch().observeOnly()) {
                throw refusal;
            }
            return Grant.NOTHING.warning(
                    "were this site not only observing, the job would have been refused: " + refusal.getMessage());
        }
    }

    private Grant strictGrant(Scene scene) throws FenceException {
        Optional<Registration> registered = dossiers.registration(key);
        Optional<String> refusal = registered.flatMap(Registration::refusal);
        if (refusal.isPresent()) {
            throw new FenceException(refusal.get());
        }
        Grant grant = scheduler.tighten(
                scene, registered.isPresent() ? registered.get().grant() : scheduler.read(scene, ticket));
        return scene.config().scheduler().enforceTime()
                ? grant
                : grant.without(Resource.WALL_TIME).without(Resource.CPU_TIME);
    }

    /**
     * Makes the job's fence for a process, or finds the one that an earlier task has made.
     *
     * @param process the front of a starter, or the process that a prolog fences
     */
    void arrive(Caller process, String command, Inquiry.Question<Grant> request, Arrival arrival)
            throws FenceException, IOException {
        new Arriving(process, command, request, arrival).look(key, Optional.empty());
    }

    JobControl control(JobKey job) {
        return new JobControl(enforcer, call.caller(), job.id(), Optional.of(job.uid()));
    }

    /** Waits while the job is being ended, and then hands on how it did. */
    void awaitBulletin(JobKey job, Inquiry.Sequel<Optional<Bulletin>> sequel) throws FenceException, IOException {
        awaitBulletin(job, sequel, Moment.now());
    }

    /** Tells the scheduler, where this caller may. Nothing that goes wrong here changes the job's result. */
    void post(Bulletin news, Step next) throws FenceException, IOException {
        if (!news.isNews() || (scheduler.postsAsRoot() && call.caller().uid() != 0)) {
            next.run();
            return;
        }
        inquiry.ask(scene -> scheduler.post(scene, ticket, news), reply -> {
            if (reply.text().isEmpty() && !reply.missing()) {
                call.front()
                        .warn("the scheduler was not told why job " + key.id() + " ended: " + reply.problem() + ".");
            }
            requeue(news, next);
        });
    }

    private void requeue(Bulletin news, Step next) throws FenceException, IOException {
        // Where the site has a status for it, that does the work.
        if (!news.requeue()
                || inquiry.scene().config().scheduler().exitCodeForRequeue().equals(Optional.of(news.exitCode()))) {
            next.run();
            return;
        }
        inquiry.ask(scene -> scheduler.requeue(scene, ticket), reply -> {
            if (reply.text().isEmpty()) {
                call.front().warn("job " + key.id() + " was not requeued: " + reply.problem() + ".");
            }
            next.run();
        });
    }

    /** Tells the owner what no starter has. */
    void tell(JobKey job, Bulletin news) {
        call.front().tell(news.message());
        call.front().tell(news.summary());
        dossiers.keep(job, news.asTold());
    }

    private void awaitBulletin(JobKey job, Inquiry.Sequel<Optional<Bulletin>> sequel, Moment since)
            throws FenceException, IOException {
        boolean ending = enforcer.ledger()
                .read(job)
                .filter(entry -> !entry.abandoned() && entry.holder().isScheduled())
                .filter(entry -> entry.cause().isPresent()
                        || entry.guests().closed()
                        || (entry.isFrontless() && entry.guests().living().isEmpty()))
                .isPresent();
        if (ending && !since.isOlderThan(PATIENCE)) {
            call.after(LOOK_AGAIN, () -> awaitBulletin(job, sequel, since));
        } else {
            sequel.take(dossiers.bulletin(job));
        }
    }

    /** One process on its way in. Tasks come at the same moment, so the ledger is read again after every wait. */
    private final class Arriving {
        private final Caller process;
        private final String command;
        private final Inquiry.Question<Grant> request;
        private final Arrival arrival;
        private final Moment since = Moment.now();
        private final String stamp =
                dossiers.registration(key).map(Registration::stamp).orElse("");

        Arriving(Caller process, String command, Inquiry.Question<Grant> request, Arrival arrival) {
            this.process = process;
            this.command = command;
            this.request = request;
            this.arrival = arrival;
        }

        void look(JobKey name, Optional<Grant> known) throws FenceException, IOException {
            Optional<Entry> entry = enforcer.sweep().stream()
                    .filter(each -> each.key().isSame(name))
                    .findFirst();
            if (entry.isEmpty() && known.isEmpty()) {
                inquiry.ask(request, grant -> look(name, Optional.of(grant)));
            } else if (entry.isEmpty()) {
                make(name, known.get());
            } else if (isInside(entry.get())) {
                arrival.found(entry.get());
            } else if (name.isSame(key) && (!isJoinable(entry.get()) || since.isOlderThan(PATIENCE))) {
                look(new JobKey(key.uid(), key.id() + "-" + process.process().pid()), known);
            } else {
                Optional<Entry> open = control(name).keepOpenFor(process.process());
                if (open.isPresent()) {
                    arrival.found(open.get());
                } else {
                    call.after(LOOK_AGAIN, () -> look(name, known));
                }
            }
        }

        private boolean isInside(Entry entry) {
            return isThisJob(entry) && !Bookings.around(process, List.of(entry)).isEmpty();
        }

        private boolean isJoinable(Entry entry) {
            return isThisJob(entry)
                    && !entry.abandoned()
                    && !entry.layout().wouldTakeFromScheduler(process.process().pid());
        }

        /** Its owner could have made a looser fence under the same id. */
        private boolean isThisJob(Entry entry) {
            return stamp.equals(entry.holder().labels().get(STAMP));
        }

        private void make(JobKey name, Grant grant) throws FenceException, IOException {
            SiteConfig config = inquiry.scene().config();
            if (grant.gap().isPresent()
                    && !config.watch().observeOnly()
                    && config.rules().strictness().isPresent()) {
                throw new FenceException("the job was not run, because of "
                        + config.rules().strictness().get() + ": " + grant.gap().get());
            }
            Settlement settled = Settlement.of(config, grant.wish(), Policies.NONE, List.of(), enforcer.machine());
            Map<String, String> labels = settled.labels(Advice.labels(grant.advice()));
            labels.put(Holder.SCHEDULER, Wording.of(scheduler.name()));
            labels.put(STAMP, stamp);
            // A prolog cannot change the mounts of another process.
            if (config.sandbox().privateTmp()
                    && !config.watch().observeOnly()
                    && inquiry.scene().call().role() == Scene.Role.START) {
                labels.put(Holder.ISOLATION, Holder.PRIVATE_TMP);
            }
            // Slurm alone takes variables from a prolog.
            if (inquiry.scene().call().role() != Scene.Role.START && scheduler.name() != SchedulerConfig.Name.SLURM) {
                labels.put(Holder.TAKES_NO_VARIABLES, "yes");
            }
            Request asked = new Request(
                    name,
                    command,
                    process,
                    inquiry.scene()::variable,
                    settled.limits(),
                    config.rules(),
                    Request.WhenFull.SQUEEZE,
                    labels,
                    settled.terms());
            ScratchCheck.before(call, asked, () -> admit(asked, grant));
        }

        private void admit(Request asked, Grant grant) throws FenceException, IOException {
            JobKey name = asked.key();
            Admission admission;
            try {
                admission = enforcer.admit(asked);
            } catch (FenceException refusal) {
                // A task with an enforcer of its own may have been quicker.
                if (enforcer.ledger().read(name).isEmpty()) {
                    throw refusal;
                }
                call.after(LOOK_AGAIN, () -> look(name, Optional.of(grant)));
                return;
            }
            arrival.made(((Admission.Admitted) admission).job(), grant);
        }
    }
}
