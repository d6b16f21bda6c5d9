package org.jobfence.enforcer.internal.cgroup;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import org.jobfence.enforcer.FenceException;
import org.jobfence.enforcer.internal.control.MemorySample;
import org.jobfence.enforcer.internal.kernel.CurrentProcess;
import org.jobfence.enforcer.internal.kernel.EventLoop;
import org.jobfence.enforcer.internal.kernel.KernelFiles;
import org.jobfence.enforcer.internal.kernel.Processes;
import org.jobfence.enforcer.internal.kernel.Result;
import org.jobfence.numa.Bytes;

/**
 * The cgroup that holds an agent's fences. It carries the memory cap over all jobs. It lies outside the agent's own
 * unit, so that restarting the agent kills no job, and a job that runs out of memory cannot get the agent killed.
 */
public final class AgentPool implements ParentCgroupStrategy {
    private final String name;
    private final Map<List<String>, ParentCgroups> v1ParentsByCaller = new HashMap<>();
    private CgroupMounts mounts = CgroupMounts.read();
    private Optional<CgroupDir> dir = Optional.empty();
    private Optional<ParentCgroups> inside = Optional.empty();
    private Optional<Bytes> cap = Optional.empty();
    private Bytes reserved = Bytes.ZERO;
    private final List<Consumer<Optional<String>>> awaitingSystemd = new ArrayList<>();

    /** Prepares a pool for the jobs of one ledger. It is made when a job needs it. */
    public AgentPool(Path ledger) {
        name = CgroupDir.POOL_PREFIX + Integer.toHexString(ledger.toString().hashCode());
    }

    /** Returns the pool's cgroup, if this machine has a place for one. */
    public Optional<CgroupDir> dir() {
        return dir;
    }

    /**
     * Sets the cap over all jobs, and finds the pool a parent cgroup if it has none.
     *
     * @param done is told why there is no pool, if one is wanted and cannot be had
     */
    public void configure(EventLoop loop, Optional<Bytes> newCap, Consumer<Optional<String>> done) {
        cap = newCap;
        Optional<CgroupDir> own = mounts.locate(CurrentProcess.PROCESS.pid()).memory();
        // On v1 fences can go under any cgroup, so a pool is only worth having for its cap.
        if ((own.isPresent() && !own.get().isV2() && cap.isEmpty())
                || dir.flatMap(CgroupDir::parent).isPresent()) {
            upkeep();
            done.accept(Optional.empty());
            return;
        }
        awaitingSystemd.add(done);
        if (own.isEmpty() || !belongsInFencesUnit(own.get())) {
            takeParent(this::parentBesideAgent);
        } else if (awaitingSystemd.size() == 1) {
            loop.runOnWorker(Systemd.WORKER, () -> Systemd.fencesUnit(own.get()), this::takeParent);
        }
    }

    private void takeParent(Result<CgroupDir> parent) {
        Optional<String> whyNone = Optional.empty();
        try {
            dir = Optional.of(parent.get().child(name));
            upkeep();
        } catch (IOException | FenceException none) {
            dir = Optional.empty();
            whyNone = Optional.of(String.valueOf(none.getMessage()));
        }
        List<Consumer<Optional<String>>> waiting = List.copyOf(awaitingSystemd);
        awaitingSystemd.clear();
        for (Consumer<Optional<String>> done : waiting) {
            done.accept(whyNone);
        }
    }

    /** Reads the mounts again, and sets again what a reload of systemd may have reset. */
    public void upkeep() {
        mounts = CgroupMounts.read();
        inside = Optional.empty();
        v1ParentsByCaller.clear();
        dir.filter(CgroupDir::exists).ifPresent(pool -> {
            applyCap(pool);
            applyMemoryLow(pool);
        });
    }

    /** Removes the pool's cgroup unless it holds a fence. */
    public void removeIfEmpty() {
        dir.filter(pool -> pool.exists() && KernelFiles.removeFolder(pool.path()))
                .flatMap(CgroupDir::parent)
                .filter(CgroupDir::isV2)
                .ifPresent(SubtreeControl::restore);
    }

    @Override
    public ParentCgroups look(int callerPid, boolean mayEscape) {
        List<String> cgroups = KernelFiles.lines(Processes.file(callerPid, "cgroup"));
        ParentCgroups known = v1ParentsByCaller.get(cgroups);
        if (known != null) {
            return known;
        }
        ParentCgroupFinder finder = new ParentCgroupFinder(mounts, callerPid, mayEscape, true);
        if (dir.isEmpty() || (!dir.get().isV2() && cap.isEmpty())) {
            ParentCgroups parentCgroups = finder.look();
            // On v1 the answer depends on nothing but the caller's cgroups.
            if (parentCgroups.kind() == ParentCgroups.Kind.OWN_CGROUP
                    && parentCgroups.parents().values().stream().noneMatch(CgroupDir::isV2)) {
                v1ParentsByCaller.put(cgroups, parentCgroups);
            }
            return parentCgroups;
        }
        CgroupDir pool = dir.get();
        CgroupMounts.Position position = mounts.locate(cgroups);
        Optional<CgroupDir> own = position.memory();
        if (own.isEmpty() || finder.escape(own.get(), pool).isPresent() || !mayTake(own.get(), pool)) {
            return finder.look();
        }
        Map<Controller, CgroupDir> parents = new EnumMap<>(Controller.class);
        if (pool.isV2()) {
            inside = inside.or(() -> Optional.of(ParentCgroupFinder.parentsAt(
                    ParentCgroups.Kind.POOL, pool, pool.parent().orElse(pool))));
            parents.putAll(inside.orElseThrow().parents());
            // Controllers that are bound to v1 on a hybrid host.
            position.v1()
                    .forEach((controller, outer) ->
                            parents.compute(controller, (same, pooled) -> outer.isWritable() ? outer : pooled));
        } else {
            parents.putAll(finder.look().parents());
            // Controllers that are mounted together share their cgroups.
            parents.replaceAll(
                    (controller, outer) -> outer.path().equals(own.get().path()) ? pool : outer);
        }
        return new ParentCgroups(ParentCgroups.Kind.POOL, parents, "");
    }

