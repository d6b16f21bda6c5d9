package org.jobfence.launcher.internal.command;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jobfence.enforcer.FenceException;
import org.jobfence.enforcer.internal.job.JobControl;
import org.jobfence.enforcer.internal.kernel.Users;
import org.jobfence.enforcer.internal.ledger.Holder;
import org.jobfence.enforcer.internal.ledger.JobKey;
import org.jobfence.enforcer.internal.plan.Caller;
import org.jobfence.enforcer.internal.plan.Request;
import org.jobfence.enforcer.internal.plan.Rules;
import org.jobfence.launcher.internal.config.SiteConfig;
import org.jobfence.launcher.internal.protocol.RawText;
import org.jobfence.launcher.internal.report.Advice;
import org.jobfence.launcher.internal.request.LimitOption;
import org.jobfence.launcher.internal.request.Policies;
import org.jobfence.launcher.internal.request.PolicyText;
import org.jobfence.launcher.internal.request.Wish;

/** A command's parsed arguments. */
final class Arguments {
    /** No argument can hold it. */
    static final String BETWEEN_VALUES = "\0";

    private final Map<String, RawText> options;
    private final List<RawText> operands;

    Arguments(Map<String, RawText> options, List<RawText> operands) {
        this.options = options;
        this.operands = operands;
    }

    boolean has(String option) {
        return options.containsKey(option);
    }

    Optional<RawText> value(String option) {
        return Optional.ofNullable(options.get(option));
    }

    <T> Optional<T> value(String option, Function<String, T> parser) throws FenceException {
        Optional<RawText> typed = value(option);
        return typed.isPresent() ? Optional.of(read(option, typed.get(), parser)) : Optional.empty();
    }

    private static <T> T read(String option, RawText typed, Function<String, T> parser) throws FenceException {
        try {
            return parser.apply(typed.decoded());
        } catch (IllegalArgumentException unreadable) {
            throw new FenceException(option + " " + typed + ": " + unreadable.getMessage() + ".", unreadable);
        }
    }

    /** Returns those of an option that can be repeated. */
    List<RawText> values(String option) {
        return has(option)
                ? Stream.of(value(option).orElseThrow().bytes().split(BETWEEN_VALUES, -1))
                        .map(RawText::new)
                        .toList()
                : List.of();
    }

    List<RawText> operands() {
        return operands;
    }

    /** Returns the means to act on the job that the first operand and {@code --user} name. */
    JobControl jobControl(Invocation call) throws FenceException, IOException {
        return new JobControl(call.host().enforcer(), call.caller(), jobId(), owner(call));
    }

    /** Returns whom {@code --user} names. To an ordinary caller, every other user is -1. */
    Optional<Integer> owner(Invocation call) throws FenceException {
        return call.caller().uid() == 0 ? value("--user", Users::uid) : ownUser(call);
    }

    /** No look-up of a name that a user has chosen, since the agent would wait for the directory server. */
    private Optional<Integer> ownUser(Invocation call) throws FenceException {
        int uid = call.caller().uid();
        return value(
                "--user",
                name -> name.equals(Users.name(uid)) || name.equals(Integer.toUnsignedString(uid)) ? uid : -1);
    }

    /** Returns the job that the first operand names. */
    String jobId() throws FenceException {
        if (operands.isEmpty()) {
            throw new FenceException("name the job by its id; jobfence status lists them.");
        }
        try {
            return JobKey.requirePlain(operands.get(0).decoded().strip());
        } catch (IllegalArgumentException unfit) {
            throw new FenceException(operands.get(0) + ": " + unfit.getMessage() + ".", unfit);
        }
    }

    boolean asksForLimits() {
        return has("--policy")
                || Stream.of(LimitOption.values()).map(LimitOption::flag).anyMatch(this::has);
    }

    Wish wish() throws FenceException {
        Wish wish = Wish.NOTHING;
        for (LimitOption option : LimitOption.values()) {
            List<RawText> typed = values(option.flag());
            if (option == LimitOption.WRITE_LIMIT) {
                typed = typed.stream()
                        .filter(value -> !MountLimits.namesPath(value))
                        .toList();
            }
            if (typed.size() > 1) {
                throw new FenceException(option.flag() + " is given twice without a path. Give it once.");
            }
            for (RawText value : typed) {
                Wish before = wish;
                wish = read(option.flag(), value, text -> option.addTo(before, text, option.flag() + " " + value));
            }
        }
        return wish;
    }

    Policies policies() throws FenceException {
        return has("--policy")
                ? read(
                        "--policy",
                        new RawText(value("--policy").orElseThrow().bytes().replace(BETWEEN_VALUES, "\n")),
                        text -> PolicyText.parse(text, "--policy", false))
                : Policies.NONE;
    }

    /** Returns the request that the options make. */
    Request request(Invocation call, Asking.Asked asked, SiteConfig config) throws FenceException {
        Caller caller = call.caller();
        String id = value("--id", JobKey::requirePlain)
                .orElse(Integer.toString(caller.process().pid()));
        Rules rules = has("--strict") ? config.rules().strictly("--strict") : config.rules();
        Optional<String> temporary = call.host().isAgent()
                ? Optional.empty()
                : call.hello().variable("TMPDIR").map(RawText::decoded);
        Map<String, String> labels =
                asked.settlement().labels(Advice.labels(asked.grant().advice()));
        if (has(Sandboxing.OPTION)) {
            labels.put(Holder.ISOLATION, Holder.SANDBOX);
        }
        return new Request(
                new JobKey(caller.uid(), id),
                operands.isEmpty() ? "" : operands.get(0).toString(),
                caller,
                name -> call.hello().variable(name).map(RawText::decoded),
                asked.settlement().limits(),
                temporary
                        .filter(path -> path.startsWith("/"))
                        .map(path -> rules.withScratchIn(Path.of(path)))
                        .orElse(rules),
                asked.whenFull(),
                labels,
                asked.settlement().terms());
    }
}
