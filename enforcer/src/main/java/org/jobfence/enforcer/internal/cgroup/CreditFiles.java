package org.jobfence.enforcer.internal.cgroup;

import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;
import org.jobfence.enforcer.Limits;
import org.jobfence.enforcer.Resource;
import org.jobfence.enforcer.internal.kernel.CurrentProcess;
import org.jobfence.enforcer.internal.kernel.Descriptor;
import org.jobfence.enforcer.internal.kernel.EventLoop;
import org.jobfence.enforcer.internal.kernel.KernelException;
import org.jobfence.enforcer.internal.kernel.KeyValueFile;
import org.jobfence.numa.Bytes;

/**
 * The memory limit files of a job that may borrow. Credit is <i>in place</i> when the kernel's limit is the job's own plus
 * that credit. Runtimes size themselves by that file, so it keeps the job's own limit until the job's use passes the
 * {@link #threshold}. All state is the kernel's, so any process and any thread can use this.
 *
 * @param limit the job's own memory limit, in whole pages
 */
public record CreditFiles(CgroupDir dir, Bytes limit, Bytes swap) {
    private static final String V1_WITH_SWAP = "memory.memsw.limit_in_bytes";
    private static final String HIGH = "memory.high";
    // v1 shows "no limit" as a number near 2^63.
    private static final Bytes UNLIMITED = new Bytes(1L << 62);
    // What a fast allocator takes in a tenth of a second.
    private static final Bytes WANTED_MARGIN = Bytes.mebibytes(256);
    private static final Duration WANTED_MARGIN_TIME = Duration.ofMillis(100);
    private static final Bytes V1_LOWERING_STEP = Bytes.mebibytes(64);

    /** Returns the files of a job with a memory limit, if it has a memory cgroup whose limit jobfence may raise. */
    public static Optional<CreditFiles> of(JobCgroups cgroups, Limits limits) {
        if (cgroups.schedulerCgroup().isPresent()
                && !"max".equals(cgroups.schedulerCgroup().get().before().get("memory.max"))) {
            return Optional.empty();
        }
        return cgroups.dir(Controller.MEMORY).map(dir -> in(dir, limits));
    }

    /** Returns the files in the memory cgroup of a job with these limits. */
    public static CreditFiles in(CgroupDir dir, Limits limits) {
        return new CreditFiles(
                dir,
                inWholePages(limits.get(Resource.MEMORY).orElseThrow()),
                inWholePages(limits.get(Resource.SWAP).orElse(Bytes.ZERO)));
    }

    public static Bytes inWholePages(Bytes size) {
        return new Bytes(size.count() - size.count() % CurrentProcess.PAGE.count());
    }

    /** Returns the limit that a cgroup has itself, whatever those around it have. */
    public static Optional<Bytes> kernelLimit(CgroupDir cgroup) {
        return cgroup.size(limitFile(cgroup)).filter(UNLIMITED::exceeds);
    }

    /** Takes the limit files out of those that the tamper check compares, since every loan changes them. */
    public static void exemptFromChecks(CgroupDir cgroup, LimitFiles written) {
        written.forget(cgroup, limitFile(cgroup));
        written.forget(cgroup, V1_WITH_SWAP);
    }

    /** Returns the credit that the kernel allows now. It is vast if someone has removed the limit. */
    public Bytes inPlace() {
        return dir.read(limitFile(dir)).isEmpty()
                ? Bytes.ZERO
                : kernelLimit(dir).orElse(UNLIMITED).minus(limit);
    }

    /** Returns the job's memory with its page cache, which is what the kernel compares with the limit. */
    public Bytes usage() {
        return dir.size(usageFile()).orElse(Bytes.ZERO);
    }

    /** Tells whether credit belongs in place by now. */
    public boolean isDue() {
        return !threshold().exceeds(usage()) || inPlace().count() > 0;
    }

    /** Tells whether the job is slowed below its own limit, to wait for its credit. */
    public boolean isThrottling() {
        return dir.size(HIGH).filter(limit::exceeds).isPresent();
    }

    /** Returns the file that does that; v1 has none. */
    public Optional<Path> throttleFile() {
        return dir.isV2() ? Optional.of(dir.file(HIGH)) : Optional.empty();
    }

    /**
     * Returns how long a fast job needs for half of the way to its limit, if memory.high cannot hold it meanwhile. Before
     * Linux 5.18 that acts only between system calls, and one call may take any amount. memory.peak came just after.
     */
    public Optional<Duration> timeToLookAgain() {
        return dir.has("memory.peak") || isDue()
                ? Optional.empty()
                : Optional.of(WANTED_MARGIN_TIME
                        .multipliedBy(limit.minus(usage()).count() / 2)
                        .dividedBy(WANTED_MARGIN.count()));
    }

    /** Raises the kernel's limit to allow this much credit, unless it does already. It never waits. */
    public void putInPlace(Bytes credit) {
        if (credit.exceeds(inPlace())) {
            // v1 refuses a RAM limit above its limit on RAM and swap together.
            if (!dir.isV2()) {
                dir.tryWrite(V1_WITH_SWAP, limit.plus(credit).plus(swap).count());
            }
            dir.tryWrite(limitFile(dir), limit.plus(credit).count());
            if (dir.isV2()) {
                // With fences inside it, the job's own processes are in a leaf that has a copy of its limit.
                dir.child(CgroupDir.LEAF)
                        .tryWrite(limitFile(dir), limit.plus(credit).count());
            }
        }
        stopThrottling();
    }

