#!/usr/bin/env bash
# Through the agent on this cgroup v1 machine: /bin/true from launch to clean-up, beside libcgroup and a baseline.
set -euo pipefail
# shellcheck source=tests/benchmarks/agent.bash
. tests/benchmarks/agent.bash
if on_v2; then echo "This machine has cgroup v2; launch-guest measures that."; exit; fi
tests/install cgroup-tools
start_agent
warm_up "${WARM_UP:-2000}"

parents=() groups=''
for controller in memory cpuset pids cpuacct freezer; do parents+=("$(cgroup_of $$ $controller)"); done
path_in() { sed -n "s|^[0-9]*:$1:||p" /proc/self/cgroup; }
for controller in memory cpuset pids; do groups+=" -g $controller:$(path_in $controller)/libcgroup-$$"; done
libcgroup="cgcreate $groups && cgset -r memory.limit_in_bytes=64M $(path_in memory)/libcgroup-$$ &&
  cgset -r cpuset.cpus=0 -r cpuset.mems=0 $(path_in cpuset)/libcgroup-$$ &&
  cgset -r pids.max=100 $(path_in pids)/libcgroup-$$ && cgexec $groups /bin/true && exec cgdelete $groups"
as_nobody=(setpriv --reuid 65534 --regid 65534 --clear-groups)

missed=0 peer_target=0.25
for pause in 0 250; do
  rounds=$((pause ? ${SPACED_ROUNDS:-50} : ${ROUNDS:-1000}))
  echo "As root, $pause ms apart"
  compare $rounds $pause "ours:jobfence" "base:Baseline" "note:Baseline in jobfence's five hierarchies" \
    "peer:libcgroup's tools" -- "$jobfence" run "${limits[@]}" /bin/true \
    ::: "$WORK/baseline" self "${parents[@]:0:3}" ::: "$WORK/baseline" self "${parents[@]}" \
    ::: sh -c "$libcgroup" || missed=1
  echo "As another user, $pause ms apart"
  # Both go through setpriv, so that its cost cancels out.
  compare $rounds $pause "ours:jobfence" "base:Baseline that moves another pid" -- \
    "${as_nobody[@]}" "$jobfence" run "${limits[@]}" /bin/true \
    ::: setpriv --reuid 0 --regid 0 --clear-groups "$WORK/baseline" parent "${parents[@]:0:3}" || missed=1
done
# cgdelete skips a hierarchy in which the path is the same as in another.
for parent in "${parents[@]:0:3}"; do [[ ! -d $parent/libcgroup-$$ ]] || rmdir "$parent/libcgroup-$$"; done
exit $missed
