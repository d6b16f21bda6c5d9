package org.jobfence.launcher.internal.agent;

import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import org.jobfence.enforcer.internal.json.JsonObject;
import org.jobfence.enforcer.internal.ledger.JobKey;
import org.jobfence.enforcer.internal.plan.Wording;

/** One line per event on stderr. A thread of its own writes them, so that a stuck reader holds up no job. */
final class Journal implements AutoCloseable {
    private static final int MOST_WAITING = 8192;
    private static final Duration PATIENCE_AT_CLOSE = Duration.ofSeconds(1);
    private static final Duration BETWEEN_WRITES = Duration.ofMillis(20);
    private static final String END = "";

    private final BlockingQueue<String> lines = new ArrayBlockingQueue<>(MOST_WAITING);
    private final Thread writer = new Thread(this::write, "journal");
    private final boolean toJournald;
    private long dropped;

    /**
     * Begins to write.
     *
     * @param toJournald whether lines start with their priority, as journald reads it, rather than with the time
     */
    Journal(boolean toJournald) {
        this.toJournald = toJournald;
        writer.setDaemon(true);
        writer.start();
    }

    static JsonObject job(JobKey key) {
        return new JsonObject().put("id", key.id()).put("uid", key.uid());
    }

    void info(String event, JsonObject fields) {
        add(toJournald ? "<6>" : Instant.ofEpochMilli(System.currentTimeMillis()) + " ", event, fields);
    }

    void warning(String event, JsonObject fields) {
        add(toJournald ? "<4>" : Instant.ofEpochMilli(System.currentTimeMillis()) + " warning ", event, fields);
    }

    @Override
    public void close() {
        lines.offer(END);
        try {
            writer.join(PATIENCE_AT_CLOSE.toMillis());
        } catch (InterruptedException interrupted) {
            Thread.currentThread().interrupt();
        }
    }

    private void add(String start, String event, JsonObject fields) {
        String pairs =
                fields.put("lines_dropped_before", dropped > 0 ? dropped : null).toPairs();
        dropped = lines.offer(start + event + Wording.printable(pairs) + "\n") ? 0 : dropped + 1;
    }

    private void write() {
        try {
            List<String> batch = new ArrayList<>();
            while (!batch.contains(END)) {
                batch.clear();
                batch.add(lines.take());
                // Waking for every line would take a CPU from the job that is starting.
                Thread.sleep(BETWEEN_WRITES.toMillis());
                lines.drainTo(batch);
                System.err.print(String.join("", batch));
            }
        } catch (InterruptedException ending) {
            Thread.currentThread().interrupt();
        }
    }
}
