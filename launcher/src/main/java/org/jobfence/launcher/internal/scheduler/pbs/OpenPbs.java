package org.jobfence.launcher.internal.scheduler.pbs;

import java.util.List;
import java.util.Optional;
import org.jobfence.enforcer.FenceException;
import org.jobfence.launcher.internal.config.SchedulerConfig;
import org.jobfence.launcher.internal.scheduler.Cursor;
import org.jobfence.launcher.internal.scheduler.Grant;
import org.jobfence.launcher.internal.scheduler.HostName;
import org.jobfence.launcher.internal.scheduler.Reply;
import org.jobfence.launcher.internal.scheduler.Scene;
import org.jobfence.launcher.internal.scheduler.Ticket;

/** OpenPBS and PBS Professional. Our hook registers the request; without it, qstat is asked. */
public final class OpenPbs extends Pbs {
    /** The hook's first argument. The id and the owner follow; for a prolog then host, resources, exec_host and exec_vnode. */
    static final String HOOK = "--hook";

    private static final int HOOK_ARGUMENTS = 7;

    @Override
    public SchedulerConfig.Name name() {
        return SchedulerConfig.Name.OPENPBS;
    }

    @Override
    public Grant read(Scene scene, Ticket job) throws FenceException {
        List<String> given = scene.call().arguments();
        if (job.part() == Ticket.Part.HOOK && given.size() >= HOOK_ARGUMENTS) {
            // One argument holds at most 128 KiB, so the hook sends a long exec_vnode in pieces.
            Cursor execVnode =
                    new Cursor("exec_vnode", String.join("", given.subList(HOOK_ARGUMENTS - 1, given.size())));
            return new ChunkShare(scene, ResourceList.parse("Resource_List", given.get(4)))
                    .ofPlaced(Chunk.ofExecVnode(execVnode, given.get(5)), new HostName(given.get(3), false));
        }
        Reply reply = qstat(scene, job);
        Optional<QstatListing> listing =
                listing(scene, reply).filter(found -> found.get("exec_vnode").isPresent());
        if (listing.isEmpty()) {
            // NCPUS follows ompthreads, so it says nothing certain about the CPUs.
            return scene.around()
                    .residentLimit()
                    .map(limit -> Grant.NOTHING.withMemoryAtMost(limit, "PBS's mem"))
                    .orElse(Grant.NOTHING)
                    .lacking(reply.problemOr("qstat lists no exec_vnode for job " + job.address()));
        }
        return new ChunkShare(scene, listing.get().resources())
                .ofPlaced(
                        Chunk.ofExecVnode(
                                new Cursor(
                                        "exec_vnode",
                                        listing.get().get("exec_vnode").orElseThrow()),
                                listing.get().get("exec_host").orElse("")),
                        scene.call().host());
    }

    @Override
    public boolean isFencedLater(Scene scene) {
        return scene.call().arguments().contains(HOOK);
    }
}
