package org.jobfence.tests.isolation;

import static org.assertj.core.api.Assertions.assertThat;
import static org.jobfence.tests.harness.Machine.HOST;
import static org.jobfence.tests.harness.Machine.HOST_USER;
import static org.jobfence.tests.harness.Machine.HYBRID;
import static org.jobfence.tests.harness.Machine.V1;
import static org.jobfence.tests.harness.Machine.V2;

import org.jobfence.tests.harness.GuestLinux;
import org.jobfence.tests.harness.Machine;
import org.jobfence.tests.harness.Needs;
import org.jobfence.tests.harness.On;
import org.jobfence.tests.harness.Result;

/** What ordinary programs need of a sandbox: Unix sockets, their cgroup, tracing, and being told what is hidden. */
@Needs("bwrap")
class SandboxedProgramsIT {
    @On({HOST, HOST_USER})
    @Needs("python3")
    void socketsWithinTheJobBehaveAsOutside(Machine machine) {
        Result result = machine.run("""
                own-sockets >bare
                jobfence run --sandbox --ro $TOOLS -- own-sockets >inside
                """);

        assertThat(result.file("inside")).contains("b'answer'").isEqualTo(result.file("bare"));
    }

    @On({HOST, HOST_USER})
    void socketThatTheHostMakesLaterInTheJobsFolderIsNotReached(Machine machine) {
        Result result = machine.run("""
                . "$TOOLS/functions.sh"
                mkdir job; cd job; name=socket$$-$RANDOM
                jobfence run --sandbox --network --ro $TOOLS -- bash -c '
                  reach own $0 && touch ready
                  until [[ -e go ]]; do sleep 0.02; done
                  ln $0 linked; ln -s $0 pointer
                  for way in {path,abstract,datagram,swapped}" $0" "path "{linked,pointer}; do
                    reach $way 2>/dev/null && echo $way
                  done; echo tried' $name >../inside &
                job=$!
                await test -e ready
                reach listen $name 0 &
                await test -S $name; touch go; wait $job
                reach path linked && reach abstract $name && reach datagram $name && touch ../outside
                kill $!; wait $! || true; rm $name* linked pointer
                """);

        assertThat(result.file("inside")).isEqualTo("tried");
        assertThat(result.has("outside")).isTrue();
    }

    @On(HOST)
    void whereProcessOneCannotServeSocketsTheyAreRefusedWithAWarning(Machine machine) {
        Result result = machine.run("""
                reach listener jobfence run --sandbox --ro $TOOLS -- sh -c 'reach own socket 2>refusal; echo ran'
                """);

        assertThat(result.stdout()).isEqualToIgnoringNewLines("ran");
        assertThat(result.stderr()).contains("warning: programs in this sandbox cannot create Unix sockets");
        assertThat(result.file("refusal")).contains("Permission denied");
    }

    @On(
            value = {HOST, V2},
            also = {V1, HYBRID})
    void jobSeesOnlyItsOwnCgroupAndCannotChangeIt(Machine machine) {
        Result result = machine.run("""
                use_shared_agent
                jobfence run --sandbox --id own --mem 64M --cpu-quota 50% -- bash -c '
                  folder() { echo /sys/fs/cgroup/$1$(sed -n "s/^[0-9]*:$1\\(,[a-z]*\\)*://p" /proc/self/cgroup); }
                  limit=$(folder memory)/memory.limit_in_bytes quota=$(folder cpu)/cpu.cfs_quota_us
                  [[ -e $limit ]] || limit=$(folder)/memory.max quota=$(folder)/cpu.max
                  echo 1G >$limit; mkdir ${limit%/*}/child
                  read -r microseconds _ <$quota; echo $(<$limit) $microseconds >limits
                  find /sys/fs/cgroup -name cgroup.procs | grep -v -e /jobfence-own -e ^/sys/fs/cgroup/cgroup.procs >others' || true
                """);

        assertThat(result.file("limits")).isEqualTo("67108864 50000");
        assertThat(result.file("others")).isEmpty();
        assertThat(GuestLinux.withoutSocketWarning(result.stderr()))
                .hasSize(2)
                .allMatch(line -> line.endsWith("Read-only file system"));
    }

