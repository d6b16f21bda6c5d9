package org.jobfence.enforcer.internal.loan;

import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Executor;
import java.util.function.BiConsumer;
import org.jobfence.enforcer.FenceException;
import org.jobfence.enforcer.Resource;
import org.jobfence.enforcer.internal.cgroup.CreditFiles;
import org.jobfence.enforcer.internal.cgroup.JobCgroups;
import org.jobfence.enforcer.internal.fence.Fence;
import org.jobfence.enforcer.internal.kernel.Descriptor;
import org.jobfence.enforcer.internal.kernel.EventLoop;
import org.jobfence.enforcer.internal.kernel.KernelException;
import org.jobfence.enforcer.internal.kernel.LoopExecutor;
import org.jobfence.enforcer.internal.kernel.Wait;
import org.jobfence.enforcer.internal.kernel.Workers;
import org.jobfence.enforcer.internal.ledger.Ledger;
import org.jobfence.enforcer.internal.ledger.LedgerEntry;
import org.jobfence.enforcer.internal.ledger.Loan;
import org.jobfence.numa.Bytes;
import org.jspecify.annotations.Nullable;

/** Follows the jobs of this enforcer that may borrow, so that each has its credit in place before it needs it. */
final class OwnBorrowers {
    private static final Duration GROWTH_CHECK_PER_JOB = Duration.ofMillis(5);
    // A job that is nearer to its limit than this has filled it with page cache, or cannot be helped in time.
    private static final Bytes LEAST_HEADROOM = Bytes.mebibytes(4);
    private static final int PEAK_STEPS = 16;
    // One thread, so that a job is never removed from the ThrottleRelease before it has been added.
    private static final Executor IN_ORDER = Workers.named("throttles", 1);

    private final EventLoop loop;
    private final Ledger ledger;
    private final Executor worker;
    private final Runnable review;
    private final Map<String, Borrower> borrowers = new HashMap<>();
    private final ThrottleRelease release = new ThrottleRelease();
    private @Nullable ThresholdThread thresholds;
    private Wait growthCheck = Wait.NONE;

    /** What is kept about one job. */
    private static final class Borrower {
        private final LedgerEntry entry;
        private final Optional<CreditFiles> files;
        private final boolean inSchedulersCgroup;
        private final OomPreference preference;
        private Wait listening = Wait.NONE;
        private Wait polling = Wait.NONE;
        private Optional<Bytes> reviewAt = Optional.empty();
        private Bytes storedPeak = Bytes.ZERO;
        private boolean stopped;

        Borrower(LedgerEntry entry) {
            this.entry = entry;
            JobCgroups cgroups = new Fence(entry).cgroups;
            files = JobMemory.filesOf(entry, cgroups);
            inSchedulersCgroup = cgroups.schedulerCgroup().isPresent();
            preference = new OomPreference(
                    entry.identity().front(), Loan.of(entry).peak().count() > 0);
        }

        /** A private enforcer that dies is replaced by its front at once, so only the agent's throttles can be left. */
        Optional<Path> throttleToRelease() {
            return files.flatMap(CreditFiles::throttleFile)
                    .filter(any -> entry.identity().byAgent());
        }

        void stop() {
            stopped = true;
            listening.cancel();
            polling.cancel();
        }
    }

    /**
     * Follows no job yet.
     *
     * @param review has all loans reviewed soon
     */
    OwnBorrowers(EventLoop loop, Ledger ledger, Executor worker, Runnable review) {
        this.loop = loop;
        this.ledger = ledger;
        this.worker = worker;
        this.review = review;
    }

    boolean isEmpty() {
        return borrowers.isEmpty();
    }

    /** Begins to follow the job if it is ours and may borrow, or begins again if its limit has changed. */
    void watch(LedgerEntry job, Runnable ready) {
        String name = JobMemory.nameOf(job);
        Borrower known = borrowers.get(name);
        if (!job.isOurs() || !job.limits().has(Resource.BORROW) || (known != null && hasSameLimits(known.entry, job))) {
            ready.run();
            return;
        } else if (known != null) {
            known.stop();
        }
        Borrower borrower = new Borrower(job);
        borrowers.put(name, borrower);
        if (borrower.files.isEmpty()) {
            ready.run();
            return;
        }
        CreditFiles files = borrower.files.get();
        loop.runOnWorker(files.dir().isV2() ? IN_ORDER : worker, () -> open(borrower, files), opened -> {
            try {
                listen(borrower, files, opened.get());
            } catch (FenceException | IOException noEvents) {
                // Without the kernel's events, the first sample puts the credit in place.
                borrower.stop();
            }
            ready.run();
        });
    }

    void sampled(LedgerEntry job, Set<Integer> pids, Bytes needed) {
        watch(job, () -> {});
        Borrower borrower = borrowers.get(JobMemory.nameOf(job));
        if (borrower == null) {
            return;
        }
        Bytes borrowed = needed.minus(job.limits().get(Resource.MEMORY).orElse(needed));
        borrower.preference.set(pids, borrowed.count() > 0);
        // The outcome has the exact peak. The stored one is for status, the next enforcer, and a later change of the
        // limit.
        if (borrowed.minus(borrower.storedPeak).count() > borrower.storedPeak.count() / PEAK_STEPS) {
            borrower.storedPeak = borrowed;
            ledger.amend(
                    job, latest -> Loan.of(latest).withPeakAtLeast(borrowed).storedIn(latest));
        }
        if (Loan.of(job).credit().count() > 0
                && borrower.files
                        .filter(files -> files.inPlace().count() == 0 && (borrower.stopped || files.isDue()))
                        .isPresent()) {
            putInPlace(borrower);
        }
    }

