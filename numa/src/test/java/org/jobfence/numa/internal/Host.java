package org.jobfence.numa.internal;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jobfence.numa.Bytes;
import org.jobfence.numa.IdSet;
import org.jobfence.numa.NumaPolicy;

/** A machine and the jobs on it, kept as an enforcer's ledger would keep them. */
final class Host {
    final Topology topology;
    final List<Placement> jobs = new ArrayList<>();
    Room room;

    Host(Topology topology) {
        this.topology = topology;
        this.room =
                new Room(topology.onlineCpus(), topology.memoryNodes(), Optional.empty(), Bytes.ZERO, Strategy.PACK);
    }

    Host(InventedMachine machine) {
        this(machine.build());
    }

    static Demand demand(CpuDemand cpus, long limitMebibytes, NumaPolicy policy) {
        Optional<Bytes> limit = limitMebibytes == 0 ? Optional.empty() : Optional.of(Bytes.mebibytes(limitMebibytes));
        return new Demand(cpus, limit, Bytes.ZERO, policy, 0);
    }

    static Demand cores(int count) {
        return cores(count, 0);
    }

    static Demand cores(int count, long limitMebibytes) {
        return demand(new CpuDemand.Cores(count), limitMebibytes, NumaPolicy.LOCAL);
    }

    static Demand cpus(String list, long limitMebibytes) {
        return demand(new CpuDemand.Exact(IdSet.parse(list)), limitMebibytes, NumaPolicy.LOCAL);
    }

    Host onlyCpus(String list) {
        room = new Room(IdSet.parse(list), room.nodes(), room.memoryCeiling(), room.reservedMemory(), room.strategy());
        return this;
    }

    Host onlyNodes(String list) {
        room = new Room(room.cpus(), IdSet.parse(list), room.memoryCeiling(), room.reservedMemory(), room.strategy());
        return this;
    }

    Host ceiling(Bytes limit) {
        return ceiling(limit, Bytes.ZERO);
    }

    Host ceiling(Bytes limit, Bytes reservedOutside) {
        room = new Room(
                room.cpus(), room.nodes(), Optional.of(limit), room.reservedMemory(), room.strategy(), reservedOutside);
        return this;
    }

    Host reserving(Bytes memory) {
        room = new Room(room.cpus(), room.nodes(), room.memoryCeiling(), memory, room.strategy());
        return this;
    }

    Host balancing() {
        room = new Room(room.cpus(), room.nodes(), room.memoryCeiling(), room.reservedMemory(), Strategy.BALANCE);
        return this;
    }

    Fit ask(Demand demand) {
        return Placer.place(topology, room, jobs, demand);
    }

    Placement start(Demand demand) {
        Fit fit = ask(demand);
        if (!(fit instanceof Fit.Placed placed)) {
            throw new AssertionError(fit);
        }
        jobs.add(placed.placement());
        return placed.placement();
    }

    List<Integer> releaseEndangered() {
        List<Integer> endangered = Placer.endangered(topology, room, jobs);
        endangered.forEach(job -> jobs.set(job, jobs.get(job).unconfined()));
        return endangered;
    }
}
