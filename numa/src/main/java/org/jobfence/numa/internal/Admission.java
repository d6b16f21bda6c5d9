package org.jobfence.numa.internal;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jobfence.numa.Bytes;
import org.jobfence.numa.IdSet;

/** Decides whether a demand fits by its counts alone, and words the refusal. */
record Admission(Topology topology, Room room, Demand demand) {
    /** Returns why the demand cannot be met from these cores and beside these jobs, if it cannot. */
    Optional<Fit> refusal(List<Core> all, List<Core> free, List<Placement> taken) {
        Optional<Bytes> onMachine = reservableOnMachine();
        Optional<Bytes> reservable = lesser(onMachine, room.memoryCeiling());
        Optional<String> never = cpusImpossible(all);
        if (never.isPresent()) {
            return Optional.of(new Fit.Impossible(never.get()));
        }
        if (reservable.isPresent() && demand.reservation().exceeds(reservable.get())) {
            return Optional.of(
                    new Fit.Impossible(reservationAsked() + "only " + reservable.get() + " can be reserved here"));
        }
        List<String> shortages = new ArrayList<>();
        Optional<String> cpus = cpusBusy(all, free);
        if (cpus.isPresent()) {
            shortages.add(cpus.get());
        }
        if (reservable.isPresent()) {
            Bytes left = unreserved(onMachine, taken);
            if (demand.reservation().exceeds(left)) {
                shortages.add(reservationAsked() + left + " of " + reservable.get() + " is free");
            }
        }
        return shortages.isEmpty() ? Optional.empty() : Optional.of(new Fit.Busy(String.join("; ", shortages)));
    }

    private String reservationAsked() {
        return "a reservation of " + demand.reservation() + " was asked for and ";
    }

    /** Every reservation counts against the machine, but only those under the ceiling count against that. */
    private Bytes unreserved(Optional<Bytes> onMachine, List<Placement> taken) {
        Bytes reserved = Bytes.ZERO;
        for (Placement placement : taken) {
            reserved = reserved.plus(placement.reservation());
        }
        Bytes all = reserved;
        return lesser(
                        onMachine.map(size -> size.minus(all)),
                        room.memoryCeiling().map(size -> size.minus(all.minus(room.reservedOutside()))))
                .orElseThrow();
    }

    private static Optional<Bytes> lesser(Optional<Bytes> one, Optional<Bytes> other) {
        return one.isEmpty() ? other : Optional.of(one.get().min(other.orElse(one.get())));
    }

    private Optional<Bytes> reservableOnMachine() {
        if (topology.memory().isEmpty()) {
            return Optional.empty();
        }
        Bytes allowed = Bytes.ZERO;
        for (Node node : topology.nodes()) {
            if (node.ordinaryMemory() && room.allowsNode(node.id())) {
                allowed = allowed.plus(node.memory().orElse(topology.memory().get()));
            }
        }
        Bytes size = allowed.count() == 0
                ? topology.memory().get()
                : allowed.min(topology.memory().get());
        return Optional.of(size.minus(new Bytes(MemoryBook.reservedOf(size.count(), topology, room))));
    }

    private Optional<String> cpusImpossible(List<Core> all) {
        if (demand.cpus() instanceof CpuDemand.Exact exact) {
            IdSet offline = exact.cpus().minus(topology.onlineCpus());
            if (!offline.isEmpty()) {
                return Optional.of(cpusAre(offline) + " not online; this machine has " + topology.onlineCpus());
            }
            IdSet forbidden = exact.cpus().minus(room.cpus());
            IdSet allowed = Core.threadsOf(all);
            return forbidden.isEmpty()
                    ? Optional.empty()
                    : Optional.of(cpusAre(forbidden) + " not allowed here; jobs may use "
                            + (allowed.isEmpty() ? "none" : allowed));
        }
        int have = slot().in(all);
        return slots() <= have
                ? Optional.empty()
                : Optional.of(asked() + " and " + (have == 0 ? "none" : "only " + have) + " can be used here");
    }

    private Optional<String> cpusBusy(List<Core> all, List<Core> free) {
        if (demand.cpus() instanceof CpuDemand.Exact exact) {
            IdSet freeCpus = Core.threadsOf(free);
            IdSet busy = exact.cpus().minus(freeCpus);
            return busy.isEmpty()
                    ? Optional.empty()
                    : Optional.of(cpusAre(busy) + " on a core that another job holds; "
                            + (freeCpus.isEmpty() ? "no CPU is" : cpusAre(freeCpus)) + " free");
        }
        int have = slot().in(free);
        return slots() <= have ? Optional.empty() : Optional.of(asked() + freeOf(have, slot().in(all)));
    }

    /** Words the refusal of a job whose own cores are free, but not those that must stand idle for it. */
    Fit idleCoresBusy(int running, int idle, int free, int all) {
        return new Fit.Busy(Slot.CORE.counted(running + idle) + (running + idle == 1 ? " is" : " are") + " needed, "
                + idle + " to stand idle for the job's memory," + freeOf(free, all));
    }

    Slot slot() {
        return demand.cpus() instanceof CpuDemand.Threads ? Slot.THREAD : Slot.CORE;
    }

    /** Returns how many slots are to be chosen: none if the job names its CPUs or is not pinned. */
    int slots() {
        if (demand.cpus() instanceof CpuDemand.Threads threads) {
            return threads.count();
        }
        return demand.cpus() instanceof CpuDemand.Cores cores ? cores.count() : 0;
    }

    private String asked() {
        return slot().counted(slots()) + (slots() == 1 ? " was" : " were") + " asked for";
    }

    private static String freeOf(int free, int all) {
        return " and " + free + " of " + all + (free == 1 ? " is" : " are") + " free";
    }

    private static String cpusAre(IdSet cpus) {
        return cpus.size() == 1 ? "CPU " + cpus + " is" : "CPUs " + cpus + " are";
    }
}
