package org.jobfence.launcher.internal.command;

import org.jobfence.enforcer.FenceException;
import picocli.CommandLine.Model.CommandSpec;

/** {@code top}: a live view of the jobs. */
record TopCommand(Invocation call, Arguments arguments) implements Command {
    static CommandSpec syntax() {
        return Syntax.command("top", "Shows the jobs live.", "jobfence top");
    }

    @Override
    public void start() throws FenceException {
        throw new FenceException("top is not built yet.");
    }
}