    /** Gives the job this credit: in place if that is due, and otherwise ready for {@link #listen}. It never waits. */
    public void offer(Bytes credit) {
        if (isDue()) {
            putInPlace(credit);
        } else if (credit.count() == 0) {
            stopThrottling();
        } else if (dir.isV2()) {
            dir.tryWrite(HIGH, throttledFrom().count());
        }
    }

    /**
     * Lowers the kernel's limit to allow only this much credit. The kernel reclaims what is above it, which can take
     * long. Nothing is killed, unless the job outgrows the new limit meanwhile.
     *
     * @return what the job holds besides page cache, if the limit could not be lowered
     */
    public Optional<Bytes> lowerTo(Bytes credit) {
        EventLoop.requireMayWait("lowering a memory limit");
        Bytes target = limit.plus(credit);
        return (dir.isV2() ? lowerV2(target) : lowerV1(target)) ? Optional.empty() : Optional.of(heldBesidesCache());
    }

    /**
     * Opens a descriptor that tells when credit may be due: by {@link EventLoop#CHANGED} on v2, and on v1 by
     * {@link EventLoop#READABLE}. On v1 the kernel takes some milliseconds to add the threshold.
     */
    public Descriptor listen() throws KernelException {
        if (dir.isV2()) {
            return Descriptor.forReading(dir.file("memory.events"));
        }
        EventLoop.requireMayWait("adding a memory threshold");
        Descriptor counter = Descriptor.eventCounter();
        try (Descriptor usage = Descriptor.forReading(dir.file(usageFile()))) {
            dir.write(
                    "cgroup.event_control",
                    counter.number() + " " + usage.number() + " " + threshold().count());
            return counter;
        } catch (KernelException refused) {
            counter.close();
            throw refused;
        }
    }

    /** Leaves a scheduler's cgroup without a limit, as it was before the job. */
    public void lift() {
        dir.tryWrite(limitFile(dir), "max");
        stopThrottling();
    }

    /** Returns the use from which credit is put in place: half of the limit, or down to a quarter of a small one. */
    Bytes threshold() {
        return limit.minus(WANTED_MARGIN).min(new Bytes(limit.count() / 2)).max(new Bytes(limit.count() / 4));
    }

    /**
     * Returns the memory.high that slows a fast allocator until its credit is in place. Over it by a share x, a task
     * sleeps 64 x^2 seconds for each 256 KiB. The share is chosen so that crossing it takes about 10 s: a job whose
     * enforcer hangs then goes on to its limit, instead of crawling for ever. Under 2% the kernel hardly sleeps.
     */
    Bytes throttledFrom() {
        double batches = (double) limit.count() / (256 << 10);
        double share = Math.min(0.25, Math.max(0.02, Math.cbrt(10 * 3 / (64 * batches))));
        return inWholePages(new Bytes((long) ((double) limit.count() / (1 + share))));
    }

    /** Errs on the low side, since a job that seems to be above its limit may be ended for it. */
    private Bytes heldBesidesCache() {
        Bytes before = usage();
        KeyValueFile stat = dir.fields("memory.stat");
        Bytes cache = pageCache(stat);
        // Buffer heads and indexes go with the cache that they describe.
        Optional<Bytes> kernel = dir.isV2() ? stat.size("slab_reclaimable") : dir.size("memory.kmem.usage_in_bytes");
        return before.min(usage()).minus(cache).minus(kernel.orElse(Bytes.ZERO).min(cache));
    }

    /** v1 fails with EBUSY instead of killing. Each step keeps what it has freed from a job that is reading files. */
    private boolean lowerV1(Bytes target) {
        for (Bytes now = limit.plus(inPlace()); now.exceeds(target); now = limit.plus(inPlace())) {
            Bytes next = now.min(usage()).minus(V1_LOWERING_STEP).max(target);
            if (!dir.tryWrite(limitFile(dir), next.count())) {
                return false;
            }
        }
        dir.tryWrite(V1_WITH_SWAP, limit.plus(inPlace()).plus(swap).count());
        return true;
    }

    /** memory.max kills if reclaim is slow, so whatever must be written out first is reclaimed through memory.high. */
    private boolean lowerV2(Bytes target) {
        try {
            if (!fitsWithoutWriting(target)) {
                dir.tryWrite(HIGH, target.count());
            }
            return !limit.plus(inPlace()).exceeds(target)
                    || (fitsWithoutWriting(target) && dir.tryWrite(limitFile(dir), target.count()));
        } finally {
            stopThrottling();
        }
    }

    private boolean fitsWithoutWriting(Bytes target) {
        KeyValueFile stat = dir.fields("memory.stat");
        Bytes unwritten = stat.size("file_dirty")
                .orElse(Bytes.ZERO)
                .plus(stat.size("file_writeback").orElse(Bytes.ZERO));
        return !usage().minus(pageCache(stat).minus(unwritten)).exceeds(target);
    }

    /** Unlike the counters of all cached pages, the LRU lists leave out shared memory and locked pages. */
    private Bytes pageCache(KeyValueFile stat) {
        String prefix = dir.isV2() ? "" : "total_";
        return stat.size(prefix + "active_file")
                .orElse(Bytes.ZERO)
                .plus(stat.size(prefix + "inactive_file").orElse(Bytes.ZERO));
    }

    private void stopThrottling() {
        if (dir.isV2()) {
            dir.tryWrite(HIGH, "max");
        }
    }

    private String usageFile() {
        return dir.isV2() ? "memory.current" : "memory.usage_in_bytes";
    }

    private static String limitFile(CgroupDir cgroup) {
        return cgroup.isV2() ? "memory.max" : "memory.limit_in_bytes";
    }
}
