package org.jobfence.enforcer.internal.ledger;

import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.jobfence.enforcer.internal.kernel.ProcessId;

/**
 * The processes that keep a scheduler's job open on this host, whose tasks come and go in any order.
 *
 * @param closed whether the job has ended, so that a task which comes now needs a new fence
 */
public record Guests(List<ProcessId> processes, boolean closed) {
    public static final Guests NONE = new Guests(List.of(), false);

    public List<ProcessId> living() {
        return processes.stream().filter(ProcessId::isAlive).toList();
    }

    public Guests with(ProcessId guest) {
        Set<ProcessId> all = new LinkedHashSet<>(living());
        all.add(guest);
        return new Guests(List.copyOf(all), closed);
    }

    public Guests asClosed() {
        return new Guests(processes, true);
    }
}
