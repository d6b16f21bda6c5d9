package org.jobfence.launcher.internal.command;

import org.jobfence.enforcer.FenceException;
import picocli.CommandLine.Model.CommandSpec;

/** {@code check}: whether this node is fit for jobs. */
record CheckCommand(Invocation call, Arguments arguments) implements Command {
    static CommandSpec syntax() {
        return Syntax.command("check", "Checks that this node is fit for jobs.", "jobfence check");
    }

    @Override
    public void start() throws FenceException {
        throw new FenceException("check is not built yet.");
    }
}