    @Override
    public void prepare(EventLoop loop, int callerPid, boolean mayEscape, Consumer<Result<ParentCgroups>> done) {
        ParentCgroups parents = look(callerPid, mayEscape);
        // The unit that holds the pool may have been stopped.
        boolean lostItsParent = parents.kind() == ParentCgroups.Kind.POOL
                && !dir.orElseThrow().exists()
                && dir.orElseThrow().parent().isEmpty();
        if (lostItsParent || !awaitingSystemd.isEmpty()) {
            configure(
                    loop,
                    cap,
                    whyNone -> done.accept(Result.attempt(() -> createIfMissing(look(callerPid, mayEscape)))));
        } else {
            done.accept(Result.attempt(() -> createIfMissing(parents)));
        }
    }

    private ParentCgroups createIfMissing(ParentCgroups parents) throws IOException {
        if (parents.kind() == ParentCgroups.Kind.POOL && !dir.orElseThrow().exists()) {
            CgroupDir pool = dir.orElseThrow();
            pool.create();
            if (pool.isV2()) {
                SubtreeControl.open(pool, List.of(Controller.MEMORY));
            } else {
                MemoryV1.includeChildren(pool);
            }
            applyCap(pool);
        }
        return parents;
    }

    @Override
    public void reserved(CgroupDir parent, Bytes sum) {
        if (dir.isPresent() && dir.get().path().equals(parent.path())) {
            reserved = sum;
            applyMemoryLow(parent);
        }
    }

    /**
     * An ordinary user's agent takes jobs only from that user's cgroups, or from its own. Elsewhere it could not list
     * the device rules that a job would escape, and without systemd could not move the job at all.
     */
    private boolean mayTake(CgroupDir caller, CgroupDir pool) {
        if (CurrentProcess.UID == 0 || !pool.isV2()) {
            return true;
        }
        boolean withinUsersOwn = caller.lineage().stream()
                .filter(outer -> pool.path().startsWith(outer.path()))
                .anyMatch(outer -> outer.isWritable() || outer.name().equals("user-" + CurrentProcess.UID + ".slice"));
        return withinUsersOwn
                || (Systemd.isRunning()
                        && mounts.locate(CurrentProcess.PROCESS.pid()).memory().equals(Optional.of(caller)));
    }

    /** Tells whether systemd would undo or kill a pool beside the agent, so that it needs jobfence-fences.service. */
    private static boolean belongsInFencesUnit(CgroupDir own) {
        return Systemd.isRunning()
                && (own.isV2() || CurrentProcess.UID == 0)
                && (!own.isV2() || Systemd.manages(own) || Systemd.isService(own));
    }

    private CgroupDir parentBesideAgent() throws IOException {
        ParentCgroups parentCgroups = new ParentCgroupFinder(mounts, CurrentProcess.PROCESS.pid(), false, true).look();
        CgroupDir parent = parentCgroups.parents().get(Controller.MEMORY);
        if (parent == null) {
            throw new IOException(parentCgroups.obstacle());
        } else if (parentCgroups.isSchedulersCgroup()) {
            throw new IOException("the agent runs inside a scheduler's job, " + parent + "; start it outside");
        }
        return parent;
    }

    /** Lowering a limit below what is in use would kill jobs on v2, so that waits for a later upkeep. */
    private void applyCap(CgroupDir pool) {
        Bytes needed = CgroupMemory.of(pool, new LimitFiles(Map.of()))
                .sample()
                .map(MemorySample::needed)
                .orElse(Bytes.ZERO);
        if (cap.isEmpty() || cap.get().exceeds(needed)) {
            pool.tryWrite(
                    pool.isV2() ? "memory.max" : "memory.limit_in_bytes",
                    cap.map(size -> "" + size.count()).orElse(pool.isV2() ? "max" : "-1"));
        }
    }

    /**
     * A job's memory.low counts only as far as every cgroup above it has one, so the pool and its parents get the sum of
     * the reservations. More than the sum would protect jobs that have reserved nothing.
     */
    private void applyMemoryLow(CgroupDir pool) {
        for (CgroupDir outer : pool.isV2() ? pool.lineage() : List.<CgroupDir>of()) {
            if (outer.name().startsWith("jobfence") && !outer.isFence()) {
                outer.tryWrite("memory.low", reserved.count());
            }
        }
    }
}
