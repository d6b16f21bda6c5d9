package org.jobfence.tests.agent;

import static org.assertj.core.api.Assertions.assertThat;
import static org.jobfence.tests.harness.Json.MIB;
import static org.jobfence.tests.harness.Machine.SYSTEMD;
import static org.jobfence.tests.harness.Machine.SYSTEMD_USER;

import org.jobfence.tests.harness.AgentRun;
import org.jobfence.tests.harness.Machine;
import org.jobfence.tests.harness.Needs;
import org.jobfence.tests.harness.On;

/** The agent under systemd. These tests change the whole machine, so they are for guests only. */
class UnitsIT {
    private static final String FENCES = "/jobfence.slice/jobfence-fences.service/";

    // The guest's own package database takes minutes to read, and an emulated JVM to make a class archive.
    private static final String INSTALL = """
            in_guest
            . "$TOOLS/packages.sh"
            mkdir -p database/{info,updates} /opt/jobfence/lib
            cp "$PRODUCT/lib/classes.jsa" /opt/jobfence/lib
            dpkg() { command dpkg --admindir "$PWD/database" --force-depends "$@" >>dpkg.log 2>&1; }
            uninstall() {
              journalctl --quiet --output cat --unit jobfence.service >agent.log
              dpkg --purge jobfence
              systemctl stop jobfence-fences.service jobfence.slice
              rm -rf /run/systemd/system/jobfence* /run/jobfence
              systemctl daemon-reload
              find /{opt,etc,var/log}/jobfence /usr/bin/jobfence /etc/systemd/system -name 'jobfence*' >purged 2>/dev/null || true
            }
            trap uninstall EXIT
            unset JOBFENCE_SOCKET
            PATH=/usr/bin:$PATH
            # On a busy host, an emulated JVM can take longer to start than systemd's 90 s.
            printf '[Service]\\nTimeoutStartSec=infinity\\n' |
              install -D -m 644 /dev/stdin /run/systemd/system/jobfence.service.d/emulated.conf
            echo 'exit 101' | install /dev/stdin /usr/sbin/policy-rc.d
            dpkg --install "$deb"
            rm /usr/sbin/policy-rc.d
            # The first agent starts sooner in the emulator with this, and the upgrade puts back the file as it is shipped.
            sed -i /CompileThresholdScaling/s/=.*/=30/ /opt/jobfence/lib/agent.options
            systemctl is-enabled jobfence.socket jobfence.service >enabled
            systemctl start jobfence.socket
            systemctl is-active jobfence.service >at-first || true
            # An emulated JVM can take longer to start than a front waits.
            await $alice jobfence status
            systemctl is-active jobfence.service >on-demand
            """;

    private static final String UPGRADE_AND_REMOVE_UNDER_JOBS = """
            hold a "$alice" --mem 64M --mem-reserve 32M --cores 1 --pids 50
            hold b "$bob" --mem-reserve 16M
            fence=$(cgroup_of ${job_pids[a]} memory)
            settings() { cat /proc/${job_pids[a]}/cgroup $fence/{memory.max,memory.low,cpuset.cpus.effective,pids.max}; }
            memory_low() { cat $fence/{..,../..,../../..}/memory.low; }
            settings >before
            memory_low >memory_low
            systemctl daemon-reload
            settings >after-reload
            await eval 'memory_low | cmp -s - memory_low'
            sed -i 's/^#pids = 4096/pids = 77/' /etc/jobfence/jobfence.toml
            dpkg --install "$deb"
            settings >after-upgrade
            memory_low >memory_low_after_upgrade
            systemctl reload jobfence.service
            finish a 'exec hog 100'
            finish b 'exit 5'

            note devices systemd-run --quiet --scope --unit test-devices -p DevicePolicy=closed \\
              jobfence run --mem 64M -- sh -c 'cat /proc/self/cgroup; true </dev/kmsg'

            hold c "$alice" --mem 64M
            kill -KILL $(<${fence%/jobfence.pool*}/jobfence.leaf/cgroup.procs)
            dpkg --remove jobfence
            systemctl show -p Delegate -p TasksMax jobfence-fences.service >after-removal
            finish c 'hog 100; echo hog $?; cat /sys/fs/cgroup$(cut -d: -f3 /proc/self/cgroup)/pids.max; exit 6'
            cp /var/log/jobfence/accounting.jsonl .
            journalctl --sync
            """;

