#!/usr/bin/env bash
# The same launch in an emulated guest with systemd and cgroup v2, beside systemd-run and crun.
set -euo pipefail
if [[ ! ${GUEST_OUT-} ]]; then
  tests/install crun
  exec tests/guest --systemd --numa 1 --cpus 2 --mem 2048 --timeout 1800 --out "$WORK/out" -- \
    env WORK="$WORK" TREE="$TREE" WARM_UP="${WARM_UP:-500}" ROUNDS="${ROUNDS:-50}" \
    SPACED_ROUNDS="${SPACED_ROUNDS:-20}" bash "$0"
fi
# shellcheck source=tests/benchmarks/agent.bash
. tests/benchmarks/agent.bash
start_agent
warm_up "$WARM_UP"

parent=/sys/fs/cgroup/baseline
mkdir -p $parent "$state/bundle/root/"{usr,proc}
ln -s usr/{bin,lib,lib64} "$state/bundle/root"
echo +memory +cpuset +pids | tee /sys/fs/cgroup/cgroup.subtree_control >$parent/cgroup.subtree_control
# The smallest container that crun makes: the limits, and no namespace but that for its mounts.
cat >"$state/bundle/config.json" <<END
{"ociVersion": "1.0.0", "root": {"path": "root"}, "process": {"args": ["/bin/true"], "cwd": "/", "user": {"uid": 0, "gid": 0}},
 "mounts": [{"destination": "/proc", "type": "proc", "source": "proc"},
  {"destination": "/usr", "type": "bind", "source": "/usr", "options": ["bind", "ro"]},
  {"destination": "/dev", "type": "tmpfs", "source": "tmpfs"}],
 "linux": {"cgroupsPath": "/baseline/crun", "namespaces": [{"type": "mount"}],
  "resources": {"memory": {"limit": 67108864}, "cpu": {"cpus": "0", "mems": "0"}, "pids": {"limit": 100}}}}
END

missed=0 peer_target=0.40
for pause in 0 250; do
  echo "As root, $pause ms apart"
  compare $((pause ? SPACED_ROUNDS : ROUNDS)) $pause "ours:jobfence" "base:Baseline" "peer:systemd-run --scope" "peer:crun run" -- \
    "$jobfence" run "${limits[@]}" /bin/true ::: "$WORK/baseline" self $parent $parent $parent \
    ::: systemd-run --scope --quiet -p MemoryMax=64M -p AllowedCPUs=0 -p TasksMax=100 /bin/true \
    ::: crun run --bundle "$state/bundle" bench || missed=1
done
for option in nsdelegate favordynmods; do
  mount -o remount,$option /sys/fs/cgroup
  echo "As another user, 250 ms apart, with the mount option $option"
  compare "$SPACED_ROUNDS" 250 "ours:jobfence" "base:Baseline that moves another pid" -- \
    setpriv --reuid 65534 --regid 65534 --clear-groups "$jobfence" run "${limits[@]}" /bin/true \
    ::: setpriv --reuid 0 --regid 0 --clear-groups "$WORK/baseline" parent $parent $parent $parent || missed=1
done
exit $missed
