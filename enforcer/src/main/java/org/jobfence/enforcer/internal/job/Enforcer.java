package org.jobfence.enforcer.internal.job;

import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.jobfence.enforcer.FenceException;
import org.jobfence.enforcer.Limits;
import org.jobfence.enforcer.Resource;
import org.jobfence.enforcer.internal.cgroup.CgroupDir;
import org.jobfence.enforcer.internal.cgroup.Controller;
import org.jobfence.enforcer.internal.cgroup.Layout;
import org.jobfence.enforcer.internal.cgroup.Mounts;
import org.jobfence.enforcer.internal.cgroup.Pool;
import org.jobfence.enforcer.internal.cgroup.Site;
import org.jobfence.enforcer.internal.cgroup.Siting;
import org.jobfence.enforcer.internal.control.CpusetController;
import org.jobfence.enforcer.internal.io.MountProbe;
import org.jobfence.enforcer.internal.kernel.EventLoop;
import org.jobfence.enforcer.internal.kernel.Moment;
import org.jobfence.enforcer.internal.kernel.ProcessId;
import org.jobfence.enforcer.internal.kernel.Self;
import org.jobfence.enforcer.internal.ledger.Cause;
import org.jobfence.enforcer.internal.ledger.Coverage;
import org.jobfence.enforcer.internal.ledger.Entry;
import org.jobfence.enforcer.internal.ledger.Holder;
import org.jobfence.enforcer.internal.ledger.JobKey;
import org.jobfence.enforcer.internal.ledger.Ledger;
import org.jobfence.enforcer.internal.ledger.Realm;
import org.jobfence.enforcer.internal.ledger.Start;
import org.jobfence.enforcer.internal.plan.Bookings;
import org.jobfence.enforcer.internal.plan.Caller;
import org.jobfence.enforcer.internal.plan.Crowding;
import org.jobfence.enforcer.internal.plan.GpuSeating;
import org.jobfence.enforcer.internal.plan.JobVariables;
import org.jobfence.enforcer.internal.plan.LimitChecks;
import org.jobfence.enforcer.internal.plan.Machine;
import org.jobfence.enforcer.internal.plan.Plan;
import org.jobfence.enforcer.internal.plan.Request;
import org.jobfence.enforcer.internal.plan.Rules;
import org.jobfence.enforcer.internal.plan.Seating;
import org.jobfence.enforcer.internal.plan.Squeeze;
import org.jobfence.numa.Bytes;
import org.jobfence.numa.internal.Fit;
import org.jobfence.numa.internal.Placement;

/** Admits, adopts and sweeps the jobs of one ledger. Everything runs on the thread of its loop. */
public final class Enforcer {
    private final EventLoop loop;
    private final Ledger ledger;
    private final Siting siting;
    private final Machine machine = Machine.local();
    private final Pace pace = new Pace();
    private final Set<Conduct> conducts = new LinkedHashSet<>();
    private Optional<MountProbe> probe = Optional.empty();
    private String whyNoProbe = "only root's agent can, and none is in use";

    /** Creates the enforcer of one caller. */
    public Enforcer(EventLoop loop, Ledger ledger) {
        this(loop, ledger, Siting.BESIDE_CALLER);
    }

    public Enforcer(EventLoop loop, Ledger ledger, Siting siting) {
        this.loop = loop;
        this.ledger = ledger;
        this.siting = siting;
    }

    public Ledger ledger() {
        return ledger;
    }

    public Machine machine() {
        return machine;
    }

    /** Counts the I/O of all later jobs by mount. */
    public void useProbe(MountProbe loaded) {
        probe = Optional.of(loaded);
    }

    public void doWithoutProbe(String why) {
        whyNoProbe = why;
    }

    public Optional<String> whyNoProbe() {
        return probe.isPresent() ? Optional.empty() : Optional.of(whyNoProbe);
    }

    /** Leaves the jobs to run on without us, and none frozen for its pace. */
    public void letJobsGo() {
        conducts.forEach(Conduct::letGo);
    }

    Optional<MountProbe> probe() {
        return probe;
    }

    /** Returns those of the jobs that are being watched. */
    Set<Conduct> conducts() {
        return conducts;
    }

    EventLoop loop() {
        return loop;
    }

    Pace pace() {
        return pace;
    }

    /** Says where the caller's fences would go. */
    public Site look(Caller caller, Rules rules) {
        return siting.look(caller.process().pid(), rules.mayLeaveRestrictedCgroup());
    }

