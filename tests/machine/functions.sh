# shellcheck shell=bash
# Functions that every test script can call.

in_guest() { [[ ${GUEST_OUT-} ]]; }

# await COMMAND...: repeats the command until it succeeds.
await() {
  local patience=30 interval=0.02 later_interval=0.08 await_rounds=0 deadline
  # Starting a program is slow in a guest, and quick polling would starve what we wait for.
  if in_guest; then patience=150 interval=0.2 later_interval=0.6; fi
  deadline=$((SECONDS + ${await_seconds:-$patience}))
  until "$@"; do
    ((SECONDS < deadline)) || { echo "gave up waiting for: $*" >&2; return 1; }
    pause $interval
    ((++await_rounds < 8)) || interval=$later_interval
  done
}

# pause SECONDS: as sleep, but starts no program where the harness has given us a fifo that nobody writes to.
pause() {
  if [[ -p ${PAUSE_FIFO-} ]]; then read -rt "$1" _ <>"$PAUSE_FIFO" || true; else sleep "$1"; fi
}

has_shared_agent() { [[ ${SHARED_AGENT-} && -s $SHARED_AGENT/pid ]]; }

# use_shared_agent: in a guest, has the script's jobfence commands use an agent that stays up from script to script,
# because starting a JVM there takes seconds. On the host, under systemd and with "tests/run --private", this does
# nothing. The agent takes its config from the script's site.toml as it is now, and logs to the script's agent.log.
use_shared_agent() {
  [[ ${SHARED_AGENT-} ]] || return 0
  export JOBFENCE_SOCKET=$SHARED_AGENT/socket JOBFENCE_STATE_DIR=$SHARED_AGENT/state JOBFENCE_CONFIG=$PWD/site.toml
  : >>site.toml
  if has_shared_agent; then
    : >"$SHARED_AGENT/log"
    kill -HUP "$(<"$SHARED_AGENT/pid")"
  else
    start_shared_agent
  fi
  ln -f "$SHARED_AGENT/log" agent.log
  await shared_agent_has_config
}

shared_agent_has_config() { [[ $(<agent.log) =~ \ (ready|config-reloaded) ]]; }

# Every script of a guest has the same working folder, so the path of the config stays right.
# shellcheck disable=SC2016 # expanded by the inner shell
start_shared_agent() {
  mkdir -p "$JOBFENCE_STATE_DIR"
  # The probe takes long to load, so it is on only in the guests where MountsIT runs.
  if [[ -d /nfs ]] || ! on_v2; then local -x JOBFENCE_EBPF=''; fi
  setsid --fork sh -c 'cd /; echo $$ >"$0"; exec jobfence agent' "$SHARED_AGENT/pid" >>"$SHARED_AGENT/log" 2>&1
}

