package org.jobfence.enforcer.internal.ledger;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.jobfence.enforcer.Limits;
import org.jobfence.enforcer.Resource;
import org.jobfence.enforcer.internal.io.Flow;
import org.jobfence.enforcer.internal.io.IoCounters;
import org.jobfence.enforcer.internal.io.IoFigures;
import org.jobfence.enforcer.internal.io.Traffic;
import org.jobfence.enforcer.internal.json.JsonObject;
import org.jobfence.enforcer.internal.policy.CpuLoad;
import org.jobfence.enforcer.internal.policy.Measure;
import org.jobfence.enforcer.internal.policy.Rule;
import org.jobfence.enforcer.internal.policy.Terms;
import org.jobfence.enforcer.internal.policy.Violation;
import org.jobfence.numa.Bytes;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What the next enforcer finds of a job's terms and conduct. */
class StandingTest {
    private static final Rule SUSPEND = new Rule(
            new Rule.Threshold(Measure.WRITTEN, Optional.of("/mnt/a \"b\""), 0x1p40 + 1, "--write-limit"),
            Rule.When.EXTENDED_VIOLATION,
            Duration.ofMillis(90_500),
            Rule.Action.SUSPEND,
            "DISK (site.toml)",
            true);
    // A rule is known again by equality, so its threshold must come back to the last bit.
    private static final Rule LIMIT = Rule.limit(Rule.Threshold.of(Measure.CPU_BURST, 0.1 + 0.2, "--cores 1"));

    @Test
    void anEntryOfFormatOneHasNoTermsAndACleanStanding() throws IOException {
        Entry entry = formatOne();
        assertThat(entry.holder().terms()).isEqualTo(Terms.NONE);
        assertThat(entry.standing()).isEqualTo(Standing.NONE);
        assertThat(entry.scratch()).isEmpty();
        assertThat(entry.statedLimits().get(Resource.MEMORY)).contains(Bytes.gibibytes(8));
        assertThat(stored(entry).holder().terms()).isEqualTo(Terms.NONE);
        assertThat(stored(entry).standing()).isEqualTo(Standing.NONE);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void termsComeBackWhole(boolean observeOnly) throws IOException {
        Terms terms = new Terms(
                List.of(SUSPEND, LIMIT),
                new CpuLoad.Smoothing(0.7, 0.2, Duration.ofMillis(1500), 2.5),
                Optional.of(Limits.NONE.with(Resource.MEMORY, Bytes.gibibytes(4), "--mem 4G")),
                observeOnly);
        Entry again = stored(withTerms(formatOne(), terms));
        assertThat(again.holder().terms().rules()).containsExactly(SUSPEND, LIMIT);
        assertThat(again.holder().terms().smoothing()).isEqualTo(terms.smoothing());
        assertThat(again.holder().terms().observeOnly()).isEqualTo(observeOnly);
        assertThat(again.statedLimits().get(Resource.MEMORY)).contains(Bytes.gibibytes(4));
        assertThat(again.statedLimits().origin(Resource.MEMORY)).contains("--mem 4G");
        assertThat(again.limits().get(Resource.MEMORY)).contains(Bytes.gibibytes(8));
    }

    @Test
    void aStandingComesBackWhole() throws IOException {
        IoFigures io = new IoFigures(
                Optional.of(traffic(1)),
                Optional.of(traffic(3)),
                Optional.of(List.of(new Flow("/home", "nfs4", "0:52", traffic(1L << 60), traffic(5)))),
                Optional.of(List.of()),
                traffic(7),
                traffic(9));
        Standing standing = Standing.of(Optional.of(new IoCounters(traffic(11), traffic(13), new Bytes(15))))
                .withDeparted(new IoCounters(traffic(17), traffic(19), new Bytes(21)))
                .withUse(io, Optional.of(Bytes.mebibytes(3)))
                .with(violation(LIMIT, 1).unenforced())
                .with(violation(SUSPEND, 2))
                .withHold(Optional.of(violation(SUSPEND, 2)));
        Standing again = stored(formatOne().withStanding(standing)).standing();
        assertThat(again).isEqualTo(standing);
        assertThat(again.violations()).extracting(Violation::enforced).containsExactly(false, true);
    }

    @Test
    void ofManyViolationsTheFirstOnesAndTheLastAreKept() {
        Standing standing = Standing.NONE;
        for (int second = 1; second <= 100; second++) {
            standing = standing.with(violation(SUSPEND, second));
        }
        assertThat(standing.violations())
                .extracting(violation -> violation.at().toSeconds())
                .hasSize(32)
                .startsWith(1L, 2L)
                .endsWith(31L, 100L);
    }

    private static Violation violation(Rule rule, int second) {
        return new Violation(rule, Duration.ofSeconds(second), 2.75, "it was over", true);
    }

    private static Traffic traffic(long read) {
        return new Traffic(new Bytes(read), new Bytes(read + 1));
    }

    private static Entry withTerms(Entry entry, Terms terms) {
        Holder old = entry.holder();
        return entry.withHolder(new Holder(
                old.key(),
                old.command(),
                old.realm(),
                old.front(),
                old.enforcer(),
                old.byAgent(),
                old.enclosing(),
                old.arrived(),
                old.labels(),
                terms));
    }

    private static Entry stored(Entry entry) throws IOException {
        return EntryJson.read(JsonObject.parse(EntryJson.write(entry).toLine()));
    }

    private static Entry formatOne() throws IOException {
        try (InputStream in = StandingTest.class.getResourceAsStream("/entry-format-1.json")) {
            return EntryJson.read(JsonObject.parse(in.readAllBytes()));
        }
    }
}
