package org.jobfence.enforcer.internal.plan;

import java.util.ArrayList;
import java.util.EnumSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiConsumer;
import org.jobfence.enforcer.FenceException;
import org.jobfence.enforcer.Limits;
import org.jobfence.enforcer.Resource;
import org.jobfence.enforcer.internal.cgroup.Controller;
import org.jobfence.enforcer.internal.cgroup.Site;
import org.jobfence.enforcer.internal.control.Mechanism;
import org.jobfence.enforcer.internal.kernel.Self;
import org.jobfence.enforcer.internal.ledger.Coverage;
import org.jobfence.enforcer.internal.policy.Rule;
import org.jobfence.enforcer.internal.policy.Terms;
import org.jobfence.numa.internal.Placement;

/** A fence that could be built now: where it goes, what it books, and how far it holds. */
public record Plan(Limits limits, Site site, Placement placement, Coverage coverage, DevicePlan devices) {
    static Plan of(Limits limits, Site anywhere, Placement placement, DevicePlan devices) {
        Set<Controller> wanted = EnumSet.of(Controller.MEMORY, Controller.CPUACCT, Controller.PIDS, Controller.FREEZER);
        if (!placement.cpus().isEmpty() || !placement.allowedNodes().isEmpty()) {
            wanted.add(Controller.CPUSET);
        }
        if (limits.has(Resource.CPU_QUOTA)) {
            wanted.add(Controller.CPU);
        }
        // On v1 it would be one more cgroup, and miss most writes.
        if (limits.has(Resource.IO_RATE)
                || anywhere.version(Controller.IO).orElse(Mechanism.POLLING) == Mechanism.CGROUP_V2) {
            wanted.add(Controller.IO);
        }
        if (limits.has(Resource.HUGE_PAGES)) {
            wanted.add(Controller.HUGETLB);
        }
        if (devices.access().restricts() && anywhere.version(Controller.DEVICES).isPresent()) {
            wanted.add(Controller.DEVICES);
        }
        Site site = anywhere.only(wanted);
        Coverage coverage = devices.cover(
                cover(limits, site, placement),
                limits,
                site.version(Controller.DEVICES),
                Self.UID == 0
                        ? "the devices controller is not available here; see jobfence doctor"
                        : "only root sets device rules, so an administrator can start jobfence agent");
        for (String gap : devices.gaps()) {
            coverage = coverage.withGap(gap);
        }
        // A memory policy could confine the job too, but could never be lifted for a neighbour's sake.
        boolean confinable = site.parents().containsKey(Controller.CPUSET);
        return new Plan(limits, site, confinable ? placement : placement.unconfined(), coverage, devices);
    }

    /** Adds a warning for each rule about one mount, where no probe tells the mounts apart. */
    public Plan under(Terms terms, Optional<String> whyNoProbe) {
        Coverage held = coverage;
        Optional<String> why = whyNoProbe.or(() -> Optional.of("the job has no memory cgroup")
                .filter(none -> !coverage.overall().isCgroup()));
        for (Rule rule : why.isEmpty() ? List.<Rule>of() : terms.rules()) {
            if (rule.threshold().mount().isPresent() && rule.policy().isEmpty()) {
                held = held.withGap("the limit of " + rule.threshold() + " ("
                        + rule.threshold().origin() + ") is not enforced, since writes are not counted by mount: "
                        + why.get() + ". A --write-limit without a path needs none of that.");
            }
        }
        return new Plan(limits, site, placement, held, devices);
    }

    Plan withGap(String gap) {
        return new Plan(limits, site, placement, coverage.withGap(gap), devices);
    }

    Plan withGap(Resource<?> resource, String gap) {
        return new Plan(limits, site, placement, coverage.without(resource, gap), devices);
    }

    /** Refuses a fence with gaps, if the rules are strict. */
    public static void requireWhole(Coverage coverage, Rules rules) throws FenceException {
        if (rules.strictness().isPresent() && !coverage.gaps().isEmpty()) {
            throw new FenceException("the job was not run, because of "
                    + rules.strictness().get() + ". Without that it would have run with this warning: "
                    + String.join(" Also, ", coverage.gaps()));
        }
    }

