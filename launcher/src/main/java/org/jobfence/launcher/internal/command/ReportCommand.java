package org.jobfence.launcher.internal.command;

import org.jobfence.enforcer.FenceException;
import picocli.CommandLine.Model.CommandSpec;

/** {@code report}: what a job used. */
record ReportCommand(Invocation call, Arguments arguments) implements Command {
    static CommandSpec syntax() {
        return Syntax.command("report", "Shows what a job used.", "jobfence report");
    }

    @Override
    public void start() throws FenceException {
        throw new FenceException("report is not built yet.");
    }
}
