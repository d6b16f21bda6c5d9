package org.jobfence.launcher.internal.scheduler.slurm;

import java.time.Duration;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jobfence.enforcer.CpuQuota;
import org.jobfence.enforcer.FenceException;
import org.jobfence.enforcer.Resource;
import org.jobfence.enforcer.internal.kernel.ProcessId;
import org.jobfence.enforcer.internal.plan.DevicePlan;
import org.jobfence.enforcer.internal.plan.Wording;
import org.jobfence.launcher.internal.config.SchedulerConfig;
import org.jobfence.launcher.internal.request.Sizes;
import org.jobfence.launcher.internal.request.Wish;
import org.jobfence.launcher.internal.scheduler.Allocation;
import org.jobfence.launcher.internal.scheduler.Amounts;
import org.jobfence.launcher.internal.scheduler.Bulletin;
import org.jobfence.launcher.internal.scheduler.Cursor;
import org.jobfence.launcher.internal.scheduler.Grant;
import org.jobfence.launcher.internal.scheduler.HostName;
import org.jobfence.launcher.internal.scheduler.Reply;
import org.jobfence.launcher.internal.scheduler.Scene;
import org.jobfence.launcher.internal.scheduler.Scheduler;
import org.jobfence.launcher.internal.scheduler.Ticket;
import org.jobfence.numa.Bytes;
import org.jobfence.numa.IdSet;

/** The adapter. */
public final class Slurm implements Scheduler {
    private static final String CONTEXT = "SLURM_SCRIPT_CONTEXT";

    @Override
    public SchedulerConfig.Name name() {
        return SchedulerConfig.Name.SLURM;
    }

    @Override
    public Set<String> daemons() {
        return Set.of("slurmd", "slurmstepd", "slurm_script");
    }

    @Override
    public Optional<Ticket> detect(Scene scene) {
        // The last element of an array has the id of the whole, which scontrol would take for all elements.
        Optional<String> element = scene.number("SLURM_ARRAY_JOB_ID")
                .filter(array -> scene.number("SLURM_JOB_ID").equals(Optional.of(array)))
                .flatMap(array -> scene.number("SLURM_ARRAY_TASK_ID").map(index -> array + "_" + index));
        Ticket.Part part = scene.call().role() == Scene.Role.START
                ? Ticket.Part.TASK
                : isTaskScript(scene) ? Ticket.Part.TASK_SCRIPT : Ticket.Part.JOB;
        return scene.variable("SLURM_JOB_ID")
                .or(() -> scene.variable("SLURM_JOBID"))
                .flatMap(id -> Ticket.of(id, element.orElse(id), scene.variable("SLURM_JOB_UID"), part));
    }

    @Override
    public Grant read(Scene scene, Ticket job) throws FenceException {
        Reply reply = scene.command("scontrol", "show", "job", job.address());
        // The other elements of an array, or the other parts of a heterogeneous job, may have come with it.
        Optional<String> part = reply.text().flatMap(text -> ScontrolListing.partOf(text, job.id()));
        Optional<ScontrolListing> listing = (part.isPresent()
                        ? scene.command("scontrol", "show", "job", part.get())
                        : reply)
                .text()
                .flatMap(text -> ScontrolListing.of(text, job.id()));
        long cpus = cpus(scene);
        Grant grant = Grant.NOTHING
                .withSlots(cpus, Wording.count(cpus, "CPU") + " from Slurm")
                .phrased(SlurmPhrasing.of(scene, listing, cpus));
        if (listing.isEmpty()) {
            return scene.call().role() == Scene.Role.START || job.part() == Ticket.Part.TASK_SCRIPT
                    ? withGpus(scene, fromVariables(scene, grant, cpus), IdSet.EMPTY, false)
                    : grant.lacking(reply.problemOr("scontrol does not know job " + job.id()));
        }
        grant = withMemory(
                withMemory(grant, listing.get().size("MinMemoryNode"), false, cpus),
                listing.get().size("MinMemoryCPU"),
                true,
                cpus);
        if (listing.get().mentionsGpus()) {
            Reply details = scene.command("scontrol", "--details", "show", "job", part.orElse(job.address()));
            grant = withGpus(scene, grant, new ScontrolListing(details.text().orElse("")).gpusOn(host(scene)), true);
        }
        Duration limit = listing.get().timeLimit().orElse(Duration.ZERO);
        return grant.withTime(
                Resource.WALL_TIME,
                limit,
                "Slurm's --time=" + Amounts.clock(limit),
                "--time=" + Amounts.clock(limit.multipliedBy(2)));
    }

    @Override
    public Grant tighten(Scene scene, Grant grant) {
        Optional<Wish.Slots> slots = grant.wish().slots();
        if (slots.isEmpty() || scene.variable("SLURM_CPU_BIND_LIST").isEmpty()) {
            return grant;
        }
        // Slurm has bound each task, and one cpuset made from the first would squeeze the rest into it.
        return grant.withSlots(0, "")
                .with(
                        Resource.CPU_QUOTA,
                        new CpuQuota(Math.min(slots.get().count(), 65_536)),
                        slots.get().origin() + ", which it binds itself");
    }

    @Override
    public boolean isFencedLater(Scene scene) {
        return !isTaskScript(scene);
    }

    @Override
    public Optional<ProcessId> futureJob(Scene scene) {
        return isTaskScript(scene) ? scene.ancestor(scene.number("SLURM_TASK_PID")) : Optional.empty();
    }

