#!/usr/bin/env bash
# How far a runaway writer gets past --write-limit before it is stopped.
set -euo pipefail
# shellcheck source=tests/benchmarks/agent.bash
. tests/benchmarks/agent.bash
start_agent
limit_mib=64 file=$WORK/runaway

for ((round = 0; round < ${ROUNDS:-21}; round++)); do
  status=0
  "$jobfence" run --write-limit ${limit_mib}M -- dd if=/dev/zero of="$file" bs=64k count=32768 2>/dev/null || status=$?
  ((status == 153))
  stat -c %s "$file"
  rm "$file"
done | sort -n | awk -v limit=$limit_mib '{ past[NR] = $1 / 1048576 - limit }
  END { printf "  dd got past a limit of %d MiB by %.1f MiB (median), and by %.1f at most\n", limit, past[int((NR + 1) / 2)], past[NR] }'
