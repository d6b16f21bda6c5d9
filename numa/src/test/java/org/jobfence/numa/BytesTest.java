package org.jobfence.numa;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.LongRange;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class BytesTest {
    @ParameterizedTest
    @CsvSource({
        "0, 0 B",
        "1023, 1023 B",
        "1024, 1 KiB",
        "1536, 1.5 KiB",
        "1048575, 1 MiB",
        "67108864, 64 MiB",
        "9223372036854775807, 8 EiB"
    })
    void printsForPeople(long count, String text) {
        assertThat(new Bytes(count)).hasToString(text);
    }

    @Test
    void unitsAreBinary() {
        assertThat(Bytes.gibibytes(1))
                .isEqualTo(Bytes.mebibytes(1024))
                .isEqualTo(Bytes.kibibytes(1 << 20))
                .hasSameHashCodeAs(new Bytes(1L << 30));
    }

    @Test
    void refusesWhatIsNoSize() {
        assertThatIllegalArgumentException().isThrownBy(() -> new Bytes(-1));
        assertThatThrownBy(() -> Bytes.gibibytes(1L << 34)).isInstanceOf(ArithmeticException.class);
    }

    @Property(seed = "1", tries = 200)
    void arithmeticSaturates(@ForAll @LongRange(min = 0) long a, @ForAll @LongRange(min = 0) long b) {
        assertThat(new Bytes(a).plus(new Bytes(b)).count()).isEqualTo(a > Long.MAX_VALUE - b ? Long.MAX_VALUE : a + b);
        assertThat(new Bytes(a).minus(new Bytes(b)).count()).isEqualTo(a > b ? a - b : 0);
    }

    @Property(seed = "1", tries = 200)
    void ordersByCount(@ForAll @LongRange(min = 0) long a, @ForAll @LongRange(min = 0) long b) {
        assertThat(new Bytes(a).exceeds(new Bytes(b))).isEqualTo(a > b);
        assertThat(new Bytes(a).compareTo(new Bytes(b))).isEqualTo(Long.compare(a, b));
        assertThat(new Bytes(a).min(new Bytes(b)).count()).isEqualTo(Math.min(a, b));
        assertThat(new Bytes(a).max(new Bytes(b)).count()).isEqualTo(Math.max(a, b));
    }
}
