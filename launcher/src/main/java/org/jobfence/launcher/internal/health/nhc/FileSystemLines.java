package org.jobfence.launcher.internal.health.nhc;

import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.ToLongFunction;
import java.util.stream.Stream;
import org.jobfence.launcher.internal.config.Level;
import org.jobfence.launcher.internal.health.Check;
import org.jobfence.launcher.internal.health.Match;
import org.jobfence.launcher.internal.health.MountCheck;
import org.jobfence.launcher.internal.health.SpaceCheck;
import org.jobfence.launcher.internal.health.Span;
import org.jobfence.launcher.internal.protocol.RawText;

/** The lines {@code check_fs_*}. */
final class FileSystemLines {
    private FileSystemLines() {}

    static Optional<Translation> translate(String name, List<String> arguments) {
        Options given = Options.positional(arguments);
        return switch (name) {
            case "check_fs_mount" -> mount(arguments, List.of());
            case "check_fs_mount_rw" -> mount(arguments, List.of(MountCheck.mode(true)));
            case "check_fs_mount_ro" -> mount(arguments, List.of(MountCheck.mode(false)));
            case "check_fs_free" ->
                room(given, path -> SpaceCheck.BYTES.freeAtLeast(path, level(given, Translation::size)));
            case "check_fs_used" ->
                room(given, path -> SpaceCheck.BYTES.usedBelow(path, level(given, Translation::size)));
            case "check_fs_size" ->
                room(given, path -> SpaceCheck.BYTES.totalWithin(path, span(given, Translation::size)));
            case "check_fs_ifree" ->
                room(given, path -> SpaceCheck.INODES.freeAtLeast(path, level(given, Level::count)));
            case "check_fs_iused" -> room(given, path -> SpaceCheck.INODES.usedBelow(path, level(given, Level::count)));
            case "check_fs_inodes" ->
                room(given, path -> SpaceCheck.INODES.totalWithin(path, span(given, Level::count)));
            default -> Optional.empty();
        };
    }

    private static Optional<Translation> mount(List<String> arguments, List<Match> mode) {
        Options given = new Options(arguments, "0rE:F:O:e:f:o:s:t:");
        // The older form is the path, and then source, type and options.
        if (!arguments.isEmpty() && arguments.get(0).startsWith("/")) {
            return Optional.of(Translation.of(new MountCheck(
                    path(arguments.get(0)),
                    matches(given.operand(1).stream()),
                    matches(given.operand(2).stream()),
                    mode.isEmpty() ? matches(given.operand(3).stream()) : mode)));
        }
        // Its command is for a mount that is in order, so nhc must always run it.
        if (given.hasAny("E")) {
            return Optional.empty();
        }
        List<Match> options = Stream.concat(mode.stream(), matches(given.values('o').stream()).stream())
                .toList();
        List<Check> checks = Stream.of(given.values('f'), given.operands(), given.values('F'))
                .flatMap(List::stream)
                .<Check>map(point -> new MountCheck(
                        path(point), matches(given.values('s').stream()), matches(given.values('t').stream()), options))
                .toList();
        return Optional.of(Translation.of(checks).under(given, "re"));
    }

    private static Optional<Translation> room(Options given, Function<Path, Check> check) {
        Path path = path(given.required(0, "a mount point"));
        return Optional.of(Translation.of(SpaceCheck.ifPresent(path, check.apply(path))));
    }

    private static Level level(Options given, ToLongFunction<String> absolute) {
        return Level.parse(given.required(1, "an amount or a percentage"), absolute);
    }

    private static Span span(Options given, Function<String, Long> amount) {
        return new Span(given.operand(1).map(amount), given.operand(2).map(amount), Level.ZERO);
    }

    private static List<Match> matches(Stream<String> typed) {
        return typed.map(Match::parse).toList();
    }

    private static Path path(String typed) {
        if (!typed.startsWith("/")) {
            throw new IllegalArgumentException(RawText.of(typed) + " is no full path");
        }
        return Path.of(typed).normalize();
    }
}
