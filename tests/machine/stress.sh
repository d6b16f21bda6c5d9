# shellcheck shell=bash disable=SC2119,SC2154 # start_agent needs no arguments; the test sets the variables
# What tests/soak and tests/borrowing share: seeded workers that run jobs through an agent, and bring faults meanwhile.
# Source it with the number of jobs and the seed. The test sets $tests, $workers, $jobs_per_fault and the array
# $faults, which names functions. It defines choose_job and run_job for the job $id, and "stress", which starts the agent
# and calls run_workers_and_faults.

jobs=$1 seed=$2
PRODUCT=${PRODUCT:-$tests/../launcher/target/jobfence}

die() { echo "tests/${0##*/}: $*" >&2; exit 2; }
[[ $jobs =~ ^[1-9][0-9]*$ && $seed =~ ^[0-9]+$ ]] || die "usage: tests/${0##*/} [JOBS] [SEED]"
((EUID == 0)) || die "it makes cgroups and needs root"
[[ -x $PRODUCT/bin/jobfence ]] || die "build first, with mvn package"

# shellcheck source=tests/machine/functions.sh
. "$tests/machine/functions.sh"
# shellcheck source=tests/machine/leftovers.sh
. "$tests/machine/leftovers.sh"

wrong() { echo "job $id ($command): $*. It said: $(<"jobs/$id.said")" >>wrong; }
said() { grep -q -e "$1" "jobs/$id.said"; }
no_jobs() { [[ $(jobfence status) == "No jobs." ]]; }

work() {
  local number
  RANDOM=$((seed * workers + $1))
  for ((number = $1; number <= jobs; number += workers)); do
    id=j$number
    choose_job
    # One agent serves the last tenth, so that a leak has time to show.
    if ((RANDOM % jobs_per_fault == 0 && number * 10 <= jobs * 9)); then echo fault >&3; fi
    run_job 3>&- 2>/dev/null
  done
}

kill_agent() {
  echo down >>agents
  stop_agent KILL
  start_agent
  echo up >>agents
}

# The faults come in turn, and one at a time. The file "agents" has a line for the start and the end of each outage, so
# it changes if a job has met one.
run_workers_and_faults() {
  local worker count=0
  echo up >agents
  mkfifo faults
  {
    for ((worker = 1; worker <= workers; worker++)); do work $worker & done
    wait
  } 3>faults &
  while read -r _ <&4; do "${faults[count++ % ${#faults[@]}]}" 4<&-; done 4<faults
  await no_jobs || jobfence status >>wrong
}

ran_or_ended() { [[ -s jobs/$id.ran ]] || ended "$front"; }

# Prints a word if the agent was away since $agents_before was read.
outage() { [[ $agents_before == *up && $(<agents) == "$agents_before" ]] || echo outage; }

# when_running WORD OTHER_WORD COMMAND...: runs the command as the job's user, once the job runs. The job's fifo gets the
# first word if that succeeds; otherwise it gets the other, and this fails.
when_running() {
  await ran_or_ended
  if { [[ -s jobs/$id.ran ]] && $user "${@:3}"; } >"jobs/$id.told" 2>&1; then
    echo "$1" 1<>"jobs/$id.go"
  else
    echo "$2" 1<>"jobs/$id.go"
    return 1
  fi
}

# run_stress PROBE: runs the test's "stress" in a new folder, where it stays, with that program on PATH. Each job must add
# a line to the file "outcomes", and whatever is wrong goes into the file "wrong".
run_stress() {
  local place=/var/tmp
  if in_guest && mountpoint -q /scratch; then place=/scratch; fi
  folder=$(mktemp -d "$place/jobfence-${0##*/}.XXXXXX")
  cd "$folder" || exit
  mkdir -m 777 jobs
  mkdir -m 755 state bin
  cc -O1 -o "bin/$1" "$tests/probes/$1.c"
  chmod a+rx "bin/$1"
  export PATH=$PRODUCT/bin:$folder/bin:$PATH JOBFENCE_STATE_DIR=$folder/state JOBFENCE_EBPF=off
  trap remove_leftovers EXIT
  note_what_exists
  (
    enter_script_cgroups
    # shellcheck source=tests/machine/agent.sh
    . "$tests/machine/agent.sh"
    stress
  ) &
  wait $! || echo "the test itself failed" >>wrong
  list_leftovers state >>wrong
  grep -h 'internal-error\|job-lost\|record-lost\|sweep-failed' agent.log >>wrong || true
  (($(wc -l <outcomes) >= jobs)) || echo "not all jobs were tried" >>wrong
  echo "$jobs jobs, seed $seed, $(grep -c down agents) kills of the agent, $SECONDS s"
}

conclude() {
  if [[ -s wrong ]]; then
    cat wrong
    echo "FAILED; the logs are in $folder"
    exit 1
  fi
  rm -rf "$folder"
  echo "nothing wrong, nothing left"
}
