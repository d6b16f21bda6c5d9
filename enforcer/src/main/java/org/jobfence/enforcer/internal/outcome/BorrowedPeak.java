package org.jobfence.enforcer.internal.outcome;

import org.jobfence.enforcer.Resource;
import org.jobfence.enforcer.internal.ledger.LedgerEntry;
import org.jobfence.enforcer.internal.ledger.Loan;
import org.jobfence.enforcer.internal.usage.Figure;
import org.jobfence.enforcer.internal.usage.MeasuredUsage;
import org.jobfence.numa.Bytes;

/** Works out the most that a job used beyond its memory limit. Page cache alone is never a loan. */
final class BorrowedPeak {
    private BorrowedPeak() {}

    /**
     * Takes the highest of the samples, of what earlier enforcers stored, and of a spike between samples.
     *
     * @param used has as its borrowed peak only how far the largest process went above the limit, by ru_maxrss
     * @param metLimit whether the kernel killed a process at the limit, by when it had dropped the page cache
     */
    static Bytes of(LedgerEntry job, MeasuredUsage used, boolean metLimit) {
        Bytes limit = job.limits().get(Resource.MEMORY).orElse(Bytes.ZERO);
        Loan loan = Loan.of(job);
        if (hadHigherLimit(job, limit)) {
            // Its peaks may be from before the update, when they were no loan. The stored one is from the samples
            // alone.
            return loan.peak().max(metLimit ? loan.credit() : Bytes.ZERO);
        }
        Bytes ofOneProcess = used.get(Figure.BORROWED_PEAK).orElse(Bytes.ZERO);
        // Without the kernel's peak, as on v2 before Linux 5.19, only the largest process shows a spike.
        Bytes withCache = used.memoryPeakTotal().map(peak -> peak.minus(limit)).orElse(ofOneProcess.min(loan.credit()));
        Bytes spike = withCache.minus(used.get(Figure.CACHE_PEAK).orElse(Bytes.ZERO));
        Bytes sampled = used.memoryPeak().orElse(Bytes.ZERO).minus(limit);
        if (sampled.count() == 0 || withCache.exceeds(loan.credit())) {
            // The spike may be cache that no sample saw: of a file that has been removed, or dropped by a recall.
            Bytes moved = job.monitorState()
                    .io()
                    .calls()
                    .map(calls -> calls.read().plus(calls.written()))
                    .orElse(Bytes.ZERO);
            spike = spike.minus(moved).max(spike.min(ofOneProcess));
        }
        return sampled.max(spike)
                .max(metLimit ? withCache.min(loan.credit()) : Bytes.ZERO)
                .min(job.limits().get(Resource.BORROW).orElse(Bytes.ZERO))
                .max(loan.peak());
    }

    private static boolean hadHigherLimit(LedgerEntry job, Bytes limit) {
        String key = Resource.MEMORY.key();
        return job.updates().changes().stream()
                .filter(change -> change.to().has(key))
                .anyMatch(change ->
                        !change.from().has(key) || change.from().size(key).exceeds(limit));
    }
}
