package org.jobfence.launcher.internal.health.nhc;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jobfence.launcher.internal.config.Level;
import org.jobfence.launcher.internal.health.Check;
import org.jobfence.launcher.internal.health.CpuCheck;
import org.jobfence.launcher.internal.health.InfinibandCheck;
import org.jobfence.launcher.internal.health.InterfaceCheck;
import org.jobfence.launcher.internal.health.Match;
import org.jobfence.launcher.internal.health.MemoryCheck;
import org.jobfence.launcher.internal.health.Node;
import org.jobfence.launcher.internal.health.Span;
import org.jobfence.launcher.internal.request.Numbers;

/** The lines {@code check_hw_*}. */
final class HardwareLines {
    private HardwareLines() {}

    static Optional<Translation> translate(String name, List<String> arguments) {
        Options given = Options.positional(arguments);
        return Optional.ofNullable(
                switch (name) {
                    case "check_hw_cpuinfo" -> cpus(given);
                    case "check_hw_physmem" -> total(MemoryCheck.MEMORY, given);
                    case "check_hw_swap" -> total(MemoryCheck.SWAP, given);
                    case "check_hw_mem" -> total(MemoryCheck.BOTH, given);
                    case "check_hw_physmem_free" -> free(MemoryCheck.FREE_MEMORY, given);
                    case "check_hw_swap_free" -> free(MemoryCheck.FREE_SWAP, given);
                    case "check_hw_mem_free" -> free(MemoryCheck.FREE_OF_BOTH, given);
                    case "check_hw_ib" ->
                        Translation.of(List.of(
                                new InfinibandCheck(
                                        Match.ignoringCase(given.operand(1).orElse("*")),
                                        given.operand(0).map(Numbers::decimal),
                                        false),
                                InfinibandCheck.MANAGEMENT_DRIVER));
                    case "check_hw_eth" ->
                        Translation.of(new InterfaceCheck(Match.parse(given.required(0, "an interface"))));
                    default -> null;
                });
    }

    /** Returns one of the variables in which nhc keeps what it knows of the hardware. */
    static Optional<String> variable(String name, Node node) {
        try {
            return Optional.ofNullable(
                    switch (name) {
                        case "HW_SOCKETS" -> Long.toString(CpuCheck.SOCKET.count(node));
                        case "HW_CORES" -> Long.toString(CpuCheck.CORE.count(node));
                        case "HW_THREADS" -> Long.toString(CpuCheck.THREAD.count(node));
                        case "HW_RAM_TOTAL" ->
                            Long.toString(MemoryCheck.MEMORY.measure(node).count() / 1024);
                        case "HW_SWAP_TOTAL" ->
                            Long.toString(MemoryCheck.SWAP.measure(node).count() / 1024);
                        default -> null;
                    });
        } catch (IOException unknown) {
            return Optional.empty();
        }
    }

    private static Translation cpus(Options given) {
        List<Check> checks = new ArrayList<>();
        List<CpuCheck> columns = List.of(CpuCheck.SOCKET, CpuCheck.CORE, CpuCheck.THREAD);
        for (CpuCheck column : columns) {
            given.operand(columns.indexOf(column))
                    .map(Numbers::count)
                    .ifPresent(count -> checks.add(column.exactly(count)));
        }
        return Translation.of(checks);
    }

    private static Translation total(MemoryCheck memory, Options given) {
        return Translation.of(memory.within(new Span(
                Optional.of(Translation.size(given.required(0, "the least size"))),
                given.operand(1).map(Translation::size),
                given.operand(2)
                        .map(margin -> Level.parse(margin, Translation::size))
                        .orElse(Level.ZERO))));
    }

    private static Translation free(MemoryCheck memory, Options given) {
        return Translation.of(memory.within(Span.atLeast(Translation.size(given.required(0, "a size")), Level.ZERO)));
    }
}
