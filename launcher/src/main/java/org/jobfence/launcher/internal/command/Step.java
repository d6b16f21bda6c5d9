package org.jobfence.launcher.internal.command;

import java.io.IOException;
import org.jobfence.enforcer.FenceException;

/** A piece of a command that may be refused or fail. */
interface Step {
    void run() throws FenceException, IOException;
}
