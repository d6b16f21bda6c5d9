package org.jobfence.launcher.internal.scheduler.lsf;

import java.math.BigDecimal;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jobfence.enforcer.FenceException;
import org.jobfence.launcher.internal.scheduler.Allocation;
import org.jobfence.launcher.internal.scheduler.Amounts;
import org.jobfence.launcher.internal.scheduler.Cursor;
import org.jobfence.launcher.internal.scheduler.HostName;
import org.jobfence.launcher.internal.scheduler.Scene;
import org.jobfence.numa.Bytes;
import org.jobfence.numa.IdSet;

/** What a job's variables and rlimit add to the listing of bjobs, or say in its place. */
final class LsfEnvironment {
    private LsfEnvironment() {}

    static LsfRequest complete(Scene scene, LsfSite site, LsfRequest listed) throws FenceException {
        Optional<Requirement> requirement = listed.requirement();
        // volclava sets none of these, so any that it passes on are the submitter's.
        for (String name : site.volclava() ? List.<String>of() : List.of("LSB_EFFECTIVE_RSRCREQ", "LSB_SUB_RES_REQ")) {
            Optional<String> text = scene.variable(name);
            if (requirement.isEmpty() && text.isPresent()) {
                requirement = Optional.of(
                        RequirementParser.parse(Cursor.overRequest(name, text.get()), site.effectiveReservationUnit()));
            }
        }
        Optional<Bytes> granted = site.volclava() ? Optional.empty() : grantedAlternative(scene, site);
        // bjobs rounds to a tenth of its unit, where the rlimit is exact.
        Optional<Bytes> inherited = scene.around()
                .residentLimit()
                .filter(exact -> !exact.exceeds(listed.memoryLimit()
                        .map(shown -> Amounts.scaled(shown, 11, 10))
                        .orElse(exact)));
        return new LsfRequest(
                listed.slots().or(() -> scene.number("LSB_DJOB_NUMPROC")),
                granted.isPresent() ? requirement.map(all -> all.narrowedTo(granted.get())) : requirement,
                inherited.or(listed::memoryLimit),
                listed.swapLimit(),
                listed.runLimit(),
                listed.cpuLimit(),
                listed.threadLimit(),
                site.volclava() ? Optional.empty() : cgroupLimit(scene),
                listed.hostLevel(),
                true,
                listed.gpus());
    }

    static Allocation hosts(Scene scene) throws FenceException {
        Optional<String> counted = scene.variable("LSB_MCPU_HOSTS");
        if (counted.isEmpty()) {
            return Allocation.ofRepeatedNames(scene.variable("LSB_HOSTS")
                    .or(() -> scene.trusted("LSB_DJOB_HOSTFILE").flatMap(scene::file))
                    .orElse(""));
        }
        Allocation allocation = new Allocation();
        Cursor list = new Cursor("LSB_MCPU_HOSTS", counted.get());
        Pattern host = Pattern.compile("\\S+");
        while (!list.atEnd()) {
            allocation.add(list.take(host), list.count("a number of slots"));
        }
        return allocation;
    }

    /** Returns the CPUs to which LSF has bound the job's tasks on a host. */
    static IdSet boundCpus(Scene scene, String host, boolean isFirstHost) throws FenceException {
        Optional<String> listed = scene.variable("LSB_BIND_CPU_LIST").filter(list -> isFirstHost);
        String lists = listed.or(() -> scene.trusted("LSB_AFFINITY_HOSTFILE")
                        .flatMap(scene::file)
                        .map(file -> file.lines()
                                .map(line -> line.strip().split("\\s+", -1))
                                .filter(columns -> columns.length > 1 && new HostName(host, false).is(columns[0]))
                                .map(columns -> columns[1])
                                .collect(Collectors.joining(","))))
                .orElse("");
        try {
            return IdSet.parse(lists);
        } catch (IllegalArgumentException unreadable) {
            throw new Cursor(listed.isPresent() ? "LSB_BIND_CPU_LIST" : "LSB_AFFINITY_HOSTFILE's CPUs", lists)
                    .fault("CPU numbers such as 1,7,9");
        }
    }

    private static Optional<Bytes> grantedAlternative(Scene scene, LsfSite site) {
        Matcher memory = Pattern.compile("(?:^|\\s)mem\\s+([0-9]{1,15}(?:\\.[0-9]{1,6})?)")
                .matcher(scene.variable("LSB_EXEC_RUSAGE").orElse(""));
        return memory.find()
                ? Optional.of(Amounts.of(new BigDecimal(memory.group(1)), site.effectiveReservationUnit()))
                : Optional.empty();
    }

    private static Optional<Bytes> cgroupLimit(Scene scene) {
        return scene.variable("LSB_CG_MEMLIMIT")
                .map(text -> text.toLowerCase(Locale.ROOT))
                .filter(text -> text.matches("0x[0-9a-f]{1,15}|[0-9]{1,18}"))
                .map(text -> text.startsWith("0x") ? Long.parseLong(text.substring(2), 16) : Long.parseLong(text))
                .filter(count -> count > 0)
                .map(Bytes::new);
    }
}
