package org.jobfence.launcher.internal.health.nhc;

import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;

/**
 * The command that has nhc check one line.
 *
 * @param variables to add to its environment
 */
public record NhcCall(List<String> argv, Map<String, String> variables) {
    /** Printed before the line is checked, since a status of 0 alone proves nothing. */
    static final String EVALUATED = "jobfence: nhc has the line";

    private static final Pattern MAY_REPAIR = Pattern.compile("check_ps_|check_net_socket|check_fs_mount");

    static NhcCall of(Optional<Path> nhc, NhcLine line) {
        return new NhcCall(
                // As an argument, the line would match its own search for a process.
                List.of(nhc.map(Path::toString).orElse("nhc"), "-e", "eval \"$JOBFENCE_LINE\""),
                // In DETACHED_MODE, an nhc that is not told it is detached starts a whole run, which marks the node.
                Map.of("JOBFENCE_LINE", script(line), "NHC_DETACHED", "1"));
    }

    /** Whatever the settings say, nhc is to stop at a failure, say why, and leave the scheduler to us. */
    private static String script(NhcLine line) {
        StringBuilder script = new StringBuilder("unset JOBFENCE_LINE NHC_DETACHED\n");
        if (line.command().contains("HW_") || line.settings().stream().anyMatch(setting -> setting.contains("HW_"))) {
            script.append("nhc_hw_gather_data\n");
        }
        for (String setting : line.settings()) {
            // A check within a setting has had its own turn, and is not to fail this line too.
            script.append("MARK_OFFLINE=0 NHC_CHECK_ALL=1 SILENT=1; eval '")
                    .append(setting.replace("'", "'\\''"))
                    .append("'\n");
        }
        script.append("MARK_OFFLINE=0 NHC_CHECK_ALL=0 SILENT=0 TS=0; echo '" + EVALUATED + "'\n");
        if (MAY_REPAIR.matcher(line.command()).find()) {
            // A repair outlives nhc, and would die when it wrote to our pipe.
            script.append("exec 8>&1 >/dev/null 2>&1; log() { echo \"$*\" >&8; }\n");
        }
        return script.append(line.command()).toString();
    }
}
