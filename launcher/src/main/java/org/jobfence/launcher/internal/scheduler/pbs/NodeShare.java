package org.jobfence.launcher.internal.scheduler.pbs;

import java.util.Optional;
import java.util.regex.Pattern;
import org.jobfence.enforcer.FenceException;
import org.jobfence.enforcer.internal.plan.Wording;
import org.jobfence.launcher.internal.scheduler.Allocation;
import org.jobfence.launcher.internal.scheduler.Amounts;
import org.jobfence.launcher.internal.scheduler.Cursor;
import org.jobfence.launcher.internal.scheduler.Grant;
import org.jobfence.launcher.internal.scheduler.HostName;
import org.jobfence.launcher.internal.scheduler.Scene;
import org.jobfence.numa.Bytes;
import org.jobfence.numa.IdSet;

/** Works out what a Torque request comes to on this host. Its mem and vmem are totals for the whole job. */
final class NodeShare {
    private static final String TORQUE = "Torque";
    private static final Pattern GPU_LINE = Pattern.compile("^(\\S{1,255})-gpu([0-9]{1,3})$", Pattern.MULTILINE);

    private final Scene scene;
    private final ResourceList resources;
    private final NodeRequest request;
    private final Allocation.Share share;

    /**
     * Takes the share from the real allocation, where there is one.
     *
     * @param hosts which may differ from the request, unless JOBNODEMATCHPOLICY is EXACTNODE
     */
    NodeShare(Scene scene, ResourceList resources, Allocation hosts) throws FenceException {
        this.scene = scene;
        this.resources = resources;
        HostName host = scene.call().host();
        request = NodeRequest.of(resources, hosts.isEmpty() ? host : new HostName(host.name(), false));
        // The node file has one line for a job that asks only for ncpus.
        boolean byCpus = resources.has("ncpus") && !resources.has("procs") && request.nodes() <= 1;
        Allocation.Share found = hosts.isEmpty()
                ? request.firstHost()
                : hosts.shareOf(host, scene.number("PBS_NODENUM").orElse(0));
        long cpus = byCpus ? resources.count("ncpus").orElse(0) : 0;
        share = cpus > found.slots() ? new Allocation.Share(found.host(), cpus, 0, cpus, 1) : found;
    }

    /** Reads {@code a/0-3+b/0,2}, and {@code a/0+a/1} as older servers write it. */
    static Allocation ofExecHost(Cursor execHost) throws FenceException {
        Allocation hosts = new Allocation();
        while (!execHost.atEnd()) {
            String host = execHost.until("/+").rest();
            execHost.expect("/");
            do {
                int first = execHost.count("a slot");
                hosts.add(host, execHost.take("-") ? Math.max(0, execHost.count("a slot") - first) + 1 : 1);
            } while (execHost.take(","));
            if (!execHost.take("+")) {
                execHost.expectEnd("+");
            }
        }
        return hosts;
    }

    Grant grant() throws FenceException {
        Grant grant = Grant.NOTHING
                .withSlots(share.slots(), Wording.count(share.slots(), "slot") + " from " + TORQUE)
                .phrased(new PbsPhrasing(resources).ofTorque(share));
        IdSet given = request.gpus() > 0 ? gpuFile() : IdSet.EMPTY;
        grant = grant.withGpus(
                given.isEmpty() ? request.gpus() : given.size(), TORQUE + "'s gpus=" + request.gpus(), given);
        return resources.addTimes(PbsMemory.addTo(grant, amount("mem"), amount("vmem")), TORQUE);
    }

    /** The file has a line such as {@code node7-gpu1} for each GPU of the job. */
    private IdSet gpuFile() {
        HostName host = share.host().isEmpty() ? scene.call().host() : new HostName(share.host(), false);
        return IdSet.of(GPU_LINE.matcher(Pbs.momsFile(scene, "PBS_GPUFILE").orElse(""))
                .results()
                .filter(line -> host.is(line.group(1)))
                .map(line -> Integer.valueOf(line.group(2)))
                .toList());
    }

    /** Of a total and an amount for each process, Torque takes the one that is larger for one node. */
    private Optional<PbsMemory> amount(String name) throws FenceException {
        Optional<Bytes> whole = resources.size(name);
        Optional<Bytes> each = resources.size("p" + name);
        long tasks = request.nodes() > 0 ? request.nodes() : resources.has("procs") ? share.total() : 1;
        if (each.isPresent() && each.get().exceeds(Amounts.scaled(whole.orElse(Bytes.ZERO), 1, tasks))) {
            return Optional.of(PbsMemory.ofProcesses(TORQUE, "p" + name, each.get(), share.slots()));
        }
        return whole.map(total -> request.nodes() == share.hosts()
                ? PbsMemory.ofJob(TORQUE, name, total, 1, request.nodes(), "nodes")
                : PbsMemory.ofJob(TORQUE, name, total, share.slots(), share.total(), "slots"));
    }
}
