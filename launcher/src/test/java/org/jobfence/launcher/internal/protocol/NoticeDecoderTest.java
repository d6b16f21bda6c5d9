package org.jobfence.launcher.internal.protocol;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.jobfence.launcher.internal.protocol.Notices.decode;

import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.CharRange;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.constraints.Size;
import net.jqwik.api.constraints.StringLength;
import org.jobfence.enforcer.internal.kernel.MonotonicTime;
import org.jobfence.enforcer.internal.outcome.ExitStatus;
import org.jobfence.launcher.internal.text.ByteString;
import org.jobfence.numa.Bytes;
import org.junit.jupiter.api.Test;

class NoticeDecoderTest {
    @Property(seed = "5")
    void argumentsArriveByteForByteHoweverTheStreamIsCut(
            @ForAll @Size(max = 8) List<@StringLength(max = 20) @CharRange(from = 1, to = 255) String> words,
            @ForAll @IntRange(min = 1, max = 40) int cut)
            throws ProtocolException {
        List<ByteString> argv = words.stream().map(ByteString::new).toList();
        assertThat(decode(hello(Protocol.VERSION, argv), cut))
                .containsExactly(new Notice.Hello(
                        false, argv, List.of(ByteString.of("A=b")), false, false, false, false, false, false));
    }

    @Property(seed = "6", tries = 20_000)
    void aDamagedStreamGivesNoticesOrARefusalAndNothingElse(@ForAll Random random) {
        byte[] stream = random.nextBoolean()
                ? hello(Protocol.VERSION, List.of(ByteString.of("jobfence"), ByteString.of("run")))
                : new Order(1 + random.nextInt(Protocol.KEYS))
                        .number(random.nextInt())
                        .number(0)
                        .number(random.nextInt())
                        .number(9)
                        .number(0)
                        .toBytes()
                        .array();
        for (int flips = random.nextInt(4); flips > 0; flips--) {
            stream[random.nextInt(stream.length)] =
                    (byte) (random.nextBoolean() ? random.nextInt() : random.nextInt(3) - 1);
        }
        try {
            assertThat(decode(stream, 1 + random.nextInt(64)))
                    .allSatisfy(notice -> assertThat(notice.toString()).isNotEmpty());
        } catch (ProtocolException refusal) {
            assertThat(refusal).message().isNotBlank();
        }
    }

    @Test
    void refusesAnOversizedMessageFromItsHeaderAlone() {
        assertThatThrownBy(() -> decode(new byte[] {0x7f, 0, 0, 0, Protocol.HELLO}, 5))
                .hasMessageContaining("over the limit of 8388608");
        assertThatThrownBy(() -> decode(new byte[] {0, 0, 1, 0, Protocol.ENDED}, 5))
                .hasMessageContaining("over the limit of 64");
    }

    @Test
    void namesBothVersions() {
        assertThatThrownBy(() -> decode(hello(99, List.of()), 99))
                .hasMessageContainingAll("speaks protocol 99", "speaks 1");
    }

    @Test
    void theHeldPidIsTheKernelsNotTheMessages() throws ProtocolException {
        assertThat(decode(
                        new Order(Protocol.HELD)
                                .number(0)
                                .number(0)
                                .number(0)
                                .number(1)
                                .toBytes()
                                .array(),
                        99))
                .containsExactly(new Notice.Held(4711, 0, 0, 0));
    }

    @Test
    void aVariableIsFoundByItsWholeName() throws ProtocolException {
        Notice.Hello hello =
                (Notice.Hello) decode(hello(Protocol.VERSION, List.of()), 99).get(0);
        assertThat(hello.variable("A")).contains(ByteString.of("b"));
        assertThat(List.of("", "a", "A=b", "AB")).noneMatch(hello::hasVariable);
    }

    @Test
    void theTimeOfAnExitIsOptional() throws ProtocolException {
        Order fromRelease = new Order(Protocol.ENDED)
                .number(0)
                .number(0)
                .number(0)
                .number(0)
                .number(7);
        assertThat(decode(fromRelease.toBytes().array(), 99))
                .containsExactly(new Notice.Ended(
                        new ExitStatus.Exited(0), Duration.ZERO, Duration.ofMillis(7), Optional.empty(), Bytes.ZERO));
        Order withTime = new Order(Protocol.ENDED)
                .number(0)
                .number(0)
                .number(0)
                .number(0)
                .number(7)
                .number(1)
                .number(5);
        assertThat(((Notice.Ended) decode(withTime.toBytes().array(), 99).get(0)).at())
                .contains(new MonotonicTime(((1L << 32) + 5) * 1_000_000));
        assertThat(((Notice.Ended) decode(withTime.number(2048).toBytes().array(), 99)
                                .get(0))
                        .largestReaped())
                .isEqualTo(Bytes.mebibytes(2));
    }

    private static byte[] hello(int version, List<ByteString> argv) {
        return new Order(Protocol.HELLO)
                .number(version)
                .number(0)
                .strings(argv)
                .strings(List.of(ByteString.of("A=b")))
                .toBytes()
                .array();
    }
}
