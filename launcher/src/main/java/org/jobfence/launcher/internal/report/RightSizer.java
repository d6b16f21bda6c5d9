package org.jobfence.launcher.internal.report;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import org.jobfence.enforcer.Limits;
import org.jobfence.enforcer.Reason;
import org.jobfence.enforcer.Resource;
import org.jobfence.enforcer.internal.ledger.Holder;
import org.jobfence.enforcer.internal.outcome.Figures;
import org.jobfence.enforcer.internal.outcome.Verdict;
import org.jobfence.enforcer.internal.plan.Charge;
import org.jobfence.enforcer.internal.plan.Pinning;
import org.jobfence.enforcer.internal.plan.Wording;
import org.jobfence.enforcer.internal.policy.CpuLoad;
import org.jobfence.enforcer.internal.series.Series;
import org.jobfence.launcher.internal.request.Phrasing;
import org.jobfence.numa.Bytes;

/**
 * Works out a {@link Sizing} from a job's measurements.
 *
 * @param asked the limits as the job stated them
 * @param cap the most memory that the site allows
 * @param finished whether it ran to its end and succeeded
 */
record RightSizer(Figures used, Limits asked, Charge charge, Optional<Bytes> cap, boolean finished) {
    static final int FEWEST_SAMPLES = 10;
    static final Duration SHORTEST_RUN = Duration.ofSeconds(1);

    private static final int SPARE_PERCENT = 20;
    // CPU time comes in ticks, so one busy CPU can read as a little more.
    private static final double NOISE_CPUS = 0.25;
    private static final double WAITING_CPUS = 0.5;

    static Optional<Sizing> of(Verdict verdict, Charge charge, Limits caps) {
        if (verdict.findings().oomKills() > 0 || Recap.isForMemory(verdict.reason())) {
            return Optional.of(Sizing.AFTER_MEMORY_KILL);
        }
        RightSizer sizer = new RightSizer(
                verdict.usage(),
                verdict.entry().statedLimits(),
                charge,
                caps.get(Resource.MEMORY),
                verdict.reason() == Reason.EXITED && verdict.exitCode() == 0);
        // The peak may have come while no enforcer was looking.
        if (verdict.findings().samplingGap() || !sizer.hasSeenEnough()) {
            return Optional.empty();
        }
        Holder holder = verdict.entry().holder();
        return Optional.of(sizer.advise(Advice.phrasing(holder)
                .or(() -> holder.isScheduled() ? Optional.empty() : Optional.of(sizer.ownOptions()))));
    }

    boolean hasSeenEnough() {
        return used.samples() >= FEWEST_SAMPLES
                && used.wallTime().compareTo(SHORTEST_RUN) >= 0
                && used.memoryPeak().isPresent();
    }

    /** Returns the options of {@code jobfence run}. */
    Phrasing ownOptions() {
        boolean reserves =
                asked.get(Resource.MEMORY_RESERVATION).orElse(Bytes.ZERO).count() > 0;
        boolean limits = !reserves
                || asked.get(Resource.MEMORY).filter(memory()::exceeds).isPresent();
        boolean bySlots = asked.has(Resource.THREADS) || cameFrom(Resource.CORES, "--slots");
        String slots = bySlots ? "--slots " : Pinning.isAskedIn(asked) ? "--cores " : "--cpu-quota ";
        String size = Phrasing.MEMORY + "M";
        return Phrasing.of(
                        coresHeld().orElse(1L),
                        Collections.nCopies(reserves && limits ? 2 : 1, Phrasing.Amount.inMebibytes(false)),
                        bySlots || asked.has(Resource.CORES) || hasIdleCores() ? slots + Phrasing.SLOTS : "",
                        reserves ? "--mem-reserve " + size : "",
                        limits ? "--mem " + size : "")
                .noting(hasIdleCores() && asked.has(Resource.CPUS), "Give --cores in place of --cpus.")
                .noting(
                        cameFrom(Resource.MEMORY_RESERVATION, "--mem-per-core"),
                        "Give --mem-reserve in place of --mem-per-core.");
    }

    private boolean cameFrom(Resource<?> resource, String option) {
        return asked.origin(resource).orElse("").startsWith(option);
    }

