package org.jobfence.enforcer.internal.usage;

import static org.assertj.core.api.Assertions.assertThat;
import static org.jobfence.numa.Bytes.mebibytes;

import java.time.Duration;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import org.jobfence.enforcer.internal.control.MemorySample;
import org.jobfence.enforcer.internal.control.Paging;
import org.jobfence.enforcer.internal.io.IoFigures;
import org.jobfence.enforcer.internal.kernel.CurrentProcess;
import org.jobfence.enforcer.internal.kernel.KernelException;
import org.jobfence.enforcer.internal.kernel.ManualLoop;
import org.jobfence.enforcer.internal.monitor.FakeMemory;
import org.jobfence.numa.Bytes;
import org.junit.jupiter.api.Test;

class NeedFiguresTest {
    private static final long HUGE_PAGE_BYTES = CurrentProcess.PAGE.count() * CurrentProcess.PAGE.count() / 8;
    private static final Bytes STEADY = mebibytes(10);

    /** The huge pages that a brief process has taken, and those of them that it still holds. */
    private long taken;

    private long held;

    @Test
    void spikeThatBeginsBetweenTheSampleAndTheMachinesCountOfHugePagesCountsInFull() throws KernelException {
        FakeMemory memory = new FakeMemory() {
            @Override
            public Optional<MemorySample> sample() {
                return Optional.of(onV1());
            }
        };
        try (ManualLoop loop = new ManualLoop()) {
            NeedFigures need = new NeedFigures(loop.loop(), memory, () -> OptionalLong.of(taken));
            MemorySample beforeTheSpike = onV1();
            taken = 6;
            held = 6;
            need.sample(Set.of(), beforeTheSpike);
            taken = 30;
            held = 0;
            need.sample(Set.of(), onV1());

            Readings figures = new Readings();
            figures.add(Figure.WALL_TIME, Duration.ofSeconds(5));
            need.complete(Optional.empty(), IoFigures.UNKNOWN, figures);
            assertThat(figures.get(Figure.MEMORY_NEEDED).orElseThrow().count())
                    .isGreaterThanOrEqualTo(STEADY.count() + 30 * HUGE_PAGE_BYTES);
        }
    }

    private MemorySample onV1() {
        return new MemorySample(
                STEADY.plus(new Bytes(held * HUGE_PAGE_BYTES)),
                Optional.empty(),
                Bytes.ZERO,
                Optional.of(Bytes.ZERO),
                Optional.empty(),
                Optional.of(new Paging(
                        Bytes.ZERO, Bytes.ZERO, Bytes.ZERO, taken, 0, OptionalLong.empty(), OptionalLong.empty())));
    }
}