    /** A failed Prolog would drain the node, so only TaskProlog fails. */
    @Override
    public int statusToFailJob(Scene scene) {
        return isTaskScript(scene) ? 1 : 0;
    }

    /** Root's Epilog comes too late to change a comment. */
    @Override
    public Reply post(Scene scene, Ticket job, Bulletin news) {
        if (scene.call().role() == Scene.Role.EPILOG && job.part() == Ticket.Part.JOB) {
            return Reply.of("");
        }
        return postProgress(scene, job, news.line());
    }

    @Override
    public Reply requeue(Scene scene, Ticket job) {
        return scene.command("scontrol", "requeue", job.address());
    }

    /** Keeps the owner's own comment in front. */
    @Override
    public Reply postProgress(Scene scene, Ticket job, String line) {
        String own = scene.command("squeue", "--noheader", "--states=all", "--format=%k", "--jobs=" + job.address())
                .text()
                .orElse("")
                .replaceFirst("(?s)(^|; )jobfence: .*", "")
                .strip();
        return scene.command(
                "scontrol",
                "update",
                "JobId=" + job.address(),
                "Comment=" + (own.isEmpty() || own.equals("(null)") ? "" : own + "; ") + line);
    }

    private static boolean isTaskScript(Scene scene) {
        return scene.variable(CONTEXT).orElse("").endsWith("_task");
    }

    /** Slurm's variable for the node's CPUs is a step's share within a step, so the job's own list comes first. */
    private static long cpus(Scene scene) throws FenceException {
        Optional<String> counts = scene.variable("SLURM_JOB_CPUS_PER_NODE");
        Optional<String> nodes = scene.variable("SLURM_JOB_NODELIST").or(() -> scene.variable("SLURM_NODELIST"));
        if (counts.isEmpty() || nodes.isEmpty()) {
            return scene.number("SLURM_CPUS_ON_NODE").orElse(0);
        }
        Allocation hosts = NodeLists.allocation(
                new Cursor("SLURM_JOB_NODELIST", nodes.get()), new Cursor("SLURM_JOB_CPUS_PER_NODE", counts.get()));
        return hosts.shareOf(host(scene), scene.number("SLURM_NODEID").orElse(0))
                .slots();
    }

    /**
     * The variables stand in where the listing names no GPU, as for a share of one.
     *
     * @param asked whether the job is known to have asked for some, so that CUDA's variable is Slurm's and not the submitter's
     */
    private static Grant withGpus(Scene scene, Grant grant, IdSet listed, boolean asked) {
        IdSet gpus = Stream.of(
                        listed,
                        scene.gpusIn("SLURM_JOB_GPUS"),
                        scene.gpusIn("SLURM_STEP_GPUS"),
                        asked ? scene.gpusIn(DevicePlan.VISIBLE_GPUS) : IdSet.EMPTY)
                .filter(ids -> !ids.isEmpty())
                .findFirst()
                .orElse(IdSet.EMPTY);
        return asked && gpus.isEmpty()
                ? grant.warning(
                        "Slurm names no GPU of the job on this node, so it is treated as a job that asks for none.")
                : grant.withGpus(gpus.size(), Wording.count(gpus.size(), "GPU") + " from Slurm", gpus);
    }

    private static HostName host(Scene scene) {
        HostName host = scene.call().host();
        return host.given()
                ? host
                : new HostName(scene.variable("SLURMD_NODENAME").orElse(host.name()), false);
    }

    private static Optional<Bytes> mebibytes(Scene scene, String name) throws FenceException {
        Optional<String> value = scene.variable(name);
        return value.isEmpty() ? Optional.empty() : Optional.of(ScontrolListing.size(new Cursor(name, value.get())));
    }

    /** A job that was submitted from inside another inherits that one's variable, so of two the larger is safe. */
    private static Grant fromVariables(Scene scene, Grant grant, long cpus) throws FenceException {
        Grant perNode = withMemory(grant, mebibytes(scene, "SLURM_MEM_PER_NODE"), false, cpus);
        Grant perCpu = withMemory(grant, mebibytes(scene, "SLURM_MEM_PER_CPU"), true, cpus);
        return perCpu.limits()
                        .get(Resource.MEMORY)
                        .orElse(Bytes.ZERO)
                        .exceeds(perNode.limits().get(Resource.MEMORY).orElse(Bytes.ZERO))
                ? perCpu
                : perNode;
    }

    /** Zero is all of the node's memory, and so no limit of the job's own. */
    private static Grant withMemory(Grant grant, Optional<Bytes> asked, boolean each, long cpus) {
        Optional<Bytes> typed = asked.filter(size -> size.count() > 0);
        Optional<Bytes> limit = typed.map(size -> each ? Amounts.times(size, Math.max(1, cpus)) : size);
        if (limit.isEmpty()
                || grant.limits()
                        .get(Resource.MEMORY)
                        .filter(known -> !known.exceeds(limit.get()))
                        .isPresent()) {
            return grant;
        }
        String flag = each ? "--mem-per-cpu=" : "--mem=";
        String origin =
                "Slurm's " + flag + Sizes.spell(typed.get()) + (each ? ", for " + Wording.count(cpus, "CPU") : "");
        return grant.with(Resource.MEMORY, limit.get(), origin)
                .with(Resource.MEMORY_RESERVATION, limit.get(), origin)
                .askingNext(Resource.MEMORY, flag + Sizes.spell(Amounts.times(typed.get(), 2)));
    }
}
