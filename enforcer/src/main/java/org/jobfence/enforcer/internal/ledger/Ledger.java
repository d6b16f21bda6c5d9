package org.jobfence.enforcer.internal.ledger;

import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import org.jobfence.enforcer.FenceException;
import org.jobfence.enforcer.internal.kernel.KernelException;
import org.jobfence.enforcer.internal.kernel.Result;
import org.jobfence.enforcer.internal.kernel.Timers;
import org.jobfence.enforcer.internal.kernel.Wait;
import org.jspecify.annotations.Nullable;

/**
 * The jobs of one enforcer uid, shared through a folder with every other jobfence process of that uid. Nothing here
 * waits. A change that cannot be written at once holds in memory, and is written when it can be, so that killing,
 * thawing and freeing a job never depend on a write.
 */
public final class Ledger {
    /** How long work waits for the lock, unless it is urgent. */
    public static final Duration LOCK_TIMEOUT = Duration.ofSeconds(60);

    private static final Duration RETRY_WRITE = Duration.ofSeconds(1);
    private static final Duration RETRY_LOCK = Duration.ofMillis(10);

    private final Timers timers;
    private final Path folder;
    private final LedgerFiles files;
    private final FenceNames fenceNames;
    private final LedgerLock lock;
    private final @Nullable LedgerCache cache;
    private final Map<JobKey, UnwrittenChange> unwritten = new LinkedHashMap<>();
    private List<JobKey> damaged = List.of();
    private Optional<String> writeFailure = Optional.empty();
    private boolean retryScheduled;

    private Ledger(Timers timers, Path folder, @Nullable LedgerCache cache) {
        this.timers = timers;
        this.folder = folder;
        this.cache = cache;
        files = new LedgerFiles(folder);
        fenceNames = new FenceNames(folder);
        lock = new LedgerLock(timers, folder, cache == null ? open -> {} : cache::markCurrent);
    }

    /** Opens the ledger in the named state folder, or in the usual one. */
    public static Ledger open(Timers timers, Optional<Path> stateFolder) throws FenceException {
        return new Ledger(timers, StateFolder.ledgerFolder(stateFolder), null);
    }

    /** Opens it for an agent, which reads it from memory for as long as no other process changes it. */
    public static Ledger openCached(Timers timers, Optional<Path> stateFolder) throws FenceException {
        Path folder = StateFolder.ledgerFolder(stateFolder);
        return new Ledger(timers, folder, new LedgerCache(folder));
    }

    public Path folder() {
        return folder;
    }

    /** Returns the folder around the ledger's own, which has the enforcer's other state. */
    public Path stateFolder() {
        return Objects.requireNonNull(folder.getParent());
    }

    public SampleFiles samples() {
        return files.samples();
    }

    /** Returns a value that changes when an entry is written or removed. */
    public long stamp() {
        return folder.toFile().lastModified();
    }

    public FenceNames fenceNames() {
        return fenceNames;
    }

    /** Makes the folder again if a cleaner of old files has removed it while the agent runs. */
    public void ensureFolder() throws FenceException {
        if (!folder.toFile().exists()) {
            StateFolder.ledgerFolder(Optional.ofNullable(folder.getParent()));
        }
    }

    /**
     * Runs the action under the ledger's lock, at once if that is free, and passes on its result after the lock is
     * released. The result is a failure if another process holds the lock for {@link #LOCK_TIMEOUT}.
     */
    public <T> Wait withLock(Result<T> action, Consumer<Result<T>> done) {
        return withLock(LOCK_TIMEOUT, action, done, busy -> done.accept(Result.failure(busy)));
    }

    /** Like {@link #withLock}, for work that must be done: after the timeout the action runs without the lock. */
    public <T> Wait withLockOrAfter(Duration timeout, Result<T> action, Consumer<Result<T>> done) {
        return withLock(timeout, action, done, busy -> done.accept(Result.attempt(action)));
    }

