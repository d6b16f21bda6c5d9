package org.jobfence.launcher.internal.protocol;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jobfence.enforcer.internal.job.Fence;
import org.jobfence.enforcer.internal.kernel.Descriptor;
import org.jobfence.enforcer.internal.kernel.Signal;
import org.jobfence.enforcer.internal.plan.Wording;

/** The closed list of things that a front can be told to do, each with its caller's rights. */
public final class Front {
    private static final int STDOUT = 1;
    private static final int STDERR = 2;
    private static final int PRINT_CHARS = 1 << 20;

    private final Connection connection;

    public Front(Connection connection) {
        this.connection = connection;
    }

    public void print(String text) {
        for (int at = 0; at < text.length(); ) {
            int lineEnd = text.indexOf('\n', at + PRINT_CHARS);
            int end = lineEnd < 0 ? text.length() : lineEnd + 1;
            send(new Order(Protocol.PRINT).number(STDOUT).rest(text.substring(at, end)));
            at = end;
        }
    }

    /** Prints a message on stderr: the first line under our name, the rest indented below it. */
    public void tell(List<String> lines) {
        StringBuilder text = new StringBuilder();
        for (String line : lines) {
            text.append(text.length() == 0 ? "jobfence: " : "  ")
                    .append(Wording.printable(line))
                    .append('\n');
        }
        send(new Order(Protocol.PRINT).number(STDERR).rest(text.toString()));
    }

    public void tell(String line) {
        tell(List.of(line));
    }

    public void warn(String warning) {
        tell("warning: " + warning);
    }

    /** Has the front check that it can write the file; answered by {@link Notice.Done}. */
    public void prepareFile(RawText path, String temporarySuffix) {
        send(new Order(Protocol.PREPARE_FILE).string(path).string(RawText.of(temporarySuffix)));
    }

    /** Has the front write the file atomically; answered by {@link Notice.Done}. */
    public void writeFile(RawText path, String temporarySuffix, String text) {
        send(new Order(Protocol.WRITE_FILE)
                .string(path)
                .string(RawText.of(temporarySuffix))
                .rest(text));
    }

    /**
     * Has the front fork the job and hold it before exec; answered by {@link Notice.Held}.
     *
     * @param doors files through which the job moves itself into its cgroups
     */
    public void hold(
            List<RawText> command, Map<String, String> variables, Fence.MemoryPolicy policy, List<Descriptor> doors) {
        List<RawText> assignments = new ArrayList<>();
        for (Map.Entry<String, String> variable : variables.entrySet()) {
            assignments.add(RawText.of(variable.getKey() + "=" + variable.getValue()));
        }
        connection.send(
                new Order(Protocol.HOLD)
                        .number(policy.mode())
                        .numbers(policy.nodes())
                        .strings(command)
                        .strings(assignments),
                doors);
    }

    public void release(boolean forwardSignals) {
        send(new Order(Protocol.RELEASE).number(forwardSignals ? 1 : 0));
    }

    /** Says how the front is to end. It does so once {@link #dismiss} has closed the connection. */
    public void setExit(int code, Optional<Signal> signal) {
        send(new Order(Protocol.EXIT)
                .number(code)
                .number(signal.isPresent() ? signal.get().number() : 0));
    }

    public void dismiss() {
        connection.closeWhenSent();
    }

    public void exit(int code) {
        setExit(code, Optional.empty());
        dismiss();
    }

    public void refuse() {
        exit(Protocol.REFUSAL);
    }

    /** Has the front take its command to a private enforcer, which may read the paths that the user names. */
    public void goPrivate() {
        send(new Order(Protocol.GO_PRIVATE));
        dismiss();
    }

    /** A front gives up on an agent that says nothing for long. */
    public void showPresence() {
        if (!connection.hasSent()) {
            send(new Order(Protocol.PRINT).number(STDERR));
        }
    }

    private void send(Order order) {
        connection.send(order, List.of());
    }
}