    private static Coverage cover(Limits limits, Site site, Placement placement) {
        Mechanism memory = site.version(Controller.MEMORY).orElse(Mechanism.POLLING);
        Mechanism cpuset = site.version(Controller.CPUSET).orElse(Mechanism.AFFINITY);
        // A job that was squeezed onto a full node asked for cores and has none.
        boolean pinned = !placement.cpus().isEmpty();
        Map<String, Mechanism> heldBy = new LinkedHashMap<>();
        BiConsumer<Resource<?>, Mechanism> hold = (resource, mechanism) -> {
            if (limits.has(resource)) {
                heldBy.put(resource.key(), mechanism);
            }
        };
        hold.accept(Resource.MEMORY, memory);
        hold.accept(Resource.MEMORY_RESERVATION, memory.isCgroup() ? memory : Mechanism.LEDGER);
        hold.accept(Resource.SWAP, memory);
        hold.accept(Resource.PROCESS_MEMORY, Mechanism.POLLING);
        Pinning.askedIn(limits).forEach(pinning -> hold.accept(pinning, cpuset));
        hold.accept(Resource.WALL_TIME, Mechanism.TIMER);
        hold.accept(Resource.CPU_TIME, site.version(Controller.CPUACCT).orElse(Mechanism.POLLING));
        hold.accept(Resource.SCRATCH, Mechanism.POLLING);
        hold.accept(Resource.WRITE_LIMIT, Mechanism.POLLING);
        List<String> shortfalls = new ArrayList<>();
        List<String> missing = new ArrayList<>();
        Optional<Mechanism> pace = site.version(Controller.FREEZER).map(any -> Mechanism.POLLING);
        site.version(Controller.IO).or(() -> pace).ifPresent(mechanism -> hold.accept(Resource.IO_RATE, mechanism));
        if (limits.has(Resource.IO_RATE) && pace.isEmpty()) {
            shortfalls.add("the I/O rate (" + limits.origin(Resource.IO_RATE).orElse("") + ") is not enforced"
                    + (site.version(Controller.IO).isPresent() ? " on NFS or for buffered writes" : ""));
            missing.add(Controller.FREEZER.kernelName());
        }
        if (pinned && !cpuset.isCgroup()) {
            shortfalls.add("the job could widen its own pinning");
            missing.add(Controller.CPUSET.kernelName());
        }
        for (Controller controller : List.of(Controller.CPU, Controller.PIDS, Controller.HUGETLB)) {
            Resource<?> resource = switch (controller) {
                case CPU -> Resource.CPU_QUOTA;
                case PIDS -> Resource.PROCESSES;
                default -> Resource.HUGE_PAGES;
            };
            Optional<Mechanism> version = site.version(controller);
            if (version.isPresent()) {
                hold.accept(resource, version.get());
            } else if (limits.has(resource)) {
                shortfalls.add(
                        "the " + resource + " (" + limits.origin(resource).orElse("") + ") is not enforced");
                missing.add(controller.kernelName());
            }
        }
        return new Coverage(memory, heldBy, gap(site, shortfalls, missing));
    }

    /** One line, however much is missing. */
    private static List<String> gap(Site site, List<String> shortfalls, List<String> missing) {
        if (site.kind() == Site.Kind.POLLING) {
            shortfalls.add(0, "limits are only checked by polling, which can miss a short spike");
            return List.of(
                    "no cgroup can be used (" + site.obstacle() + "), so " + String.join("; ", shortfalls) + ".");
        }
        return missing.isEmpty()
                ? List.of()
                : List.of("the " + String.join(" and ", missing) + " controller"
                        + (missing.size() == 1 ? " is" : "s are") + " not available here, so "
                        + String.join("; ", shortfalls) + ". An administrator can change that: see jobfence doctor.");
    }
}
