#!/usr/bin/env bash
# What the probe costs fio, in a job and outside any. A probe is machine-wide, so this runs in an emulated guest.
set -euo pipefail
if [[ ! ${GUEST_OUT-} ]]; then
  tests/install fio libbpf1 bpftrace
  exec tests/guest --numa 1 --cpus 2 --mem 2048 --disk --nfs --timeout 1800 --out "$WORK/out" -- \
    env WORK="$WORK" TREE="$TREE" ROUNDS="${ROUNDS:-9}" bash "$0"
fi
# shellcheck source=tests/benchmarks/agent.bash
. tests/benchmarks/agent.bash

# The files stay in the page cache, where a call is cheapest and the probe's share largest.
cases=()
for place in /scratch /nfs; do
  head -c 16M /dev/zero >$place/file
  for block in 64k 4k; do cases+=(--name "$place,$block" --filename "$place/file" --bs "$block" --stonewall); done
done

# measure LABEL [PREFIX...]: prints the label, the case and its KiB/s, on a line for each case.
measure() {
  "${@:2}" fio --output-format terse --size 16M --rw rw --invalidate 0 --time_based --runtime 1 "${cases[@]}" |
    awk -F ';' -v label="$1" '{ print label, $3, $7 + $48 }'
}
resident_mib() { awk '/^VmRSS/ { printf "%.0f", $2 / 1024 }' "/proc/$1/status"; }

# The probe goes with its agent, so each round has an agent of its own.
for ((round = 0; round < ROUNDS; round++)); do
  measure bare
  (
    start_agent
    resident_mib "$agent" >"$GUEST_OUT/with"
    measure outside
    measure job "$jobfence" run --report "$GUEST_OUT/report.json" --
    grep -q '"totals": *"ebpf"' "$GUEST_OUT/report.json"
  )
done >"$GUEST_OUT/rates"

(
  export JOBFENCE_EBPF=off
  start_agent
  echo "The agent has $(<"$GUEST_OUT/with") MiB resident with libbpf and the probe, and $(resident_mib "$agent") without."
)
mountpoint -q /sys/kernel/tracing || mount -t tracefs tracefs /sys/kernel/tracing
bpftrace -B line -e 'BEGIN { printf("attached\n") }
  kretfunc:vfs_read, kretfunc:vfs_write { @[cgroup] = sum(retval) }' >"$GUEST_OUT/bpftrace" &
await grep -q attached "$GUEST_OUT/bpftrace"
echo "bpftrace has $(resident_mib $!) MiB resident for two of the eleven functions."
kill $!
wait $! || true

sort -k 2,2 -k 1,1 -k 3,3n "$GUEST_OUT/rates" | awk -v rounds="$ROUNDS" '
  function median(label, name) { return rate[label, name, int((rounds + 1) / 2)] }
  function cost(label, name) { return 100 * (1 - median(label, name) / median("bare", name)) }
  { rate[$1, $2, ++count[$1, $2]] = $3; if ($2 != last) names[++cases] = last = $2 }
  END {
    for (i = 1; i <= cases; i++) {
      name = names[i]
      verdict = name !~ /64k/ ? "" : cost("job", name) <= 3 ? "; at most 3: met" : "; at most 3: MISSED"
      printf "  %-13s no probe %5.0f MiB/s (%.0f to %.0f)  outside any job %5.1f%% less  in a job %5.1f%% less%s\n", name,
        median("bare", name) / 1024, rate["bare", name, 1] / 1024, rate["bare", name, rounds] / 1024,
        cost("outside", name), cost("job", name), verdict
      if (verdict ~ /MISSED/) missed = 1
    }
    exit missed
  }'
