package org.jobfence.launcher.internal.health;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.jobfence.launcher.internal.protocol.RawText;
import org.jobfence.launcher.internal.scheduler.NodeSwitch;
import org.jobfence.launcher.internal.scheduler.Reply;
import org.jobfence.launcher.internal.scheduler.Scene;

/**
 * Takes the node out of service, or brings it back. It changes no note but its own, and brings back only what it took
 * out. Like a scheduler's adapter it is a function of the scene, and may be run again from the top.
 */
public record Marker(Scene scene, NodeSwitch scheduler, Claims claims) {
    private static final String NOTE_START = "jobfence: ";
    // Whoever adds to the end of our note has made it theirs.
    private static final String NOTE_END = " [auto]";

    /** What was done, and what is to be remembered now. */
    public record Result(Marking marking, Claims claims) {}

    public Result mark(HealthReport report) {
        NodeSwitch.Listing listing = list();
        if (listing.units().isEmpty()) {
            return new Result(
                    new Marking(Marking.Action.FAILED, "the node's state is unknown, since " + listing.problem()),
                    claims);
        }
        List<Marking> done = new ArrayList<>();
        Map<String, String> claimed = new TreeMap<>();
        for (NodeSwitch.Unit unit : listing.units()) {
            Marking marking = report.isHealthy() ? bringBack(unit, report) : takeOut(unit, report);
            done.add(marking);
            if (marking.action() == Marking.Action.OFFLINED
                    ? !mayWriteNote(unit)
                    : claims.cover(unit) && marking.action() != Marking.Action.RESUMED) {
                claimed.put(unit.name(), unit.note());
            }
        }
        return new Result(Marking.of(done), new Claims(claimed));
    }

    /** Schedulers and kernels differ on whether a name has its domain. */
    private NodeSwitch.Listing list() {
        String host = scene.call().host().name();
        NodeSwitch.Listing listing = scheduler.list(scene, host);
        return listing.units().isEmpty() && host.contains(".")
                ? scheduler.list(scene, host.substring(0, host.indexOf('.')))
                : listing;
    }

    private Marking takeOut(NodeSwitch.Unit unit, HealthReport report) {
        if (unit.offline() && !isOurs(unit)) {
            return leftAlone(unit);
        }
        // Figures change at every check, so a note is rewritten only when another check has become the first to fail.
        boolean sameCause = isCause(report.failures().get(0), unit);
        if (unit.offline() && (!hasOurNote(unit) || sameCause || !scheduler.rewritesNotes())) {
            return new Marking(Marking.Action.NONE, unit.name() + " stays offline");
        }
        Optional<String> note =
                mayWriteNote(unit) ? Optional.of(NOTE_START + fitted(report.summary()) + NOTE_END) : Optional.empty();
        return outcome(scheduler.takeOffline(scene, unit, note), Marking.Action.OFFLINED, unit, "taken offline");
    }

    private Marking bringBack(NodeSwitch.Unit unit, HealthReport report) {
        if (!unit.offline()) {
            return new Marking(Marking.Action.NONE, unit.name() + " is in service");
        }
        if (report.rows().stream()
                .anyMatch(row -> row.finding().status() == Finding.Status.NOT_RUN && isCause(row, unit))) {
            return new Marking(
                    Marking.Action.NONE, unit.name() + " stays offline, since the check that failed was not run");
        }
        return isOurs(unit)
                ? outcome(
                        scheduler.bringBack(scene, unit, hasOurNote(unit)),
                        Marking.Action.RESUMED,
                        unit,
                        "brought back")
                : leftAlone(unit);
    }

    private boolean isCause(HealthReport.Row check, NodeSwitch.Unit unit) {
        return unit.note().startsWith(NOTE_START + fitted(check.name() + ":"));
    }

    private boolean isOurs(NodeSwitch.Unit unit) {
        return hasOurNote(unit) || claims.cover(unit);
    }

    private boolean mayWriteNote(NodeSwitch.Unit unit) {
        return scheduler.longestNote() > 0 && (unit.note().isEmpty() || hasOurNote(unit));
    }

    private static boolean hasOurNote(NodeSwitch.Unit unit) {
        return unit.note().startsWith(NOTE_START) && unit.note().endsWith(NOTE_END);
    }

    /** A job's name can be in it, and each scheduler's parser has characters that it trips over. */
    private String fitted(String text) {
        String plain = text.replaceAll("[^\\w ./:;,%@()*+-]", " ").replaceAll(" +", " ");
        int room = Math.max(0, scheduler.longestNote() - NOTE_START.length() - NOTE_END.length());
        return plain.substring(0, Math.min(plain.length(), room)).strip();
    }

    private static Marking leftAlone(NodeSwitch.Unit unit) {
        return new Marking(
                Marking.Action.LEFT_ALONE,
                unit.name() + " is left alone, since jobfence did not take it out of service"
                        + (unit.note().isEmpty() ? "" : " (" + RawText.of(unit.note()) + ")"));
    }

    private static Marking outcome(Reply reply, Marking.Action action, NodeSwitch.Unit unit, String participle) {
        return reply.text().isPresent()
                ? new Marking(action, unit.name() + " was " + participle)
                : new Marking(
                        Marking.Action.FAILED,
                        unit.name() + " could not be " + participle + ", since " + reply.problem());
    }
}