# in_process_state PID PATTERN: whether the letter that ps shows matches. A process that is gone has the state X.
in_process_state() {
  local stat=') X'
  { IFS= read -rd '' stat <"/proc/$1/stat"; } 2>/dev/null || true
  stat=${stat:-') X'}
  [[ ${stat##*) } == $2* ]]
}

ended() { in_process_state "$1" '[ZX]'; }
stopped() { in_process_state "$1" T; }

# enforcer_of FRONT: the pid of the front's private enforcer.
enforcer_of() { pgrep --parent "$1" --exact java; }

# start_job OPTION... : starts "jobfence run" in the background on a job that waits for finish_job and then runs
# $job_ends_with. Returns once the job runs, with the pids in $front and $job.
# shellcheck disable=SC2016,SC2034 # the job expands its own script; test scripts read the variables
start_job() {
  rm -f job.pid job.fifo
  mkfifo job.fifo
  jobfence run "$@" -- sh -c 'echo $$ >job.pid; read -r _ <job.fifo; eval "$0"' "${job_ends_with:-true}" &
  front=$!
  await job_started_or_failed
  job=$(<job.pid)
}

job_started_or_failed() { [[ -s job.pid ]] || ended "$front"; }

# finish_job: lets the job of start_job go on, and returns the status of jobfence.
finish_job() {
  echo >job.fifo
  wait "$front"
}

# cgroup_of PID CONTROLLER: the folder of the process's cgroup, on v1 if the controller is there, else on v2.
cgroup_of() {
  local controllers path unified=''
  while IFS=: read -r _ controllers path; do
    if [[ ,$controllers, == *,$2,* ]]; then
      echo "/sys/fs/cgroup/$controllers${path%/}"
      return
    fi
    [[ $controllers ]] || unified=${path%/}
  done <"/proc/$1/cgroup"
  if on_v2; then
    echo "/sys/fs/cgroup$unified"
  elif [[ -d /sys/fs/cgroup/unified ]]; then
    echo "/sys/fs/cgroup/unified$unified"
  fi
}

on_v2() { [[ -e /sys/fs/cgroup/cgroup.controllers ]]; }

make_cgroup() {
  mkdir "$1"
  # Guests leave it at 0 in the root, which is the default before Linux 5.11.
  if in_guest && [[ -e $1/memory.use_hierarchy ]]; then echo 1 >"$1/memory.use_hierarchy"; fi
  if ! on_v2 && [[ -e $1/cpuset.cpus ]]; then
    cat "$1/../cpuset.cpus" >"$1/cpuset.cpus"
    cat "$1/../cpuset.mems" >"$1/cpuset.mems"
  fi
}

# outer_cgroup CONTROLLER: makes a child of the script's cgroup and prints its folder. The harness removes it.
# On v2 this works only from the root cgroup, so only in a guest.
outer_cgroup() {
  local parent
  parent=$(cgroup_of $$ "$1")
  if on_v2; then echo '+memory +cpuset +cpu +pids' >"$parent/cgroup.subtree_control"; fi
  make_cgroup "$parent/test-outer"
  echo "$parent/test-outer"
}

# limit_memory CGROUP SIZE: with no swap on top.
limit_memory() {
  if on_v2; then
    echo "$2" >"$1/memory.max"
    echo 0 >"$1/memory.swap.max"
  else
    echo "$2" >"$1/memory.limit_in_bytes"
    if [[ -e $1/memory.memsw.limit_in_bytes ]]; then echo "$2" >"$1/memory.memsw.limit_in_bytes"; fi
  fi
}

# memory_limit_file PID: the file that holds the memory limit of the process's cgroup.
memory_limit_file() {
  local cgroup
  cgroup=$(cgroup_of "$1" memory)
  if on_v2; then echo "$cgroup/memory.max"; else echo "$cgroup/memory.limit_in_bytes"; fi
}

# inside CGROUP COMMAND...: runs the command in the cgroup.
inside() (
  echo 0 >"$1/cgroup.procs"
  exec "${@:2}"
)

# leave_free MIB NODE: takes the rest of the node's memory as huge pages until the script ends. Unlike a process
# that fills memory, this is quick and gives the OOM killer no second victim.
# shellcheck disable=SC2154 # the trap sets its own variable
leave_free() {
  local node=/sys/devices/system/node/node$2 available
  in_guest || { echo "leave_free is for guests only" >&2; return 1; }
  # Cgroup v1 cannot keep a job out of swap when a whole node runs short.
  swap_devices=$(swapon --noheadings --show=NAME)
  trap 'echo 0 >/proc/sys/vm/nr_hugepages; for device in $swap_devices; do swapon "$device"; done' EXIT
  swapoff --all
  available=$(awk '/MemFree|ctive\(file\)/ { kib += $4 } END { print int(kib / 1024) }' "$node/meminfo")
  echo $(((available - $1) / 2)) >"$node/hugepages/hugepages-2048kB/nr_hugepages"
}

# in_container COMMAND...: runs the command with every cgroup mount read-only, as container engines do.
in_container() {
  in_guest || { echo "in_container is for guests only" >&2; return 1; }
  # shellcheck disable=SC2016 # expanded by the inner shell
  unshare --mount sh -ec 'for mount in $(findmnt -nlo TARGET -t cgroup,cgroup2); do
    mount -o remount,bind,ro "$mount"; done; exec "$@"' sh "$@"
}