    /** Places and books the job under one lock, and builds its fence. */
    public Admission admit(Request request) throws FenceException, IOException {
        Limits limits = LimitChecks.checked(request.limits());
        Site site =
                siting.settle(request.caller().process().pid(), request.rules().mayLeaveRestrictedCgroup());
        try (Ledger.Lock lock = ledger.lock()) {
            List<Entry> entries = Sweeper.sweep(lock);
            Bookings bookings = Bookings.seenBy(request.caller(), entries);
            Holder holder = holderFor(request, entries, bookings);
            Optional<Cause> cancelled = ledger.read(request.key()).flatMap(Entry::cause);
            if (cancelled.isPresent()) {
                return new Admission.Cancelled(cancelled.get().evidence());
            }
            request.rules().quota().check(request, limits, entries, bookings, machine);
            Squeeze seated = seat(request, limits, site, bookings);
            if (seated.fit() instanceof Fit.Busy busy && request.queues()) {
                // Rewriting the entry would wake all the others that wait.
                if (ledger.read(request.key()).isEmpty()) {
                    lock.put(Entry.of(holder, limits, Optional.empty(), Layout.NONE));
                }
                return new Admission.Queued(
                        busy.shortage(), bookings.queuedBefore(request.key()).size());
            }
            Plan plan =
                    seated.plan(request, site, placed(seated.fit()), machine).under(request.terms(), whyNoProbe());
            Plan.requireWhole(plan.coverage(), request.rules());
            Entry entry = Entry.of(
                    holder,
                    plan.limits(),
                    Optional.of(plan.placement()),
                    Layout.under(plan.site().parents(), request.key().id(), request.scratchRoot()));
            lock.put(entry);
            Fence fence = new Fence(entry);
            try {
                Coverage coverage = fence.build(plan);
                Plan.requireWhole(coverage, request.rules());
                makeRoom(lock, entries, entry, request.rules());
                shield(lock, entry);
                Map<String, String> variables = JobVariables.of(request, bookings, machine);
                variables.putAll(plan.devices().variables(coverage));
                if (entry.scratch().isPresent()) {
                    entry.scratch().get().create(request.key().uid());
                    variables.put("TMPDIR", entry.scratch().get().path().toString());
                }
                return new Admission.Admitted(
                        new Job(this, entry, fence, coverage, request.rules(), variables),
                        plan.devices().gpuFiles());
            } catch (IOException | FenceException | RuntimeException failure) {
                Sweeper.remove(lock, entry, fence);
                throw failure;
            }
        }
    }

    /** Says what {@link #admit} would do now, booking nothing. */
    public Plan plan(Request request) throws FenceException, IOException {
        Limits limits = LimitChecks.checked(request.limits());
        Site site = look(request.caller(), request.rules());
        Squeeze seated = seat(request, limits, site, Bookings.seenBy(request.caller(), sweep()));
        Plan plan = seated.plan(request, site, placed(seated.fit()), machine).under(request.terms(), whyNoProbe());
        Plan.requireWhole(plan.coverage(), request.rules());
        return plan;
    }

    /** Gives up a place in the queue. */
    public void withdraw(JobKey key) {
        try (Ledger.Lock lock = ledger.lock()) {
            if (ledger.read(key).filter(entry -> entry.placement().isEmpty()).isPresent()) {
                lock.remove(key);
            }
        } catch (IOException leftForTheNextSweep) {
            // The entry is stale once its front is gone.
        }
    }

    /** Takes over the chosen jobs, if their enforcer has died. One that was never let go is removed instead. */
    public List<Job> adopt(Predicate<Holder> chosen, Rules rules) throws IOException {
        List<Job> jobs = new ArrayList<>();
        try (Ledger.Lock lock = ledger.lock()) {
            for (Entry found : lock.entries()) {
                Holder holder = found.holder();
                if (!holder.realm().isOurs()
                        || !chosen.test(holder)
                        || holder.enforcer().isAlive()) {
                    continue;
                }
                Entry entry = found.withHolder(holder.withEnforcer(Self.PROCESS));
                if (found.start().isPresent()) {
                    Start start = found.start().get();
                    lock.put(entry);
                    if (!entry.abandoned()) {
                        jobs.add(new Job(this, entry, new Fence(entry), start.coverage(), rules, start.variables()));
                    }
                } else if (found.placement().isPresent()) {
                    Sweeper.remove(lock, entry, new Fence(entry));
                }
            }
            for (Job job : jobs) {
                shield(lock, job.entry());
            }
        }
        return jobs;
    }

