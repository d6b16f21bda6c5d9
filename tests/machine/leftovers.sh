# shellcheck shell=bash
# Finds and removes what a test script left behind.
#
# A guest is all ours, so anything new in it counts. The host is shared: there each script runs in cgroups of its
# own, children of those we are already in, and only what is inside them is ever killed or removed.

watching='' script_cgroups=()
declare -A existed

make_script_cgroups() {
  local controller parent
  script_cgroups=()
  for controller in memory cpuset cpu cpuacct pids freezer unified; do
    parent=$(cgroup_of $$ $controller)
    [[ $parent && ! -d $parent/script-$$ ]] || continue
    make_cgroup "$parent/script-$$"
    script_cgroups+=("$parent/script-$$")
  done
}

enter_script_cgroups() {
  local cgroup
  for cgroup in "${script_cgroups[@]}"; do echo 0 >"$cgroup/cgroup.procs"; done
}

note_what_exists() {
  local process
  if in_guest; then
    existed=()
    for process in /proc/[0-9]*; do existed[$process]=1; done
  else
    make_script_cgroups
  fi
  [[ ${#script_cgroups[@]} != 0 ]] || in_guest || { echo "serve: this machine has no cgroups" >&2; exit 1; }
  watching=1
}

# Prints the cgroups that a script may have made, deepest first. Arguments are more tests for find.
our_cgroups() {
  if in_guest; then
    find /sys/fs/cgroup -depth -type d \( -path '*/jobfence*' -o -path '*/test-*' \) "$@"
  else
    find "${script_cgroups[@]}" -depth -type d "$@"
  fi
}

# Sets the array "processes".
find_processes() {
  local process name state parent
  processes=()
  if ! in_guest; then
    mapfile -t processes < <(find "${script_cgroups[@]}" -name cgroup.procs -exec cat {} + 2>/dev/null | sort -u)
    return
  fi
  for process in /proc/[0-9]*; do
    [[ ! ${existed[$process]-} ]] || continue
    { read -r _ name state parent _ <"$process/stat"; } 2>/dev/null || continue
    [[ $state == Z || $parent == 2 || $name == \(systemd* || $name == \(dbus* ]] || processes+=("${process#/proc/}")
  done
}

no_processes() {
  find_processes
  ((${#processes[@]} == 0))
}

# A jobfence.leaf stays: it holds the caller's own processes, which cannot move back.
fence_cgroups() { our_cgroups -name 'jobfence*' ! -name jobfence.leaf "$@"; }
no_scopes() { [[ ! $(fence_cgroups -name '*.scope') ]]; }

list_leftovers() {
  local state=$1
  fence_cgroups ! -name '*.scope' -printf 'cgroup %p\n'
  find "$state" -type f ! -name '*lock' -printf 'ledger entry %P\n'
  # The enforcer may exit just after the front, and systemd removes an empty scope in its own time.
  await_seconds=10 await no_processes 2>/dev/null || ps -o pid=,stat=,args= -p "${processes[*]}" | sed 's/^/process /' || true
  if [[ -d /run/systemd/system ]]; then
    await_seconds=10 await no_scopes 2>/dev/null || fence_cgroups -name '*.scope' -printf 'scope %p\n'
  fi
}

kill_and_remove() {
  local cgroups cgroup
  mapfile -t cgroups < <(our_cgroups)
  for cgroup in "${cgroups[@]}"; do
    if [[ -e $cgroup/freezer.state ]]; then echo THAWED >"$cgroup/freezer.state"; fi
  done
  no_processes || { kill -KILL "${processes[@]}"; return 1; }
  ((${#cgroups[@]} == 0)) || rmdir "${cgroups[@]}"
}

remove_leftovers() {
  [[ $watching ]] || return 0
  watching=''
  await kill_and_remove 2>/dev/null
}
