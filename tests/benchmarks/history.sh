#!/usr/bin/env bash
# history over a million records: its time, the memory of the agent and of a private enforcer, and launches meanwhile.
# The records take about 3 GB under $TMPDIR; RECORDS sets their number.
set -euo pipefail
# shellcheck source=tests/benchmarks/agent.bash
. tests/benchmarks/agent.bash
records=${RECORDS:-1000000} file=$WORK/accounting.jsonl
printf '[accounting]\nfile = "%s"\n' "$file" >"$WORK/history.toml"
export JOBFENCE_CONFIG=$WORK/history.toml
start_agent
"$jobfence" run --id sample "${limits[@]}" sleep 1.2
awk -v records="$records" '{
  split($0, part, /"id":"sample"|"uid":[0-9]+/)
  for (job = 1; job <= records; job++) printf "%s\"id\":\"j%d\"%s\"uid\":%d%s\n", part[1], job, part[2], 61000 + job % 200, part[3]
}' "$file" >"$file.1"
: >"$file"
echo "$records records, $(($(stat -c %s "$file.1") / 1000000)) MB"
missed=0

peak_mb() { awk '/^VmHWM/ { print int($2 * 1024 / 1e6) }' "/proc/$1/status"; }
launch() { "$WORK/stopwatch" 200 0 "$jobfence" run "${limits[@]}" /bin/true | awk '{ print "median " $3 " ms, p99 " $4 " ms" }'; }

# timed LABEL LINES COMMAND...: fails unless the command prints at least so many lines.
timed() {
  local began=$SECONDS lines
  lines=$("${@:3}" | wc -l)
  printf '  %-36s %4d s, %d lines\n' "$1" $((SECONDS - began)) "$lines"
  ((lines >= $2))
}

# under LABEL MB MOST_MB
under() {
  local verdict=met
  if (($2 >= $3)); then verdict=MISSED missed=1; fi
  echo "  $1: $2 MB at most; under $3: $verdict"
}

warm_up "${WARM_UP:-2000}"
echo "  A launch with no history running: $(launch)"
timed 'history --totals' 200 "$jobfence" history --totals &
echo "  A launch meanwhile: $(launch)"
wait $!
timed 'history --csv' "$records" "$jobfence" history --csv
timed 'history --user' $((records / 200)) "$jobfence" history --user 61007
timed 'report of the oldest job' 10 "$jobfence" report j1
under 'The agent' "$(peak_mb "$agent")" 128

JOBFENCE_SOCKET='' "$jobfence" history --json "$file.1" >/dev/null &
front=$! private=0
while sleep 0.2 && ! ended $front; do
  now=$(peak_mb "$(pgrep -P $front)" 2>/dev/null) && private=${now:-$private}
done
wait $front
under 'A private enforcer' "$private" 160
exit $missed
