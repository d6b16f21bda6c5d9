package org.jobfence.launcher.internal.command;

import java.io.IOException;
import java.util.List;
import java.util.Optional;
import org.jobfence.enforcer.FenceException;
import org.jobfence.enforcer.internal.job.Custody;
import org.jobfence.enforcer.internal.job.Job;
import org.jobfence.enforcer.internal.job.Watch;
import org.jobfence.enforcer.internal.kernel.KernelException;
import org.jobfence.enforcer.internal.kernel.ProcessId;
import org.jobfence.enforcer.internal.kernel.Self;
import org.jobfence.enforcer.internal.outcome.Ending;
import org.jobfence.enforcer.internal.outcome.Verdict;
import org.jobfence.launcher.internal.protocol.Front;
import org.jobfence.launcher.internal.protocol.Notice;
import org.jobfence.launcher.internal.protocol.Program;
import org.jobfence.launcher.internal.protocol.ProtocolException;
import org.jspecify.annotations.Nullable;

/** Leads a front and its admitted job from the fork to the exit. */
final class RunningJob implements Watch.Listener, Attendant {
    private final Invocation call;
    private final Front front;
    private final Custody custody;
    private final Job job;
    private final Farewell farewell;
    private final StoppedFront stoppedFront;
    private final boolean isTask;
    private @Nullable Runnable afterFrontGone;
    private boolean told;
    private boolean leftToGuests;

    /**
     * Takes charge of the job.
     *
     * @param isTask whether it is one of a scheduler's tasks, which the others in its fence may outlive
     */
    RunningJob(Invocation call, Custody custody, Farewell farewell, boolean isTask) {
        this.isTask = isTask;
        this.call = call;
        this.custody = custody;
        this.farewell = farewell;
        front = call.front();
        job = custody.job();
        stoppedFront = new StoppedFront(call);
    }

    void launch(Program command) throws IOException {
        custody.serve(this);
        job.coverage().gaps().forEach(front::warn);
        job.placement().note().ifPresent(note -> front.tell("note: " + note));
        // Only systemd can move a process from a login session into the unit of a user's own agent.
        boolean movesItself = call.caller().uid() == Self.UID
                && (Self.UID == 0 || !call.host().isAgent());
        front.hold(
                command,
                job.variables(),
                job.memoryPolicy(),
                movesItself ? job.entry().layout().openDoors() : List.of());
    }

    void resume() throws IOException {
        custody.serve(this);
        custody.watch();
    }

    @Override
    public void received(Notice notice) throws FenceException, IOException {
        if (notice instanceof Notice.Held held && !custody.isWatched()) {
            release(held);
        } else if (notice instanceof Notice.Ended ended) {
            // A signal or a tiny memory limit can end it even before it is held.
            ended(ended);
        } else if (notice instanceof Notice.Stopped stopped) {
            stoppedFront.follow(stopped, job.main());
        } else if (notice instanceof Notice.Done done && custody.verdict().isPresent() && !told) {
            farewell.reportWritten(done);
            finish(custody.verdict().get());
        } else {
            throw new ProtocolException("a message came out of turn");
        }
    }

    @Override
    public void frontGone(Runnable finished) {
        stoppedFront.cancel();
        afterFrontGone = finished;
        if (leftToGuests) {
            finished.run();
        } else if (custody.verdict().isPresent() || !custody.isWatched()) {
            cleanUpAlone(finished);
        } else {
            custody.frontLost();
        }
    }

    @Override
    public void warn(String warning) {
        front.warn(warning);
    }

    @Override
    public void concluded(Verdict verdict) {
        if (afterFrontGone != null) {
            cleanUpAlone(afterFrontGone);
        } else if (!farewell.orderReport(verdict)) {
            finish(verdict);
        }
    }

    private void ended(Notice.Ended ended) throws IOException {
        Ending ending = ended.ending();
        if (!isTask || !custody.watch().isKeptByGuests(ending)) {
            custody.watch().mainEnded(ending, ended.reapedCpu(), ended.ago());
        } else if (call.host().isAgent()) {
            leftToGuests = true;
            custody.leaveToGuests(ending);
            front.setExit(ending.exitCode(), ending.signal());
            front.dismiss();
        } else {
            // A private enforcer cannot outlive its front.
            custody.watch().awaitGuests(ending);
        }
    }

    private void release(Notice.Held held) throws FenceException, IOException {
        if (held.joinErrno() != 0) {
            throw new KernelException("move the job into its cgroup", held.joinErrno());
        }
        Isolating.requireView(held);
        Optional<ProcessId> main = call.caller().heldChild(held.pid());
        try {
            if (main.isPresent()) {
                if (held.policyErrno() != 0) {
                    front.warn(job.memoryPolicyRefused(held.policyErrno()));
                }
                // A scheduler signals every process of its job.
                custody.begin(main.get(), () -> {
                    front.release(!job.entry().holder().isScheduled());
                    call.host().records().launched(front.waited());
                });
            }
        } catch (IOException failure) {
            // If it has died meanwhile, the front is about to say how.
            if (main.get().stat().filter(stat -> !stat.exiting()).isPresent()) {
                throw failure;
            }
        }
    }

    /** The front learns its status before the evidence is removed, so our death in between loses nothing. */
    private void finish(Verdict verdict) {
        told = true;
        farewell.tell(verdict);
        Runnable exit = () -> {
            farewell.setExit(verdict);
            custody.close();
            front.dismiss();
        };
        try {
            farewell.aftermath().run(verdict, exit::run);
        } catch (FenceException | IOException failure) {
            front.warn("the scheduler was not told why the job ended: " + failure.getMessage());
            exit.run();
        }
    }

    private void cleanUpAlone(Runnable finished) {
        custody.verdict().filter(verdict -> !told).ifPresent(farewell::reportWithoutFront);
        custody.close();
        finished.run();
    }
}
