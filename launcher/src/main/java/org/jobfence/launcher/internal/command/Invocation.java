package org.jobfence.launcher.internal.command;

import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;
import java.util.function.Consumer;
import org.jobfence.enforcer.internal.kernel.EventLoop;
import org.jobfence.enforcer.internal.plan.Caller;
import org.jobfence.launcher.internal.protocol.Front;
import org.jobfence.launcher.internal.protocol.Notice;
import org.jobfence.launcher.internal.protocol.RawText;

/** One use of the jobfence command: who called, with what, and the enforcer that serves it. */
record Invocation(EventLoop loop, Host host, Front front, Caller caller, Notice.Hello hello, Consumer<Step> guard) {
    /** Runs a step of the command later, unless the front has gone, with its failures handled like those of any other. */
    EventLoop.Wait after(Duration delay, Step step) {
        return loop.after(delay, () -> {
            if (front.isListening()) {
                guard.accept(step);
            }
        });
    }

    /** Returns a path that the caller names, unless this is an agent, which touches none. */
    Optional<Path> ourViewOf(RawText path) throws IOException {
        return host.isAgent() ? Optional.empty() : Optional.of(PrivateHost.resolve(caller, path));
    }
}
