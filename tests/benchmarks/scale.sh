#!/usr/bin/env bash
# The agent's memory, idle CPU and launch time with 250 and 2,500 running jobs, and the memory of a front.
set -euo pipefail
# shellcheck source=tests/benchmarks/agent.bash
. tests/benchmarks/agent.bash
start_agent
warm_up "${WARM_UP:-2000}"
# The agent copies these launches' records to its database within 30 s, and that is no cost of idle jobs.
sleep 35
# After the first period every job has settled, and the second is one whole cycle of the samples of 250 idle jobs.
first=30 second=70

resident_kib() { awk '/^VmRSS/ { print $2 }' "/proc/$1/status"; }
# With the threads that have ended. The kernel counts in hundredths of a second.
cpu_nanos() { awk '{ printf "%.0f\n", ($14 + $15) * 1e7 }' "/proc/$agent/stat"; }
started() { (($(grep -c 'job-started.*"sleep"' "$state/log") == $1)); }

# Prints: jobs, the agent's KiB, its CPU nanoseconds in each period, ms for one more launch, a front's KiB.
measure() {
  local before between
  while ((${#fronts[@]} < $1)); do
    "$jobfence" run --mem 64M --pids 100 --time 1h sleep 3600 >/dev/null &
    fronts+=($!)
    # Thousands of fronts at once would starve the agent on a busy machine.
    ((${#fronts[@]} % 50)) || await started ${#fronts[@]}
  done
  before=$(cpu_nanos)
  sleep $first
  between=$(cpu_nanos)
  sleep $second
  echo "$1 $(resident_kib "$agent") $((between - before)) $(($(cpu_nanos) - between))" \
    "$("$WORK/stopwatch" 200 0 "$jobfence" run "${limits[@]}" /bin/true | cut -d ' ' -f 3) $(resident_kib "${fronts[0]}")"
}

{ measure 250; measure 2500; } >"$state/figures"
awk -v first=$first -v second=$second '
  function judged(met) { if (!met) missed = 1; return met ? "met" : "MISSED" }
  {
    memory[NR] = $2 * 1024 / 1e6; cpu[NR] = ($3 + $4) / 1e7 / (first + second); launch[NR] = $5; front = $6 * 1024 / 1e6
    printf "%5d jobs: agent %.0f MB, %.2f%% of a core (%.2f%% at first, then %.2f%%), one more launch %.2f ms\n",
      $1, memory[NR], cpu[NR], $3 / 1e7 / first, $4 / 1e7 / second, $5
  }
  END {
    printf "At 250, under 128 MB: %s; under 1%% of a core: %s\n", judged(memory[1] < 128), judged(cpu[1] < 1)
    printf "At 2,500, no worse than linear: %s\n",
      judged(memory[2] <= 10 * memory[1] && cpu[2] <= 10 * cpu[1] && launch[2] <= 10 * launch[1])
    printf "Front: %.2f MB; under 2: %s\n", front, judged(front < 2)
    exit missed
  }' "$state/figures"
