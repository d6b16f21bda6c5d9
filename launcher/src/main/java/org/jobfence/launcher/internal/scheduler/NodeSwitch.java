package org.jobfence.launcher.internal.scheduler;

import java.util.List;
import java.util.Optional;
import org.jobfence.launcher.internal.config.SchedulerConfig;
import org.jobfence.launcher.internal.scheduler.gridengine.GridEngineSwitch;
import org.jobfence.launcher.internal.scheduler.lsf.LsfSwitch;
import org.jobfence.launcher.internal.scheduler.pbs.PbsSwitch;
import org.jobfence.launcher.internal.scheduler.slurm.SlurmSwitch;

/** One scheduler's commands for taking a node out of service and back. Whether to do so is decided elsewhere. */
public interface NodeSwitch {
    /**
     * What the scheduler switches: the node, or one of its queues.
     *
     * @param note empty text if it has none
     */
    record Unit(String name, boolean offline, String note) {}

    /** The units of a host, or else a clause on why there are none. */
    record Listing(List<Unit> units, String problem) {
        public static Listing of(Unit unit) {
            return new Listing(List.of(unit), "");
        }

        public static Listing failed(Reply reply, String command, String host) {
            return new Listing(List.of(), reply.problemOr(command + " does not list " + host));
        }
    }

    static NodeSwitch of(SchedulerConfig.Name scheduler) {
        return switch (scheduler) {
            case SLURM -> new SlurmSwitch();
            case TORQUE -> PbsSwitch.ofTorque();
            case OPENPBS -> PbsSwitch.ofOpenPbs();
            case LSF -> new LsfSwitch();
            case GRIDENGINE -> new GridEngineSwitch();
        };
    }

    Listing list(Scene scene, String host);

    /** Without a note, leaves the one that it has. */
    Reply takeOffline(Scene scene, Unit unit, Optional<String> note);

    Reply bringBack(Scene scene, Unit unit, boolean clearNote);

    /** Returns how many characters a note can have; 0 where there are no notes. */
    default int longestNote() {
        return 200;
    }

    /** Tells whether taking a unit offline again changes its note. */
    default boolean rewritesNotes() {
        return true;
    }

    /** Returns the status by which a prolog sends its job back to the queue. */
    default int statusToRequeue() {
        return 2;
    }

    /** Does what that status alone does not. */
    default Reply prepareRequeue(Scene scene, Ticket job) {
        return Reply.of("");
    }
}
