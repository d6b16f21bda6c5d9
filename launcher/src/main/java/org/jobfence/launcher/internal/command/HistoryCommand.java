package org.jobfence.launcher.internal.command;

import org.jobfence.enforcer.FenceException;
import picocli.CommandLine.Model.CommandSpec;

/** {@code history}: the jobs that have ended. */
record HistoryCommand(Invocation call, Arguments arguments) implements Command {
    static CommandSpec syntax() {
        return Syntax.command("history", "Lists the jobs that have ended.", "jobfence history");
    }

    @Override
    public void start() throws FenceException {
        throw new FenceException("history is not built yet.");
    }
}
