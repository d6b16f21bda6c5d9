package org.jobfence.enforcer.internal.usage;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.constraints.Size;
import org.jobfence.enforcer.internal.json.JsonObject;
import org.jobfence.enforcer.internal.kernel.KilledProcess;
import org.jobfence.numa.Bytes;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ProcessTrackerTest {
    private final FakeProcessSource source = new FakeProcessSource();
    private final ProcessTracker tracker = new ProcessTracker(source);
    private Duration now = Duration.ZERO;

    private void sample() {
        now = now.plusSeconds(1);
        tracker.sample(now, source.pids(), source.total(), Optional.of(Bytes.mebibytes(100)));
    }

    @Test
    void largestAreKeptWhetherOrNotTheyStillRun() {
        source.set(1, "make", 3);
        for (int size : new int[] {20, 50, 10, 60, 30, 40, 5}) {
            source.set(100 + size, "cc1", size);
            sample();
            source.exit(100 + size);
        }
        assertThat(tracker.largest()).extracting(ProcessUse::pid).containsExactly(160, 150, 140, 130, 120);
    }

    @Test
    void growthTellsALeakFromALoadedTable() throws IOException {
        source.set(10, "table", 50);
        for (int size = 2; size <= 20; size += 2) {
            source.set(23, "solver", size);
            sample();
        }
        List<ProcessUse> largest = tracker.largest();
        assertThat(largest).extracting(ProcessUse::label).containsExactly("table (pid 10)", "solver (pid 23, rank 3)");
        assertThat(largest).extracting(ProcessUse::growth).containsExactly(Bytes.ZERO, Bytes.mebibytes(10));
        assertThat(ProcessUse.read(JsonObject.parse(largest.get(1).toJson().toLine())))
                .isEqualTo(largest.get(1));
    }

    @Test
    void idleJobIsReadOnce() {
        source.set(10, "sleep", 1);
        for (int samples = 0; samples < 50; samples++) {
            sample();
        }
        assertThat(source.reads()).isEqualTo(1);
    }

    @Test
    void forkedProcessHasNotGrownByWhatItShares() {
        source.set(10, "python", 80);
        sample();
        source.set(11, "python", 80);
        source.set(20, "sort", 19);
        tracker.read(now, source.pids());
        assertThat(tracker.grower(Bytes.mebibytes(100)).orElseThrow().process().name())
                .isEqualTo("sort");
    }

    /** The job is read at 85 MiB, or at 30 just after the kill, and its processes when sort has filled the limit. */
    @ParameterizedTest
    @ValueSource(ints = {85, 30})
    void growerIsNamedThoughItGrewInTheMiddleOfASample(int jobsMebibytes) {
        source.set(10, "python", 70);
        sample();
        source.set(20, "sort", 30);
        tracker.sample(now, source.pids(), Bytes.mebibytes(jobsMebibytes), Optional.of(Bytes.mebibytes(100)));
        assertThat(tracker.grower(Bytes.mebibytes(100))
                        .map(growth -> growth.process().name()))
                .contains("sort");
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1, 3})
    void victimIsListedOnceHoweverLateTheNewsComes(int readingsWithoutIt) {
        source.set(10, "python", 80);
        sample();
        for (int reading = 0; reading < readingsWithoutIt; reading++) {
            source.exit(10);
            now = now.plusMillis(10);
            tracker.read(now, source.pids());
        }
        assertThat(tracker.hasSeen(10)).isTrue();
        tracker.noteKilled(KilledProcess.unlogged(10, "python", Bytes.mebibytes(99)));
        tracker.read(now.plusMillis(10), source.pids());
        assertThat(tracker.largest())
                .extracting(ProcessUse::pid, ProcessUse::oomKilled)
                .containsExactly(tuple(10, true));
    }

    @Test
    void inAContainerTheVictimIsFoundByItsName() {
        source.moveIntoContainer();
        source.set(10, "python", 30);
        source.set(11, "python", 60);
        sample();
        source.exit(11);
        sample();
        assertThat(tracker.noteKilled(KilledProcess.unlogged(32162, "python", Bytes.mebibytes(69)))
                        .pid())
                .isEqualTo(11);
        assertThat(tracker.largest()).extracting(ProcessUse::pid).containsExactly(11, 10);
    }

    @Property(tries = 100, seed = "1")
    void curveIsBoundedAndHidesNoPeak(@ForAll @Size(min = 1, max = 200) List<@IntRange(max = 999) Integer> sizes) {
        MemoryCurve curve = MemoryCurve.EMPTY;
        for (int second = 0; second < sizes.size(); second++) {
            curve = curve.then(Duration.ofSeconds(second), Bytes.mebibytes(sizes.get(second)));
        }
        assertThat(curve.steps()).hasSizeLessThanOrEqualTo(MemoryCurve.MOST_STEPS);
        for (int second = 0; second < sizes.size(); second++) {
            Duration at = Duration.ofSeconds(second);
            assertThat(curve.peakBetween(at, at).count() * 1.051).isGreaterThanOrEqualTo((double)
                    Bytes.mebibytes(sizes.get(second)).count());
        }
    }
}
