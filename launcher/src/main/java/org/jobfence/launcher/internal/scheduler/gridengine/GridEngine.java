package org.jobfence.launcher.internal.scheduler.gridengine;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jobfence.enforcer.FenceException;
import org.jobfence.enforcer.internal.kernel.ProcessId;
import org.jobfence.launcher.internal.config.SchedulerConfig;
import org.jobfence.launcher.internal.protocol.Program;
import org.jobfence.launcher.internal.protocol.RawText;
import org.jobfence.launcher.internal.scheduler.Allocation;
import org.jobfence.launcher.internal.scheduler.Bulletin;
import org.jobfence.launcher.internal.scheduler.Grant;
import org.jobfence.launcher.internal.scheduler.Reply;
import org.jobfence.launcher.internal.scheduler.Scene;
import org.jobfence.launcher.internal.scheduler.Scheduler;
import org.jobfence.launcher.internal.scheduler.Ticket;

/** The adapter. */
public final class GridEngine implements Scheduler {
    private static final int JOB_ERROR = 100;
    private static final int CONSUMABLE_COLUMN = 5;

    @Override
    public SchedulerConfig.Name name() {
        return SchedulerConfig.Name.GRIDENGINE;
    }

    @Override
    public Set<String> daemons() {
        return Set.of("sge_shepherd", "sge_execd");
    }

    @Override
    public Optional<Ticket> detect(Scene scene) {
        String element = scene.number("SGE_TASK_ID").map(index -> "." + index).orElse("");
        // A task of qrsh -inherit has a folder inside the job's.
        boolean isTask = scene.variable("SGE_JOB_SPOOL_DIR").orElse("").matches(".*/active_jobs/[^/]+/[^/]+");
        return scene.variable("JOB_ID")
                .filter(id -> Stream.of("SGE_JOB_SPOOL_DIR", "SGE_TASK_ID").anyMatch(scene.around()::hasVariable))
                .flatMap(id -> Ticket.of(
                        id + element, id, scene.variable("USER"), isTask ? Ticket.Part.TASK : Ticket.Part.JOB));
    }

    @Override
    public Grant read(Scene scene, Ticket job) throws FenceException {
        Map<String, String> spooled = spooled(scene);
        Reply reply = scene.command(folders(scene), Map.of(), "qstat", "-j", job.address());
        Optional<String> listing = reply.text().filter(text -> text.contains("job_number:"));
        Complexes complexes = new Complexes(listing.orElse(""), spooled);
        long slots = slots(scene, spooled);
        Grant grant = withGpus(scene, complexes, slots, complexes.grant(slots));
        return listing.isPresent() ? grant : grant.lacking(reply.problemOr("qstat does not know job " + job.address()));
    }

    /** With a starter, Grid Engine leaves all of its shell modes to that. */
    @Override
    public Program program(Scene scene, List<RawText> words) {
        Optional<String> shellPath = scene.variable("SGE_STARTER_SHELL_PATH");
        Map<String, String> spooled = spooled(scene);
        String mode = scene.variable("SGE_STARTER_SHELL_START_MODE").orElse("").toLowerCase(Locale.ROOT);
        // Without the job's config, a spooled script shows by its folder, and a command line by being one word.
        boolean binary = "1"
                .equals(spooled.getOrDefault(
                        "handle_as_binary", words.get(0).bytes().contains("/job_scripts/") ? "0" : "1"));
        boolean noShell = "1".equals(spooled.getOrDefault("no_shell", words.size() > 1 ? "1" : "0"));
        // For qrsh it names no shell, and passes on a command line.
        if (shellPath.isEmpty() && scene.variable("QRSH_PORT").isPresent() && !"1".equals(spooled.get("no_shell"))) {
            return Program.of(List.of(
                    RawText.of(scene.variable("SHELL").orElse("/bin/sh")), new RawText("-c"), commandLine(words)));
        }
        if (shellPath.isEmpty() || (binary ? noShell : mode.equals("unix_behavior") || mode.equals("raw_exec"))) {
            return Program.of(words);
        }
        List<RawText> argv = new ArrayList<>(List.of(RawText.of(shellPath.get())));
        if (binary || mode.equals("start_as_command")) {
            argv.add(new RawText("-c"));
            argv.add(commandLine(words));
        } else {
            argv.addAll(words);
        }
        Program shell = Program.of(argv);
        return scene.variable("SGE_STARTER_USE_LOGIN_SHELL").orElse("").equalsIgnoreCase("true")
                ? shell.asLoginShell()
                : shell;
    }