    @On({HOST, HOST_USER})
    void jobTracesItselfButNotProcessOne(Machine machine) {
        Result result = machine.run("""
                echo 'void *malloc(unsigned long); int main(void) { return !malloc(9); }' | cc -fsanitize=address -xc - -o leaks
                jobfence run --sandbox --ro $TOOLS -- bash -c '
                  ./leaks 2>sanitizer
                  { reach ptrace 0x4206 1; : <>/proc/1/mem; readlink -v /proc/1/fd/3; } 2>refusals
                  reach ptrace 0 && echo traced by its parent'
                cat >traced.c <<'E'
                #include <signal.h>
                #include <sys/ptrace.h>
                int main(void) { return ptrace(PTRACE_TRACEME, 0, 0, 0) || raise(SIGURG) ? 1 : 7; }
                E
                cc traced.c -o traced; jobfence run --sandbox -- ./traced || echo $? >status
                """);

        assertThat(result.file("sanitizer")).contains("9 byte(s) leaked");
        assertThat(result.file("refusals").lines()).hasSize(3);
        assertThat(result.stdout()).contains("traced by its parent");
        assertThat(result.file("status")).isEqualTo("7");
    }

    @On({HOST, HOST_USER})
    void processesThatOutliveTheMainOneGetTheirGracePeriod(Machine machine) {
        Result result = machine.run("""
                jobfence run --sandbox --ro $TOOLS --report report.json -- sh -c '(sleep 0.2; reach own socket && touch late) & exit 3' 2>quiet || true
                echo 'cleanup.grace = "200ms"' >site.toml
                JOBFENCE_CONFIG=$PWD/site.toml jobfence run --sandbox -- sh -c 'sleep 100 &'
                """);

        assertThat(result.has("late")).isTrue();
        assertThat(result.report().whole("/exit_code")).isEqualTo(3);
        assertThat(result.file("quiet")).doesNotContain("left");
        assertThat(result.status()).isZero();
        assertThat(result.stderr()).contains("left 1 process", "sleep");
    }

    @On(HOST)
    void hiddenProgramIsReportedWithTheOptionsThatShowIt(Machine machine) {
        Result result = machine.run("""
                mkdir -p home/{tools,links} job; cp /bin/true home/tools/python; cp /bin/true home/tools/false
                ln -s ../tools/python home/links/python; ln -s ../home/links/python job/python
                export HOME=$PWD/home PATH=$PWD/home/tools:$PATH; cd job
                printf '#!/usr/bin/env ./python\\n' >script; chmod +x script
                run() { jobfence run --sandbox "${@:2}" 2>../$1 || echo status $? >>../$1; }
                run linked -- ./python
                run advised $(grep -o -- '--ro [^ ]*[^. ]' ../linked) -- ./python
                run script -- ./script
                run shadowed -- false
                run missing -- no-such-program
                """);

        assertThat(result.file("linked"))
                .containsPattern("hides /\\S+/home/links/python\\. .* --ro /\\S+/links --ro /\\S+/tools/python\\.")
                .doesNotContain("Check its name")
                .endsWith("status 127");
        assertThat(result.file("advised")).isEmpty();
        assertThat(result.file("script")).contains("The sandbox hides").endsWith("status 127");
        assertThat(result.file("shadowed")).containsPattern("runs /\\S*bin/false, and not /\\S+/tools/false");
        assertThat(result.file("missing")).doesNotContain("sandbox").endsWith("status 127");
    }

    @On({HOST, HOST_USER})
    void hideCoversFilesAndFoldersExceptWhatIsShownInsideThem(Machine machine) {
        Result result = machine.run("""
                mkdir -p answers/shown; echo secret | tee key answers/{a,shown/b} >/dev/null; echo open >answers/shown/c
                options='--sandbox --hide key --hide answers --ro answers/shown --hide answers/shown/b'
                jobfence run $options -- sh -c 'rm -f key; mv answers moved; echo changed >key; cat key answers/a answers/shown/*' >seen || true
                jobfence explain $options >explained
                cat key answers/a >kept
                """);

        assertThat(result.file("seen")).isEqualTo("open");
        assertThat(result.file("kept")).isEqualTo("secret\nsecret");
        assertThat(result.file("explained")).contains("/key: cannot be opened", "/answers: empty", "/shown: read-only");
    }
}
