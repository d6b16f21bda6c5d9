#!/usr/bin/env bash
# One user's launches and time limits, beside 300 jobs and 40 top commands of another user.
set -euo pipefail
# shellcheck source=tests/benchmarks/agent.bash
. tests/benchmarks/agent.bash
if ((EUID != 0)); then echo "This needs root, to run commands as two users."; exit; fi
start_agent
warm_up "${WARM_UP:-2000}"
jobs=${JOBS:-300} tops=${TOPS:-40} rounds=${ROUNDS:-40} limit_ms=300 others=()
busy_user=(setpriv --reuid 61001 --regid 61001 --clear-groups)
measured_user=(setpriv --reuid 61002 --regid 61002 --clear-groups)
cd /

# The jobs must end while the agent still runs, or their cgroups would stay.
end_others() {
  kill "${others[@]}" 2>/dev/null || true
  wait "${others[@]}" 2>/dev/null || true
  others=()
}
trap '((${#others[@]} == 0)) || end_others; stop_agent' EXIT

started() { (($(grep -c 'job-started.*"sleep"' "$state/log") == jobs)); }
for ((job = 0; job < jobs; job++)); do
  "${busy_user[@]}" "$jobfence" run --mem 16M sleep 3600 >/dev/null 2>&1 &
  others+=($!)
done
await_seconds=300 await started
for ((top = 0; top < tops; top++)); do
  "${busy_user[@]}" "$jobfence" top >/dev/null &
  others+=($!)
done
sleep 1

# Spread over several readings, so that some launches and limits fall within one.
launch=$("$WORK/stopwatch" $((5 * rounds)) 50 "${measured_user[@]}" "$jobfence" run --mem 64M --pids 100 /bin/true | cut -d ' ' -f 3,4)
for ((round = 0; round < rounds; round++)); do
  "${measured_user[@]}" "$jobfence" run --id timed --time ${limit_ms}ms sleep 60 2>/dev/null || (($? == 124))
done
end_others

# A job's wall time lasts until its processes have ended, so this includes the delivery of the signal.
sed -n 's/.* job-ended id="timed".* wall_seconds=\([0-9.]*\).*/\1/p' "$state/log" | sort -n |
  awk -v launch="$launch" -v limit=$limit_ms -v rounds="$rounds" -v title="Beside $jobs jobs and $tops top commands" '
    function row(name, median, tail_name, tail) {
      printf "  %-24s median %6.1f ms  %s %6.1f ms; under 100: %s\n", name, median, tail_name, tail, tail < 100 ? "met" : "MISSED"
      if (tail >= 100) missed = 1
    }
    { late[NR] = 1000 * $1 - limit }
    END {
      if (NR != rounds) exit 1
      split(launch, quantile, " ")
      print title
      row("A launch", quantile[1], "p99", quantile[2])
      row("A time limit is late by", late[int((NR + 1) / 2)], "max", late[NR])
      exit missed
    }'
