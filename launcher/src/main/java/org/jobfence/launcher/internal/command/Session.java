package org.jobfence.launcher.internal.command;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Arrays;
import java.util.Optional;
import org.jobfence.enforcer.FenceException;
import org.jobfence.enforcer.internal.kernel.EventLoop;
import org.jobfence.enforcer.internal.kernel.KernelException;
import org.jobfence.enforcer.internal.kernel.ProcessId;
import org.jobfence.enforcer.internal.kernel.UnixSocket;
import org.jobfence.enforcer.internal.plan.Caller;
import org.jobfence.launcher.internal.protocol.Connection;
import org.jobfence.launcher.internal.protocol.Front;
import org.jobfence.launcher.internal.protocol.Notice;
import org.jobfence.launcher.internal.protocol.Protocol;
import org.jobfence.launcher.internal.protocol.ProtocolException;
import org.jspecify.annotations.Nullable;

/** One front's conversation with an enforcer. Every failure ends here, as one message and exit status 125. */
public final class Session implements Connection.Receiver {
    private final EventLoop loop;
    private final UnixSocket.Peer peer;
    private final Optional<ProcessId> frontProcess;
    private final Front front;
    private final Runnable finished;
    private @Nullable Command command;
    private boolean resumed;

    private Session(EventLoop loop, UnixSocket socket, Runnable finished) throws KernelException {
        this.loop = loop;
        this.finished = finished;
        peer = socket.peer();
        frontProcess = ProcessId.of(peer.pid());
        front = new Front(new Connection(loop, socket, this));
    }

    /**
     * Begins to serve the front at the other end.
     *
     * @param finished run when the front is gone and its job is cleaned up
     */
    public static void serve(EventLoop loop, UnixSocket socket, Runnable finished) throws KernelException {
        new Session(loop, socket, finished);
    }

    @Override
    public void received(Notice notice) {
        attempt(() -> {
            if (command != null) {
                command.received(notice);
            } else if (notice instanceof Notice.Hello hello && frontProcess.isPresent()) {
                resumed = hello.resumed();
                Invocation invocation =
                        new Invocation(loop, front, new Caller(frontProcess.get(), peer.uid()), hello, this::attempt);
                command = Commands.choose(invocation);
                command.start();
            } else {
                throw new ProtocolException("the first message was no greeting from a living process");
            }
        });
    }

    @Override
    public void garbled(ProtocolException failure) {
        refuse(failure.getMessage() + ".");
    }

    @Override
    public void closed() {
        if (command == null) {
            finished.run();
        } else {
            command.frontGone(finished);
        }
    }

    private void attempt(Step step) {
        try {
            step.run();
        } catch (FenceException refusal) {
            refuse(String.valueOf(refusal.getMessage()));
        } catch (IOException failure) {
            refuse(Failures.describe(failure));
        } catch (UncheckedIOException failure) {
            refuse(Failures.describe(failure.getCause()));
        } catch (RuntimeException bug) {
            refuse("internal error; please report it: " + bug + " at "
                    + Arrays.stream(bug.getStackTrace()).limit(3).toList());
        }
    }

    private void refuse(String message) {
        front.tell(message);
        // A job that already runs keeps its own status, which its front will return without us.
        if (resumed) {
            front.dismiss();
        } else {
            front.exit(Protocol.REFUSED);
        }
    }
}
