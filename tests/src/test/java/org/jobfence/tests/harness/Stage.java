package org.jobfence.tests.harness;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;

/** A folder for one run of the suite that every user can read, which the checkout may not be. */
final class Stage {
    static final Path FOLDER = temporaryFolder();

    /** The files of {@code tests/machine} and the compiled probes. */
    static final Path TOOLS = FOLDER.resolve("tools");

    private static final List<Process> SERVERS = new CopyOnWriteArrayList<>();

    static {
        Runtime.getRuntime().addShutdownHook(new Thread(Stage::takeDown));
        shell("""
                cp -r "$1/tests/machine" "$0/tools"
                for source in "$1"/tests/probes/*.c; do
                  cc -O1 -o "$0/tools/$(basename "$source" .c)" "$source"
                done
                chmod -R a+rX "$0"
                """);
    }

    private Stage() {}

    static void stopAtExit(Process server) {
        SERVERS.add(server);
    }

    private static Path temporaryFolder() {
        try {
            return Files.createTempDirectory("jobfence-tests.");
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static void takeDown() {
        try {
            for (Process server : SERVERS) {
                server.getOutputStream().close();
            }
            for (Process server : SERVERS) {
                if (!server.waitFor(10, TimeUnit.SECONDS)) {
                    server.destroy();
                }
            }
        } catch (IOException | InterruptedException e) {
            SERVERS.forEach(Process::destroy);
        }
        shell("rm -rf \"$0\"");
    }

    private static void shell(String script) {
        try {
            Process shell = new ProcessBuilder("sh", "-ec", script, FOLDER.toString(), Checkout.ROOT.toString())
                    .redirectErrorStream(true)
                    .start();
            List<String> output = shell.inputReader().lines().toList();
            if (shell.onExit().join().exitValue() != 0) {
                throw new IOException(script + "failed: " + String.join("\n", output));
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
