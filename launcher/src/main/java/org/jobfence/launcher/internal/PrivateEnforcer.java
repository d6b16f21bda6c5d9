package org.jobfence.launcher.internal;

import org.jobfence.enforcer.internal.kernel.Descriptor;
import org.jobfence.enforcer.internal.kernel.EventLoop;
import org.jobfence.enforcer.internal.kernel.KernelException;
import org.jobfence.enforcer.internal.kernel.Self;
import org.jobfence.enforcer.internal.kernel.Signal;
import org.jobfence.enforcer.internal.kernel.UnixSocket;
import org.jobfence.enforcer.internal.plan.Caller;
import org.jobfence.launcher.internal.command.Commands;
import org.jobfence.launcher.internal.command.Host;
import org.jobfence.launcher.internal.command.PrivateHost;
import org.jobfence.launcher.internal.command.Session;
import org.jobfence.launcher.internal.protocol.Allowance;
import org.jobfence.launcher.internal.protocol.Notice;

/** The JVM that a front starts for one command when there is no agent. It serves one session and ends. */
public final class PrivateEnforcer {
    private static final int SOCKET_FROM_FRONT = 3;

    private PrivateEnforcer() {}

    public static void main(String[] args) throws KernelException {
        Thread warmUp = new Thread(Commands::warmUp, "warm-up");
        warmUp.setDaemon(true);
        warmUp.start();
        // LSF warns of its run limit with this signal, which crashes a JVM. The front has had the others ignored.
        Self.ignore(Signal.USER_2);
        try (EventLoop loop = new EventLoop()) {
            new Session(
                            loop,
                            new UnixSocket(new Descriptor(SOCKET_FROM_FRONT)),
                            Allowance.unlimited(),
                            new Session.Owner() {
                                @Override
                                public Host hostFor(Caller caller, Notice.Hello hello) {
                                    return new PrivateHost(loop, caller, hello);
                                }

                                @Override
                                public void finished() {
                                    loop.stop();
                                }
                            })
                    .open();
            loop.run();
        }
        Self.exit(0);
    }
}
