package org.jobfence.enforcer.internal.job;

import java.io.IOException;
import java.time.Duration;
import java.util.HashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.UnaryOperator;
import org.jobfence.enforcer.FenceException;
import org.jobfence.enforcer.Resource;
import org.jobfence.enforcer.internal.cgroup.Controller;
import org.jobfence.enforcer.internal.io.IoCounters;
import org.jobfence.enforcer.internal.io.MountProbe;
import org.jobfence.enforcer.internal.kernel.KernelException;
import org.jobfence.enforcer.internal.kernel.Moment;
import org.jobfence.enforcer.internal.kernel.ProcessId;
import org.jobfence.enforcer.internal.kernel.ProcessStat;
import org.jobfence.enforcer.internal.kernel.Processes;
import org.jobfence.enforcer.internal.ledger.Cause;
import org.jobfence.enforcer.internal.ledger.Coverage;
import org.jobfence.enforcer.internal.ledger.Entry;
import org.jobfence.enforcer.internal.ledger.Guests;
import org.jobfence.enforcer.internal.ledger.Ledger;
import org.jobfence.enforcer.internal.ledger.Standing;
import org.jobfence.enforcer.internal.ledger.Start;
import org.jobfence.enforcer.internal.plan.Machine;
import org.jobfence.enforcer.internal.plan.Plan;
import org.jobfence.enforcer.internal.plan.Rules;
import org.jobfence.enforcer.internal.plan.Wording;
import org.jobfence.enforcer.internal.polling.Member;
import org.jobfence.enforcer.internal.polling.SignalFreezer;
import org.jobfence.numa.IdSet;
import org.jobfence.numa.internal.Placement;

/** A job that is booked and has its fence. Whoever admitted or adopted it must {@link #remove} it in the end. */
public final class Job {
    private static final Duration ANCHOR_INTERVAL = Duration.ofMillis(100);

    private final Enforcer enforcer;
    private final Fence fence;
    private final Rules rules;
    private final Map<String, String> variables;
    private final boolean adopted;
    private Coverage coverage;
    private Entry entry;
    private Moment anchoredAt = Moment.now();
    private Optional<MountProbe.Counter> counter = Optional.empty();
    private Moment lookedAt = Moment.now();

    Job(Enforcer enforcer, Entry entry, Fence fence, Coverage coverage, Rules rules, Map<String, String> variables) {
        this.variables = variables;
        this.enforcer = enforcer;
        this.entry = entry;
        this.fence = fence;
        this.coverage = coverage;
        this.rules = rules;
        adopted = entry.start().isPresent();
    }

    public Entry entry() {
        return entry;
    }

    public Placement placement() {
        return entry.placement().orElseThrow();
    }

    public Coverage coverage() {
        return coverage;
    }

    public Optional<ProcessId> main() {
        return entry.start().map(Start::main);
    }

    public Fence.MemoryPolicy memoryPolicy() {
        return Fence.memoryPolicy(placement());
    }

    /** Takes the news that the job could not set its memory policy, and returns the warning. */
    public String memoryPolicyRefused(int errno) throws FenceException {
        String gap = "the job may not set a memory policy (" + KernelException.describe(errno)
                + "), so its memory is not interleaved over NUMA "
                + Wording.ids("node", memoryPolicy().nodes()) + ".";
        coverage = coverage.without(Resource.NUMA, gap);
        Plan.requireWhole(coverage, rules);
        return gap;
    }

    /** Returns the variables to set for the job. */
    public Map<String, String> variables() {
        return variables;
    }

    /** Takes in the main process, which must be held before its first instruction until this returns. */
    public void enter(ProcessId main) throws IOException {
        IdSet cpus = placement().cpus();
        fence.admit(
                Member.bornInside(main),
                cpus.isEmpty() ? Processes.affinity(entry.holder().front().pid()) : cpus);
        Optional<Duration> cpuTime = entry.limits().get(Resource.CPU_TIME);
        if (cpuTime.isPresent() && fence.layout.dirs().isEmpty()) {
            // A backstop in case polling stops; it is per process, so polling comes first.
            Processes.capCpuTime(
                    main.pid(), cpuTime.get().plus(killing().grace()).plusSeconds(2));
        }
        mountCounter();
        try (Ledger.Lock lock = enforcer.ledger().lock()) {
            entry = refresh()
                    .withMembers(fence.anchors())
                    .withStart(new Start(
                            main,
                            Moment.now(),
                            fence.reapedSoFar(),
                            coverage,
                            fence.settings(),
                            variables,
                            main.isSame(entry.holder().front()) ? Guests.NONE.with(main) : Guests.NONE,
                            Standing.of(fence.reaper.flatMap(front -> IoCounters.of(front.pid())))));
            lock.put(entry);
        }
    }

