package org.jobfence.tests.isolation;

import static org.assertj.core.api.Assertions.assertThat;
import static org.jobfence.tests.harness.Machine.NFS;
import static org.jobfence.tests.harness.Machine.V1;

import org.jobfence.tests.harness.AgentRun;
import org.jobfence.tests.harness.GuestLinux;
import org.jobfence.tests.harness.Json;
import org.jobfence.tests.harness.Machine;
import org.jobfence.tests.harness.Needs;
import org.jobfence.tests.harness.On;

/** Device fences. Virtual consoles stand in for GPUs, since they can really be opened. */
@Needs("bwrap")
class DevicesIT {
    @On({V1, NFS})
    void jobsOpenOnlyTheirOwnDevices(Machine machine) {
        AgentRun run = AgentRun.on(machine, """
                mkdir -m 755 /dev/test
                trap 'end_script; rm -r /dev/test; echo 0 >/proc/sys/vm/nr_hugepages' EXIT
                mknod -m 666 /dev/test/gpu2 c 4 12; mknod -m 666 /dev/test/gpu10 c 4 13
                mknod -m 666 /dev/test/listed c 4 14; mknod -m 666 /dev/test/readable c 7 0; mknod -m 666 /dev/test/other c 10 200
                modprobe tun || true
                echo 'for device in /dev/null /dev/test/*; do
                  if true 2>/dev/null <>$device; then printf "%s " ${device##*/}
                  elif true 2>/dev/null <$device; then printf "%s:r " ${device##*/}; fi
                done; echo "${CUDA_VISIBLE_DEVICES-unset}."' >opens
                gpus=('[gpus]' 'devices = ["test/gpu*"]')
                printf '%s\\n' "${gpus[@]}" >site.toml
                start_or_share_agent
                hold a "$alice" --gpus 1
                hold b "$bob" --gpus 1
                note full $alice jobfence run --gpus 1 -- touch ran
                note none $alice jobfence run --gpus 0 -- bash opens
                submit c "$alice" --gpus 1 --wait
                await grep -q waits c.out
                finish b 'bash opens'
                await_start c
                finish c 'bash opens'
                reconfigure "${gpus[@]}" '[devices]' $'allow = [\\r\\n\\r\\n " C 4:* RW ",\\r\\n ["test/readable", "r"]]\\r'
                note listed $alice jobfence run --gpus 1 -- bash opens
                finish a 'bash opens; jobfence run --gpus 1 -- bash opens; jobfence run --gpus 2 true'
                note sandboxed $alice jobfence run --gpus 1 --sandbox -- bash opens
                echo 4 >/proc/sys/vm/nr_hugepages
                note huge $alice jobfence run --hugepages 5M --report huge-report.json -- huge-pages
                """);

        assertThat(run.output("a").lines())
                .startsWith("null gpu2 listed other readable 0.", "null gpu2 listed readable:r 0.")
                .last()
                .asString()
                .contains("may use only GPU 0");
        assertThat(run.output("b")).isEqualTo("null gpu10 listed other readable 0.");
        assertThat(run.output("c")).endsWith("null gpu10 listed other readable 0.");
        run.assertRefused("full", "0 of 2 are free; job a holds GPU 0; job b holds GPU 1");
        assertThat(run.output("none")).isEqualTo("null listed other readable .");
        assertThat(run.output("listed")).isEqualTo("null gpu10 listed readable:r 0.");
        assertThat(GuestLinux.withoutSocketWarning(run.output("sandboxed"))).containsExactly("null gpu2 0.");
        Json report = run.result().json("b-report.json");
        assertThat(report.integers("/limits/gpu_ids")).containsExactly(1);
        assertThat(report.text("/enforced_by/gpus")).isEqualTo(machine.enforcement());
        assertThat(run.output("huge"))
                .startsWith("2 pages, then Cannot allocate memory")
                .contains("refused huge pages at its limit of 5 MiB");
        assertThat(run.result().json("huge-report.json").text("/enforced_by/hugepages_bytes"))
                .isEqualTo(machine.enforcement());
    }
}
