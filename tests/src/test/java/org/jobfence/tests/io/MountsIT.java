package org.jobfence.tests.io;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;
import static org.jobfence.tests.harness.Json.MIB;
import static org.jobfence.tests.harness.Machine.NFS;
import static org.jobfence.tests.harness.Machine.V1;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.util.List;
import org.jobfence.tests.harness.AgentRun;
import org.jobfence.tests.harness.GuestLinux;
import org.jobfence.tests.harness.Json;
import org.jobfence.tests.harness.Machine;
import org.jobfence.tests.harness.Needs;
import org.jobfence.tests.harness.On;
import org.junit.jupiter.api.BeforeEach;

/** Root's agent with its eBPF probe, which only a guest may load. Loading is slow there, so each script does much. */
@Needs("clang")
class MountsIT {
    private static final String WITH_PROBE = """
            in_guest
            unset JOBFENCE_EBPF
            is_detached() { [[ $(ls -l /proc/$agent/fd) != *bpf_link* ]]; }
            job() { note $1 $alice jobfence run --id $1 --report $1-report.json "${@:2}"; }
            """;

    @BeforeEach
    void needProbe() {
        assumeTrue(GuestLinux.isAtLeast("5.12"), "the probe needs Linux 5.12");
    }

    @On(NFS)
    @Needs({"fio", "curl"})
    void bytesAreCountedByMountBesideABusyNeighbour(Machine machine) {
        AgentRun run = AgentRun.on(machine, WITH_PROBE + """
                . "$TOOLS/metrics.sh"
                printf '[metrics]\\nenabled = true\\nport = 0\\n' >site.toml
                start_or_share_agent
                await is_detached
                note doctor jobfence doctor
                hold neighbour "$bob"
                tell neighbour 'while [ ! -e enough ]; do dd if=/dev/zero of=/nfs/neighbour bs=64k count=16 status=none; echo >>rounds; sleep 0.5; done'
                job dd -- sh -ec 'for place in /nfs /scratch /dev/shm; do
                  dd if=/dev/zero of=$place/dd bs=64k count=128 conv=fsync status=none; dd if=$place/dd of=/dev/null bs=64k count=64 status=none; done'
                job cp -- sh -ec 'cp /nfs/dd /nfs/copy; cp /nfs/dd /scratch/copy'
                job ways -- sh -ec 'for way in vectors sendfile splice copy_file_range; do mover $way /scratch/dd /scratch/$way; done'
                job fio -- fio --name f --filename /nfs/fio --size 8M --bs 64k --rw randrw --ioengine pvsync2 --output-format terse --output fio.terse
                job outer -- jobfence run -- sh -c '(head -c 1M /dev/zero >/nfs/orphan &); sleep 1'
                await scraped metrics 'mount_written.*neighbour'; note top jobfence top --once
                note writers $bob jobfence history --by mount,user --mount /nfs/ --since 1h --json
                touch enough; finish neighbour
                rm /dev/shm/dd

                job runaway --write-limit /nfs=4M -- sh -c 'head -c 6M /dev/zero >/scratch/free; head -c 1G /dev/zero >/nfs/runaway'
                stat -c %s /nfs/runaway >size
                job paced --io-rate 1M -- sh -c 'for i in $(seq 24); do head -c 256K /dev/zero; done >/nfs/paced; sleep 1'
                hold throttled "$alice" --io-rate 2M
                cat $(cgroup_of ${job_pids[throttled]} memory)/io.max >io.max
                finish throttled
                """);

        assertThat(run.output("doctor")).contains("counted, by eBPF");
        assertNeighbourWasSeenLive(run);
        Json writers = Json.parse(run.output("writers"));
        assertThat(writers.whole("/totals/0/running")).isEqualTo(1);
        assertThat(writers.whole("/totals/0/written_bytes")).isGreaterThanOrEqualTo(MIB);
        Json dd = run.assertEnded("dd", 0, "exited");
        for (String place : List.of("/nfs", "/scratch", "/dev/shm")) {
            assertMoved(dd, place, 4 * MIB, 8 * MIB);
        }
        assertThat(mount(dd, "/nfs").text("/type")).isEqualTo("nfs4");
        // Two of its three files reached storage, and one of those a block device.
        assertThat(dd.whole("/io/storage_written_bytes")).isCloseTo(16 * MIB, withinPercentage(2));
        assertThat(dd.whole("/io/devices/0/written_bytes")).isCloseTo(8 * MIB, withinPercentage(2));
        assertThat(dd.text("/io/sources/totals")).isEqualTo("ebpf");
        assertMoved(run.assertEnded("cp", 0, "exited"), "/nfs", 16 * MIB, 8 * MIB);
        assertMoved(run.assertEnded("ways", 0, "exited"), "/scratch", 32 * MIB, 32 * MIB);
        String[] fio = run.file("fio.terse").split(";", -1);
        // Before it begins, fio writes the whole file.
        assertMoved(
                run.assertEnded("fio", 0, "exited"),
                "/nfs",
                1024 * Long.parseLong(fio[5]),
                8 * MIB + 1024 * Long.parseLong(fio[46]));
        assertMoved(run.assertEnded("outer", 0, "exited"), "/nfs", 0, MIB);
        assertMoved(
                run.assertEnded("neighbour", 0, "exited"),
                "/nfs",
                0,
                run.result().files().get("rounds").length() * MIB);

        assertLimitsHeld(run);
    }

