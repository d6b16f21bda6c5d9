package org.jobfence.enforcer.internal.usage;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jobfence.enforcer.internal.cgroup.CgroupDir;
import org.jobfence.enforcer.internal.cgroup.CgroupMemory;
import org.jobfence.enforcer.internal.cgroup.CgroupPids;
import org.jobfence.enforcer.internal.cgroup.LimitFiles;
import org.jobfence.enforcer.internal.control.Mechanism;
import org.jobfence.enforcer.internal.control.MemorySample;
import org.jobfence.enforcer.internal.json.JsonObject;
import org.jobfence.numa.Bytes;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** From samples to figures, with a plain folder that stands in for a v2 cgroup. */
class FiguresTest {
    @TempDir
    private Path folder;

    private final Readings readings = new Readings();

    @Test
    void peaksAreMaximaAndTheAverageIsWeightedByTime() throws IOException {
        Files.writeString(folder.resolve("memory.numa_stat"), "anon N0=1000");
        sample(1, 1000, Set.of(1, 2));
        Files.writeString(folder.resolve("memory.numa_stat"), "anon N1=200");
        sample(3, 200, Set.of(1));
        MeasuredUsage usage = usage(Optional.empty());
        assertThat(usage.memoryPeak()).contains(new Bytes(1000));
        assertThat(usage.memoryAverage()).contains(new Bytes(400));
        assertThat(usage.get(Figure.MEMORY_BY_NODE)).contains(Map.of(0, new Bytes(1000)));
        assertThat(usage.get(Figure.PROCESSES_PEAK)).contains(2L);
        assertThat(usage.get(Figure.THREADS_PEAK)).contains(2L);
        assertThat(usage.get(Figure.SAMPLES)).contains(2L);
    }

    @Test
    void whatWasNotMeasuredIsNullAndNeverZero() {
        JsonObject json = usage(Optional.empty()).toJson();
        assertThat(json.keys())
                .hasSameSizeAs(Figure.all())
                .filteredOn(json::has)
                .containsExactly("samples");
    }

    @Test
    void theKernelsPeaksCorrectAReportButNotLaterSamples() throws IOException {
        sample(1, 1000, Set.of(1));
        Files.writeString(folder.resolve("memory.peak"), "900");
        Files.writeString(folder.resolve("memory.swap.peak"), "70");
        assertThat(usage(Optional.empty()).memoryPeak()).contains(new Bytes(900));
        assertThat(usage(Optional.empty()).swapPeak()).contains(new Bytes(70));
        assertThat(readings.get(Figure.MEMORY_PEAK)).contains(new Bytes(1000));
    }

    @Test
    void aJobThatWasNeverSampledHasWhatItLeftAndWhatTheKernelCounted() throws IOException {
        Files.writeString(folder.resolve("pids.peak"), "1");
        assertThat(usage(Optional.of(memory(5, 0))).memoryPeak()).isEmpty();
        MeasuredUsage usage = usage(Optional.of(memory(5, 300)));
        assertThat(usage.memoryPeak()).contains(new Bytes(300));
        assertThat(usage.get(Figure.SHARED_MEMORY_LEFT)).contains(new Bytes(300));
        assertThat(usage.get(Figure.PROCESSES_PEAK)).contains(1L);
    }

    @Test
    void everyTypeOfFigureIsReadBackFromAReport() throws IOException {
        Files.writeString(folder.resolve("memory.numa_stat"), "anon N0=600 N1=400");
        sample(1, 1000, Set.of(1));
        MeasuredUsage usage = usage(Optional.empty())
                .with(Figure.WALL_TIME, Optional.of(Duration.ofMillis(1500)))
                .with(Figure.MEMORY_LOCAL_SHARE, Optional.of(0.6));
        JsonObject stored = JsonObject.parse(usage.toJson().toLine());
        for (Figure<?> figure : Figure.all()) {
            assertThat(figure.readFrom(stored)).as(figure.key()).isEqualTo(usage.get(figure));
        }
    }

    private void sample(int secondsSinceLast, long anonymous, Set<Integer> pids) {
        readings.beginSample(Duration.ofSeconds(secondsSinceLast));
        memoryFigures().sample(pids, memory(anonymous, 0), readings);
        processFigures().sample(pids, readings);
    }

    private MeasuredUsage usage(Optional<MemorySample> left) {
        Readings all = readings.copy();
        memoryFigures().complete(left, all);
        processFigures().complete(all);
        return all.toUsage(Optional.empty());
    }

    private MemoryFigures memoryFigures() {
        return new MemoryFigures(CgroupMemory.of(cgroup(), new LimitFiles(Map.of())));
    }

    private ProcessFigures processFigures() {
        return new ProcessFigures(new CgroupPids(cgroup(), new LimitFiles(Map.of()), 0), 0);
    }

    private CgroupDir cgroup() {
        return new CgroupDir(folder, Mechanism.CGROUP_V2);
    }

    private static MemorySample memory(long anonymous, long shared) {
        return new MemorySample(
                new Bytes(anonymous), Optional.of(new Bytes(shared)), Bytes.ZERO, Optional.empty(), Optional.empty());
    }
}
