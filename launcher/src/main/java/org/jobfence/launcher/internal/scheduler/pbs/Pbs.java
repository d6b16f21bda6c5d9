package org.jobfence.launcher.internal.scheduler.pbs;

import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jobfence.enforcer.FenceException;
import org.jobfence.enforcer.internal.kernel.ProcessId;
import org.jobfence.enforcer.internal.kernel.ProcessStat;
import org.jobfence.launcher.internal.config.SchedulerConfig;
import org.jobfence.launcher.internal.scheduler.Allocation;
import org.jobfence.launcher.internal.scheduler.Bulletin;
import org.jobfence.launcher.internal.scheduler.Cursor;
import org.jobfence.launcher.internal.scheduler.Grant;
import org.jobfence.launcher.internal.scheduler.Reply;
import org.jobfence.launcher.internal.scheduler.Scene;
import org.jobfence.launcher.internal.scheduler.Scheduler;
import org.jobfence.launcher.internal.scheduler.Ticket;

/** What the two kinds of PBS have in common. */
public abstract sealed class Pbs implements Scheduler permits OpenPbs, Torque {
    static final String MOM = "pbs_mom";

    private static final int ABORT_JOB = 1;
    private static final Pattern EXEC_FOLDER =
            Pattern.compile("^[ \\t]*+PBS_EXEC[ \\t]*+=[ \\t]*+\"?(/[^\"\\s]*)", Pattern.MULTILINE);

    /** Reads a list as it is typed after {@code qsub -l}: as OpenPBS does if it has a select, and else as Torque does. */
    public static Grant readTyped(Scene scene, String list) throws FenceException {
        ResourceList resources = ResourceList.parse("--pbs", list);
        Optional<Cursor> select = resources.value("select");
        if (select.isPresent() && resources.has("nodes")) {
            throw resources.value("nodes").orElseThrow().fault("either select or nodes, not both");
        }
        return select.isPresent()
                ? new ChunkShare(scene, resources).ofSelect(select.get())
                : new NodeShare(
                                scene,
                                resources,
                                Allocation.ofRepeatedNames(nodeFile(scene).orElse("")))
                        .grant();
    }

    static Optional<String> nodeFile(Scene scene) {
        return momsFile(scene, "PBS_NODEFILE");
    }

    /** A prologue's environment is the mom's own, where a starter's is the submitter's. */
    static Optional<String> momsFile(Scene scene, String variable) {
        return (scene.call().role() == Scene.Role.START ? scene.trusted(variable) : scene.variable(variable))
                .flatMap(scene::file);
    }

    @Override
    public final Set<String> daemons() {
        return Set.of(MOM);
    }

    @Override
    public final Optional<Ticket> detect(Scene scene) {
        List<String> arguments = scene.call().arguments();
        if (isTorque(scene) != (this instanceof Torque)) {
            return Optional.empty();
        } else if (scene.call().role() == Scene.Role.START) {
            boolean isScript = scene.variable("PBS_TASKNUM").orElse("1").matches("0*1")
                    && scene.number("PBS_NODENUM").orElse(0) == 0;
            return scene.variable("PBS_JOBID")
                    .flatMap(id -> ticket(id, scene.variable("USER"), isScript ? Ticket.Part.JOB : Ticket.Part.TASK));
        }
        return arguments.size() < 3
                        || (arguments.get(0).equals(OpenPbs.HOOK)
                                && !scene.call().wary())
                ? Optional.empty()
                : arguments.get(0).equals(OpenPbs.HOOK)
                        ? ticket(arguments.get(1), Optional.of(arguments.get(2)), Ticket.Part.HOOK)
                        : ticket(arguments.get(0), Optional.of(arguments.get(1)), Ticket.Part.JOB);
    }

    /** The mom forks once for the job, and that fork runs the prologue before it becomes the job. */
    @Override
    public final Optional<ProcessId> futureJob(Scene scene) {
        List<ProcessStat> moms = scene.around().ancestors().stream()
                .dropWhile(process -> !process.name().equals(MOM))
                .limit(2)
                .toList();
        return moms.size() == 2 && moms.get(1).name().equals(MOM)
                ? Optional.of(moms.get(0).id())
                : Optional.empty();
    }

    @Override
    public final int statusToFailJob(Scene scene) {
        return ABORT_JOB;
    }

    @Override
    public final boolean defersRefusal(Ticket job) {
        return job.part() == Ticket.Part.HOOK;
    }

    @Override
    public final boolean postsAsRoot() {
        return true;
    }

    @Override
    public final Reply post(Scene scene, Ticket job, Bulletin news) {
        return comment(scene, job, news.line());
    }

    /** Only Torque's privileged starter may. Under OpenPBS the hook asks for the figures. */
    @Override
    public final Reply postProgress(Scene scene, Ticket job, String line) {
        return scene.call().wary() ? comment(scene, job, line) : Scheduler.super.postProgress(scene, job, line);
    }

    /** The hook does it by itself. */
    @Override
    public final Reply requeue(Scene scene, Ticket job) {
        return job.part() == Ticket.Part.HOOK ? Reply.of("") : command(scene, "qrerun", job.address());
    }

    /** In -W a comma or an equals sign would begin another attribute, unless it is in quotes. */
    private Reply comment(Scene scene, Ticket job, String line) {
        return command(scene, "qalter", "-W", "comment=\"" + line + "\"", job.address());
    }

    final Reply qstat(Scene scene, Ticket job) {
        return command(scene, "qstat", "-f", job.address());
    }

    static Optional<QstatListing> listing(Scene scene, Reply qstat) {
        return qstat.text().flatMap(text -> QstatListing.of(text, scene.around().variable("PBS_JOBNAME")));
    }

    /** A job's PATH is the bare one of the mom, so its submitter's is tried too. */
    final Reply command(Scene scene, String... argv) {
        Optional<String> installed = this instanceof Torque
                ? Optional.empty()
                : scene.file(scene.trusted("PBS_CONF_FILE").orElse("/etc/pbs.conf"))
                        .flatMap(conf -> EXEC_FOLDER.matcher(conf).results().findFirst())
                        .map(line -> line.group(1) + "/bin");
        return scene.command(
                Stream.of(installed, scene.trusted("PATH"), scene.trusted("PBS_O_PATH"))
                        .flatMap(Optional::stream)
                        .toList(),
                Map.of(),
                argv);
    }

    private static boolean isTorque(Scene scene) {
        Optional<SchedulerConfig.Name> named = scene.config().scheduler().name();
        int arguments = scene.call().arguments().size();
        return named.isPresent()
                ? named.get() == SchedulerConfig.Name.TORQUE
                : Stream.of("PBS_NUM_PPN", "PBS_VNODENUM", "PBS_MSHOST").anyMatch(scene.around()::hasVariable)
                        || scene.variable("PBS_VERSION").orElse("").startsWith("TORQUE")
                        || (!scene.call().arguments().contains(OpenPbs.HOOK)
                                && (scene.call().role() == Scene.Role.PROLOG ? arguments > 4 : arguments > 10));
    }

    /** The server's name is cut from the id, since a prologue and a job may spell it differently. */
    private static Optional<Ticket> ticket(String id, Optional<String> owner, Ticket.Part part) {
        String[] labels = id.split("\\.", 3);
        return Ticket.of(labels.length > 2 ? labels[0] + "." + labels[1] : id, id, owner, part);
    }
}
