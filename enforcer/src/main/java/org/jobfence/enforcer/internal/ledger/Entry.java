package org.jobfence.enforcer.internal.ledger;

import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.jobfence.enforcer.Limits;
import org.jobfence.enforcer.internal.cgroup.Layout;
import org.jobfence.enforcer.internal.kernel.Moment;
import org.jobfence.enforcer.internal.polling.Member;
import org.jobfence.enforcer.internal.scratch.Scratch;
import org.jobfence.numa.internal.Placement;

/**
 * One job in the ledger. It is written before anything is made for the job, and removed after all that is gone.
 *
 * @param placement what it has booked; nothing while it waits in the queue
 * @param members processes from which a fence without cgroups finds the rest
 * @param abandoned whether it is over, but for processes that could not be killed
 */
public record Entry(
        Holder holder,
        Limits limits,
        Optional<Placement> placement,
        Layout layout,
        Optional<Start> start,
        List<Member> members,
        Pauses pauses,
        Optional<Cause> cause,
        boolean abandoned) {
    public static Entry of(Holder holder, Limits limits, Optional<Placement> placement, Layout layout) {
        return new Entry(
                holder, limits, placement, layout, Optional.empty(), List.of(), Pauses.NONE, Optional.empty(), false);
    }

    public JobKey key() {
        return holder.key();
    }

    /** Returns the time for which the job has run, suspensions left out. */
    public Duration wallTime(Moment now) {
        Duration run = start.isPresent() ? now.since(start.get().at()).minus(pauses.total(now)) : Duration.ZERO;
        return run.isNegative() ? Duration.ZERO : run;
    }

    /** Tells whether a prolog has fenced a process that is no child of ours. */
    public boolean isFrontless() {
        return start.isPresent() && start.get().main().isSame(holder.front());
    }

    public Standing standing() {
        return start.map(Start::standing).orElse(Standing.NONE);
    }

    public Entry withStanding(Standing changed) {
        return start.isEmpty() ? this : withStart(start.get().withStanding(changed));
    }

    public Optional<Scratch> scratch() {
        return layout.scratchRoot().map(root -> new Scratch(root.resolve(layout.name())));
    }

    /** Returns the limits that the job asked for, which a policy may have moved. */
    public Limits statedLimits() {
        return holder.terms().stated().orElse(limits);
    }

    public Guests guests() {
        return start.map(Start::guests).orElse(Guests.NONE);
    }

    public Entry withGuests(Guests changed) {
        return withStart(start.orElseThrow().withGuests(changed));
    }

    public Entry withLimits(Limits changed) {
        return new Entry(holder, changed, placement, layout, start, members, pauses, cause, abandoned);
    }

    public Entry withHolder(Holder changed) {
        return new Entry(changed, limits, placement, layout, start, members, pauses, cause, abandoned);
    }

    public Entry withPlacement(Placement changed) {
        return new Entry(holder, limits, Optional.of(changed), layout, start, members, pauses, cause, abandoned);
    }

    public Entry withStart(Start changed) {
        return new Entry(holder, limits, placement, layout, Optional.of(changed), members, pauses, cause, abandoned);
    }

    public Entry withMembers(List<Member> changed) {
        return new Entry(holder, limits, placement, layout, start, changed, pauses, cause, abandoned);
    }

    public Entry withPauses(Pauses changed) {
        return new Entry(holder, limits, placement, layout, start, members, changed, cause, abandoned);
    }

    /** The first cause wins. */
    public Entry withCause(Cause another) {
        return new Entry(
                holder,
                limits,
                placement,
                layout,
                start,
                members,
                pauses,
                Optional.of(cause.orElse(another)),
                abandoned);
    }

    public Entry asAbandoned() {
        return new Entry(holder, limits, placement, layout, start, members, pauses, cause, true);
    }
}
