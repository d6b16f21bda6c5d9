package org.jobfence.launcher.internal.command;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;
import java.util.function.Consumer;
import org.jobfence.enforcer.FenceException;
import org.jobfence.enforcer.internal.job.Enforcer;
import org.jobfence.enforcer.internal.kernel.EventLoop;
import org.jobfence.enforcer.internal.kernel.Processes;
import org.jobfence.enforcer.internal.ledger.Ledger;
import org.jobfence.enforcer.internal.ledger.StateFolder;
import org.jobfence.enforcer.internal.plan.Caller;
import org.jobfence.enforcer.internal.plan.Machine;
import org.jobfence.launcher.internal.config.SiteConfig;
import org.jobfence.launcher.internal.protocol.Front;
import org.jobfence.launcher.internal.protocol.Notice;
import org.jobfence.launcher.internal.protocol.RawText;

/** One use of the jobfence command: who called, with what, and the enforcer that serves it. */
record Invocation(EventLoop loop, Front front, Caller caller, Notice.Hello hello, Consumer<Step> guard) {
    /** Runs a step of the command later, with its failures handled like those of any other. */
    EventLoop.Wait after(Duration delay, Step step) {
        return loop.after(delay, () -> guard.accept(step));
    }

    SiteConfig config() throws FenceException, IOException {
        return SiteConfig.load(pathIn(SiteConfig.VARIABLE));
    }

    /** For acting on a job that runs already, which a config that has been broken since must not prevent. */
    SiteConfig configOrDefault() throws IOException {
        try {
            return config();
        } catch (FenceException brokenSince) {
            return SiteConfig.DEFAULT;
        }
    }

    Enforcer enforcer() throws FenceException, IOException {
        return new Enforcer(loop, Ledger.open(pathIn(StateFolder.VARIABLE)), Machine.local());
    }

    /** Returns a path as the caller means it. */
    Path resolve(RawText path) throws IOException {
        return path.toPath(
                path.bytes().startsWith("/")
                        ? Path.of("/")
                        : Files.readSymbolicLink(Processes.file(caller.process().pid(), "cwd")));
    }

    private Optional<Path> pathIn(String variable) throws IOException {
        Optional<RawText> named = hello.variable(variable);
        return named.isPresent() ? Optional.of(resolve(named.get())) : Optional.empty();
    }
}
