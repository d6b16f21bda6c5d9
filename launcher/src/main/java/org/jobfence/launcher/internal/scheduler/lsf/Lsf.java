package org.jobfence.launcher.internal.scheduler.lsf;

import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jobfence.enforcer.FenceException;
import org.jobfence.enforcer.Reason;
import org.jobfence.enforcer.internal.kernel.ProcessId;
import org.jobfence.launcher.internal.config.LsfConfig;
import org.jobfence.launcher.internal.config.SchedulerConfig;
import org.jobfence.launcher.internal.scheduler.Bulletin;
import org.jobfence.launcher.internal.scheduler.Grant;
import org.jobfence.launcher.internal.scheduler.Reply;
import org.jobfence.launcher.internal.scheduler.Scene;
import org.jobfence.launcher.internal.scheduler.Scheduler;
import org.jobfence.launcher.internal.scheduler.Ticket;
import org.jobfence.numa.Bytes;

/** The adapter. */
public final class Lsf implements Scheduler {
    private static final int PRE_EXEC_ABORT = 99;

    /** Reads flags as they are typed to bsub. */
    public static Grant readTyped(Scene scene, String flags) throws FenceException {
        LsfSite site = LsfSite.read(scene);
        return new LsfShare(scene, site, BsubFlags.parse(flags, site)).grant();
    }

    @Override
    public SchedulerConfig.Name name() {
        return SchedulerConfig.Name.LSF;
    }

    @Override
    public Set<String> daemons() {
        return Set.of("sbatchd", "res");
    }

    @Override
    public Optional<Ticket> detect(Scene scene) {
        String element = scene.number("LSB_JOBINDEX")
                .filter(index -> index > 0)
                .map(index -> "[" + index + "]")
                .orElse("");
        // The job's own starter runs on its first host.
        List<String> hosts = List.of(scene.variable("LSB_MCPU_HOSTS").orElse("").split("\\s+", -1));
        boolean isTask = scene.variable("LSF_PM_TASKID").isPresent()
                || (!scene.call().host().is(hosts.get(0))
                        && hosts.stream().anyMatch(scene.call().host()::is));
        return scene.variable("LSB_JOBID")
                .flatMap(id -> Ticket.of(
                        id + element,
                        id + element,
                        scene.variable("LSFUSER").or(() -> scene.variable("USER")),
                        isTask && scene.call().role() == Scene.Role.START ? Ticket.Part.TASK : Ticket.Part.JOB));
    }

    @Override
    public Grant read(Scene scene, Ticket job) throws FenceException {
        LsfSite site = LsfSite.read(scene);
        Reply reply = site.command("bjobs", "-l", job.address());
        Optional<BjobsListing> listing = reply.text().flatMap(BjobsListing::of);
        LsfRequest request = LsfEnvironment.complete(
                scene, site, listing.isPresent() ? listing.get().request(site) : LsfRequest.NOTHING);
        Grant grant = new LsfShare(scene, site, request).grant();
        return listing.isPresent() ? grant : grant.lacking(reply.problemOr("bjobs does not know job " + job.address()));
    }

    /** A queue's MEMLIMIT shows in no listing, and in no prolog: only in the job's own rlimit. */
    @Override
    public Grant tighten(Scene scene, Grant grant) {
        LsfConfig config = scene.config().scheduler().lsf();
        Optional<Bytes> inherited = scene.around().residentLimit();
        return inherited.isEmpty() || config.raiseLimitToReservation() || config.limitScope() != LsfConfig.Scope.HOST
                ? grant
                : grant.withMemoryAtMost(inherited.get(), "LSF's -M or the queue's MEMLIMIT");
    }

    @Override
    public boolean isFencedLater(Scene scene) {
        return scene.variable("LSB_JOB_STARTER").orElse("").contains("jobfence");
    }

    @Override
    public Optional<ProcessId> futureJob(Scene scene) {
        return scene.ancestor(scene.number("LS_JOBPID"));
    }

    @Override
    public int statusToFailJob(Scene scene) {
        return scene.number("LSB_EXIT_PRE_ABORT")
                .filter(status -> status > 0 && status < 256)
                .orElse(PRE_EXEC_ABORT);
    }

    @Override
    public Reply post(Scene scene, Ticket job, Bulletin news) {
        String term = term(news.reason()).map(name -> name + ": ").orElse("");
        return LsfSite.read(scene).command("bpost", "-d", term + news.line(), job.address());
    }

    /** The reason has message 0. */
    @Override
    public Reply postProgress(Scene scene, Ticket job, String line) {
        return LsfSite.read(scene).command("bpost", "-i", "1", "-d", line, job.address());
    }

    @Override
    public Reply requeue(Scene scene, Ticket job) {
        return LsfSite.read(scene).command("brequeue", job.address());
    }

    @Override
    public Optional<String> term(Reason reason) {
        return Optional.ofNullable(
                switch (reason) {
                    case MEMORY_LIMIT -> "TERM_MEMLIMIT";
                    case WALL_TIME_LIMIT -> "TERM_RUNLIMIT";
                    case CPU_TIME_LIMIT -> "TERM_CPULIMIT";
                    case PROCESS_LIMIT -> "TERM_THREADLIMIT";
                    default -> null;
                });
    }
}
