package org.jobfence.launcher.internal.request;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.time.Duration;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.constraints.LongRange;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class DurationsTest {
    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "90|90000",
                "90s|90000",
                "1h30m|5400000",
                "1H 30M|5400000",
                "01:30:00|5400000",
                "1.5h|5400000",
                "90 min|5400000",
                "1 hour 30 minutes|5400000",
                "100:00:00|360000000",
                "1-12:00:00|129600000",
                "2d|172800000",
                "1w|604800000",
                "500ms|500",
                "0.5|500",
                "0:0:1.25|1250"
            })
    void readsEveryUsualSpelling(String typed, long millis) {
        assertThat(Durations.parse(typed)).isEqualTo(Duration.ofMillis(millis));
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "3:30|hours and minutes to LSF",
                "1h30|not a time",
                "30m1h|not a time",
                "1h1h|not a time",
                "1:60:00|not a time",
                "''|not a time",
                "h|not a time",
                "1 m min|not a time",
                "-5|negative",
                "1,5h|comma",
                "999999999999d|too long"
            })
    void namesWhatIsWrong(String typed, String cause) {
        assertThatThrownBy(() -> Durations.parse(typed))
                .isInstanceOf(IllegalArgumentException.class)
                .hasMessageContaining(cause);
    }

    @Property(seed = "2")
    void spellingReadsBackExactly(@ForAll @LongRange(max = 3_000_000_000_000L) long millis) {
        assertThat(Durations.parse(Durations.spell(Duration.ofMillis(millis))).toMillis())
                .isEqualTo(millis);
    }

    @Property(seed = "3")
    void theClockAgreesWithUnits(
            @ForAll @IntRange(max = 999) int hours,
            @ForAll @IntRange(max = 59) int minutes,
            @ForAll @IntRange(max = 59) int seconds) {
        assertThat(Durations.parse("%02d:%02d:%02d".formatted(hours, minutes, seconds)))
                .isEqualTo(Duration.ofHours(hours).plusMinutes(minutes).plusSeconds(seconds));
    }
}