    /** What a resident enforcer does now and then: sweeps, and tries again to remove jobs that could not be killed. */
    public void upkeep(Consumer<JobKey> swept) throws IOException {
        machine.refresh();
        try (Ledger.Lock lock = ledger.lock()) {
            for (Entry removed : Sweeper.upkeep(lock)) {
                shield(lock, removed);
                swept.accept(removed.key());
            }
        }
    }

    /** Passes on the sum of the reservations beside a job that has come or gone with one. */
    void shield(Ledger.Lock lock, Entry job) {
        Optional<CgroupDir> parent = job.limits().has(Resource.MEMORY_RESERVATION) && siting instanceof Pool
                ? job.layout().dir(Controller.MEMORY).flatMap(CgroupDir::parent)
                : Optional.empty();
        parent.ifPresent(shared -> siting.reserved(
                shared,
                lock.entries().stream()
                        .filter(entry -> entry.layout()
                                .dir(Controller.MEMORY)
                                .filter(dir -> shared.path().equals(dir.path().getParent()))
                                .isPresent())
                        .flatMap(entry -> entry.limits().get(Resource.MEMORY_RESERVATION).stream())
                        .reduce(Bytes.ZERO, Bytes::plus)));
    }

    /** Removes what dead holders left, and returns the jobs that remain, oldest first. */
    public List<Entry> sweep() throws IOException {
        try (Ledger.Lock lock = ledger.lock()) {
            return Sweeper.sweep(lock);
        }
    }

    /** Returns the placement, or refuses with what is free and who holds the rest. */
    public static Placement placed(Fit fit) throws FenceException {
        if (fit instanceof Fit.Placed placed) {
            return placed.placement();
        }
        throw new FenceException(
                fit instanceof Fit.Busy busy
                        ? "the job does not fit now: " + busy.shortage()
                                + ". Ask for less, or wait for its turn with --wait."
                        : "the job cannot run here: " + ((Fit.Impossible) fit).why()
                                + ". Ask for less, or use another machine.");
    }

    /** Lets onto all their callers' nodes the confined jobs that the new one could crowd out. */
    private void makeRoom(Ledger.Lock lock, List<Entry> before, Entry newcomer, Rules rules) throws IOException {
        List<Entry> all = new ArrayList<>(before);
        all.removeIf(entry -> entry.key().isSame(newcomer.key()));
        all.add(newcomer);
        for (Entry crowded : Crowding.crowdedOut(all, machine, rules.sharing())) {
            // On v1 each fence inside it has its own copy of the list.
            for (Entry member : Bookings.family(crowded, all)) {
                Optional<CpusetController> cpuset = new Fence(member).cpuset();
                if (cpuset.isPresent() && member.holder().front().isAlive()) {
                    cpuset.get()
                            .confineMemory(new Caller(
                                            member.holder().front(),
                                            member.key().uid())
                                    .nodes());
                    Placement held = member.placement().orElseThrow();
                    lock.put(member.withPlacement(held.allowedNodes().isEmpty() ? held : Crowding.freed(held)));
                }
            }
        }
    }

    private Squeeze seat(Request request, Limits limits, Site site, Bookings bookings) throws IOException {
        Optional<CgroupDir> around = Optional.ofNullable(site.parents().get(Controller.MEMORY))
                .or(() -> Mounts.read().locate(request.caller().process().pid()).memory());
        return new GpuSeating(
                        machine,
                        request,
                        bookings,
                        some -> new Seating(machine, some, request.rules(), bookings).place(request, around))
                .seat(limits);
    }

    private Holder holderFor(Request request, List<Entry> entries, Bookings bookings) throws FenceException {
        ProcessId front = request.caller().process();
        for (Entry entry : entries) {
            if (entry.key().isSame(request.key())) {
                if (entry.placement().isEmpty() && entry.holder().front().isSame(front)) {
                    return entry.holder().withEnforcer(Self.PROCESS);
                }
                throw new FenceException(
                        "you already have a job with the id " + request.key().id() + " (process "
                                + entry.holder().front().pid() + "). Wait for it to end, or choose another id.");
            }
        }
        return new Holder(
                request.key(),
                request.command(),
                Realm.OURS,
                front,
                Self.PROCESS,
                siting instanceof Pool,
                bookings.innermost(),
                Moment.now(),
                request.labels(),
                request.terms());
    }
}
