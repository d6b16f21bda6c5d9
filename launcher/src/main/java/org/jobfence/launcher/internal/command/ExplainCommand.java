package org.jobfence.launcher.internal.command;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jobfence.enforcer.FenceException;
import org.jobfence.enforcer.Limits;
import org.jobfence.enforcer.internal.job.Enforcer;
import org.jobfence.enforcer.internal.json.JsonObject;
import org.jobfence.enforcer.internal.ledger.Holder;
import org.jobfence.enforcer.internal.plan.Bookings;
import org.jobfence.enforcer.internal.plan.Charge;
import org.jobfence.enforcer.internal.plan.GpuSeating;
import org.jobfence.enforcer.internal.plan.Machine;
import org.jobfence.enforcer.internal.plan.Plan;
import org.jobfence.enforcer.internal.plan.Request;
import org.jobfence.enforcer.internal.plan.Rules;
import org.jobfence.enforcer.internal.plan.Seating;
import org.jobfence.enforcer.internal.plan.Squeeze;
import org.jobfence.enforcer.internal.plan.Wording;
import org.jobfence.enforcer.internal.policy.Terms;
import org.jobfence.launcher.internal.config.SiteConfig;
import org.jobfence.launcher.internal.protocol.RawText;
import org.jobfence.launcher.internal.report.Explanation;
import org.jobfence.launcher.internal.report.ReportJson;
import org.jobfence.launcher.internal.sandbox.Sandbox;
import org.jobfence.numa.internal.Placement;
import picocli.CommandLine.Model.CommandSpec;

/** {@code explain}: what {@code run} would do with the same options. */
record ExplainCommand(Invocation call, Arguments arguments) implements Command {
    static CommandSpec syntax() {
        CommandSpec spec = Syntax.command(
                "explain", "Shows the limits and placement that run would apply, and where each comes from.", """
                jobfence explain --mem-reserve 8G --cores 4
                jobfence explain --lsf '-n 4 -R "rusage[mem=8G]" -M 16G -W 2:00'
                        jobfence explain --pbs select=2:ncpus=8:mem=32gb,walltime=2:00:00
                        jobfence explain          inside a scheduler's job: what start would do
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
        Asking.ask(
                call,
                arguments,
                config,
                machine,
                true,
                asked -> Sandboxing.prepare(
                        call,
                        arguments,
                        config,
                        sandbox -> explain(asked, sandbox, config, machine, other.isPresent())));
    }

    private void explain(
            Asking.Asked asked, Optional<Sandbox> sandbox, SiteConfig config, Machine machine, boolean elsewhere)
            throws FenceException, IOException {
        Request request = arguments.request(call, asked, config);
        Rules.Sharing sharing = config.rules().sharing();
        List<String> warnings = new ArrayList<>(asked.warnings());
        Optional<Plan> plan = Optional.empty();
        Limits limits;
        Placement placement;
        if (elsewhere) {
            Squeeze alone = new GpuSeating(
                            machine,
                            request,
                            Bookings.idle(),
                            some -> new Seating(machine, some, config.rules(), Bookings.idle()).placeAlone())
                    .seat(request.limits());
            limits = alone.limits();
            placement = Enforcer.placed(alone.fit());
            warnings.addAll(alone.gaps().values());
        } else {
            plan = Optional.of(call.host().enforcer().plan(request));
            limits = plan.get().limits();
            placement = plan.get().placement();
        }
        Terms terms = request.terms();
        Charge charge = Charge.of(terms.stated().orElse(limits), sharing, machine);
        limits = terms.observeOnly() ? terms.stated().orElseThrow() : limits;
        if (arguments.has("--json")) {
            JsonObject json = ReportJson.explanation(limits, placement, charge, plan.map(Plan::coverage), warnings)
                    .put("policy", ReportJson.policy(terms))
                    .put("isolation", request.labels().get(Holder.ISOLATION));
            asked.job()
                    .ifPresent(found -> json.put("id", found.job().id())
                            .put("scheduler", found.scheduler().name()));
            call.front().print(json.toIndented());
        } else {
            call.front()
                    .print(asked.job()
                                    .map(found -> "Job " + found.job().id() + " of "
                                            + Wording.of(found.scheduler().name()) + "\n")
                                    .orElse("")
                            + Explanation.text(limits, terms, placement, charge, plan)
                            + sandbox.map(Explanation::text).orElse(""));
        }
        // As at a start, so that they are seen even where the output is kept.
        warnings.forEach(call.front()::warn);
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
