package org.jobfence.numa;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.Collections;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.Set;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class IdSetTest {
    @Test
    void readsAndWritesKernelLists() {
        assertThat(IdSet.parse(" 8, 0 - 3,2\n\0"))
                .containsExactly(0, 1, 2, 3, 8)
                .hasToString("0-3,8");
        assertThat(IdSet.parse("\n\0")).isEqualTo(IdSet.EMPTY).hasToString("");
        assertThat(IdSet.parse("0-65535").size()).isEqualTo(65536);
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "3-1|runs backwards", "1,,2|a number is missing", "1,|a number is missing", "-1|a number is missing",
                "1 2|is not a number", "0x3|is not a number", "1-2-3|is not a number", "65536|ids go up to 65535",
                "0-99999999999999999999|ids go up to 65535"
            })
    void saysWhatIsWrongWithAList(String list, String why) {
        assertThatIllegalArgumentException().isThrownBy(() -> IdSet.parse(list)).withMessageContainingAll(list, why);
    }

    @Test
    void refusesIdsOutOfRange() {
        assertThatIllegalArgumentException().isThrownBy(() -> IdSet.of(-1));
        assertThatIllegalArgumentException().isThrownBy(() -> IdSet.of(List.of(65536)));
        long[] mask = new long[1025];
        mask[1024] = 1;
        assertThatIllegalArgumentException().isThrownBy(() -> IdSet.fromMask(mask));
    }

    @Test
    void masksStartWithTheLowestWord() {
        assertThat(IdSet.of(0, 63, 65).toMask()).containsExactly(Long.MIN_VALUE + 1, 2);
        assertThat(IdSet.fromMask(new long[] {4, 0, 0})).isEqualTo(IdSet.of(2));
    }

    @Test
    void onlyTheEmptySetHasNoFirst() {
        assertThat(IdSet.of(70, 9).first()).isEqualTo(9);
        assertThatThrownBy(IdSet.EMPTY::first).isInstanceOf(NoSuchElementException.class);
    }

    @Property(seed = "1", tries = 200)
    void survivesEachOfItsForms(@ForAll Set<@IntRange(max = 300) Integer> ids) {
        IdSet set = IdSet.of(ids);
        assertThat(IdSet.parse(set.toString())).isEqualTo(set).hasSameHashCodeAs(set);
        assertThat(IdSet.fromMask(set.toMask())).isEqualTo(set);
        assertThat(set.toList()).isEqualTo(ids.stream().sorted().toList());
    }

    @Property(seed = "1", tries = 200)
    void behavesAsASet(@ForAll Set<@IntRange(max = 130) Integer> a, @ForAll Set<@IntRange(max = 130) Integer> b) {
        IdSet left = IdSet.of(a);
        IdSet right = IdSet.of(b);
        IdSet union = left.union(right);
        IdSet common = left.intersect(right);
        IdSet rest = left.minus(right);
        for (int id = -1; id <= 131; id++) {
            assertThat(union.contains(id)).isEqualTo(a.contains(id) || b.contains(id));
            assertThat(common.contains(id)).isEqualTo(a.contains(id) && b.contains(id));
            assertThat(rest.contains(id)).isEqualTo(a.contains(id) && !b.contains(id));
        }
        assertThat(left.containsAll(right)).isEqualTo(a.containsAll(b));
        assertThat(left.intersects(right)).isEqualTo(!Collections.disjoint(a, b));
        assertThat(left).isEqualTo(IdSet.of(a));
    }
}
