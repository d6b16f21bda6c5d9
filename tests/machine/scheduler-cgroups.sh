# shellcheck shell=bash disable=SC2034,SC2154 # the variables are those of agent.sh and of test scripts
# Schedulers that make cgroups of their own, for scripts that have sourced agent.sh in a v2 guest.

in_guest
slurm_scope=/sys/fs/cgroup/system.slice/${HOSTNAME}_slurmstepd.scope
nobody='setpriv --reuid 65534 --regid 65534 --clear-groups'

# prepare_lsf: makes the cgroup of LSF's cluster, and a res and a bjobs. Call it before the agent starts.
prepare_lsf() {
  lsf_cluster=$(outer_cgroup memory)
  echo '+memory +cpuset +cpu +pids' >"$lsf_cluster/cgroup.subtree_control"
  mkdir bin
  cp /bin/dash bin/res
  cat >bin/bjobs <<'SCRIPT'
#!/bin/sh
printf '%s\n' '' "Job <$LSB_JOBID>, User <alice>, Status <RUN>" 'Fri Dec 25 11:45:30: Submitted from host <guest>;' '' \
  ' MEMLIMIT' ' 64 M' '' ' RESOURCE REQUIREMENT DETAILS:' ' Effective: select[type == local]'
SCRIPT
  printf '#!/bin/sh\n' >bin/bpost
  chmod 755 bin/*
  printf '[scheduler]\npath = "%s"\n' "$PWD/bin" >site.toml
}

# lsf_cgroup ID: makes a job's cgroup, and sets $cgroup.
lsf_cgroup() {
  cgroup=$lsf_cluster/job.$1.$$.1700000000
  mkdir "$cgroup"
}

# lsf_job NAME ID: as "hold", for a job of 1 slot and 64 MiB in $cgroup. The script is its sbatchd, and stays outside.
# Its res is in the cgroup, and notes the cgroup's limits in NAME.after once the starter has ended.
# shellcheck disable=SC2016 # expanded by res and by the job
lsf_job() {
  mkfifo -m 666 "$1.fifo"
  # shellcheck disable=SC2086 # the words of a command
  inside "$cgroup" $alice env "LSB_JOBID=$2" "LSB_MCPU_HOSTS=$HOSTNAME 1" "JOBFENCE_REPORT=$1-report.json" bin/res -c '
    echo $$ >$0.res; jobfence start sh -c "$2" $0; status=$?; cat $1/memory.max $1/cpuset.cpus.effective >$0.after; exit $status' \
    "$1" "$cgroup" 'exec 3<>$0.fifo; echo $$ >$0.pid; while read -r line <&3; do eval "$line"; done' >"$1.out" 2>&1 &
  fronts[$1]=$!
  await_start "$1"
}

# start_slurm_with_cgroups: Debian's Slurm on one node, with jobfence's shipped lines and the script's agent.
start_slurm_with_cgroups() {
  export SLURM_CONF=/etc/slurm/slurm.conf
  mkdir -p state spool /run/jobfence "${slurm_scope%/*}" /sys/fs/cgroup/test-slurmd
  # Slurm 22.05 misses the last controller in cgroup.controllers, so that must not be memory.
  echo '+memory +cpuset +cpu +pids' | tee /sys/fs/cgroup/{,system.slice/}cgroup.subtree_control >/dev/null
  trap 'stop_slurm; end_script' EXIT
  # The prologs of root use no JOBFENCE_SOCKET.
  ln -s "$JOBFENCE_SOCKET" /run/jobfence/agent.sock
  sed "s|/opt/jobfence|$PRODUCT|" "$PRODUCT/share/schedulers/slurm/slurm.conf" - >$SLURM_CONF <<CONF
ClusterName=test
SlurmctldHost=localhost
AuthType=auth/none
CredType=cred/none
MailProg=/bin/true
MessageTimeout=100
BatchStartTimeout=100
StateSaveLocation=$PWD/state
SlurmdSpoolDir=$PWD/spool
SlurmdParameters=config_overrides
ProctrackType=proctrack/cgroup
TaskPlugin=task/cgroup
JobAcctGatherType=jobacct_gather/cgroup
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
NodeName=$HOSTNAME NodeAddr=127.0.0.1 Sockets=2 CoresPerSocket=2 ThreadsPerCore=2 RealMemory=1000
PartitionName=main Nodes=ALL Default=YES
CONF
  printf '%s\n' CgroupPlugin=cgroup/v2 IgnoreSystemd=yes Constrain{Cores,RAMSpace,SwapSpace}=yes >/etc/slurm/cgroup.conf
  # With 127.0.0.1 alone, getaddrinfo takes the host to have no IPv4.
  ip address replace 127.0.1.1/32 dev lo
  slurmctld -D -L "$PWD/slurmctld.log" >/dev/null 2>&1 &
  slurm_daemons=($!)
  (echo 0 >/sys/fs/cgroup/test-slurmd/cgroup.procs; exec slurmd -D -L "$PWD/slurmd.log" >/dev/null 2>&1) &
  slurm_daemons+=($!)
}

# no_slurm_jobs: whether Slurm has removed the cgroups of all jobs.
no_slurm_jobs() { ! compgen -G "$slurm_scope/job_*" >/dev/null; }

stop_slurm() {
  kill -KILL "${slurm_daemons[@]}"
  { wait "${slurm_daemons[@]}" || true; } 2>/dev/null
  grep -rh '' --include cgroup.procs "${slurm_scope%/*}" | xargs -r kill -KILL || true
  await find "${slurm_scope%/*}" -depth -type d -exec rmdir {} + 2>/dev/null
  rm /run/jobfence/agent.sock
  ip address delete 127.0.1.1/32 dev lo
}
