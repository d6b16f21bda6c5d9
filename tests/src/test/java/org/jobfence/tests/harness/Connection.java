package org.jobfence.tests.harness;

import java.io.BufferedWriter;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Talks to {@code tests/machine/serve} on one machine, a script at a time. */
final class Connection {
    private static final Turns HOST_TURNS = new Turns(1);
    private static final Turns GUEST_TURNS = new Turns(Integer.getInteger("jobfence.guests", 2));
    private static final String GUEST_SECONDS = "5400";

    private final String name;
    private final String guestOptions;
    private final String user;
    private @Nullable Process server;

    /** With no guest options the machine is this one; with no user, scripts run as root. */
    Connection(String name, String guestOptions, String user) {
        this.name = name;
        this.guestOptions = guestOptions;
        this.user = user;
    }

    Result run(String script) {
        Turns turns = guestOptions.isEmpty() ? HOST_TURNS : GUEST_TURNS;
        try {
            turns.take(name);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new IllegalStateException("interrupted while waiting for " + name, e);
        }
        try {
            return exchange(script);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        } finally {
            turns.giveBack(name);
        }
    }

    private Result exchange(String script) throws IOException {
        Path home = Files.createDirectories(Stage.FOLDER.resolve(name));
        Path log = Stage.FOLDER.resolve(name + ".log");
        if (server == null || !server.isAlive()) {
            server = new ProcessBuilder(command(home))
                    .directory(Stage.FOLDER.toFile())
                    .redirectError(log.toFile())
                    .start();
            Stage.stopAtExit(server);
        }
        Path folder = Files.createTempDirectory(home, "script");
        Files.writeString(folder.resolve("script"), script);
        long start = System.nanoTime();
        BufferedWriter requests = server.outputWriter();
        requests.write(folder + "\n");
        requests.flush();
        String answer = server.inputReader().readLine();
        if (!"done".equals(answer)) {
            server.destroy();
            server = null;
            throw new IOException(name + " answered " + answer + " to\n" + script + Files.readString(log));
        }
        return Result.read(folder, Duration.ofNanos(System.nanoTime() - start));
    }

    private List<String> command(Path home) {
        List<String> command = new ArrayList<>();
        if (!guestOptions.isEmpty()) {
            command.add(Checkout.ROOT.resolve("tests/guest").toString());
            command.addAll(List.of(guestOptions.split(" ")));
            command.addAll(List.of("--stdin", "--timeout", GUEST_SECONDS, "--out", home.toString(), "--"));
        }
        command.addAll(List.of("env", "CHECKOUT=" + Checkout.ROOT, "PRODUCT=" + Checkout.PRODUCT));
        command.addAll(
                List.of("TOOLS=" + Stage.TOOLS, Stage.TOOLS.resolve("serve").toString(), user));
        return command;
    }
}
