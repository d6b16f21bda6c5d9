package org.jobfence.enforcer.internal.policy;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.jobfence.enforcer.Limits;
import org.jobfence.enforcer.Resource;
import org.jobfence.numa.Bytes;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** The clock is the run time that each step is given. */
class PolicyEngineTest {
    private static final Rule.Threshold TWO_CPUS = Rule.Threshold.of(Measure.CPUS, 2, "--cores 2");

    @ParameterizedTest
    @EnumSource(Rule.Action.class)
    void alwaysActsAtTheFirstReadingOverTheThresholdAndNotAtIt(Rule.Action action) {
        Rule rule = rule(Rule.When.ALWAYS, 0, action);
        PolicyEngine engine = engine(rule);
        assertThat(step(engine, 1, 2)).isEmpty();
        assertThat(engine.step(Duration.ofSeconds(2), new Seen(Optional.of(2.5), Optional.empty())))
                .containsExactly(new Violation(
                        rule, Duration.ofSeconds(2), 2.5, "its CPU use was 2.5 CPUs, over 2 CPUs (--cores 2)", true));
        assertThat(step(engine, 3, 9)).isEmpty();
    }

    @Test
    void theNextEnforcerSuspendsInALaterEpisode() {
        Rule rule = rule(Rule.When.ALWAYS, 0, Rule.Action.SUSPEND);
        PolicyEngine next = new PolicyEngine(List.of(rule), step(engine(rule), 1, 3));
        assertThat(step(next, 2, 1)).isEmpty();
        assertThat(step(next, 3, 3)).hasSize(1);
    }

    @Test
    void theNextEnforcerEndsAJobWhoseCancellationWasOnlyRecorded() {
        Rule rule = Rule.limit(TWO_CPUS);
        PolicyEngine next = new PolicyEngine(List.of(rule), step(engine(rule), 1, 3));
        assertThat(step(next, 2, 3)).hasSize(1);
    }

    @Test
    void whatIsNotMeasuredBreaksNoRule() {
        PolicyEngine engine = engine(Rule.limit(TWO_CPUS));
        assertThat(engine.step(Duration.ofHours(1), new Seen(Optional.empty(), Optional.of(Measure.CPUS))))
                .isEmpty();
    }

    @Test
    void anExtendedViolationCountsFromTheFirstReadingThatIsOver() {
        PolicyEngine engine = engine(rule(Rule.When.EXTENDED_VIOLATION, 300, Rule.Action.CANCEL));
        assertThat(step(engine, 1000, 3)).isEmpty();
        assertThat(step(engine, 1299, 3)).isEmpty();
        assertThat(step(engine, 1300, 3))
                .extracting(Violation::evidence)
                .containsExactly("its CPU use was 3 CPUs, over 2 CPUs (--cores 2) for 5 min in all");
    }

    @Test
    void episodesAddUpAndTheTimeBetweenThemDoesNot() {
        PolicyEngine engine = engine(rule(Rule.When.EXTENDED_VIOLATION, 60, Rule.Action.REQUEUE));
        assertThat(step(engine, 0, 3)).isEmpty();
        assertThat(step(engine, 40, 3)).isEmpty();
        assertThat(step(engine, 41, 1)).isEmpty();
        assertThat(step(engine, 5000, 3)).isEmpty();
        assertThat(step(engine, 5019, 3)).isEmpty();
        assertThat(step(engine, 5020, 3)).extracting(Violation::at).containsExactly(Duration.ofSeconds(5020));
    }

    @Test
    void blockedWorkloadOnlyWaitsUntilTheNodeIsShortOfTheSameThing() {
        PolicyEngine engine = engine(rule(Rule.When.BLOCKED_WORKLOAD_ONLY, 0, Rule.Action.CANCEL));
        assertThat(step(engine, 1, 3)).isEmpty();
        assertThat(stepShortOf(Measure.MEMORY, engine, 2, 3)).isEmpty();
        assertThat(stepShortOf(Measure.CPUS, engine, 3, 2)).isEmpty();
        assertThat(stepShortOf(Measure.CPUS, engine, 4, 3))
                .extracting(Violation::evidence)
                .containsExactly("its CPU use was 3 CPUs, over 2 CPUs (--cores 2) while the node was short");
    }

    @Test
    void aTrialPeriodIsRunTimeAndMustHavePassed() {
        PolicyEngine engine = engine(rule(Rule.When.AFTER_TRIAL, 120, Rule.Action.CANCEL));
        assertThat(step(engine, 120, 3)).isEmpty();
        assertThat(step(engine, 121, 3)).hasSize(1);
    }

    @ParameterizedTest
    @CsvSource({"NOTIFY, 0", "SUSPEND, 1", "REQUEUE, 0", "CANCEL, 0"})
    void onlyASuspensionIsRepeatedInALaterEpisode(Rule.Action action, int repeats) {
        PolicyEngine engine = engine(rule(Rule.When.ALWAYS, 0, action));
        assertThat(step(engine, 1, 3)).hasSize(1);
        assertThat(step(engine, 2, 1)).isEmpty();
        assertThat(step(engine, 3, 3)).hasSize(repeats);
    }

    @Test
    void aJobThatWasLetGoIsSuspendedAgainWhenTheNodeIsShortAgain() {
        Rule rule = rule(Rule.When.BLOCKED_WORKLOAD_ONLY, 0, Rule.Action.SUSPEND);
        PolicyEngine engine = engine(rule);
        assertThat(stepShortOf(Measure.CPUS, engine, 1, 3)).hasSize(1);
        assertThat(stepShortOf(Measure.CPUS, engine, 1, 3)).isEmpty();
        engine.rearm(rule);
        assertThat(step(engine, 2, 3)).isEmpty();
        assertThat(stepShortOf(Measure.CPUS, engine, 3, 3)).hasSize(1);
    }

