#!/usr/bin/env bash
# What --sandbox adds to a launch of /bin/true, beside bubblewrap alone with the same namespaces and the usual mounts.
set -euo pipefail
# shellcheck source=tests/benchmarks/agent.bash
. tests/benchmarks/agent.bash
tests/install bubblewrap libseccomp2
start_agent
mkdir "$WORK/job"
cd "$WORK/job"
bare=(bwrap --unshare-all --new-session --cap-drop ALL --ro-bind / / --dev /dev --proc /proc --tmpfs /tmp --tmpfs /dev/shm
  --tmpfs "$HOME" --bind "$PWD" "$PWD" /bin/true)
"$WORK/stopwatch" "${WARM_UP:-1000}" 0 "$jobfence" run "${limits[@]}" --sandbox /bin/true >/dev/null

# measure LABEL ROUNDS
measure() {
  "$WORK/stopwatch" "$2" 0 "$jobfence" run "${limits[@]}" /bin/true \
    ::: "$jobfence" run "${limits[@]}" --sandbox /bin/true ::: "${bare[@]}" | awk -v label="$1" '
    { ms[NR] = $3 }
    END {
      times = (ms[2] - ms[1]) / ms[3]
      printf "  %s: %.2f ms plain, %.2f in a sandbox, %.2f for bubblewrap alone; it adds %.2f times that; at most 1.1: %s\n",
        label, ms[1], ms[2], ms[3], times, times <= 1.1 ? "met" : "MISSED"
      exit NR != 3 || times > 1.1
    }'
}

missed=0
measure "Through the agent" "${ROUNDS:-500}" || missed=1
JOBFENCE_SOCKET='' measure "Without an agent" "${PRIVATE_ROUNDS:-100}" || missed=1
exit $missed
