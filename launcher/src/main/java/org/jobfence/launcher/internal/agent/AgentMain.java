package org.jobfence.launcher.internal.agent;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.jobfence.enforcer.FenceException;
import org.jobfence.enforcer.internal.json.JsonObject;
import org.jobfence.enforcer.internal.kernel.EventLoop;
import org.jobfence.enforcer.internal.kernel.KernelFiles;
import org.jobfence.enforcer.internal.kernel.ListeningSocket;
import org.jobfence.enforcer.internal.kernel.Self;
import org.jobfence.enforcer.internal.kernel.Signal;
import org.jobfence.enforcer.internal.kernel.SignalInbox;
import org.jobfence.enforcer.internal.kernel.Users;
import org.jobfence.enforcer.internal.plan.Wording;
import org.jobfence.launcher.internal.command.Commands;
import org.jobfence.launcher.internal.command.Failures;
import org.jobfence.launcher.internal.protocol.Protocol;
import org.jobfence.launcher.internal.protocol.RawText;

/** {@code jobfence agent}. The front becomes this JVM, so that the caller's pid, signals and output are the agent's. */
public final class AgentMain {
    private static final int FIRST_PASSED_SOCKET = 3;
    private static final List<Signal> HANDLED = List.of(Signal.HANGUP, Signal.INTERRUPT, Signal.TERMINATE);

    private AgentMain() {}

    /** Takes the caller's working folder, and then the arguments after {@code agent}. */
    public static void main(String[] args) {
        Self.ignore(Signal.USER_2);
        int status = Protocol.REFUSED;
        try {
            Optional<String> help = Commands.agentHelp(
                    Arrays.stream(args).skip(1).map(RawText::of).toList());
            if (help.isPresent()) {
                System.out.print(help.get());
            } else {
                serve(new AgentPaths(Path.of(args[0]), System.getenv()));
            }
            status = 0;
        } catch (FenceException refusal) {
            System.err.println("jobfence: " + Wording.printable(String.valueOf(refusal.getMessage())));
        } catch (IOException failure) {
            System.err.println("jobfence: the agent cannot start: " + Wording.printable(Failures.describe(failure)));
        }
        Self.exit(status);
    }

    private static void serve(AgentPaths paths) throws FenceException, IOException {
        openAllJars();
        // Only root may, and a job that inherited it has it taken away again.
        KernelFiles.tryWrite(Path.of("/proc/self/oom_score_adj"), "-1000");
        boolean activated = Integer.toString(Self.PROCESS.pid()).equals(System.getenv("LISTEN_PID"));
        try (EventLoop loop = new EventLoop();
                Journal journal = new Journal(System.getenv("JOURNAL_STREAM") != null)) {
            Agent agent = new Agent(loop, paths, journal);
            try (ListeningSocket socket =
                    activated ? ListeningSocket.inherited(FIRST_PASSED_SOCKET) : paths.bindSocket()) {
                agent.start();
                new Reception(loop, socket, agent, journal).open();
                SignalInbox.listen(loop, HANDLED, signal -> {
                    if (signal.equals(Signal.HANGUP)) {
                        agent.reload();
                    } else {
                        loop.stop();
                    }
                });
                journal.info(
                        "ready",
                        new JsonObject()
                                .put("version", Commands.version())
                                .put(
                                        "socket",
                                        activated
                                                ? "from systemd"
                                                : paths.socket().toString())
                                .put(
                                        "ledger",
                                        agent.enforcer().ledger().folder().toString()));
                String manager = System.getenv("NOTIFY_SOCKET");
                if (manager != null) {
                    ListeningSocket.notify(manager, "READY=1");
                }
                runUntilStopped(loop, journal);
                agent.stop();
                if (!activated) {
                    Files.deleteIfExists(paths.socket());
                }
                journal.info("stopped", new JsonObject());
            }
        }
    }

    /** A fault in the handling of one job must not cost the others their enforcer. */
    private static void runUntilStopped(EventLoop loop, Journal journal) {
        while (true) {
            try {
                loop.run();
                return;
            } catch (RuntimeException bug) {
                journal.warning("internal-error", new JsonObject().put("error", Failures.describe(bug)));
            }
        }
    }

    /** An upgrade replaces the files under us; those that are open already stay the old ones. */
    private static void openAllJars() throws IOException {
        Collections.list(AgentMain.class.getClassLoader().getResources("META-INF/MANIFEST.MF"))
                .forEach(Objects::requireNonNull);
        Users.name(Self.UID);
    }
}