    @Test
    void aSoftAndAHardRuleEachKeepTheirOwnTime() {
        Rule soft = rule(Rule.When.EXTENDED_VIOLATION, 10, Rule.Action.NOTIFY);
        Rule hard = new Rule(
                TWO_CPUS.times(2, ""),
                Rule.When.EXTENDED_VIOLATION,
                Duration.ofSeconds(10),
                Rule.Action.CANCEL,
                "",
                true);
        PolicyEngine engine = engine(soft, hard);
        assertThat(step(engine, 0, 3)).isEmpty();
        assertThat(step(engine, 10, 3)).extracting(Violation::rule).containsExactly(soft);
        assertThat(step(engine, 20, 5)).isEmpty();
        assertThat(step(engine, 30, 5)).extracting(Violation::rule).containsExactly(hard);
    }

    @Test
    void theMildestActionComesFirst() {
        PolicyEngine engine = engine(
                rule(Rule.When.ALWAYS, 0, Rule.Action.CANCEL),
                rule(Rule.When.ALWAYS, 0, Rule.Action.NOTIFY),
                rule(Rule.When.ALWAYS, 0, Rule.Action.REQUEUE),
                rule(Rule.When.ALWAYS, 0, Rule.Action.SUSPEND));
        assertThat(step(engine, 1, 3))
                .extracting(violation -> violation.rule().action())
                .containsExactly(Rule.Action.NOTIFY, Rule.Action.SUSPEND, Rule.Action.REQUEUE, Rule.Action.CANCEL);
    }

    @Test
    void onlyRequeueAndCancelEndAJob() {
        assertThat(Rule.Action.values())
                .filteredOn(Rule.Action::ends)
                .containsExactly(Rule.Action.REQUEUE, Rule.Action.CANCEL);
    }

    @Test
    void theNextEnforcerDoesNotRepeatANotice() {
        Rule notice = rule(Rule.When.ALWAYS, 0, Rule.Action.NOTIFY);
        Rule limit = Rule.limit(TWO_CPUS.times(2, ""));
        PolicyEngine next = new PolicyEngine(List.of(notice, limit), step(engine(notice, limit), 1, 3));
        assertThat(step(next, 2, 5)).extracting(Violation::rule).containsExactly(limit);
    }

    @Test
    void ofTheEnforcedLimitsOnlyThoseOnDiskBecomeRules() {
        Limits limits = Limits.NONE.with(Resource.MEMORY, new Bytes(100), "--mem");
        assertThat(Terms.NONE.rulesWith(limits)).isEmpty();
        assertThat(Terms.NONE.rulesWith(limits.with(Resource.SCRATCH, new Bytes(200), "--scratch")))
                .containsExactly(Rule.limit(Rule.Threshold.of(Measure.SCRATCH, 200, "--scratch")));
        assertThat(Terms.NONE.rulesWith(limits.with(Resource.WRITE_LIMIT, new Bytes(300), "--write-limit")))
                .containsExactly(Rule.limit(Rule.Threshold.of(Measure.WRITTEN, 300, "--write-limit")));
    }

    @Test
    void observingMakesRulesOfTheLimitsThatTheFenceWouldHaveHeld() {
        Limits stated = Limits.NONE
                .with(Resource.MEMORY, new Bytes(100), "--mem")
                .with(Resource.CPU_TIME, Duration.ofSeconds(7), "--cpu-time")
                .with(Resource.WALL_TIME, Duration.ofMillis(1500), "--time")
                .with(Resource.PROCESSES, 9, "--pids");
        Rule notice = rule(Rule.When.ALWAYS, 0, Rule.Action.NOTIFY);
        Terms terms = new Terms(List.of(notice), CpuLoad.Smoothing.OF_PBS, Optional.of(stated), true);
        assertThat(terms.rulesWith(Limits.NONE))
                .containsExactlyInAnyOrder(
                        notice,
                        Rule.limit(Rule.Threshold.of(Measure.MEMORY, 100, "--mem")),
                        Rule.limit(Rule.Threshold.of(Measure.CPU_TIME, 7, "--cpu-time")),
                        Rule.limit(Rule.Threshold.of(Measure.WALL_TIME, 1.5, "--time")),
                        Rule.limit(Rule.Threshold.of(Measure.PROCESSES, 9, "--pids")));
    }

    private static Rule rule(Rule.When when, int seconds, Rule.Action action) {
        return new Rule(TWO_CPUS, when, Duration.ofSeconds(seconds), action, "a policy", true);
    }

    private static PolicyEngine engine(Rule... rules) {
        return new PolicyEngine(List.of(rules), List.of());
    }

    private static List<Violation> step(PolicyEngine engine, int second, double cpus) {
        return engine.step(Duration.ofSeconds(second), new Seen(Optional.of(cpus), Optional.empty()));
    }

    private static List<Violation> stepShortOf(Measure lacking, PolicyEngine engine, int second, double cpus) {
        return engine.step(Duration.ofSeconds(second), new Seen(Optional.of(cpus), Optional.of(lacking)));
    }

    private record Seen(Optional<Double> value, Optional<Measure> lacking) implements PolicyEngine.Readings {
        @Override
        public Optional<Double> of(Rule.Threshold threshold) {
            return value;
        }

        @Override
        public boolean isNodeShortOf(Measure measure) {
            return lacking.equals(Optional.of(measure));
        }
    }
}
