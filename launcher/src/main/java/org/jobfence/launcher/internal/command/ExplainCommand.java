package org.jobfence.launcher.internal.command;

import java.io.IOException;
import java.util.Optional;
import org.jobfence.enforcer.FenceException;
import org.jobfence.enforcer.Limits;
import org.jobfence.enforcer.internal.job.Enforcer;
import org.jobfence.enforcer.internal.plan.Bookings;
import org.jobfence.enforcer.internal.plan.Charge;
import org.jobfence.enforcer.internal.plan.Machine;
import org.jobfence.enforcer.internal.plan.Plan;
import org.jobfence.enforcer.internal.plan.Request;
import org.jobfence.enforcer.internal.plan.Rules;
import org.jobfence.enforcer.internal.plan.Seating;
import org.jobfence.launcher.internal.config.SiteConfig;
import org.jobfence.launcher.internal.protocol.RawText;
import org.jobfence.launcher.internal.report.Explanation;
import org.jobfence.launcher.internal.report.ReportJson;
import org.jobfence.numa.internal.Placement;
import picocli.CommandLine.Model.CommandSpec;

/** {@code explain}: what {@code run} would do with the same options. */
record ExplainCommand(Invocation call, Arguments arguments) implements Command {
    static CommandSpec syntax() {
        CommandSpec spec = Syntax.command(
                "explain", "Shows the limits and placement that run would apply, and where each comes from.", """
                jobfence explain --mem-reserve 8G --cores 4
                jobfence explain --json --cores 16 --mem 100G --sysroot ./snapshot""");
        Syntax.flag(spec, "--json", "Print JSON, with the keys of the report.");
        Syntax.option(
                spec, "--sysroot", "DIR", "Place the job on another, idle machine, whose sys/ and proc/ are in DIR.");
        return Syntax.jobOptions(spec, "Ignored, so that a run can be explained by changing one word.");
    }

    @Override
    public void start() throws FenceException, IOException {
        SiteConfig config = call.host().config();
        Optional<Machine> other = otherMachine(call, arguments);
        Machine machine =
                other.isPresent() ? other.get() : call.host().enforcer().machine();
        Request request = arguments.request(call, config, machine);
        Limits limits = request.limits();
        Rules.Sharing sharing = config.rules().sharing();
        Optional<Plan> plan = other.isPresent()
                ? Optional.empty()
                : Optional.of(call.host().enforcer().plan(request));
        Placement placement = plan.isPresent()
                ? plan.get().placement()
                : Enforcer.placed(new Seating(machine, limits, sharing, Bookings.idle()).placeAlone());
        Charge charge = Charge.of(limits, sharing, machine);
        call.front()
                .print(
                        arguments.has("--json")
                                ? ReportJson.explanation(limits, placement, charge, plan.map(Plan::coverage))
                                        .toIndented()
                                : Explanation.text(limits, placement, charge, plan));
        call.front().exit(0);
    }

    /** Returns the machine that {@code --sysroot} names, having checked that it is one. */
    static Optional<Machine> otherMachine(Invocation call, Arguments arguments) throws FenceException, IOException {
        Optional<RawText> sysroot = arguments.value("--sysroot");
        if (sysroot.isEmpty()) {
            return Optional.empty();
        }
        Machine machine = new Machine(call.ourViewOf(sysroot.get()).orElseThrow());
        try {
            machine.topology();
        } catch (IOException noMachine) {
            throw new FenceException("--sysroot " + sysroot.get() + ": " + noMachine.getMessage(), noMachine);
        }
        return Optional.of(machine);
    }
}
