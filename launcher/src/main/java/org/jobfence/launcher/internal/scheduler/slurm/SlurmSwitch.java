package org.jobfence.launcher.internal.scheduler.slurm;

import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jobfence.launcher.internal.scheduler.NodeSwitch;
import org.jobfence.launcher.internal.scheduler.Reply;
import org.jobfence.launcher.internal.scheduler.Scene;
import org.jobfence.launcher.internal.scheduler.Ticket;

/** Drains and resumes a node. */
public final class SlurmSwitch implements NodeSwitch {
    private static final Pattern STATE = Pattern.compile("^\\s+State=(\\S+)", Pattern.MULTILINE);
    // Slurm adds who wrote it, and when.
    private static final Pattern REASON =
            Pattern.compile("^\\s+Reason=(.*?)(?: \\[\\S+@\\S+])?\\s*$", Pattern.MULTILINE);

    @Override
    public Listing list(Scene scene, String host) {
        String node = scene.variable("SLURMD_NODENAME")
                .filter(name -> !scene.call().host().given() && name.matches("\\w[\\w.-]*"))
                .orElse(host);
        Reply reply = scene.command("scontrol", "show", "node", node);
        Matcher state = STATE.matcher(reply.text().orElse(""));
        if (!state.find()) {
            return Listing.failed(reply, "scontrol", node);
        }
        List<String> flags = List.of(state.group(1).split("[^A-Z_]+", -1));
        Matcher reason = REASON.matcher(reply.output());
        boolean offline = Stream.of("DRAIN", "DOWN", "FAIL").anyMatch(flags::contains);
        // Resuming would call off the reboot.
        if (offline && state.group(1).contains("REBOOT")) {
            return Listing.of(new Unit(node, true, "a reboot is pending"));
        }
        return Listing.of(new Unit(node, offline, reason.find() ? reason.group(1) : ""));
    }

    @Override
    public Reply takeOffline(Scene scene, Unit unit, Optional<String> note) {
        return scene.command(
                "scontrol", "update", "NodeName=" + unit.name(), "State=DRAIN", "Reason=" + note.orElse(unit.note()));
    }

    @Override
    public Reply bringBack(Scene scene, Unit unit, boolean clearNote) {
        return scene.command("scontrol", "update", "NodeName=" + unit.name(), "State=RESUME");
    }

    /** After a failed Prolog alone, Slurm would hold the job until someone releases it. */
    @Override
    public Reply prepareRequeue(Scene scene, Ticket job) {
        return new Slurm().requeue(scene, job);
    }
}
