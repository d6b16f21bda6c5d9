#!/usr/bin/env bash
# Without an agent: time to the job's first instruction against an empty JVM, and the enforcer's memory.
set -euo pipefail
java=$(readlink -f "$TREE/lib/java")
jobfence=$TREE/bin/jobfence
echo 'class Empty { public static void main(String[] args) {} }' >"$WORK/Empty.java"
"${java}c" -d "$WORK" "$WORK/Empty.java"
printf '[defaults]\ntime = "1h"\n[caps]\nmem = "1G"\n' >"$WORK/site.toml"
limits=(--mem 64M --cores 1 --time 1m)

{
  "$WORK/stopwatch" "${ROUNDS:-100}" 0 "$java" -cp "$WORK" Empty \
    ::: "$jobfence" run "${limits[@]}" "$WORK/stamp" \
    ::: env JOBFENCE_CONFIG="$WORK/site.toml" "$jobfence" run "${limits[@]}" --report "$WORK/report" "$WORK/stamp"
  # A job that lives long enough to be sampled many times.
  "$WORK/stopwatch" 1 0 "$jobfence" run "${limits[@]}" --report "$WORK/report" sleep "${SECONDS_HELD:-5}"
} | awk '
  function judged(met) { if (!met) missed = 1; return met ? "met" : "MISSED" }
  NR == 1 { empty = $3; printf "%-42s median %6.1f ms  p99 %6.1f ms\n", "Empty JVM, start to exit", $3, $4 }
  NR == 2 || NR == 3 {
    printf "%-42s median %6.1f ms  p99 %6.1f ms  %.2f times; at most 3: %s\n",
      NR == 2 ? "To the first instruction" : "The same with a site config and a report", $1, $2, $1 / empty,
      judged($1 <= 3 * empty)
  }
  NR > 1 && $5 > resident { resident = $5 }
  END {
    printf "%-42s %.1f MB; under 64: %s\n", "Enforcer, most resident", resident * 1024 / 1e6,
      judged(NR == 4 && resident * 1024 < 64e6)
    exit missed
  }'
