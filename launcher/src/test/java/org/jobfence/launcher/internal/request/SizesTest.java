package org.jobfence.launcher.internal.request;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.Locale;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.constraints.LongRange;
import org.jobfence.numa.Bytes;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SizesTest {
    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            ignoreLeadingAndTrailingWhitespace = false,
            value = {
                "4G|4294967296",
                "4gb|4294967296",
                "4 GiB|4294967296",
                "4Gi|4294967296",
                " 4\u00a0GB\t|4294967296",
                "4 gigabytes|4294967296",
                "1.5g|1610612736",
                ".5M|524288",
                "512B|512",
                "1 kibibyte|1024",
                "0|0",
                "0.0001k|1",
                "007K|7168",
                "7E|8070450532247928832"
            })
    void readsEveryUsualSpelling(String typed, long bytes) {
        assertThat(Sizes.parse(typed)).isEqualTo(new Bytes(bytes));
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "4096|needs a unit", "1,5G|comma", "-1G|negative", "8E|too large", "99999999999999999999T|too large",
                        "G|not a size",
                "''|not a size", "4GG|not a size", "1e3M|not a size", "4 gigs|not a size", "1.G|not a size",
                        "\u0664G|not a size"
            })
    void namesWhatIsWrong(String typed, String cause) {
        assertThatThrownBy(() -> Sizes.parse(typed))
                .isInstanceOf(IllegalArgumentException.class)
                .hasMessageContaining(cause);
    }

    @Test
    void refusesAHugeValueBeforeReadingIt() {
        assertThatThrownBy(() -> Sizes.parse("9".repeat(100_000) + "G")).hasMessageContaining("at most 64 characters");
    }

    @Property(seed = "1")
    void spellingReadsBackExactly(
            @ForAll @LongRange(max = 1L << 22) long count, @ForAll @IntRange(max = 40) int shift) {
        Bytes size = new Bytes(count << shift);
        assertThat(Sizes.parse(Sizes.spell(size))).isEqualTo(size);
        assertThat(Sizes.parse(Sizes.spell(size).toLowerCase(Locale.ROOT))).isEqualTo(size);
    }
}