    /** Like {@link #withLock}, but calls {@code failed} in place of {@code done} if the lock cannot be had in time. */
    public <T> Wait withLock(
            Duration timeout, Result<T> action, Consumer<Result<T>> done, Consumer<IOException> failed) {
        List<Result<T>> result = new ArrayList<>(1);
        return lock.run(timeout, () -> result.add(Result.attempt(action)), () -> done.accept(result.get(0)), failed);
    }

    /** Runs the action under the lock if that is free, and tells whether it ran. */
    public boolean tryWithLock(Runnable action) {
        try {
            return lock.tryRun(action);
        } catch (KernelException noFolder) {
            writeFailure = Optional.of(String.valueOf(noFolder.getMessage()));
            return false;
        }
    }

    public Optional<LedgerEntry> read(JobKey key) {
        UnwrittenChange change = unwritten.isEmpty() ? null : unwritten.get(key);
        return change == null ? stored(key) : change.applyTo(stored(key));
    }

    /** Tells whether the job has no entry, not even one that is damaged or of a later format. */
    public boolean lacks(JobKey key) {
        return read(key).isEmpty() && !folder.resolve(key.fileName()).toFile().exists();
    }

    /** Reads a job's file, without any unwritten change. This method alone may be called from any thread. */
    public Optional<LedgerEntry> readFile(JobKey key) {
        return files.read(key);
    }

    /** Returns the entries that this release can read, oldest first. */
    public List<LedgerEntry> entries() {
        List<LedgerEntry> stored =
                cache != null && (cache.isCurrent() || tryWithLock(this::refreshCache)) ? cache.entries() : scan();
        if (unwritten.isEmpty()) {
            return stored;
        }
        Map<JobKey, LedgerEntry> all = new LinkedHashMap<>();
        stored.forEach(entry -> all.put(entry.key(), entry));
        unwritten.forEach((key, change) -> all.compute(
                key, (same, entry) -> change.applyTo(Optional.ofNullable(entry)).orElse(null)));
        return new ArrayList<>(all.values());
    }

    /**
     * Returns a job's entry with what other commands have changed. If the entry of one of our own jobs has been
     * deleted or damaged, it is written again from the known one.
     */
    public LedgerEntry latest(LedgerEntry known) {
        Optional<LedgerEntry> found = read(known.key());
        if (found.isPresent() && !found.get().isSameJob(known)) {
            return known;
        } else if (found.isPresent() && (known.isRecovered() || !found.get().isRecovered())) {
            return found.get();
        } else if (known.isOurs()) {
            put(known);
        }
        return known;
    }

    /** Adds an entry, or replaces it whole. */
    public void put(LedgerEntry entry) {
        store(entry.key(), Optional.of(entry));
    }

    /** Applies a change to the latest entry of a job, and returns the result. */
    public LedgerEntry amend(LedgerEntry known, UnaryOperator<LedgerEntry> change) {
        List<LedgerEntry> changed = new ArrayList<>(1);
        Runnable apply = () -> changed.add(applyChange(known, change));
        if (!tryWithLock(apply)) {
            apply.run();
        }
        return changed.get(0);
    }

    /** Removes a job's file that is no usable entry. */
    public void removeDamaged(JobKey key) {
        store(key, Optional.empty());
    }

    /** Removes the job's entry, unless another job has its id by now. */
    public void remove(LedgerEntry entry) {
        if (read(entry.key()).filter(found -> !found.isSameJob(entry)).isEmpty()) {
            store(entry.key(), Optional.empty());
        }
    }

    /** Says why other processes cannot see our latest change to a job, if they cannot. */
    public Optional<String> whyUnwritten(JobKey key) {
        return unwritten.isEmpty() || !unwritten.containsKey(key)
                ? Optional.empty()
                : writeFailure.or(() -> Optional.of("another jobfence holds the lock on " + folder));
    }

    /** Drops an unwritten change. */
    public void discardUnwritten(JobKey key) {
        unwritten.remove(key);
    }

    /** Returns the jobs whose files were found damaged when {@link #entries} last read the folder. */
    public List<JobKey> damaged() {
        return damaged;
    }

