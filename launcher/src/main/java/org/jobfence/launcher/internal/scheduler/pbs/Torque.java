package org.jobfence.launcher.internal.scheduler.pbs;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import org.jobfence.enforcer.FenceException;
import org.jobfence.enforcer.internal.kernel.Users;
import org.jobfence.launcher.internal.config.SchedulerConfig;
import org.jobfence.launcher.internal.protocol.Program;
import org.jobfence.launcher.internal.protocol.RawText;
import org.jobfence.launcher.internal.scheduler.Allocation;
import org.jobfence.launcher.internal.scheduler.Cursor;
import org.jobfence.launcher.internal.scheduler.Grant;
import org.jobfence.launcher.internal.scheduler.Reply;
import org.jobfence.launcher.internal.scheduler.Scene;
import org.jobfence.launcher.internal.scheduler.Ticket;

/** Torque, under any of its schedulers. */
public final class Torque extends Pbs {
    private static final int REQUEST_ARGUMENT = 4;
    private static final Pattern STARTER = Pattern.compile("^[ \\t]*+\\$job_starter\\s.*jobfence", Pattern.MULTILINE);

    @Override
    public SchedulerConfig.Name name() {
        return SchedulerConfig.Name.TORQUE;
    }

    @Override
    public Grant read(Scene scene, Ticket job) throws FenceException {
        Allocation hosts = Allocation.ofRepeatedNames(nodeFile(scene).orElse(""));
        List<String> given = scene.call().arguments();
        Optional<ResourceList> listed =
                given.size() > REQUEST_ARGUMENT ? ResourceList.ofMom(given.get(REQUEST_ARGUMENT)) : Optional.empty();
        if (listed.isPresent()) {
            return new NodeShare(scene, listed.get(), hosts).grant();
        }
        Reply reply = qstat(scene, job);
        Optional<QstatListing> listing = listing(scene, reply);
        if (listing.isEmpty()) {
            Map<String, Cursor> known = new HashMap<>();
            scene.variable("PBS_WALLTIME").ifPresent(time -> known.put("walltime", new Cursor("PBS_WALLTIME", time)));
            scene.variable("PBS_NUM_PPN").ifPresent(slots -> known.put("procs", new Cursor("PBS_NUM_PPN", slots)));
            return new NodeShare(scene, new ResourceList(known), hosts)
                    .grant()
                    .lacking(reply.problemOr("qstat does not know job " + job.address()));
        }
        return new NodeShare(
                        scene,
                        listing.get().resources(),
                        hosts.isEmpty()
                                ? NodeShare.ofExecHost(new Cursor(
                                        "exec_host",
                                        listing.get().get("exec_host").orElse("")))
                                : hosts)
                .grant();
    }

    /** The mom runs a script's shell as a login shell, but forgets the dash when it has a starter. */
    @Override
    public Program program(Scene scene, List<RawText> words) {
        boolean script =
                detect(scene).filter(job -> job.part() == Ticket.Part.JOB).isPresent()
                        && scene.around().ancestors().stream()
                                .limit(1)
                                .anyMatch(parent -> parent.name().equals(MOM));
        return scene.call().dashed() || (script && scene.config().scheduler().loginShell())
                ? Program.of(words).asLoginShell()
                : Program.of(words);
    }

    /**
     * A task's whole environment is chosen by whoever spawns it, the job's id too. Only the output file, which the mom
     * has opened for the owner, cannot be.
     */
    @Override
    public Optional<Users.Identity> owner(Scene scene, Ticket job) throws FenceException {
        boolean byMom = scene.around().ancestors().stream()
                .anyMatch(process -> process.name().equals(MOM));
        Optional<Users.Identity> output = scene.around().outputOwner().filter(known -> byMom);
        Optional<String> name = byMom
                ? output.map(known -> Integer.toUnsignedString(known.uid()))
                : listing(scene, qstat(scene, job))
                        .flatMap(found -> found.get("Job_Owner"))
                        .map(address -> address.split("@", 2)[0])
                        .or(job::owner);
        try {
            Users.Identity owner = Users.identity(
                    Users.uid(name.orElseThrow(() -> new IllegalArgumentException("nothing shows who that is"))));
            if (byMom && job.owner().isPresent() && Users.uid(job.owner().get()) != owner.uid()) {
                throw new IllegalArgumentException("its output belongs to another user than USER names");
            }
            // With group_list the job's group is another of the owner's.
            int gid = output.map(Users.Identity::gid)
                    .filter(owner.groups()::contains)
                    .orElse(owner.gid());
            return Optional.of(new Users.Identity(owner.uid(), gid, owner.groups()));
        } catch (IllegalArgumentException unknown) {
            throw new FenceException(
                    "the job was not run, since this starter is root and must first become the job's owner"
                            + name.map(known -> ", " + RawText.of(known)).orElse("") + ": " + unknown.getMessage()
                            + ". An administrator can run jobfence agent and turn off $job_starter_run_privileged.",
                    unknown);
        }
    }

    /** A prologue runs in the folder that holds the mom's config. */
    @Override
    public boolean isFencedLater(Scene scene) {
        return STARTER.matcher(scene.file("config").orElse("")).find();
    }
}