    void forget(LedgerEntry job) {
        Borrower borrower = borrowers.remove(JobMemory.nameOf(job));
        if (borrower != null) {
            borrower.stop();
            borrower.files.filter(any -> borrower.inSchedulersCgroup).ifPresent(CreditFiles::lift);
            borrower.throttleToRelease().ifPresent(file -> IN_ORDER.execute(() -> release.remove(file)));
        }
    }

    void putAllInPlace() {
        borrowers.values().forEach(this::putInPlace);
    }

    /** Has the loans reviewed as soon as one of these jobs has used half of the room that it has now. */
    void followGrowthOf(Set<String> names) {
        borrowers.forEach((name, borrower) -> borrower.reviewAt = borrower.files
                .filter(any -> names.contains(name))
                .flatMap(files -> {
                    Bytes usage = files.usage();
                    Bytes headroom = files.limit().plus(files.inPlace()).minus(usage);
                    return Optional.of(usage.plus(new Bytes(headroom.count() / 2)))
                            .filter(any -> headroom.exceeds(LEAST_HEADROOM));
                }));
        checkGrowthLater();
    }

    private void checkGrowthLater() {
        growthCheck.cancel();
        List<Borrower> followed = new ArrayList<>(borrowers.values());
        followed.removeIf(borrower -> borrower.reviewAt.isEmpty());
        if (!followed.isEmpty()) {
            growthCheck = loop.after(GROWTH_CHECK_PER_JOB.multipliedBy(followed.size()), () -> {
                boolean grown = followed.stream()
                        .anyMatch(borrower ->
                                borrower.files.orElseThrow().usage().exceeds(borrower.reviewAt.orElseThrow()));
                (grown ? review : (Runnable) this::checkGrowthLater).run();
            });
        }
    }

    private Descriptor open(Borrower borrower, CreditFiles files) throws IOException {
        Optional<Path> throttle = borrower.throttleToRelease();
        if (throttle.isPresent()) {
            release.add(throttle.get());
        }
        return files.listen();
    }

    /** On v2 the kernel slows the job until the loop has acted. On v1 nothing does, so a thread acts at once. */
    private void listen(Borrower borrower, CreditFiles files, Descriptor events) throws KernelException {
        if (borrower.stopped) {
            events.close();
        } else if (files.dir().isV2()) {
            Wait watched = loop.when(events, EventLoop.CHANGED, () -> {
                if (!events.rearm()) {
                    borrower.stop();
                } else {
                    // A file that has just been opened reports a change too.
                    putInPlaceIfDue(borrower, files);
                }
            });
            borrower.listening = () -> {
                watched.cancel();
                events.close();
            };
            // A job that has been adopted has lost its throttle, and one that has been updated needs another.
            withCredit(borrower, CreditFiles::offer);
            pollUntilDue(borrower, files);
        } else {
            thresholds = thresholds == null ? new ThresholdThread() : thresholds;
            LoopExecutor back = loop.executor();
            Runnable warmUp = () -> storedCredit(borrower.entry, files);
            borrower.listening = thresholds.when(events, warmUp, () -> {
                Bytes credit = storedCredit(borrower.entry, files);
                if (credit.count() > 0) {
                    // Waiting for the lock could cost the job its life. If a recall has come in between, the review
                    // lowers the limit again.
                    files.putInPlace(credit);
                    back.post(review);
                }
            });
        }
    }

    /** Only on a kernel whose memory.high cannot hold every job. */
    private void pollUntilDue(Borrower borrower, CreditFiles files) {
        Optional<Duration> wait = files.timeToLookAgain();
        if (wait.isPresent()) {
            Duration least = GROWTH_CHECK_PER_JOB.multipliedBy(borrowers.size());
            borrower.polling =
                    loop.after(Collections.max(List.of(wait.get(), least)), () -> pollUntilDue(borrower, files));
        } else {
            putInPlaceIfDue(borrower, files);
        }
    }

    private void putInPlaceIfDue(Borrower borrower, CreditFiles files) {
        if (files.isThrottling() && files.isDue()) {
            putInPlace(borrower);
        }
    }

    /** Returns the job's credit, unless some is in place already. Any thread may call it. */
    private Bytes storedCredit(LedgerEntry job, CreditFiles files) {
        Optional<LedgerEntry> stored = files.inPlace().count() > 0 ? Optional.empty() : ledger.readFile(job.key());
        return stored.isPresent() && stored.get().isSameJob(job) && hasSameLimits(stored.get(), job)
                ? Loan.of(stored.get()).credit()
                : Bytes.ZERO;
    }

    private void putInPlace(Borrower borrower) {
        withCredit(borrower, CreditFiles::putInPlace);
        review.run();
    }

    /** Reads the entry again, since another enforcer may have changed the job's credit or its limit. */
    private void withCredit(Borrower borrower, BiConsumer<CreditFiles, Bytes> action) {
        LedgerEntry latest = ledger.latest(borrower.entry);
        borrower.files
                .map(files -> CreditFiles.in(files.dir(), latest.limits()))
                .ifPresent(files -> action.accept(files, Loan.of(latest).credit()));
    }

    private static boolean hasSameLimits(LedgerEntry one, LedgerEntry other) {
        return one.limits().get(Resource.MEMORY).equals(other.limits().get(Resource.MEMORY))
                && one.limits().get(Resource.SWAP).equals(other.limits().get(Resource.SWAP));
    }
}