    private static void assertLimitsHeld(AgentRun run) {
        Json runaway = run.assertEnded("runaway", 153, "disk-limit");
        assertThat(runaway.text("/message")).contains("write limit of 4 MiB to /nfs", "past the limit");
        assertMoved(runaway, "/nfs", 0, Long.parseLong(run.file("size")));
        assertThat(run.assertEnded("paced", 0, "exited").number("/usage/wall_seconds"))
                .isGreaterThan(5);
        assertThat(run.file("io.max")).contains("rbps=2097152 wbps=2097152");
    }

    @On(NFS)
    void guardKeepsASmallFileSystemFromFillingWhileAnotherHangs(Machine machine) {
        AgentRun run = AgentRun.on(machine, WITH_PROBE + """
                mkdir small keep; touch keep/file
                mount -t tmpfs -o size=200M,mode=777 small small
                trap 'ip link set lo up; end_script; umount small' EXIT
                printf '[[disk_guard]]\\nmount = "%s"\\nfill = "50%%"\\naction = "%s"\\n' $PWD/small suspend /nfs cancel >site.toml
                guards=$(<site.toml); printf '[scratch]\\nroot = "/nfs"\\n' >>site.toml
                start_or_share_agent
                ip link set lo down
                note hung jobfence run --scratch 1M -- touch ran
                reconfigure "$guards"
                hold quiet "$bob"; hold loud "$alice"
                tell quiet 'while [ ! -e enough ]; do echo line >>small/log || exit 9; sleep 0.5; done'
                tell loud 'dd if=/dev/zero of=small/big bs=64k count=4000 status=none oflag=append; echo $? >dd.status'
                for round in 1 2 3; do
                  await eval 'in_state loud suspended || [[ -e dd.status ]]'
                  df --output=pcent small | tr -dc '0-9\\n' >>fill
                  : >small/big
                  await in_state loud running
                done
                await test -s dd.status
                await logged 'does not answer'
                touch enough; finish quiet; finish loud
                ip link set lo up
                await logged 'answers again'

                note mounted jobfence run --scratch 1M -- sh -c 'mkdir $TMPDIR/in; mount --bind keep $TMPDIR/in; echo $TMPDIR/in >inside'
                ls keep >kept
                umount $(<inside)
                await eval '[[ ! -e $(<inside) ]] && jobfence status | grep -q "No jobs"'
                """);

        assertThat(run.file("fill").lines().filter(line -> !line.isEmpty()).map(Integer::valueOf))
                .allMatch(percent -> percent < 100)
                .anyMatch(percent -> percent >= 50);
        run.assertSucceeded("dd");
        run.assertRefused("hung", "its file system does not answer");
        run.assertEnded("quiet", 0, "exited");
        assertThat(run.output("quiet")).isEmpty();
        run.assertEnded("loud", 0, "exited");
        assertThat(run.output("loud")).contains("is suspended", "has room again");
        assertThat(run.output("mounted")).contains("could not be removed");
        assertThat(run.file("kept")).isEqualTo("file");
    }

    @On(V1)
    @Needs("bwrap")
    void probeAndThrottleWorkOnV1(Machine machine) {
        AgentRun run = AgentRun.on(machine, WITH_PROBE + """
                start_or_share_agent
                job dd --io-rate 2M -- dd if=/dev/zero of=/scratch/direct bs=64k count=64 oflag=direct status=none
                mkdir -m 777 /scratch/real bound; mount --bind /scratch/real bound; trap 'end_script; umount bound' EXIT
                job boxed --sandbox --write-limit bound=1M -- sh -c 'head -c 2M /dev/zero >bound/file; sleep 100'
                rm -r /scratch/direct /scratch/real/file
                """);

        run.assertEnded("boxed", 153, "disk-limit");
        Json dd = run.assertEnded("dd", 0, "exited");
        assertMoved(dd, "/scratch", 0, 4 * MIB);
        assertThat(dd.text("/enforced_by/io_bytes_per_second")).isEqualTo("cgroup-v1");
        assertThat(dd.whole("/io/devices/0/written_bytes")).isCloseTo(4 * MIB, withinPercentage(2));
        assertThat(dd.number("/usage/wall_seconds")).isGreaterThan(1.5);
    }

    private static void assertNeighbourWasSeenLive(AgentRun run) {
        String onNfs = "_bytes_total\\{fstype=\"nfs4\",job_id=\"neighbour\",mount=\"/nfs\",.*} ";
        assertThat(run.file("metrics"))
                .containsPattern("jobfence_job_mount_written" + onNfs + "[1-9]")
                .containsPattern("jobfence_job_mount_read" + onNfs + "0")
                .containsPattern(
                        "jobfence_job_pressure_seconds_total.job_id=\"neighbour\",resource=\"cpu\".*} \\d+\\.\\d*[1-9]");
        assertThat(run.output("top")).containsPattern(" neighbour .* \\d+/\\d+/\\d+ ");
    }

    private static Json mount(Json report, String path) {
        return report.root()
                .at("/io/mounts")
                .valueStream()
                .map(Json::new)
                .filter(mount -> mount.text("/mount").equals(path))
                .findFirst()
                .orElseThrow();
    }

    private static void assertMoved(Json report, String path, long read, long written) {
        assertThat(mount(report, path).whole("/read_bytes"))
                .as("read from " + path)
                .isCloseTo(read, withinPercentage(2));
        assertThat(mount(report, path).whole("/written_bytes"))
                .as("written to " + path)
                .isCloseTo(written, withinPercentage(2));
    }
}
