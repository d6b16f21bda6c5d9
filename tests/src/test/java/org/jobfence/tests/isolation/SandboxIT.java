package org.jobfence.tests.isolation;

import static org.assertj.core.api.Assertions.assertThat;
import static org.jobfence.tests.harness.Machine.HOST;
import static org.jobfence.tests.harness.Machine.HOST_USER;
import static org.jobfence.tests.harness.Machine.NFS;

import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jobfence.tests.harness.AgentRun;
import org.jobfence.tests.harness.GuestLinux;
import org.jobfence.tests.harness.Machine;
import org.jobfence.tests.harness.Needs;
import org.jobfence.tests.harness.On;
import org.jobfence.tests.harness.Result;

/** {@code run --sandbox}. */
@Needs({"bwrap", "script"})
class SandboxIT {
    private static final List<String> OPEN_INSIDE =
            List.of("read-host", "write-here", "write-tmp", "write-shm", "own-unix-socket", "own-loopback");
    private static final List<String> CLOSED_INSIDE = List.of(
            "write-host",
            "read-home",
            "see-tmp",
            "see-shm",
            "see-process",
            "signal-process",
            "share-ipc",
            "unix-socket",
            "abstract-socket",
            "datagram-socket",
            "swapped-address",
            "host-port",
            "secret-variable",
            "inherited-descriptor",
            "new-privileges",
            "bounding-capabilities",
            "user-namespace",
            "trace-process",
            "seccomp-listener",
            "cgroup-files",
            "ledger",
            "setuid-file");

    @On(NFS)
    void neitherRootNorAnOrdinaryUserReachesTheHost(Machine machine) {
        AgentRun run = AgentRun.on(machine, """
                . "$TOOLS/sandbox.sh"
                start_or_share_agent
                [[ ! $agent_is_shared ]] || ln -s $JOBFENCE_STATE_DIR $host/state
                try_access root-outside '' jobfence run --
                try_access root '' jobfence run --sandbox --ro $TOOLS --
                try_access user "$alice" jobfence run --sandbox --ro $TOOLS --
                note agent $alice jobfence run --sandbox --ro $TOOLS --ro $PRODUCT --env JOBFENCE_SOCKET -- jobfence status
                echo 'int main(void) { return 42; }' >answer.c
                note compile $alice jobfence run --sandbox --mem 300M -- sh -c 'cc -o answer answer.c && ./answer'
                note full $alice jobfence run --sandbox --mem 16M --report full-report.json -- dd if=/dev/zero of=/tmp/big bs=1M count=64
                echo 0 >/proc/sys/user/max_user_namespaces
                note none $alice jobfence run --sandbox -- touch ran
                echo 1000 >/proc/sys/user/max_user_namespaces
                [[ $agent_is_shared ]] || stop_agent
                remove_host
                """);

        boolean hasListeners = GuestLinux.isAtLeast("5.9");
        assertThat(words(run.file("root-outside.allowed")))
                .containsAll(OPEN_INSIDE)
                .containsAll(hasListeners ? CLOSED_INSIDE : without(CLOSED_INSIDE, "seccomp-listener"))
                .contains("capabilities", "kernel-settings", "type-into-terminal");
        List<String> open = hasListeners ? OPEN_INSIDE : without(OPEN_INSIDE, "own-unix-socket");
        for (String who : List.of("root", "user")) {
            assertThat(GuestLinux.withoutSocketWarning(run.file(who + ".allowed"))
                            .map(String::strip)
                            .toList())
                    .as(who)
                    .isEqualTo(open);
            assertThat(run.file(who + ".left")).isEmpty();
        }
        assertThat(run.status("agent")).isEqualTo(125);
        assertThat(run.output("agent"))
                .contains("no agent answers", hasListeners ? "Connection refused" : "Permission denied");
        assertThat(run.status("compile")).isEqualTo(42);
        run.assertEnded("full", 137, "memory-limit");
        run.assertRefused("none", "cannot be isolated");
        assertThat(run.result().has("ran")).isFalse();
    }

    @On({HOST, HOST_USER})
    void optionsOpenOnlyWhatTheyName(Machine machine) {
        Result result = machine.run("""
                . "$TOOLS/functions.sh"; . "$TOOLS/sandbox.sh"
                try_access closed '' jobfence run --sandbox --ro $TOOLS --
                try_access opened '' jobfence run --sandbox --ro $TOOLS --ro $host/home --rw $host/public --env SECRET --network --
                remove_host
                """);

        assertThat(afterWarnings(result.file("closed.allowed"))).isEqualTo(OPEN_INSIDE);
        assertThat(afterWarnings(result.file("opened.allowed")))
                .containsExactlyInAnyOrderElementsOf(Stream.concat(
                                OPEN_INSIDE.stream(),
                                Stream.of("read-home", "write-host", "secret-variable", "host-port"))
                        .toList());
    }

