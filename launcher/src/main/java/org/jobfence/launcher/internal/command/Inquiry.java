package org.jobfence.launcher.internal.command;

import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import org.jobfence.enforcer.FenceException;
import org.jobfence.enforcer.internal.kernel.KernelException;
import org.jobfence.enforcer.internal.plan.Machine;
import org.jobfence.enforcer.internal.plan.Wording;
import org.jobfence.launcher.internal.config.SchedulerConfig;
import org.jobfence.launcher.internal.config.SiteConfig;
import org.jobfence.launcher.internal.protocol.Notice;
import org.jobfence.launcher.internal.protocol.RawText;
import org.jobfence.launcher.internal.scheduler.Reply;
import org.jobfence.launcher.internal.scheduler.Scene;

/**
 * Puts questions to a scheduler's adapter. When one needs a file or a command, the front fetches that and the question
 * is asked again; so adapters read as plain functions, and the enforcer waits for nobody.
 */
final class Inquiry implements Scene.Errands {

    private final Invocation call;
    private final SiteConfig config;
    private final Scene scene;
    private final Map<Errand, Reply> replies = new HashMap<>();

    /** What is asked. It may be run several times, so it must change nothing. */
    interface Question<T> {
        T answer(Scene scene) throws FenceException;
    }

    /** What follows the answer. */
    interface Sequel<T> {
        void take(T answer) throws FenceException, IOException;
    }

    private record Errand(boolean isCommand, List<String> words, Map<String, String> variables, boolean inherits) {}

    private static final class Unfetched extends RuntimeException {
        private final transient Errand errand;

        Unfetched(Errand errand) {
            super(null, null, false, false);
            this.errand = errand;
        }
    }

    Inquiry(Invocation call, SiteConfig config, Machine machine, Scene.Call how) throws FenceException {
        requireAbleFront(call);
        this.call = call;
        this.config = config;
        scene = new Scene(how, new CallerSurroundings(call.caller(), call.hello()), config, machine, this);
    }

    static void requireAbleFront(Invocation call) throws FenceException {
        if (!call.hello().servesSchedulers()) {
            throw new FenceException("this jobfence command is older than its agent, and cannot run commands for it."
                    + " An administrator can install the same release for both.");
        }
    }

    /** Describes a call that has a job's environment and no scheduler's arguments. */
    static Scene.Call likeStarter(Optional<String> host) {
        return new Scene.Call(Scene.Role.START, List.of(), false, false, CallerSurroundings.hostName(host));
    }

    Scene scene() {
        return scene;
    }

    /** Returns an inquiry that knows nothing yet, for a question whose answer may have changed. */
    Inquiry afresh(Machine machine) throws FenceException {
        return new Inquiry(call, config, machine, scene.call());
    }

    <T> void ask(Question<T> question, Sequel<T> sequel) throws FenceException, IOException {
        T answer;
        try {
            answer = question.answer(scene);
        } catch (Unfetched missing) {
            fetch(missing.errand, reply -> {
                replies.put(missing.errand, reply);
                call.guard().accept(() -> ask(question, sequel));
            });
            return;
        }
        sequel.take(answer);
    }

    @Override
    public Reply file(String path) {
        return reply(new Errand(false, List.of(path), Map.of(), true));
    }

    @Override
    public Reply command(List<String> argv, Map<String, String> variables, boolean inherits) {
        return reply(new Errand(true, argv, variables, inherits));
    }

    private Reply reply(Errand errand) {
        Reply known = replies.get(errand);
        if (known == null) {
            throw new Unfetched(errand);
        }
        return known;
    }

    private void fetch(Errand errand, Consumer<Reply> then) throws FenceException, IOException {
        SchedulerConfig.Commands rules = config.scheduler().commands();
        String name = errand.words.get(0);
        if (!errand.isCommand) {
            call.front()
                    .readFile(
                            RawText.of(name),
                            rules.timeout(),
                            answer -> answer.ifPresent(given -> then.accept(reply(name, given))));
            return;
        }
        new Turnstile(call, rules)
                .pass(
                        turn -> call.front()
                                .runCommand(
                                        errand.words.stream()
                                                .map(word -> RawText.of(word.replace("\0", "")))
                                                .toList(),
                                        errand.variables,
                                        errand.inherits,
                                        rules.timeout(),
                                        answer -> {
                                            turn.close();
                                            answer.ifPresent(given -> then.accept(reply(name, given)));
                                        }),
                        () -> then.accept(
                                Reply.failed(name + " never had its turn, behind other commands to a slow server")));
    }

    private Reply reply(String name, Notice.Answer answer) {
        int status = answer.ending().exitCode();
        String output = answer.output().decoded();
        if (answer.timedOut()) {
            return Reply.failed(name + " gave no answer within "
                    + Wording.of(config.scheduler().commands().timeout()));
        } else if (answer.errno() != 0) {
            return Reply.failed(name
                    + (answer.wasTooLarge()
                            ? " is over the limit of 4 MiB"
                            : ": " + KernelException.describe(answer.errno())));
        } else if (answer.foundNothing()) {
            return Reply.notFound(name);
        }
        return status == 0
                ? Reply.of(output)
                : Reply.failed(name + " exited with " + status
                        + output.strip()
                                .lines()
                                .findFirst()
                                .map(line -> ": " + RawText.of(line))
                                .orElse(""));
    }
}
