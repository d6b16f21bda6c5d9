package org.jobfence.launcher.internal.command;

import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jobfence.enforcer.FenceException;
import org.jobfence.enforcer.internal.job.JobControl;
import org.jobfence.enforcer.internal.kernel.Users;
import org.jobfence.enforcer.internal.ledger.JobKey;
import org.jobfence.enforcer.internal.plan.Caller;
import org.jobfence.enforcer.internal.plan.Machine;
import org.jobfence.enforcer.internal.plan.Request;
import org.jobfence.launcher.internal.config.SiteConfig;
import org.jobfence.launcher.internal.config.SitePolicy;
import org.jobfence.launcher.internal.protocol.RawText;
import org.jobfence.launcher.internal.report.Advice;
import org.jobfence.launcher.internal.request.LimitOption;
import org.jobfence.launcher.internal.request.Wish;

/** A command's parsed arguments. */
final class Arguments {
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
        try {
            return typed.isPresent() ? Optional.of(parser.apply(typed.get().decoded())) : Optional.empty();
        } catch (IllegalArgumentException unreadable) {
            throw new FenceException(asTyped(option) + ": " + unreadable.getMessage() + ".", unreadable);
        }
    }

    List<RawText> operands() {
        return operands;
    }

    /** Returns the means to act on the job that the first operand and {@code --user} name. */
    JobControl jobControl(Invocation call) throws FenceException, IOException {
        return new JobControl(
                call.host().enforcer(),
                call.caller(),
                jobId(),
                call.caller().uid() == 0 ? value("--user", Users::uid) : ownUser(call));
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
        return Stream.of(LimitOption.values()).map(LimitOption::flag).anyMatch(this::has);
    }

    Wish wish() throws FenceException {
        Wish wish = Wish.NOTHING;
        for (LimitOption option : LimitOption.values()) {
            if (has(option.flag())) {
                Wish before = wish;
                wish = value(option.flag(), typed -> option.addTo(before, typed, asTyped(option.flag())))
                        .orElseThrow();
            }
        }
        return wish;
    }

    /** Returns the request that the options make under the site's policy. */
    Request request(Invocation call, Asking.Asked asked, SiteConfig config, Machine machine) throws FenceException {
        Caller caller = call.caller();
        String id = value("--id", JobKey::requirePlain)
                .orElse(Integer.toString(caller.process().pid()));
        return new Request(
                new JobKey(caller.uid(), id),
                operands.isEmpty() ? "" : operands.get(0).toString(),
                caller,
                name -> call.hello().variable(name).map(RawText::decoded),
                SitePolicy.apply(config, asked.grant().wish(), machine),
                has("--strict") ? config.rules().strictly("--strict") : config.rules(),
                asked.whenFull(),
                Advice.labels(asked.grant().advice()));
    }

    private String asTyped(String option) {
        return option + " " + value(option).orElseThrow();
    }
}
