package org.jobfence.enforcer.internal.job;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import org.jobfence.enforcer.internal.kernel.Moment;
import org.jobfence.numa.Bytes;
import org.junit.jupiter.api.Test;

class TrendTest {
    private final Trend trend = new Trend();

    @Test
    void oneReadingIsNoGrowth() {
        assertThat(trend.perSecond()).isZero();
        assertThat(trend.recent()).isEqualTo(Bytes.ZERO);
        add(0, 5000);
        assertThat(trend.perSecond()).isZero();
    }

    @Test
    void onlyTheLastThreeSecondsCount() {
        add(0, 0);
        add(1000, 9000);
        add(2000, 9000);
        add(3000, 9000);
        assertThat(trend.perSecond()).isEqualTo(3000);
        add(4000, 9300);
        assertThat(trend.recent()).isEqualTo(new Bytes(300));
        assertThat(trend.perSecond()).isEqualTo(100);
    }

    @Test
    void readingsThatAreFarApartStillGiveARate() {
        add(0, 0);
        add(60_000, 600);
        assertThat(trend.perSecond()).isEqualTo(10);
    }

    @Test
    void oneQuickWriteIsSpreadOverASecond() {
        add(0, 0);
        add(10, 500);
        assertThat(trend.perSecond()).isEqualTo(500);
    }

    @Test
    void shrinkingIsNoGrowth() {
        add(0, 500);
        add(1000, 100);
        assertThat(trend.perSecond()).isZero();
    }

    private void add(long millis, long bytes) {
        trend.add(new Moment(Duration.ofMillis(millis).toNanos()), new Bytes(bytes));
    }
}
