package org.jobfence.launcher.internal.command;

import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.Future;
import org.jobfence.enforcer.FenceException;
import org.jobfence.enforcer.internal.io.Space;
import org.jobfence.enforcer.internal.kernel.Moment;
import org.jobfence.enforcer.internal.plan.Request;
import org.jobfence.enforcer.internal.scratch.Scratch;

/** Finds out off the loop whether a job's scratch space answers, since admitting the job has to wait for its folder. */
final class ScratchCheck {
    private static final Duration LOOK_AGAIN = Duration.ofMillis(1);

    private ScratchCheck() {}

    static void before(Invocation call, Request request, Step admit) throws FenceException, IOException {
        Optional<Path> root = call.host().isAgent() ? request.scratchRoot() : Optional.empty();
        if (root.isEmpty()) {
            admit.run();
        } else {
            await(call, root.get(), Scratch.knockAt(root.get()), Moment.now(), admit);
        }
    }

    private static void await(Invocation call, Path root, Future<Space> answer, Moment asked, Step admit) {
        call.after(LOOK_AGAIN, () -> {
            if (answer.isDone()) {
                admit.run();
            } else if (asked.isOlderThan(Scratch.PATIENCE)) {
                answer.cancel(false);
                throw Scratch.hung(root);
            } else {
                await(call, root, answer, asked, admit);
            }
        });
    }
}
