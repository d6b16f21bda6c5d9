package org.jobfence.launcher.internal.health;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import org.jobfence.enforcer.FenceException;

/** Something is mounted at a path, from the right source, with the right type and options, and it answers. */
public record MountCheck(Path point, List<Match> sources, List<Match> types, List<Match> options) implements Check {
    public static Match mode(boolean writable) {
        return new Match(
                writable ? "rw" : "ro", listed -> List.of(listed.split(",", -1)).contains(writable ? "rw" : "ro"));
    }

    /** Checks only that whatever holds the path answers. */
    static Check answering(Path path) {
        return Node.whenLocal(node -> {
            FileSystemProbe.Answer answer = node.fileSystem(path);
            return answer.usage().isPresent() || answer.isDenied()
                    ? Finding.passed(path + " answers")
                    : Finding.failed(path + " gives an error: " + answer.error());
        });
    }

    @Override
    public Finding examine(Node node) throws FenceException, IOException {
        // Asking comes first, since it makes an automounter mount.
        Finding answer = answering(point).examine(node);
        Optional<Mount> found = Mount.all(node).stream()
                .filter(mount -> mount.point().equals(point.toString()))
                .findFirst();
        if (found.isEmpty()) {
            return Finding.failed(point + " is not mounted");
        }
        Mount mount = found.get();
        return mismatch("is mounted from", mount.source(), sources)
                .or(() -> mismatch("has the type", mount.type(), types))
                .or(() -> mismatch("has the options", mount.options(), options))
                .orElse(
                        answer.isFailure()
                                ? answer
                                : Finding.passed(point + " is " + mount.type() + " from " + mount.source()
                                        + (node.isLocal() ? ", and answers" : "")));
    }

    private Optional<Finding> mismatch(String verb, String actual, List<Match> wanted) {
        return wanted.stream()
                .filter(match -> !match.test(actual))
                .findFirst()
                .map(match -> Finding.of(false, point + " " + verb + " " + actual, match.typed()));
    }
}
