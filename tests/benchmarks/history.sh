#!/usr/bin/env bash
# report and history over a million records, on SQLite and on PostgreSQL, and 200 nodes that send at once.
# It needs about 9 GB under $TMPDIR. RECORDS sets the number of records; JOBFENCE_RELEASED names a built tree of
# release 0.1.0 to compare with.
set -euo pipefail
# shellcheck source=tests/benchmarks/agent.bash
. tests/benchmarks/agent.bash
# shellcheck source=tests/machine/postgres.sh
. tests/machine/postgres.sh
# shellcheck source=tests/benchmarks/history-records.bash
. tests/benchmarks/history-records.bash
records=${RECORDS:-1000000} log=$WORK/accounting.jsonl missed=0 released_ms=''
keys=(user group queue project host name reason mount day)

# median_ms ROUNDS COMMAND...: a refusal for too many rows counts as an answer. The output is left in $WORK/answer.
median_ms() {
  local round began
  for ((round = 0; round < $1; round++)); do
    began=${EPOCHREALTIME/./}
    "${@:2}" >"$WORK/answer" 2>"$WORK/errors" || grep -q 'would have over' "$WORK/errors" || { cat "$WORK/errors" >&2; exit 1; }
    echo $(((${EPOCHREALTIME/./} - began) / 1000))
  done | sort -n | sed -n "$((($1 + 1) / 2))p"
}

# timed MOST_MS ROUNDS ARGUMENTS...
timed() {
  local ms verdict=met answer ratio=''
  ms=$(median_ms "$2" "$jobfence" "${@:3}")
  # A warning means that another database answered.
  if grep warning "$WORK/errors"; then exit 1; fi
  answer="$(wc -l <"$WORK/answer") lines"
  [[ ! -s $WORK/errors ]] || answer=refused
  if [[ $released_ms && $4 =~ ^--(by|totals) ]]; then ratio=$((released_ms / ms)); fi
  if ((ms >= $1 || ${ratio:-30} < 30)); then verdict=MISSED missed=1; fi
  printf '  %-48s %5d ms, %12s%s; under %d ms: %s\n' "${*:3}" "$ms" "$answer" "${ratio:+, $ratio times faster}" "$1" $verdict
}

ask_everything() {
  local one other peak verdict=met
  timed 50 51 report $((records / 2))
  timed 50 51 report last
  timed 200 21 history --user 61007 --since 30d
  timed 2000 5 history --totals
  for one in "${!keys[@]}"; do
    timed 2000 3 history --by "${keys[one]}"
    for other in "${keys[@]:one+1}"; do timed 2000 3 history --by "${keys[one]},$other"; done
  done
  peak=$(awk '/^VmHWM/ { print int($2 * 1024 / 1e6) }' "/proc/$agent/status")
  if ((peak >= 160)); then verdict=MISSED missed=1; fi
  echo "  The agent: $peak MB at most; under 160: $verdict"
}

# await_sums COMMAND...: waits until the agent has stored every record and sums no more. The command runs a query.
await_sums() {
  local began=$SECONDS before now=''
  while before=$now && now=$("$@" 'SELECT MAX(seq), (SELECT COUNT(*) FROM summed_periods) FROM records' 2>/dev/null || true) &&
    [[ ${now%|*} != "$records" || $now != "$before" ]]; do
    sleep 10
  done
  echo "  Stored and summed in $((SECONDS - began)) s"
}

send_at_once() {
  invent_records "$WORK/sample" 100600 $((records + 1)) 50 >"$WORK/more"
  "$TREE/lib/java" -XX:+UseSerialGC -Xmx1500m -cp "launcher/target/test-classes:$TREE/lib/*" \
    org.jobfence.launcher.internal.database.SendingBenchmark "127.0.0.1:$pg_port" "$pg_password_file" \
    "$(head -n 1 "$pg_folder/data/postmaster.pid")" "$WORK/nodes" "$WORK/more" || missed=1
}

mvn -B -q -pl launcher -am test-compile >&2
"$TREE/bin/jobfence" run --mem 64M --cores 1 --pids 100 --report "$WORK/sample" sleep 1.2
invent_records "$WORK/sample" "$records" 1 $((365 * 86400)) >"$log"
echo "$records records, $(($(stat -c %s "$log") / 1000000)) MB"
export JOBFENCE_CONFIG=$WORK/history.toml
printf '[accounting]\nfile = "%s"\n' "$log" >"$JOBFENCE_CONFIG"
if [[ ${JOBFENCE_RELEASED-} ]]; then
  released_ms=$(TREE=$JOBFENCE_RELEASED && start_agent && median_ms 1 "$jobfence" history --totals)
  echo "Release 0.1.0: history --totals takes $released_ms ms"
fi

echo SQLite
echo "sqlite_file = \"$WORK/history.sqlite\"" >>"$JOBFENCE_CONFIG"
start_agent
trap 'stop_agent; remove_postgres' EXIT
await_sums sqlite3 -readonly "$WORK/history.sqlite"
echo "  $(($(stat -c %s "$WORK/history.sqlite") / 1000000)) MB"
rm "$log"
ask_everything

echo PostgreSQL
make_postgres 'fsync = on'
postgres_config '' >>"$JOBFENCE_CONFIG"
kill -HUP $agent
await_sums sql
echo "  $(sql "SELECT pg_database_size('jobfence') / 1000000") MB"
ask_everything
send_at_once
exit $missed
