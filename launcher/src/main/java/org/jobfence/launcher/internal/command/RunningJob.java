package org.jobfence.launcher.internal.command;

import java.io.IOException;
import java.util.List;
import java.util.Optional;
import org.jobfence.enforcer.FenceException;
import org.jobfence.enforcer.internal.job.Job;
import org.jobfence.enforcer.internal.job.Watch;
import org.jobfence.enforcer.internal.kernel.Descriptor;
import org.jobfence.enforcer.internal.kernel.KernelException;
import org.jobfence.enforcer.internal.kernel.ProcessId;
import org.jobfence.enforcer.internal.kernel.Self;
import org.jobfence.enforcer.internal.outcome.Verdict;
import org.jobfence.launcher.internal.protocol.Front;
import org.jobfence.launcher.internal.protocol.Notice;
import org.jobfence.launcher.internal.protocol.ProtocolException;
import org.jobfence.launcher.internal.protocol.RawText;
import org.jspecify.annotations.Nullable;

/** Leads a front and its admitted job from the fork to the exit. */
final class RunningJob implements Watch.Listener {
    private final Invocation call;
    private final Front front;
    private final Job job;
    private final Epilogue epilogue;
    private final StoppedFront stoppedFront;
    private @Nullable Watch watch;
    private @Nullable Verdict verdict;
    private @Nullable Runnable afterFrontGone;
    private boolean removed;

    RunningJob(Invocation call, Job job, Epilogue epilogue) {
        this.call = call;
        this.front = call.front();
        this.job = job;
        this.epilogue = epilogue;
        stoppedFront = new StoppedFront(call);
    }

    void launch(List<RawText> command) throws IOException {
        job.coverage().gaps().forEach(front::warn);
        job.placement().note().ifPresent(note -> front.tell("note: " + note));
        List<Descriptor> doors =
                call.caller().uid() == Self.UID ? job.entry().layout().openDoors() : List.of();
        front.hold(command, job.variables(), job.memoryPolicy(), doors);
    }

    void resume() throws IOException {
        watch = job.watch(this);
    }

    void received(Notice notice) throws FenceException, IOException {
        if (notice instanceof Notice.Held held && watch == null) {
            release(held);
        } else if (notice instanceof Notice.Ended ended) {
            // A signal or a tiny memory limit can end it even before it is held.
            watch = watch == null ? job.watch(this) : watch;
            watch.mainEnded(ended.ending(), ended.reapedCpu());
        } else if (notice instanceof Notice.Stopped stopped) {
            stoppedFront.follow(stopped, job.main());
        } else if (notice instanceof Notice.Done done && verdict != null) {
            epilogue.reportWritten(done);
            finish(verdict);
        } else {
            throw new ProtocolException("a message came out of turn");
        }
    }

    void frontGone(Runnable finished) {
        stoppedFront.cancel();
        afterFrontGone = finished;
        if (verdict != null || watch == null) {
            cleanUpAlone(finished);
        } else {
            watch.parentLost("the jobfence process that started it was killed");
        }
    }

    @Override
    public void warn(String warning) {
        front.warn(warning);
    }

    @Override
    public void concluded(Verdict last) {
        verdict = last;
        if (afterFrontGone != null) {
            cleanUpAlone(afterFrontGone);
        } else if (!epilogue.orderReport(last)) {
            finish(last);
        }
    }

    private void release(Notice.Held held) throws FenceException, IOException {
        if (held.joinErrno() != 0) {
            throw new KernelException("move the job into its cgroup", held.joinErrno());
        }
        Optional<ProcessId> main = call.caller().child(held.pid());
        try {
            if (main.isPresent()) {
                if (held.policyErrno() != 0) {
                    front.warn(job.memoryPolicyRefused(held.policyErrno()));
                }
                job.enter(main.get());
                watch = job.watch(this);
                front.release(true);
            }
        } catch (IOException failure) {
            // If it has died meanwhile, the front is about to say how.
            if (main.get().stat().filter(stat -> !stat.exiting()).isPresent()) {
                throw failure;
            }
        }
    }

    /** The front learns its status before the evidence is removed, so our death in between loses nothing. */
    private void finish(Verdict last) {
        epilogue.tell(last);
        front.setExit(last.exitCode(), last.unexplainedSignal());
        removed = true;
        job.remove();
        front.dismiss();
    }

    private void cleanUpAlone(Runnable finished) {
        if (!removed) {
            removed = true;
            if (verdict != null) {
                epilogue.reportWithoutFront(verdict);
            }
            job.remove();
        }
        finished.run();
    }
}
