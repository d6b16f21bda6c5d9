package org.jobfence.enforcer.internal.job;

import java.time.Duration;
import java.util.Optional;
import java.util.function.Consumer;
import org.jobfence.enforcer.internal.kernel.Descriptor;
import org.jobfence.enforcer.internal.kernel.EventLoop;
import org.jobfence.enforcer.internal.kernel.KernelException;
import org.jobfence.enforcer.internal.kernel.ProcessId;
import org.jobfence.enforcer.internal.kernel.Processes;
import org.jobfence.enforcer.internal.outcome.Ending;
import org.jspecify.annotations.Nullable;

/** Waits for the last of a job's guests. They are not our children, so it watches one living guest after another. */
final class Vigil {
    private static final Duration WITHOUT_PIDFD = Duration.ofMillis(250);

    private final EventLoop loop;
    private final Job job;
    private Ending ending = new Ending.Untold();
    private @Nullable Consumer<Ending> over;
    private EventLoop.Wait next = EventLoop.Wait.NONE;
    private Optional<Descriptor> pidfd = Optional.empty();

    Vigil(EventLoop loop, Job job) {
        this.loop = loop;
        this.job = job;
    }

    void begin(Ending known, Consumer<Ending> whenOver) {
        ending = known;
        over = whenOver;
        look();
    }

    boolean isKept() {
        return over != null;
    }

    /** Stops waiting, and passes on the ending as far as it is known. */
    void end() {
        Consumer<Ending> whenOver = over;
        cancel();
        if (whenOver != null) {
            whenOver.accept(ending);
        }
    }

    void cancel() {
        over = null;
        letGo();
    }

    private void look() {
        letGo();
        if (job.refresh().guests().living().isEmpty()) {
            // Under the ledger's lock, since a task of another enforcer may be arriving.
            job.amend(entry -> entry.guests().living().isEmpty()
                    ? entry.withGuests(entry.guests().asClosed())
                    : entry);
        }
        if (job.entry().guests().closed()) {
            end();
            return;
        }
        Optional<ProcessId> guest = job.entry().guests().living().stream().findFirst();
        pidfd = guest.flatMap(process -> Processes.openPidfd(process.pid()));
        try {
            next = pidfd.isPresent() && guest.orElseThrow().isAlive()
                    ? loop.when(pidfd.get(), EventLoop.READABLE, () -> ended(guest.orElseThrow()))
                    : loop.after(WITHOUT_PIDFD, this::look);
        } catch (KernelException unwatchable) {
            next = loop.after(WITHOUT_PIDFD, this::look);
        }
    }

    private void ended(ProcessId guest) {
        if (job.main().filter(guest::isSame).isPresent()) {
            Processes.waitStatus(guest, pidfd.orElseThrow()).ifPresent(status -> ending = Ending.ofWaitStatus(status));
        }
        look();
    }

    private void letGo() {
        next.cancel();
        pidfd.ifPresent(Descriptor::close);
        pidfd = Optional.empty();
    }
}