    Sizing advise(Optional<Phrasing> phrasing) {
        boolean fewer = hasIdleCores() && phrasing.map(Phrasing::canChangeSlots).orElse(true);
        long needed = coresNeeded().orElse(1L);
        Optional<Phrasing.Line> line = phrasing.map(words -> words.ask(fewer ? needed : words.slots(), memory()));
        double chargedCores = fewer
                ? Math.ceil(
                        charge.cores() * (double) needed / (double) coresHeld().orElseThrow())
                : charge.cores();
        Optional<Double> saved = saved(
                Math.min(charge.cores(), chargedCores),
                line.map(Phrasing.Line::memory).orElse(memory()));

        List<String> notes = new ArrayList<>(onMemory());
        onCores().ifPresent(notes::add);
        saved.filter(some -> some > 0)
                .ifPresent(some -> notes.add("Asking for less saves " + Wording.decimal(some) + " of its "
                        + Wording.decimal(charge.coreEquivalents().orElseThrow()) + " core equivalents."));
        if (!finished) {
            notes.add("It did not finish, and a whole run may need more.");
        }
        phrasing.ifPresent(words -> notes.addAll(words.caveats()));
        return new Sizing(
                Optional.of(memory()),
                coresNeeded(),
                idleCores(),
                looksSerial(),
                saved,
                line.map(Phrasing.Line::options),
                notes);
    }

    private Bytes needed() {
        return used.memoryPeak().orElseThrow().plus(used.swapPeak().orElse(Bytes.ZERO));
    }

    private Bytes withSpare() {
        return Advice.rounded(needed().plus(new Bytes(needed().count() * SPARE_PERCENT / 100)));
    }

    private Bytes memory() {
        return withSpare().min(cap.orElse(withSpare()));
    }

    private List<String> onMemory() {
        List<String> notes = new ArrayList<>();
        notes.add("It needed " + needed() + (needed().equals(used.memoryPeak().orElseThrow()) ? "" : ", swap included")
                + (withSpare().equals(Advice.LEAST_USEFUL)
                        ? "; the least worth asking for is "
                        : "; with " + SPARE_PERCENT + "% to spare that is ")
                + withSpare()
                + (memory().equals(withSpare()) ? "." : ", but this site allows at most " + memory() + "."));
        used.memoryPeakTotal()
                .flatMap(total -> used.cachePeak().map(total::minus))
                .filter(unexplained -> unexplained.exceeds(withSpare()))
                .ifPresent(spike -> notes.add("Between samples it may have needed up to " + spike
                        + ": the kernel's peak less its page cache."));
        return notes;
    }

    private Optional<String> onCores() {
        return idleCores().filter(idle -> idle > 0).map(idle -> {
            String busy = Wording.decimal(averageCpus());
            String stoodIdle = idle + " of its " + coresHeld().orElseThrow() + " cores stood idle";
            if (looksSerial()) {
                return "It looks serial: " + stoodIdle + ".";
            }
            return stoodIdle + (averageCpus() < WAITING_CPUS ? "; it mostly waited, and kept " : "; it kept ") + busy
                    + " busy on average.";
        });
    }

    /** Returns its cores or slots; nothing for a job that may use any CPU. */
    private Optional<Long> coresHeld() {
        return asked.get(Resource.THREADS)
                .map(Long::valueOf)
                .or(() -> Pinning.isAskedIn(asked) || asked.has(Resource.CPU_QUOTA)
                        ? Optional.of((long) Math.ceil(charge.cores()))
                        : Optional.empty());
    }

    /** Each busy CPU gets a core, since two threads of one core are slower than two cores. */
    private Optional<Long> coresNeeded() {
        return coresHeld()
                .flatMap(held -> used.series()
                        .flatMap(Series::sustainedCpus)
                        .map(busy -> Math.max(1, Math.min(held, (long) Math.ceil(busy - NOISE_CPUS)))));
    }

    private Optional<Long> idleCores() {
        return coresNeeded().map(needed -> coresHeld().orElseThrow() - needed);
    }

    private boolean hasIdleCores() {
        return idleCores().orElse(0L) > 0;
    }

    private boolean looksSerial() {
        return hasIdleCores() && coresNeeded().orElseThrow() == 1 && averageCpus() >= WAITING_CPUS;
    }

    private double averageCpus() {
        return CpuLoad.seconds(used.cpuTime().orElse(Duration.ZERO)) / CpuLoad.seconds(used.wallTime());
    }

    private Optional<Double> saved(double cores, Bytes memory) {
        Charge next = new Charge(cores, Optional.of(memory), charge.memoryPerCore());
        return charge.coreEquivalents()
                .flatMap(before ->
                        next.coreEquivalents().map(after -> Math.round(Math.max(0, before - after) * 100) / 100.0));
    }
}