    @On(SYSTEMD)
    @Needs({"dpkg", "dpkg-deb"})
    void debServesUsersAndItsUpgradeAndRemovalKillNoJob(Machine machine) {
        AgentRun run = AgentRun.on(machine, INSTALL + UPGRADE_AND_REMOVE_UNDER_JOBS);
        assertThat(run.file("enabled").lines()).containsExactly("enabled", "enabled");
        assertThat(run.file("at-first")).isEqualTo("inactive");
        assertThat(run.file("on-demand")).isEqualTo("active");
        assertThat(run.file("before"))
                .contains(FENCES)
                .isEqualTo(run.file("after-reload"))
                .isEqualTo(run.file("after-upgrade"));
        assertThat(run.file("memory_low").lines()).hasSize(3).containsOnly("" + 48 * MIB);
        assertThat(run.file("memory_low_after_upgrade")).isEqualTo(run.file("memory_low"));
        assertThat(run.assertEnded("a", 137, "memory-limit").text("/enforced_by/cores"))
                .isEqualTo("cgroup-v2");
        run.assertEnded("b", 5, "exited");
        assertThat(run.output("devices")).contains("/test-devices.scope", "Operation not permitted");
        assertThat(run.recordedIds("accounting.jsonl")).hasSize(3).startsWith("a", "b");
        assertThat(run.file("agent.log")).contains("\njob-adopted id=\"a\" uid=61001", "\nconfig-reloaded");
        assertThat(run.file("after-removal")).contains("Delegate=yes", "TasksMax=infinity");
        assertThat(run.status("c")).isEqualTo(6);
        assertThat(run.output("c").lines())
                .as("its memory limit, and the default that the upgrade kept")
                .contains("hog 137", "77");
        assertThat(run.file("dpkg.log")).contains("running jobs go on");
        assertThat(run.file("purged")).isEmpty();
    }

    @On(value = SYSTEMD_USER, also = SYSTEMD)
    void agentStartedByHandMakesAUnitForItsFences(Machine machine) {
        AgentRun run = AgentRun.on(machine, """
                in_guest
                if ((EUID == 0)); then manager=--system user=$alice; else manager=--user user=''; fi
                trap 'end_script; systemctl $manager stop jobfence-fences.service jobfence.slice' EXIT
                # At the usual socket, where the front finds it unasked.
                unset JOBFENCE_SOCKET
                start_agent
                hold a "$user" --mem 64M
                cgroup_of ${job_pids[a]} memory >fence
                kill -KILL $(<$(sed 's,/jobfence.pool.*,,' fence)/jobfence.leaf/cgroup.procs)
                systemctl $manager daemon-reload
                # The shell stays, since systemd now removes the unit's cgroups, and their counters, once they are empty.
                finish a 'hog 100; exec sleep 300'
                await eval '! systemctl $manager --quiet is-active jobfence-fences.service'
                hold b "$user" --mem 64M
                cgroup_of ${job_pids[b]} memory >next-fence
                finish b 'exit 0'
                """);
        assertThat(run.assertEnded("a", 137, "memory-limit").text("/enforcement"))
                .isEqualTo("cgroup-v2");
        assertThat(run.file("fence")).contains(FENCES);
        assertThat(run.recordedIds("accounting.jsonl")).containsExactly("a", "b");
        assertThat(run.file("next-fence")).as("in a unit made afresh").contains(FENCES);
    }
}
