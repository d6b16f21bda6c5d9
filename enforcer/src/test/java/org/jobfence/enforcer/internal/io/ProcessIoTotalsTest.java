package org.jobfence.enforcer.internal.io;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jobfence.enforcer.internal.kernel.ProcessId;
import org.jobfence.numa.Bytes;
import org.junit.jupiter.api.Test;

class ProcessIoTotalsTest {
    @Test
    void childThatIsReapedInTheMiddleOfAReadingCountsOnce() throws IOException {
        Process parent = new ProcessBuilder(
                        "sh", "-c", "sh -c 'head -c 5M /dev/zero >/dev/null; echo $$; read _'; echo reaped; read _")
                .start();
        try {
            List<Integer> pids = List.of(
                    (int) parent.pid(), Integer.parseInt(parent.inputReader().readLine()));
            ProcessIoTotals totals = new ProcessIoTotals(
                    Optional.empty(),
                    Optional.empty(),
                    IoCounters.NONE,
                    ProcessId.of(pids.get(0)).orElseThrow());
            totals.read(Set.copyOf(pids));

            totals.read(new HashSet<>(pids) {
                /** The child is reaped after its stat has been read, and before any counters are. */
                @Override
                public Stream<Integer> stream() {
                    return Stream.concat(super.stream(), Stream.of(0).filter(any -> !letChildExit(parent)));
                }
            });

            assertThat(totals.total().orElseThrow().calls().read().count())
                    .isBetween(Bytes.mebibytes(5).count(), Bytes.mebibytes(6).count());
        } finally {
            parent.destroyForcibly();
        }
    }

    private static boolean letChildExit(Process parent) {
        try {
            parent.getOutputStream().write('\n');
            parent.getOutputStream().flush();
            return "reaped".equals(parent.inputReader().readLine());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
