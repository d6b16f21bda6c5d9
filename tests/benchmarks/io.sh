#!/usr/bin/env bash
# What accounting costs fio, in a job and outside any. A probe is machine-wide, so this runs in an emulated guest.
# Its clock counts the instructions of all CPUs, so the agent's work is charged to fio and the host's noise is not.
set -euo pipefail
if [[ ! ${GUEST_OUT-} ]]; then
  tests/install fio libbpf1 bpftrace
  exec tests/guest --numa 1 --cpus 2 --mem 2048 --disk --nfs --steady --timeout 3000 --out "$WORK/out" -- \
    env WORK="$WORK" TREE="$TREE" ROUNDS="${ROUNDS:-3}" bash "$0"
fi
# shellcheck source=tests/benchmarks/agent.bash
. tests/benchmarks/agent.bash

# The files stay in the page cache, where a call is cheapest and the probe's share largest.
fio=(fio --output-format terse --size 16M --rw rw --invalidate 0 --time_based)
for place in /scratch /nfs; do
  head -c 16M /dev/zero >$place/file
  # Writeback comes and goes, which shows more where the cost is small.
  fio+=(--name "$place,64k" --filename "$place/file" --bs 64k --runtime 5 --stonewall)
  fio+=(--name "$place,4k" --filename "$place/file" --bs 4k --runtime 500ms --stonewall)
done

# measure LABEL [PREFIX...]: prints the label, the case and its KiB/s, on a line for each case.
measure() { "${@:2}" "${fio[@]}" | awk -F ';' -v label="$1" '{ print label, $3, $7 + $48 }'; }
resident_mib() { awk '/^VmRSS/ { printf "%.0f", $2 / 1024 }' "/proc/$1/status"; }
is_detached() { [[ $(ls -l "/proc/$agent/fd") != *bpf_link* ]]; }
launch_millis() {
  local began=${EPOCHREALTIME/./}
  "$jobfence" run true
  echo $(((${EPOCHREALTIME/./} - began) / 1000))
}
# After 20 s a job's sampling interval no longer grows.
settled_job() { "$jobfence" run --report "$GUEST_OUT/report.json" -- sh -c 'sleep 20; exec "$@"' sh "$@"; }
# The kernel's own cost of a memory cgroup, which every enforcer pays. This one is nested as deep as a job's.
in_plain_cgroup() (
  cgroup=/sys/fs/cgroup
  for level in plain fence leaf; do
    echo +memory +io >$cgroup/cgroup.subtree_control
    cgroup+=/$level
    mkdir -p $cgroup
  done
  echo 0 >$cgroup/cgroup.procs
  exec "$@"
)

{
  for ((round = 0; round < ROUNDS; round++)); do measure bare; done
  for ((round = 0; round < ROUNDS; round++)); do measure cgroup in_plain_cgroup; done
  (
    start_agent
    resident_mib "$agent" >"$GUEST_OUT/with"
    for ((round = 0; round < ROUNDS; round++)); do
      measure job settled_job
      grep -q '"totals": *"ebpf"' "$GUEST_OUT/report.json"
      measure young "$jobfence" run --
    done
    "$jobfence" run -- sleep infinity &
    sleep 20
    for ((round = 0; round < ROUNDS; round++)); do measure outside; done
    kill $!
    await is_detached
    for ((round = 0; round < ROUNDS; round++)); do measure jobless; done
    echo "On a node without jobs, a launch takes $(launch_millis) ms, and the next $(launch_millis) ms." >"$GUEST_OUT/launches"
  )
  (
    export JOBFENCE_EBPF=off
    start_agent
    resident_mib "$agent" >"$GUEST_OUT/without"
    for ((round = 0; round < ROUNDS; round++)); do measure unprobed settled_job; done
  )
} >"$GUEST_OUT/rates"

echo "The agent has $(<"$GUEST_OUT/with") MiB resident with libbpf and the probe, and $(<"$GUEST_OUT/without") without."
cat "$GUEST_OUT/launches"
mountpoint -q /sys/kernel/tracing || mount -t tracefs tracefs /sys/kernel/tracing
bpftrace -B line -e 'BEGIN { printf("attached\n") }
  kretfunc:vfs_read, kretfunc:vfs_write { @[cgroup] = sum(retval) }' >"$GUEST_OUT/bpftrace" &
await grep -q attached "$GUEST_OUT/bpftrace"
echo "bpftrace has $(resident_mib $!) MiB resident for two of the eleven functions, and no mounts."
for ((round = 0; round < ROUNDS; round++)); do measure bpftrace; done >>"$GUEST_OUT/rates"
kill $!
wait $! || true

sort -k 2,2 -k 1,1 -k 3,3n "$GUEST_OUT/rates" | awk -v rounds="$ROUNDS" '
  function median(label, name) { return rate[label, name, int((rounds + 1) / 2)] }
  function cost(label, name) { return 100 * (1 - median(label, name) / median("bare", name)) }
  function row(text, label, name, verdict) { printf "    %-34s %5.1f%% less%s\n", text, cost(label, name), verdict }
  function judged(lost, most) {
    if (lost > most) missed = 1
    return "; at most " most ": " (lost > most ? "MISSED" : "met")
  }
  { rate[$1, $2, ++count[$1, $2]] = $3; if ($2 != last) names[++cases] = last = $2 }
  END {
    for (i = 1; i <= cases; i++) {
      name = names[i]
      own = 100 * (1 - median("job", name) / median("cgroup", name))
      verdict = judged(own, name ~ /64k/ ? 3 : 5)
      printf "  %s with no agent: %.0f MiB/s (%.0f to %.0f)\n", name, median("bare", name) / 1024,
        rate["bare", name, 1] / 1024, rate["bare", name, rounds] / 1024
      row("in a job", "job", name, sprintf(", and %.1f%% less than in a plain cgroup%s", own, verdict))
      row("in a plain cgroup, with no agent", "cgroup", name)
      row("in a job, without the probe", "unprobed", name)
      row("in the first seconds of a job", "young", name)
      row("outside any job", "outside", name, judged(cost("outside", name), 2))
      row("on a node without jobs", "jobless", name)
      row("under bpftrace, with no agent", "bpftrace", name)
    }
    exit missed
  }'
