package org.jobfence.launcher.internal.health;

import java.nio.file.Path;
import org.jobfence.enforcer.internal.plan.Wording;
import org.jobfence.launcher.internal.config.Level;
import org.jobfence.numa.Bytes;

/** The room on the file system that holds a path. Shares are counted as df does, without what is kept for root. */
public enum SpaceCheck {
    BYTES,
    INODES;

    private interface Judgement {
        Finding of(FileSystemProbe.Tally tally);
    }

    /** Returns the check, to be left out where the path does not exist. */
    public static Check ifPresent(Path path, Check check) {
        return Node.whenLocal(
                node -> node.fileSystem(path).isAbsent() ? Finding.notRun("there is no " + path) : check.examine(node));
    }

    public Check freeAtLeast(Path path, Level least) {
        return judged(
                path,
                tally -> Finding.of(
                        tally.free() >= least.of(tally.used() + tally.free()),
                        path + " has " + show(tally.free()) + " free (" + (100 - percentUsed(tally)) + "%)",
                        "at least " + least.show(this::show)));
    }

    public Check usedBelow(Path path, Level threshold) {
        return judged(
                path,
                tally -> Finding.of(
                        (double) (threshold.isPercent() ? percentUsed(tally) : tally.used()) < threshold.number(),
                        path + " has " + show(tally.used()) + " in use (" + percentUsed(tally) + "%)",
                        "less than " + threshold.show(this::show)));
    }

    public Check totalWithin(Path path, Span span) {
        return judged(
                path,
                tally -> Finding.of(
                        span.holds(tally.total()),
                        path + " has " + show(tally.total()) + " in all",
                        span.show(this::show)));
    }

    private Check judged(Path path, Judgement judgement) {
        return Node.whenLocal(node -> {
            FileSystemProbe.Answer answer = node.fileSystem(path);
            if (answer.usage().isEmpty()) {
                return answer.isDenied()
                        ? Finding.notRun("you may not look at " + path)
                        : MountCheck.answering(path).examine(node);
            }
            FileSystemProbe.Tally tally = this == BYTES
                    ? answer.usage().get().space()
                    : answer.usage().get().inodes();
            return tally.total() == 0
                    ? Finding.notRun(path + " does not count its " + Wording.of(this))
                    : judgement.of(tally);
        });
    }

    private static long percentUsed(FileSystemProbe.Tally tally) {
        return (long) Math.ceil(100.0 * (double) tally.used() / (double) Math.max(1, tally.used() + tally.free()));
    }

    private String show(long amount) {
        return this == BYTES ? new Bytes(amount).toString() : Wording.count(amount, "inode");
    }
}
