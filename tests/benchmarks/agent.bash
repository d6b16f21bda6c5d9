#!/usr/bin/env bash
# Shared by the benchmarks of the agent.
# shellcheck source=tests/machine/functions.sh
. tests/machine/functions.sh
# The stopwatch varies the numbers, so that nothing that is kept from one launch serves the next.
limits=(--mem @@M --cores 1 --pids 1@@)
fronts=()

# Starts an agent with its state in memory, as under /run, and stops it when the script ends.
start_agent() {
  state=$(mktemp -d /dev/shm/bench.XXXXXX)
  chmod 755 "$state"
  # A copy that every user can run.
  cp -a "$TREE" "$state/tree"
  jobfence=$state/tree/bin/jobfence
  export JOBFENCE_STATE_DIR=$state JOBFENCE_SOCKET=$state/agent.sock
  # A probe is machine-wide, so only a guest's agent loads one.
  in_guest || export JOBFENCE_EBPF=off
  "$jobfence" agent 2>"$state/log" &
  agent=$!
  trap stop_agent EXIT
  await grep -q ready "$state/log"
}

# The jobs in $fronts are ended first, also after a failure, since only the agent removes their cgroups.
stop_agent() {
  if ((${#fronts[@]})); then
    kill "${fronts[@]}" 2>/dev/null || true
    wait "${fronts[@]}" 2>/dev/null || true
  fi
  kill "$agent"
  wait "$agent"
  rm -rf "$state"
}

# warm_up LAUNCHES: lets the JVM compile the path that is measured.
warm_up() { "$WORK/stopwatch" "$1" 0 "$jobfence" run "${limits[@]}" /bin/true >/dev/null; }

# compare ROUNDS PAUSE_MS ROLE:LABEL... -- COMMAND [::: COMMAND]...
# The roles are ours, base, peer and note; the ratios are of ours to the base and to the fastest peer, whose target is
# $peer_target.
compare() {
  local rounds=$1 pause=$2 labels=''
  shift 2
  while [[ $1 != -- ]]; do labels+="$1|"; shift; done
  "$WORK/stopwatch" "$rounds" "$pause" "${@:2}" | awk -v labels="$labels" -v peer_target="${peer_target-}" '
    function ratio(name, other, other_p99, most) {
      printf "  %-40s %6.2f, and %.2f at p99; at most %s: %s\n", name, ours / other, ours_p99 / other_p99, most,
        ours <= most * other ? "met" : "MISSED"
      if (ours > most * other) missed = 1
    }
    BEGIN { expected = split(labels, label, "|") - 1 }
    {
      split(label[NR], part, ":")
      printf "  %-40s median %7.2f ms  p99 %7.2f ms\n", part[2], $3, $4
      if (part[1] == "ours") { ours = $3; ours_p99 = $4 }
      if (part[1] == "base") { base = $3; base_p99 = $4 }
      if (part[1] == "peer" && (!peer || $3 < peer)) { peer = $3; peer_p99 = $4 }
    }
    END {
      if (NR != expected) exit 1
      if (peer) ratio("Times the fastest peer", peer, peer_p99, peer_target)
      ratio("Times the baseline", base, base_p99, 1.5)
      exit missed
    }'
}