    /** The shepherd is the parent of both prolog and job, and must outlive the job; so only a starter can fence it. */
    @Override
    public boolean isFencedLater(Scene scene) {
        return true;
    }

    @Override
    public boolean defersRefusal(Ticket job) {
        return false;
    }

    @Override
    public Optional<ProcessId> futureJob(Scene scene) {
        return Optional.empty();
    }

    @Override
    public int statusToFailJob(Scene scene) {
        return JOB_ERROR;
    }

    /** The context is shared by the elements of an array, and its values cannot hold a comma. */
    @Override
    public Reply post(Scene scene, Ticket job, Bulletin news) {
        String key = "jobfence" + job.id().substring(job.address().length()).replace('.', '_');
        return scene.command(folders(scene), Map.of(), "qalter", "-ac", key + "=" + news.reason(), job.address());
    }

    /** The starter's status of 99 does it. */
    @Override
    public Reply requeue(Scene scene, Ticket job) {
        return Reply.of("");
    }

    /** Only the list of complexes says whether a number counts for each slot. A resource map also names the GPUs. */
    private static Grant withGpus(Scene scene, Complexes complexes, long slots, Grant grant) throws FenceException {
        Optional<String> name = complexes.gpuName();
        if (name.isEmpty()) {
            return grant;
        }
        Optional<String[]> complex = scene.command(folders(scene), Map.of(), "qconf", "-sc")
                .text()
                .orElse("")
                .lines()
                .map(line -> line.strip().split("\\s+", -1))
                .filter(columns -> columns.length > CONSUMABLE_COLUMN && columns[0].equalsIgnoreCase(name.get()))
                .findFirst();
        String consumed = complex.map(columns -> columns[CONSUMABLE_COLUMN].toUpperCase(Locale.ROOT))
                .orElse("NO");
        // One that is not consumed only chooses hosts, as in gpu=true.
        int each = consumed.equals("NO") ? 0 : complexes.count(name.get());
        return grant.withGpus(
                consumed.equals("YES") ? each * slots : each,
                "Grid Engine's " + name.get() + "=" + each,
                scene.gpusIn("SGE_HGR_" + name.get()));
    }

    private static RawText commandLine(List<RawText> words) {
        return new RawText(words.stream()
                .map(word -> word.bytes().isEmpty() ? "\"\"" : word.bytes())
                .collect(Collectors.joining(" ")));
    }

    private static List<String> folders(Scene scene) {
        return scene.trusted("SGE_BINARY_PATH").stream().toList();
    }

    /** The execd sets this variable over any of the submitter's. */
    private static Map<String, String> spooled(Scene scene) {
        Map<String, String> settings = new HashMap<>();
        scene.variable("SGE_JOB_SPOOL_DIR")
                .flatMap(folder -> scene.file(folder + "/config"))
                .orElse("")
                .lines()
                .map(line -> line.split("=", 2))
                .filter(sides -> sides.length == 2)
                .forEach(sides -> settings.putIfAbsent(sides[0], sides[1].strip()));
        return settings;
    }

    private static long slots(Scene scene, Map<String, String> spooled) throws FenceException {
        String here = spooled.getOrDefault("host_slots", "");
        if (here.matches("[0-9]{1,9}") && !scene.call().host().given()) {
            return Math.max(1, Long.parseLong(here));
        }
        Allocation hosts = new Allocation();
        scene.trusted("PE_HOSTFILE")
                .flatMap(scene::file)
                .orElse("")
                .lines()
                .map(line -> line.strip().split("\\s+", -1))
                .filter(columns -> columns.length > 1 && columns[1].matches("[0-9]{1,9}"))
                .forEach(columns -> hosts.add(columns[0], Long.parseLong(columns[1])));
        return hosts.isEmpty()
                ? scene.number("NSLOTS").orElse(1)
                : hosts.shareOf(scene.call().host(), 0).slots();
    }
}
