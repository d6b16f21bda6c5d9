package org.jobfence.launcher.internal.health;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.jobfence.enforcer.FenceException;
import org.jobfence.enforcer.internal.job.Enforcer;
import org.jobfence.enforcer.internal.kernel.EventLoop;
import org.jobfence.enforcer.internal.kernel.Result;
import org.jobfence.enforcer.internal.kernel.Workers;
import org.jobfence.enforcer.internal.ledger.Ledger;
import org.jobfence.enforcer.internal.ledger.LedgerEntry;

/**
 * The ledger as {@code check} found it. It is read on the event loop, and passed to the checks on their own threads.
 *
 * @param jobs those that remain after dead jobs have been cleaned up
 * @param damage a description of each damaged entry
 */
public record SweptLedger(Path stateFolder, Path folder, List<LedgerEntry> jobs, List<String> damage) {
    /**
     * Begins to open and read the ledger. Call it on the loop.
     *
     * @param sweep whether to clean up dead jobs first
     * @return waits for the ledger, or throws what kept it from being read; for other threads than the loop's
     */
    public static Result<SweptLedger> read(EventLoop loop, Result<Enforcer> open, boolean sweep) {
        CompletableFuture<Result<SweptLedger>> done = new CompletableFuture<>();
        // The state folder can be named by the caller, and so can be on a file system that hangs.
        loop.runOnWorker(Workers.named("open-ledger", 1), open, opened -> {
            try {
                read(opened.get(), sweep, done::complete);
            } catch (FenceException | IOException | RuntimeException failure) {
                done.complete(() -> {
                    throw failure;
                });
            }
        });
        return () -> done.join().get();
    }

    private static void read(Enforcer enforcer, boolean sweep, Consumer<Result<SweptLedger>> done) {
        Ledger ledger = enforcer.ledger();
        // Listed first, since the sweep may remove a damaged entry.
        List<String> damage = ledger.damage();
        if (!sweep) {
            done.accept(Result.attempt(
                    () -> new SweptLedger(ledger.stateFolder(), ledger.folder(), ledger.entries(), damage)));
            return;
        }
        enforcer.sweep(swept -> done.accept(Result.attempt(() -> new SweptLedger(
                ledger.stateFolder(),
                ledger.folder(),
                // Read again, since this sweep may just have marked a job as stuck.
                swept.get().stream()
                        .map(job -> ledger.read(job.key()).orElse(job))
                        .toList(),
                damage))));
    }
}
