package org.jobfence.launcher.internal.command;

import java.io.IOException;
import java.util.List;
import java.util.Optional;
import org.jobfence.enforcer.FenceException;
import org.jobfence.enforcer.internal.ledger.Entry;
import org.jobfence.enforcer.internal.plan.Machine;
import org.jobfence.enforcer.internal.plan.Rules;
import org.jobfence.launcher.internal.report.TopologyDrawing;
import org.jobfence.launcher.internal.report.TopologyJson;
import org.jobfence.numa.internal.Topology;
import picocli.CommandLine.Model.CommandSpec;

/** {@code topology}: the machine, and who holds which cores and memory. */
record TopologyCommand(Invocation call, Arguments arguments) implements Command {
    static CommandSpec syntax() {
        CommandSpec spec = Syntax.command("topology", "Draws the machine, with who holds which cores and memory.", """
                jobfence topology
                jobfence topology --json --sysroot ./snapshot""");
        Syntax.flag(spec, "--json", "Print JSON.");
        Syntax.option(spec, "--sysroot", "DIR", "Show another, idle machine, whose sys/ and proc/ are in DIR.");
        return spec;
    }

    @Override
    public void start() throws FenceException, IOException {
        Optional<Machine> other = ExplainCommand.otherMachine(call, arguments);
        Topology topology = other.orElseGet(Machine::local).topology();
        List<Entry> jobs = other.isPresent()
                ? List.of()
                : call.host().enforcer().sweep().stream()
                        .filter(entry -> entry.placement().isPresent())
                        .toList();
        Rules.Sharing sharing = call.host().config().rules().sharing();
        call.front()
                .print(
                        arguments.has("--json")
                                ? TopologyJson.of(topology, jobs, sharing).toIndented()
                                : new TopologyDrawing(topology, jobs, sharing).text());
        call.front().exit(0);
    }
}
