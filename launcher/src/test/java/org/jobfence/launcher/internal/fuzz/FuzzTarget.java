package org.jobfence.launcher.internal.fuzz;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.File;
import java.nio.file.Path;
import java.time.ZonedDateTime;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.Stream;
import org.jobfence.enforcer.FenceException;
import org.jobfence.launcher.internal.batch.JobScript;
import org.jobfence.launcher.internal.batch.Schedulers;
import org.jobfence.launcher.internal.config.ConfigSources;
import org.jobfence.launcher.internal.config.DefaultsAndCaps;
import org.jobfence.launcher.internal.config.SchedulerConfig;
import org.jobfence.launcher.internal.config.SiteConfig;
import org.jobfence.launcher.internal.health.CheckedNode;
import org.jobfence.launcher.internal.health.NhcPattern;
import org.jobfence.launcher.internal.health.nhc.NhcFile;
import org.jobfence.launcher.internal.protocol.Notices;
import org.jobfence.launcher.internal.protocol.ProtocolException;
import org.jobfence.launcher.internal.request.CommandName;
import org.jobfence.launcher.internal.request.LimitOption;
import org.jobfence.launcher.internal.request.PolicyParser;
import org.jobfence.launcher.internal.request.RelativeValues;
import org.jobfence.launcher.internal.request.RequestTemplate;
import org.jobfence.launcher.internal.request.RequestedLimits;
import org.jobfence.launcher.internal.request.Timestamps;
import org.jobfence.launcher.internal.scheduler.FakeJobEnvironment;
import org.jobfence.launcher.internal.scheduler.HostRequest;
import org.jobfence.launcher.internal.scheduler.SchedulerAdapter;
import org.jobfence.launcher.internal.scheduler.SchedulerContext;
import org.jobfence.launcher.internal.scheduler.SchedulerJobId;
import org.jobfence.launcher.internal.scheduler.lsf.Lsf;
import org.jobfence.launcher.internal.scheduler.pbs.Pbs;
import org.jobfence.launcher.internal.text.ByteString;
import org.jobfence.numa.Bytes;

/** The parsers, by the kind of input. Each must read any bytes or refuse them with a message; all else is a fault. */
enum FuzzTarget {
    /** The value of any option. */
    VALUE,
    /** What is typed after {@code --lsf} or {@code --pbs}. */
    REQUEST,
    SCRIPT,
    /** A job's variables, what its scheduler's commands print, and its files, with a form feed between them. */
    LISTING,
    NHC,
    POLICY,
    CONFIG,
    PROTOCOL;

    private static final ZonedDateTime NOW = ZonedDateTime.parse("2026-03-29T12:00+02:00[Europe/Berlin]");
    private static final CheckedNode NOWHERE = new CheckedNode(Optional.of(Path.of("/nonexistent")));
    private static final Path SITE = Path.of("/nonexistent/site.toml");
    private static final FakeJobEnvironment NO_JOB = new FakeJobEnvironment();
    private static final SchedulerContext TYPED = NO_JOB.context();

    /** One call of a parser. */
    private interface Reading {
        void run() throws FenceException, ProtocolException;
    }

    File[] keptInputs() {
        return new File("src/test/resources/fuzz", name().toLowerCase(Locale.ROOT)).listFiles();
    }

    void read(byte[] input) {
        ByteString bytes = new ByteString(new String(input, ISO_8859_1));
        String text = bytes.decoded();
        switch (this) {
            case VALUE -> readValue(text);
            case REQUEST -> {
                mayRefuse(() -> check(NO_JOB, Lsf.readTyped(TYPED, text)));
                mayRefuse(() -> check(NO_JOB, Pbs.readTyped(TYPED, text)));
            }
            case SCRIPT -> readScript(bytes);
            case LISTING -> readListing((text + "\f\f").split("\f", -1));
            case NHC -> {
                mayRefuse(() -> NhcFile.parse("the file", text, "n1", NOWHERE));
                mayRefuseValue(() -> NhcPattern.parse(text).test("n1"));
            }
            case POLICY -> mayRefuseValue(() -> PolicyParser.parse(text, "--policy", true));
            case CONFIG ->
                mayRefuse(() -> SiteConfig.of(new ConfigSources(SITE, List.of(new ConfigSources.Source(SITE, text)))));
            case PROTOCOL ->
                mayRefuse(() -> assertThat(Notices.decode(input, 7)).hasSameSizeAs(Notices.decode(input, 1 << 20)));
        }
    }

