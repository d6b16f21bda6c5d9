package org.jobfence.launcher.internal.metrics;

import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.jobfence.enforcer.internal.kernel.EventLoop;
import org.jobfence.enforcer.internal.kernel.KernelException;
import org.jobfence.enforcer.internal.kernel.Mailbox;
import org.jobfence.enforcer.internal.kernel.Moment;
import org.jspecify.annotations.Nullable;

/** Fetches a census from the agent's loop for a scrape. Scrapes wait for the loop; the loop never waits for them. */
final class CensusDesk {
    // However often anyone scrapes, the loop takes at most one census in this time.
    private static final Duration FRESH_FOR = Duration.ofSeconds(1);
    private static final Duration PATIENCE = Duration.ofSeconds(5);

    private final Mailbox mailbox;
    private final Census.Taker taker;
    private @Nullable CompletableFuture<Census> latest;
    private volatile Moment takenAt = Moment.now();

    CensusDesk(EventLoop loop, Census.Taker taker) throws KernelException {
        this.taker = taker;
        mailbox = new Mailbox(loop);
    }

    /** Throws if the loop is held up, so that the scrape fails rather than shows old figures. */
    Census fetch() {
        return order().copy()
                .orTimeout(PATIENCE.toMillis(), TimeUnit.MILLISECONDS)
                .join();
    }

    private synchronized CompletableFuture<Census> order() {
        if (latest == null || (latest.isDone() && takenAt.isOlderThan(FRESH_FOR))) {
            CompletableFuture<Census> next = new CompletableFuture<>();
            latest = next;
            mailbox.post(() -> fill(next));
        }
        return latest;
    }

    private void fill(CompletableFuture<Census> order) {
        try {
            Census census = taker.take();
            takenAt = Moment.now();
            order.complete(census);
        } catch (IOException | RuntimeException failure) {
            takenAt = Moment.now();
            order.completeExceptionally(failure);
        }
    }
}
