package org.jobfence.launcher.internal.command;

import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.jobfence.enforcer.FenceException;
import org.jobfence.enforcer.Reason;
import org.jobfence.enforcer.internal.job.Fence;
import org.jobfence.enforcer.internal.kernel.KernelException;
import org.jobfence.enforcer.internal.kernel.ProcessId;
import org.jobfence.enforcer.internal.ledger.Entry;
import org.jobfence.enforcer.internal.ledger.JobKey;
import org.jobfence.enforcer.internal.outcome.Ending;
import org.jobfence.launcher.internal.protocol.Notice;
import org.jobfence.launcher.internal.protocol.Program;
import org.jobfence.launcher.internal.protocol.ProtocolException;
import org.jobfence.launcher.internal.scheduler.Bulletin;

/** A second start in a scheduler's job, which runs in the fence that the first has made. */
final class JoinedTask implements Attendant {
    // The news of a kill for memory may reach the job's watch just after the task has died of it.
    private static final Duration FOR_THE_WATCH = Duration.ofMillis(200);

    private final Invocation call;
    private final ScheduledJob job;
    private final JobKey key;
    private final String fence;
    private final StoppedFront stoppedFront;
    private Optional<ProcessId> task = Optional.empty();

    /**
     * Prepares to join.
     *
     * @param fence the name of the job's fence; empty text if that has gone while there was no enforcer
     */
    JoinedTask(Invocation call, ScheduledJob job, JobKey key, String fence) {
        this.call = call;
        this.job = job;
        this.key = key;
        this.fence = fence;
        stoppedFront = new StoppedFront(call);
    }

    void launch(Program program, Entry entry) throws IOException {
        Isolating.giveTmp(call, entry, program);
        call.front()
                .hold(
                        program,
                        entry.start().orElseThrow().variables(),
                        Fence.memoryPolicy(entry.placement().orElseThrow()),
                        List.of());
    }

    @Override
    public void received(Notice notice) throws FenceException, IOException {
        if (notice instanceof Notice.Held held && task.isEmpty()) {
            Isolating.requireView(held);
            task = call.caller().heldChild(held.pid());
            if (task.isPresent()) {
                job.control(key).attach(List.of(task.get()));
                call.front().release(false);
            }
        } else if (notice instanceof Notice.Stopped stopped) {
            stoppedFront.follow(stopped, task);
        } else if (notice instanceof Notice.Ended ended && ended.ending().exitCode() == 0) {
            exitAs(ended.ending());
        } else if (notice instanceof Notice.Ended ended) {
            call.after(FOR_THE_WATCH, () -> job.awaitBulletin(key, news -> finish(ended.ending(), news)));
        } else {
            throw new ProtocolException("a message came out of turn");
        }
    }

    @Override
    public void frontGone(Runnable finished) {
        stoppedFront.cancel();
        finished.run();
    }

    private void finish(Ending ending, Optional<Bulletin> any) throws FenceException, IOException {
        Optional<Bulletin> news = any.filter(
                known -> known.isNews() && known.fence().equals(fence) && known.reason() != Reason.START_FAILED);
        if (ending instanceof Ending.NotStarted failed) {
            call.front().tell("could not run the task: " + KernelException.describe(failed.errno()) + ".");
            exitAs(ending);
        } else if (news.isEmpty()) {
            exitAs(ending);
        } else if (news.get().told()) {
            call.front().tell(news.get().message().get(0));
            call.front().exit(news.get().exitCode());
        } else {
            job.tell(key, news.get());
            job.post(news.get(), () -> call.front().exit(news.get().exitCode()));
        }
    }

    private void exitAs(Ending ending) {
        call.front().setExit(ending.exitCode(), ending.signal());
        call.front().dismiss();
    }
}
