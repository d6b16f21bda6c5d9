package org.jobfence.launcher.internal.scheduler.pbs;

import java.util.Optional;
import org.jobfence.launcher.internal.scheduler.NodeSwitch;
import org.jobfence.launcher.internal.scheduler.Reply;
import org.jobfence.launcher.internal.scheduler.Scene;

/**
 * Marks a node with {@code pbsnodes}, whose two kinds differ in their spelling.
 *
 * @param clearFlag takes away the state offline, and no other
 */
public record PbsSwitch(Pbs pbs, String noteName, String noteFlag, String clearFlag, int longestNote)
        implements NodeSwitch {
    private static final String DIFFERS_BY_VNODE = "<various>";

    public static PbsSwitch ofTorque() {
        return new PbsSwitch(new Torque(), "note", "-N", "-c", 200);
    }

    public static PbsSwitch ofOpenPbs() {
        return new PbsSwitch(new OpenPbs(), "comment", "-C", "-r", 79);
    }

    @Override
    public Listing list(Scene scene, String host) {
        Reply reply = pbs.command(scene, "pbsnodes", host);
        Optional<String> state = attribute(reply, "state");
        if (state.isEmpty()) {
            return Listing.failed(reply, "pbsnodes", host);
        }
        String note = attribute(reply, noteName).orElse("");
        // pbsnodes marks all of a host's vnodes at once, and would undo what was done to one of them.
        if (note.equals(DIFFERS_BY_VNODE)) {
            return Listing.of(new Unit(host, true, "its vnodes have different comments"));
        }
        return state.get().equals(DIFFERS_BY_VNODE)
                ? Listing.of(new Unit(host, anyVnodeOffline(scene, host), note))
                : Listing.of(new Unit(host, state.get().contains("offline"), note));
    }

    @Override
    public Reply takeOffline(Scene scene, Unit unit, Optional<String> note) {
        return mark(scene, "-o", note, unit);
    }

    @Override
    public Reply bringBack(Scene scene, Unit unit, boolean clearNote) {
        return mark(scene, clearFlag, clearNote ? Optional.of("") : Optional.empty(), unit);
    }

    /** If that cannot be told, one may be. */
    private boolean anyVnodeOffline(Scene scene, String host) {
        return pbs.command(scene, "pbsnodes", "-H", host)
                .text()
                .filter(text -> text.contains("state ="))
                .map(text -> text.lines().anyMatch(line -> line.matches("\\s+state = .*offline.*")))
                .orElse(true);
    }

    private Reply mark(Scene scene, String flag, Optional<String> note, Unit unit) {
        return note.isPresent()
                ? pbs.command(scene, "pbsnodes", flag, noteFlag, note.get(), unit.name())
                : pbs.command(scene, "pbsnodes", flag, unit.name());
    }

    private static Optional<String> attribute(Reply listing, String name) {
        return listing.text()
                .orElse("")
                .lines()
                .map(String::strip)
                .filter(line -> line.startsWith(name + " ="))
                .findFirst()
                .map(line -> line.substring(line.indexOf('=') + 1).strip());
    }
}
