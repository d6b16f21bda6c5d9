package org.jobfence.launcher.internal.scheduler.lsf;

import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import org.jobfence.enforcer.FenceException;
import org.jobfence.enforcer.Resource;
import org.jobfence.enforcer.internal.plan.Wording;
import org.jobfence.launcher.internal.scheduler.Allocation;
import org.jobfence.launcher.internal.scheduler.Amounts;
import org.jobfence.launcher.internal.scheduler.Grant;
import org.jobfence.launcher.internal.scheduler.Scene;
import org.jobfence.numa.IdSet;
import org.jobfence.numa.NumaPolicy;
import org.jobfence.numa.internal.Topology;

/** Works out what an LSF request comes to on this host. */
final class LsfShare {
    private final Scene scene;
    private final LsfSite site;
    private final LsfRequest request;
    private final Requirement requirement;

    LsfShare(Scene scene, LsfSite site, LsfRequest request) {
        this.scene = scene;
        this.site = site;
        this.request = request;
        requirement = request.requirement().orElse(Requirement.of(Requirement.Term.ANY));
    }

    Grant grant() throws FenceException {
        Allocation hosts = LsfEnvironment.hosts(scene);
        Allocation.Share share =
                hosts.isEmpty() ? firstHost() : hosts.shareOf(scene.call().host(), 0);
        List<Requirement.Term> terms = requirement.covering(share.before());
        String slots =
                hosts.isEmpty() ? "LSF's -n " + share.total() : Wording.count(share.slots(), "slot") + " from LSF";
        Grant grant = bound(pinned(share, terms.get(0).affinity(), slots), share);
        grant = new LsfMemory(scene.config(), site, request, share).addTo(grant, reservation(terms));
        grant = grant.phrased(new LsfPhrasing(scene.config().scheduler().lsf(), site, request, share)
                .of(reservation(terms), terms.get(0)));
        grant = timed(grant, Resource.WALL_TIME, "-W", request.runLimit());
        grant = timed(grant, Resource.CPU_TIME, "-c", request.cpuLimit());
        grant = request.gpus().isPresent()
                ? request.gpus()
                        .get()
                        .addTo(grant, share.slots(), request.dispatched() ? LsfGpus.chosen(scene) : IdSet.EMPTY)
                : grant;
        int threads = request.threadLimit().orElse(0);
        return threads == 0
                ? grant
                : grant.with(Resource.PROCESSES, threads, "LSF's -T " + threads)
                        .askingNext(Resource.PROCESSES, "-T " + 2L * threads);
    }

    private Allocation.Share firstHost() {
        long total = request.slots().map(Long::valueOf).orElse(Math.max(1, requirement.slots()));
        Requirement.Term first = requirement.covering(0).get(0);
        long here = Math.max(
                1,
                Math.min(
                        total,
                        Math.min(
                                first.slots().orElse(Integer.MAX_VALUE),
                                first.perHost().orElse(Integer.MAX_VALUE))));
        return new Allocation.Share(
                scene.call().host().name(), here, 0, total, Amounts.count((total + here - 1) / here));
    }

    /** LSF tries alternatives in order. For a running job that does not say which it got, the largest kills nobody wrongly. */
    private Optional<Requirement.Reservation> reservation(List<Requirement.Term> terms) {
        return request.dispatched()
                ? terms.stream()
                        .flatMap(term -> term.reservations().stream())
                        .max(Comparator.comparing(Requirement.Reservation::memory))
                : terms.get(0).reservations().stream().findFirst();
    }

    private Grant pinned(Allocation.Share share, Optional<Requirement.Affinity> asked, String slots) {
        if (asked.isEmpty()) {
            return Grant.NOTHING.withSlots(share.slots(), slots);
        }
        Requirement.Affinity affinity = asked.get();
        String origin = slots + " with affinity[" + affinity.unit() + "(" + affinity.count() + ")]";
        long units = Amounts.count(share.slots()) * (long) Amounts.count(affinity.count());
        Grant grant = List.of("thread", "cpu").contains(affinity.unit())
                ? Grant.NOTHING.with(Resource.THREADS, Amounts.count(units), origin)
                : Grant.NOTHING.with(
                        Resource.CORES, Amounts.count((long) Amounts.count(units) * coresIn(affinity.unit())), origin);
        return affinity.balanced() ? grant.with(Resource.NUMA, NumaPolicy.SPREAD, "LSF's distribute=balance") : grant;
    }

    private int coresIn(String unit) {
        if (unit.equals("core")) {
            return 1;
        }
        Topology machine = scene.machine().get();
        long groups = machine.cpus().stream()
                .map(cpu -> unit.equals("socket") ? cpu.packageId() : cpu.node())
                .distinct()
                .count();
        return (int) Math.max(1, machine.cores().size() / groups);
    }

    /** Where LSF has bound nothing, the list may be the submitter's own; so it counts only if it adds no core. */
    private Grant bound(Grant pinned, Allocation.Share share) throws FenceException {
        IdSet cpus =
                request.dispatched() ? LsfEnvironment.boundCpus(scene, share.host(), share.before() == 0) : IdSet.EMPTY;
        long asked = pinned.limits()
                .get(Resource.CORES)
                .or(() -> pinned.limits().get(Resource.THREADS))
                .map(Long::valueOf)
                .orElse(share.slots());
        if (cpus.isEmpty() || scene.machine().get().coreCount(cpus) > asked) {
            return pinned;
        }
        return Grant.NOTHING.with(Resource.CPUS, cpus, "LSF's own CPU binding");
    }

    private static Grant timed(Grant grant, Resource<Duration> resource, String flag, Optional<Duration> limit) {
        return limit.map(time ->
                        grant.withTime(resource, time, "LSF's " + spell(flag, time), spell(flag, time.multipliedBy(2))))
                .orElse(grant);
    }

    private static String spell(String flag, Duration time) {
        long minutes = (time.toSeconds() + 59) / 60;
        return flag + " "
                + (minutes < 60 ? "" + minutes : String.format(Locale.ROOT, "%d:%02d", minutes / 60, minutes % 60));
    }
}