    private static void readValue(String text) {
        for (LimitOption option : LimitOption.values()) {
            mayRefuseValue(() -> {
                RequestedLimits requested = option.addTo(RequestedLimits.NOTHING, text, "the option");
                DefaultsAndCaps.apply(SiteConfig.DEFAULT, requested, TYPED.machine());
            });
        }
        mayRefuseValue(() -> RelativeValues.resolve(LimitOption.MEM, text, Optional.of(Bytes.mebibytes(100))));
        mayRefuseValue(() -> Timestamps.start(text, NOW));
        mayRefuseValue(() -> Timestamps.end(text, NOW));
        RequestTemplate.read(text).ifPresent(template -> template.fill(2, Bytes.mebibytes(100)));
    }

    private static void readScript(ByteString bytes) {
        CommandName.ofScript(bytes.decoded());
        mayRefuse(() -> {
            JobScript script = JobScript.of("job.sh", bytes, true, Optional.empty());
            check(NO_JOB, script.hostRequest(TYPED, 2));
            script.queueAndProject();
            script.variables(ByteString.of("/home"), 4);
            script.unsetVariables(name -> false);
            script.interpreter();
        });
    }

    private static void readListing(String[] parts) {
        FakeJobEnvironment environment = new FakeJobEnvironment().withCards(0, 1);
        parts[0].lines().filter(line -> line.contains("=")).forEach(line -> {
            String value = line.substring(line.indexOf('=') + 1);
            Stream.of("", "/lsf.conf", "/config").forEach(file -> environment.has(value + file, parts[2]));
            environment.set(line);
        });
        Stream.of("bjobs", "bhosts", "bread", "qstat", "pbsnodes", "qconf", "scontrol", "squeue")
                .forEach(command -> environment.has(command, parts[1]));
        SchedulerContext context = environment.context();
        for (SchedulerConfig.Name name : SchedulerConfig.Name.values()) {
            SchedulerAdapter scheduler = Schedulers.named(name);
            scheduler.nodeControl().list(context, "b");
            Optional<SchedulerJobId> job = scheduler.detect(context);
            if (job.isPresent()) {
                mayRefuse(() -> check(environment, scheduler.tighten(context, scheduler.read(context, job.get()))));
                scheduler.describe(context, job.get());
                scheduler.queueAndProject(context, job.get());
                scheduler.hostRole(context, job.get());
                scheduler.progress(context, job.get());
                scheduler.posted(context, job.get());
            }
        }
    }

    private static void check(FakeJobEnvironment environment, HostRequest request) throws FenceException {
        assertThat(environment.describe(request)).doesNotContain("=-");
    }

    private static void mayRefuse(Reading reading) {
        try {
            reading.run();
        } catch (FenceException | ProtocolException refusal) {
            assertThat(refusal.getMessage()).isNotBlank();
        }
    }

    /** A refusal must be jobfence's own, since those of Java's parsers would tell a user nothing. */
    private static void mayRefuseValue(Reading reading) {
        try {
            mayRefuse(reading);
        } catch (IllegalArgumentException refusal) {
            boolean isOurs = refusal.getStackTrace()[0].getClassName().startsWith("org.jobfence.");
            if (!isOurs || refusal.getMessage() == null) {
                throw refusal;
            }
        }
    }
}
