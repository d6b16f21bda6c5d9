package org.jobfence.enforcer.internal.usage;

import static org.assertj.core.api.Assertions.assertThat;
import static org.jobfence.numa.Bytes.mebibytes;

import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import org.jobfence.enforcer.internal.control.MemorySample;
import org.jobfence.enforcer.internal.control.Paging;
import org.jobfence.enforcer.internal.kernel.CurrentProcess;
import org.jobfence.numa.Bytes;
import org.junit.jupiter.api.Test;

/** All sizes are in MiB, and faults in the MiB of their pages. */
class NeedEstimateTest {
    private static final Duration RUN = Duration.ofSeconds(10);

    private final NeedEstimate estimate = new NeedEstimate();
    private long held = 10;
    private long cache;
    private long active;
    private long dirty;
    private long mapped;
    private long pageTables;
    private long kernelPeak;
    private long processPeak;
    private long ownFaults = 10;
    private long faultsOfExited;
    private long hugeFaults;
    private boolean atLimit;

    @Test
    void streamedCacheIsNotNeeded() {
        for (cache = 0; cache < 5000; cache += 1000) {
            sample();
        }
        assertThat(need()).isEqualTo(10);
    }

    @Test
    void spikeBelowAnEarlierPeakOfCacheShowsInTheProcessesPeak() {
        afterDeletedFile();
        processPeak = 160;
        ownFaults += 150;
        sample();
        assertThat(need()).isEqualTo(160);
    }

    @Test
    void childrenThatCameAndWentShowInTheFaults() {
        afterDeletedFile();
        faultsOfExited = 150;
        sample();
        assertThat(need()).isEqualTo(160);
    }

    @Test
    void hugePagesOfChildrenThatCameAndWentCountInFull() {
        afterDeletedFile();
        faultsOfExited = 1;
        hugeFaults = 75;
        sample();
        assertThat(need()).isGreaterThanOrEqualTo(160);
    }

    @Test
    void whatAProcessHadBeyondTheKernelsPeakIsFilesThatAnotherCgroupCached() {
        sample();
        assertThat(estimate.need(RUN, Bytes.ZERO, mebibytes(58), () -> false))
                .isEqualTo(new NeedEstimate.Need(mebibytes(58), mebibytes(48)));
    }

    @Test
    void hugePagesOfOthersAreNoSpike() {
        afterDeletedFile();
        hugeFaults = 75;
        sample();
        assertThat(need()).isEqualTo(10);
    }

    @Test
    void faultsCountNoHigherThanTheKernelsPeak() {
        kernelPeak = 40;
        faultsOfExited = 5000;
        sample();
        assertThat(need()).isEqualTo(40);
    }

    @Test
    void spikeThatEvictedCacheAtTheLimitCountsThoughTheCacheIsBack() {
        held = 100;
        cache = 200;
        sample();
        faultsOfExited = 80;
        sample();
        assertThat(need()).isEqualTo(100);
        atLimit = true;
        assertThat(need()).isEqualTo(180);
    }

    @Test
    void manySmallProcessesAtTheLimitCountAsOne() {
        cache = 2000;
        atLimit = true;
        sample();
        faultsOfExited = 500;
        sample();
        assertThat(need()).isEqualTo(20);
    }

    @Test
    void livingProcessThatFreesAndAllocatesIsNoSpike() {
        afterDeletedFile();
        ownFaults += 400;
        sample();
        assertThat(need()).isEqualTo(10);
    }

    @Test
    void tmpfsFileBetweenSamplesShowsInTheKernelsPeak() {
        cache = 100;
        sample();
        kernelPeak = 410;
        sample();
        assertThat(need()).isEqualTo(310);
    }

    @Test
    void kernelMemoryCountsOnV1() {
        afterDeletedFile();
        pageTables = 40;
        sample();
        assertThat(need()).isEqualTo(50);
    }

    @Test
    void mappedFilesCountThoughTheCgroupWasNotCharged() {
        mapped = 100;
        sample();
        assertThat(estimate.need(RUN, Bytes.ZERO, Bytes.ZERO, () -> atLimit))
                .isEqualTo(new NeedEstimate.Need(mebibytes(110), mebibytes(100)));
    }

    @Test
    void reusedCacheCountsOnlyForAJobThatReadsMuch() {
        cache = 300;
        active = 200;
        sample();
        assertThat(estimate.need(Duration.ofHours(1), mebibytes(400), Bytes.ZERO, () -> atLimit)
                        .all())
                .isEqualTo(mebibytes(10));
        assertThat(estimate.need(RUN, mebibytes(400), Bytes.ZERO, () -> atLimit).all())
                .isEqualTo(mebibytes(210));
    }

    @Test
    void dirtyPagesCountOnlyIfWaitingForThemWouldShow() {
        cache = 1000;
        dirty = 1000;
        sample();
        assertThat(need()).isBetween(800L, 850L);
        assertThat(estimate.need(Duration.ofHours(1), Bytes.ZERO, Bytes.ZERO, () -> atLimit)
                        .all())
                .isEqualTo(mebibytes(10));
    }

    @Test
    void jobThatWasNeverSampledNeededItsLargestProcess() {
        assertThat(estimate.need(RUN, Bytes.ZERO, mebibytes(70), () -> atLimit).all())
                .isEqualTo(mebibytes(70));
    }

    @Test
    void polledProcessThatExitsInTheMiddleOfASampleCountsOnce() {
        estimate.add(new NeedEstimate.Reading(
                new MemorySample(mebibytes(38), Optional.empty(), Bytes.ZERO, Optional.empty(), Optional.empty()),
                Optional.empty(),
                Bytes.ZERO,
                Map.of(),
                Bytes.ZERO,
                OptionalLong.empty()));

        assertThat(estimate.need(RUN, Bytes.ZERO, mebibytes(41), () -> atLimit).all())
                .isEqualTo(mebibytes(41));
    }

    private void afterDeletedFile() {
        cache = 500;
        sample();
        cache = 0;
        sample();
    }

    private void sample() {
        kernelPeak = Math.max(kernelPeak, held + cache);
        processPeak = Math.max(processPeak, held + mapped);
        estimate.add(new NeedEstimate.Reading(
                new MemorySample(
                        mebibytes(held),
                        Optional.empty(),
                        Bytes.ZERO,
                        Optional.of(mebibytes(cache)),
                        Optional.empty(),
                        Optional.of(new Paging(
                                mebibytes(active),
                                mebibytes(dirty),
                                Bytes.ZERO,
                                pages(ownFaults + faultsOfExited),
                                0,
                                OptionalLong.empty(),
                                OptionalLong.empty()))),
                Optional.of(mebibytes(kernelPeak)),
                mebibytes(pageTables),
                Map.of(
                        2,
                        new ResidentMemory(
                                mebibytes(held + mapped),
                                mebibytes(processPeak),
                                mebibytes(mapped),
                                1,
                                pages(ownFaults))),
                mebibytes(mapped),
                OptionalLong.of(hugeFaults)));
    }

    private long need() {
        return estimate.need(RUN, Bytes.ZERO, Bytes.ZERO, () -> atLimit).all().count() >> 20;
    }

    private static long pages(long size) {
        return mebibytes(size).count() / CurrentProcess.PAGE.count();
    }
}
