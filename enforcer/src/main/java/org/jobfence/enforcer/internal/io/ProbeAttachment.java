package org.jobfence.enforcer.internal.io;

import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Executor;
import org.jobfence.enforcer.FenceException;
import org.jobfence.enforcer.internal.kernel.EventLoop;
import org.jobfence.enforcer.internal.kernel.Wait;
import org.jobfence.enforcer.internal.kernel.Workers;

/** An enforcer's probe, or why it has none. A probe slows every process's reads and writes, so it is attached only while there are jobs. */
public final class ProbeAttachment {
    // After this a job starts all the same, and its first bytes are not counted by mount.
    private static final Duration LONGEST_WAIT = Duration.ofSeconds(5);

    private final EventLoop loop;
    private final List<Runnable> waiting = new ArrayList<>();
    private Optional<MountProbe> probe = Optional.empty();
    private String whyNone = "only root's agent can, and none is in use";
    private boolean detached;
    private boolean neededSinceUpkeep;

    /** Holds the thread, so that an enforcer without a probe does not load it. One thread keeps the calls in order. */
    private static final class Worker {
        static final Executor IN_ORDER = Workers.named("probe", 1);
    }

    public ProbeAttachment(EventLoop loop) {
        this.loop = loop;
    }

    /** Takes a probe that is attached. */
    public void use(MountProbe loaded) {
        probe = Optional.of(loaded);
        neededSinceUpkeep = true;
    }

    public void doWithout(String why) {
        probe = Optional.empty();
        whyNone = why;
    }

    public Optional<MountProbe> loaded() {
        return probe;
    }

    public Optional<String> whyNone() {
        return probe.isPresent() ? Optional.empty() : Optional.of(whyNone);
    }

    /** Runs the action once the probe is attached, or is known to be lacking. */
    public void whenAttached(Runnable action) {
        neededSinceUpkeep = true;
        if (detached) {
            detached = false;
            waiting.add(action);
            attach(probe.orElseThrow());
        } else if (waiting.isEmpty()) {
            action.run();
        } else {
            waiting.add(action);
        }
    }

    /** Detaches the probe if there has been no job since the last call. */
    public void upkeep(boolean hasJobs) {
        if (probe.isPresent() && !detached && !hasJobs && !neededSinceUpkeep) {
            detached = true;
            Worker.IN_ORDER.execute(probe.get()::detach);
        }
        neededSinceUpkeep = hasJobs;
    }

    private void attach(MountProbe loaded) {
        Wait timeout = loop.after(LONGEST_WAIT, this::runWaiting);
        loop.runOnWorker(Worker.IN_ORDER, loaded::attach, result -> {
            timeout.cancel();
            try {
                result.get();
            } catch (IOException | FenceException refused) {
                detached = false;
                doWithout(String.valueOf(refused.getMessage()));
            }
            runWaiting();
        });
    }

    private void runWaiting() {
        waiting.forEach(action -> loop.after(Duration.ZERO, action));
        waiting.clear();
    }
}