    /** Keeps a damaged file under another name, and returns what text it has. The caller replaces or removes it. */
    public String keepDamaged(JobKey key) {
        forgetDamage(key);
        return files.keepDamaged(key);
    }

    /** Describes each damaged or unreadable file of the ledger, and what an administrator can do about it. */
    public List<String> damage() {
        return files.scan(() -> {}).problems();
    }

    private LedgerEntry applyChange(LedgerEntry known, UnaryOperator<LedgerEntry> change) {
        Optional<LedgerEntry> stored = stored(known.key());
        UnwrittenChange earlier = unwritten.isEmpty() ? null : unwritten.get(known.key());
        Optional<LedgerEntry> found = earlier == null ? stored : earlier.applyTo(stored);
        boolean present = found.isPresent() && found.get().isSameJob(known);
        LedgerEntry changed =
                change.apply(present && (known.isRecovered() || !found.get().isRecovered()) ? found.get() : known);
        if ((present || (found.isEmpty() && known.isOurs())) && !tryWrite(known.key(), Optional.of(changed))) {
            keep(known.key(), new UnwrittenChange(stored, Optional.of(changed)));
        }
        return changed;
    }

    private void store(JobKey key, Optional<LedgerEntry> entry) {
        Runnable write = () -> {
            if (!tryWrite(key, entry)) {
                keep(key, new UnwrittenChange(stored(key), entry));
            }
        };
        if (!tryWithLock(write)) {
            write.run();
        }
    }

    /** Writes or deletes a job's file if the lock is ours, and tells whether that worked. */
    private boolean tryWrite(JobKey key, Optional<LedgerEntry> entry) {
        if (!lock.isHeld()) {
            return false;
        }
        refreshCache();
        try {
            if (entry.isPresent()) {
                files.write(entry.get());
            } else {
                files.delete(key);
            }
        } catch (IOException failure) {
            writeFailure = Optional.of(String.valueOf(failure.getMessage()));
            if (cache != null) {
                cache.touch();
            }
            return false;
        }
        if (cache != null) {
            entry.ifPresentOrElse(cache::put, () -> cache.remove(key));
        }
        if (!unwritten.isEmpty()) {
            unwritten.remove(key);
        }
        forgetDamage(key);
        return true;
    }

    private void forgetDamage(JobKey key) {
        if (!damaged.isEmpty()) {
            damaged = damaged.stream().filter(other -> !other.isSame(key)).toList();
        }
    }

    private void keep(JobKey key, UnwrittenChange change) {
        unwritten.put(key, change);
        forgetDamage(key);
        retryLater();
    }

    private void retryLater() {
        if (!retryScheduled) {
            retryScheduled = true;
            timers.after(writeFailure.isPresent() ? RETRY_WRITE : RETRY_LOCK, this::retry);
        }
    }

    private void retry() {
        retryScheduled = false;
        writeFailure = Optional.empty();
        tryWithLock(this::writeUnwritten);
        if (!unwritten.isEmpty()) {
            retryLater();
        }
    }

    /** Stops at the first failure, since the other writes would meet the same full or read-only folder. */
    private void writeUnwritten() {
        for (Map.Entry<JobKey, UnwrittenChange> change : List.copyOf(unwritten.entrySet())) {
            JobKey key = change.getKey();
            if (!tryWrite(key, change.getValue().applyTo(stored(key)))) {
                return;
            }
        }
    }

    private Optional<LedgerEntry> stored(JobKey key) {
        return cache != null && cache.isCurrent() ? cache.get(key) : files.read(key);
    }

    private void refreshCache() {
        if (cache != null && !cache.isCurrent()) {
            cache.fill(scan());
        }
    }

    private List<LedgerEntry> scan() {
        LedgerFiles.Contents contents = files.scan(() -> tryWithLock(files::deleteTemporary));
        // A file whose replacement is waiting to be written has been dealt with.
        damaged = contents.damaged().isEmpty()
                ? List.of()
                : contents.damaged().stream()
                        .filter(key -> !unwritten.containsKey(key))
                        .toList();
        return contents.entries();
    }
}