    @On({HOST, HOST_USER})
    void statusAndSignalAreTheJobsOwn(Machine machine) {
        Result result = machine.run("""
                end() { ending $1 jobfence run --sandbox --report $1-report.json -- "${@:2}" 2>/dev/null; }
                end exit sh -c 'exit 139'
                end signal sh -c 'kill -SEGV $$'
                end missing ./no-such-program
                printf 'a\\377' | jobfence run --sandbox --env GIVEN='b c' -- sh -c 'cat; echo "$GIVEN$0"' $'\\376' | od -An -tx1 >bytes
                jobfence run --sandbox -- sh -c 'trap "exit 7" TERM; touch up; while :; do sleep 0.05; done' &
                await test -e up; kill -TERM $!; wait $! || echo $? >trapped
                """);

        assertThat(result.json("exit-report.json").text("/reason")).isEqualTo("exited");
        assertThat(result.json("exit-report.json").text("/isolation")).isEqualTo("sandbox");
        assertThat(result.file("exit")).isEqualTo("exit 139");
        assertThat(result.json("signal-report.json").whole("/signal")).isEqualTo(11);
        assertThat(result.file("signal")).isEqualTo("signal 11");
        assertThat(result.file("missing")).isEqualTo("exit 127");
        assertThat(result.file("bytes")).isEqualTo("61 ff 62 20 63 fe 0a");
        assertThat(result.file("trapped")).isEqualTo("7");
    }

    @On(HOST)
    void limitsAndReasonsHoldAsWithoutIt(Machine machine) {
        Result result = machine.run("""
                limited() { jobfence run --sandbox --ro $TOOLS --report $1-report.json "${@:2}" 2>/dev/null || true; }
                limited memory --mem 32M -- hog 100
                limited shm --mem 32M -- dd if=/dev/zero of=/dev/shm/big bs=1M count=64
                limited time --time 200ms -- sh -c 'trap "touch warned; exit" TERM; sleep 100 & wait'
                limited two --pids 2 -- sh -c 'sleep 0.2; true'
                limited three --pids 2 -- sh -c 'sleep 1 & sleep 1; true'
                limited scratch --scratch 1M -- sh -c 'head -c 4M /dev/zero >$TMPDIR/big; sleep 100'
                limited orphan -- sh -c 'setsid sleep 0.2 &'
                """);

        Map.of(
                        "memory",
                        "memory-limit",
                        "shm",
                        "memory-limit",
                        "time",
                        "wall-time-limit",
                        "two",
                        "exited",
                        "three",
                        "process-limit",
                        "scratch",
                        "disk-limit",
                        "orphan",
                        "exited")
                .forEach((job, reason) -> assertThat(
                                result.json(job + "-report.json").text("/reason"))
                        .as(job)
                        .isEqualTo(reason));
        assertThat(result.json("two-report.json").whole("/usage/processes_peak"))
                .isEqualTo(2);
        assertThat(result.has("warned")).isTrue();
    }

    @On({HOST, HOST_USER})
    void nothingOutsideActsForTheJob(Machine machine) {
        Result result = machine.run("""
                mkdir job job/out outside; echo precious | tee outside/{a,b}.json >/dev/null; cd job
                jobfence run --sandbox --report a.json -- ln -sf ../outside/a.json a.json
                jobfence run --sandbox --report out/b.json -- sh -c 'mv out moved; ln -s ../outside out'
                jobfence run --sandbox --env LD_DEBUG=libs --env LD_DEBUG_OUTPUT=$PWD/../outside/loader -- /bin/true || true
                jobfence run --sandbox --write-limit 8M --report ../report.json -- \\
                  sh -c 'for part in $(seq 40); do (head -c 1M /dev/zero >$part &); sleep 0.05; done; touch finished' || true
                ls finished >../late 2>/dev/null || true
                cd ..; ls outside >names; cat outside/*.json >kept; cp job/a.json a-report.json; cp job/moved/b.json b-report.json
                """);

        assertThat(result.file("names")).isEqualTo("a.json\nb.json");
        assertThat(result.file("kept")).isEqualTo("precious\nprecious");
        assertThat(result.json("b-report.json").text("/reason")).isEqualTo("exited");
        assertThat(result.report().text("/reason")).isEqualTo("disk-limit");
        assertThat(result.file("late")).isEmpty();
    }

    @On(HOST)
    void withoutIsolationNothingRuns(Machine machine) {
        String configure =
                "printf '[sandbox]\\r\\n\\r\\n bubblewrap  = \"%s\"\\r\\n' >site.toml; export JOBFENCE_CONFIG=$PWD/site.toml\n";
        machine.run(
                        configure.formatted("/no/bwrap")
                                + "jobfence doctor >doctor; grep -q 'Sandbox  *refused' doctor; jobfence run --sandbox -- touch ran")
                .assertRefused("/no/bwrap", "install bubblewrap");
        Result failing = machine.run(
                configure.formatted("/bin/false") + "jobfence run --sandbox --report report.json -- touch ran");
        failing.assertEnded(125, "start-failed");
        assertThat(failing.has("ran")).isFalse();
        machine.run("jobfence run --network -- touch ran").assertRefused("Add --sandbox");
        machine.run("jobfence run --hide . -- touch ran").assertRefused("--hide", "Add --sandbox");
        machine.run("jobfence run --sandbox --hide absent -- touch ran")
                .assertRefused("--hide absent", "does not exist");
        machine.run("jobfence run --sandbox --ro absent -- touch ran").assertRefused("--ro absent", "does not exist");
        machine.run("jobfence run --sandbox --rw /sys/fs/cgroup -- touch ran").assertRefused("could leave its fence");
        machine.run("HOME=$PWD jobfence run --sandbox -- touch ran").assertRefused("which it hides", "--rw .");
    }

    private static List<String> afterWarnings(String text) {
        return words(text.lines().filter(line -> !line.startsWith("jobfence: ")).collect(Collectors.joining("\n")));
    }

    private static List<String> words(String text) {
        return text.lines().map(String::strip).toList();
    }

    private static List<String> without(List<String> all, String one) {
        return all.stream().filter(each -> !each.equals(one)).toList();
    }
}
