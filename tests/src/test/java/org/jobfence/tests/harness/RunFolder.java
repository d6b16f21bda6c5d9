package org.jobfence.tests.harness;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;

/**
 * The temporary folder of one run of the tests. It holds copies of all that scripts need, because every user must be
 * able to read them and the checkout may be private.
 */
final class RunFolder {
    static final Path PATH = temporaryFolder();

    /** The files of {@code tests/machine}, the compiled probes, and the test resources. */
    static final Path TOOLS = PATH.resolve("tools");

    /** A copy of the tree under test. */
    static final Path PRODUCT = PATH.resolve("product");

    private static final List<Process> SERVERS = new CopyOnWriteArrayList<>();
    private static boolean filled;

    static {
        Runtime.getRuntime().addShutdownHook(new Thread(RunFolder::remove));
    }

    private RunFolder() {}

    /** Copies and compiles the folder's contents, unless that has been done. */
    static synchronized void fill() {
        if (!filled) {
            shell("""
                    cp -a "$2/." "$0/product"
                    cp -r "$1/tests/machine/." "$0/tools"
                    cp -r "$1/tests/src/test/resources" "$0/tools"
                    cd "$1/tests/probes"
                    ls | sed 's/\\.c$//' | xargs -P 4 -I NAME %s -O1 -o "$0/tools/NAME" NAME.c
                    chmod -R a+rX "$0"
                    """.formatted(GuestLinux.isArm() ? "aarch64-linux-gnu-gcc" : "cc"));
            filled = true;
        }
    }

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

    private static void remove() {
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
            Process shell = new ProcessBuilder(
                            "sh", "-ec", script, PATH.toString(), Checkout.ROOT.toString(), Checkout.PRODUCT.toString())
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
