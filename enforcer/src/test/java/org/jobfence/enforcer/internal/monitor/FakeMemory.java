package org.jobfence.enforcer.internal.monitor;

import java.util.Map;
import java.util.Optional;
import org.jobfence.enforcer.internal.control.MemoryController;
import org.jobfence.enforcer.internal.control.MemorySample;
import org.jobfence.enforcer.internal.control.OomCounts;
import org.jobfence.enforcer.internal.kernel.EventLoop;
import org.jobfence.enforcer.internal.kernel.OomRecord;
import org.jobfence.numa.Bytes;

/** A memory controller whose readings a test sets. */
public class FakeMemory implements MemoryController {
    private OomCounts counts = new OomCounts(0, 0, 0, 0);
    private Optional<OomRecord> logged = Optional.empty();
    private Bytes used = Bytes.mebibytes(1);
    private Runnable onEvent = () -> {};
    private boolean broken;
    private boolean removedAfterReading;

    /** Sets the counters, and sends the event that the kernel would. */
    void count(OomCounts changed) {
        counts = changed;
        onEvent.run();
    }

    /** Has the counters vanish once they have been read, as when someone else removes the cgroup. */
    void removeAfterReading() {
        removedAfterReading = true;
    }

    void log(OomRecord line) {
        logged = Optional.of(line);
    }

    void use(Bytes size) {
        used = size;
    }

    void failSamples(boolean fail) {
        broken = fail;
    }

    @Override
    public Optional<MemorySample> sample() {
        if (broken) {
            throw new NumberFormatException("memory.stat");
        }
        return Optional.of(new MemorySample(used, Optional.empty(), Bytes.ZERO, Optional.empty(), Optional.empty()));
    }

    @Override
    public OomCounts oomCounts() {
        OomCounts read = counts;
        counts = removedAfterReading ? new OomCounts(0, 0, 0, 0) : counts;
        return read;
    }

    @Override
    public Optional<OomRecord> loggedKill() {
        return logged;
    }

    @Override
    public boolean isOwnKill(OomRecord kill) {
        return logged.equals(Optional.of(kill));
    }

    @Override
    public void onOomEvent(EventLoop loop, Runnable action) {
        onEvent = action;
    }

    @Override
    public void limitRam(Bytes limit) {}

    @Override
    public boolean limitSwap(Bytes ram, Bytes swap) {
        return true;
    }

    @Override
    public boolean protectFromReclaim(Bytes reservation) {
        return true;
    }

    @Override
    public Map<Integer, Bytes> perNode() {
        return Map.of();
    }

    @Override
    public Optional<Bytes> kernelPeak() {
        return Optional.empty();
    }

    @Override
    public Optional<Bytes> kernelSwapPeak() {
        return Optional.empty();
    }

    @Override
    public void close() {}
}