    /** Gives the job more wall time, which its scheduler has granted since its start. */
    public void extend(Duration wallTime, String origin) {
        amend(latest -> latest.withLimits(latest.limits().with(Resource.WALL_TIME, wallTime, origin)));
    }

    /** Begins to watch. A kill for memory from before is found in the counters. */
    public Watch watch(Watch.Listener listener) throws IOException {
        Watch watch = new Watch(enforcer.loop(), this, listener);
        watch.start();
        return watch;
    }

    /** Takes the news that the job's processes were killed for as long as is reasonable, and some remain. */
    void giveUpKilling() {
        entry = entry.asAbandoned();
    }

    /** Removes the fence and the booking, or leaves both to a later sweep while processes remain. */
    public void remove() {
        fence.close();
        counter.ifPresent(MountProbe.Counter::close);
        try (Ledger.Lock lock = enforcer.ledger().lock()) {
            Sweeper.remove(lock, entry, fence);
            enforcer.shield(lock, entry);
        } catch (IOException noLedger) {
            // The ledger itself may be gone, and then no sweep would ever find the fence.
            fence.members.kill();
            fence.layout.remove();
        }
    }

    /** Has the probe count for the job, unless it does already. */
    Optional<MountProbe.Counter> mountCounter() {
        counter = counter.or(() -> enforcer.probe()
                .flatMap(probe -> fence.layout.dir(Controller.MEMORY).flatMap(dir -> probe.count(dir.path()))));
        return counter;
    }

    /** Under the ledger's lock, so that no enforcer inside the job is frozen while it holds that. */
    void freeze() {
        enforcer.ledger().whileLocked(fence.freezer::freeze);
    }

    Shortage shortage() {
        return new Shortage(enforcer.ledger(), machine());
    }

    Enforcer enforcer() {
        return enforcer;
    }

    Fence fence() {
        return fence;
    }

    Rules.Killing killing() {
        return rules.killing();
    }

    Pace pace() {
        return enforcer.pace();
    }

    Machine machine() {
        return enforcer.machine();
    }

    boolean wasAdopted() {
        return adopted;
    }

    /** Takes in what other commands have written: a suspension, a cancellation, attached processes. */
    Entry refresh() {
        Optional<Cause> known = entry.cause();
        entry = enforcer.ledger().read(entry.key()).orElse(entry);
        entry = known.isPresent() ? entry.withCause(known.get()) : entry;
        entry.members().forEach(fence::track);
        return entry;
    }

    void amend(UnaryOperator<Entry> change) {
        entry = enforcer.ledger().amend(entry, change);
    }

    /** A job suspended by signals can be continued by anyone, such as by {@code fg}, while its clock stands still. */
    void keepSuspended() {
        if (fence.freezer instanceof SignalFreezer
                && entry.pauses().since().isPresent()
                && !fence.freezer.isFrozen()
                && refresh().pauses().since().isPresent()) {
            fence.freezer.freeze();
            if (refresh().pauses().since().isEmpty()) {
                fence.freezer.thaw();
            }
        }
    }

    /** A scheduler suspends a job by stopping it, and does not count that time against its limit. */
    void discountStop() {
        Moment now = Moment.now();
        Duration interval = now.since(lookedAt);
        lookedAt = now;
        if (entry.holder().isScheduled()
                && entry.pauses().since().isEmpty()
                && main().flatMap(ProcessId::stat)
                        .filter(ProcessStat::isStopped)
                        .isPresent()) {
            amend(latest -> latest.withPauses(latest.pauses().plus(interval)));
        }
    }

    /** Without a cgroup, only the ledger can lead a later sweep to processes that have lost their parents. */
    void recordAnchors() {
        if (!fence.layout.dirs().isEmpty() || !anchoredAt.isOlderThan(ANCHOR_INTERVAL)) {
            return;
        }
        anchoredAt = Moment.now();
        Set<Integer> recorded = new HashSet<>();
        refresh().members().forEach(member -> recorded.add(member.process().pid()));
        if (!fence.members.pids().stream().allMatch(recorded::contains)) {
            amend(latest -> {
                latest.members().stream()
                        .filter(member -> member.process().isAlive())
                        .forEach(fence::track);
                return latest.withMembers(fence.anchors());
            });
        }
    }
}
