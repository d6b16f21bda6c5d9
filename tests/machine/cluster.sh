# shellcheck shell=bash
# Functions for scripts under in-cluster. The schedulers are Debian's, with their own use of cgroups off.

# Folders for the users' PATH, besides the system's.
users_path=/opt/jobfence/bin:$TOOLS

# as_user NAME COMMAND...: with the environment of a fresh login, but in the current folder.
as_user() {
  setpriv --reuid "$1" --regid "$1" --init-groups env --ignore-environment --default-signal "HOME=/home/$1" \
    "USER=$1" "LOGNAME=$1" SHELL=/bin/bash "PATH=$users_path:/usr/local/bin:/usr/bin:/bin" "${@:2}"
}

as_alice() { as_user alice "$@"; }
as_bob() { as_user bob "$@"; }

# start_node_agent: returns once it serves. Its log is agent-HOST.log, its records are in HOST/accounting.jsonl,
# and its pid is in /run/cluster/agents/HOST.
# shellcheck disable=SC2016 # expanded by the inner shell
start_node_agent() {
  local host
  host=$(hostname)
  mkdir -p "$host" /var/log/jobfence
  mount --bind "$host" /var/log/jobfence
  rm -f "/run/cluster/agents/$host"
  # Not a child of the script, whose "wait" would never return.
  setsid --fork sh -c 'echo $$ >"$0"; exec /opt/jobfence/bin/jobfence agent' "/run/cluster/agents/$host" \
    >"agent-$host.log" 2>&1
  await node_agent_ready_or_failed "$host"
  grep -q ' ready ' "agent-$host.log"
}

node_agent_ready_or_failed() {
  grep -q ' ready ' "agent-$1.log" || { [[ -s /run/cluster/agents/$1 ]] && ended "$(<"/run/cluster/agents/$1")"; }
}

# on_node HOST COMMAND...: runs a program on one of Slurm's nodes, where it finds that node's agent.
on_node() { nsenter --target "$(<"/run/slurmd-$1.pid")" --mount --uts env --chdir "$PWD" "${@:2}"; }

# start_slurm [LINE OF slurm.conf...]: node1 and node2, each with an agent. The logs are slurm*.log.
start_slurm() {
  local shipped=/opt/jobfence/share/schedulers/slurm/slurm.conf node starts=() start
  cat >/etc/slurm/slurm.conf <<END
ClusterName=test
SlurmctldHost=node1
SlurmUser=slurm
MailProg=/bin/true
StateSaveLocation=/var/spool/slurmctld
SlurmctldLogFile=$PWD/slurmctld.log
SlurmdSpoolDir=/var/spool/slurmd-%n
SlurmdPidFile=/run/slurmd-%n.pid
SlurmdLogFile=$PWD/slurmd-%n.log
SlurmdParameters=config_overrides
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1,bf_interval=1
NodeName=node1 Port=6821 CPUs=2 RealMemory=2000 ${node_settings-}
NodeName=node2 Port=6822 CPUs=2 RealMemory=2000 ${node_settings-}
PartitionName=main Nodes=ALL Default=YES
END
  if [[ -e $shipped ]]; then echo "Include $shipped" >>/etc/slurm/slurm.conf; fi
  printf '%s\n' "$@" >>/etc/slurm/slurm.conf
  # slurmd loads a cgroup plugin even if nothing uses it, and that for v2 would ask systemd for a scope.
  printf '%s\n' CgroupPlugin=cgroup/v1 CgroupAutomount=no >/etc/slurm/cgroup.conf
  install -d -o munge -g munge /run/munge
  install -d -o slurm -g slurm /var/spool/slurmctld
  setpriv --reuid munge --regid munge --clear-groups munged
  slurmctld
  for node in node1 node2; do
    # shellcheck disable=SC2016 # expanded by the inner shell
    unshare --mount --uts env --default-signal \
      bash -euc '. "$TOOLS/functions.sh"; . "$TOOLS/cluster.sh"; become_slurm_node "$0"' $node &
    starts+=($!)
  done
  for start in "${starts[@]}"; do wait "$start"; done
  await slurm_nodes_idle
  # Until its first round, 3 s in, the scheduler ignores the parameters that make it quick.
  await slurm_has_scheduled
}

become_slurm_node() {
  hostname "$1"
  mkdir -p /run/jobfence
  mount -t tmpfs -o mode=755 run /run/jobfence
  start_node_agent
  slurmd -N "$1"
}

slurm_nodes_idle() { [[ $(sinfo --noheader --format '%t %D') == 'idle 2' ]]; }
slurm_has_scheduled() { sdiag | grep -q 'Total cycles: *[1-9]'; }

# start_grid_engine: node1 with an agent, the queue all.q of 4 slots, and the parallel environment smp.
start_grid_engine() {
  local common=/var/lib/gridengine/default/common
  echo node1 >$common/act_qmaster
  # Without this, qmaster refuses a client whose address resolves to localhost.
  echo 'node1 localhost' >$common/host_aliases
  sge_qmaster
  start_node_agent
  await qconf -sh >/dev/null 2>&1
  qconf -as node1 >/dev/null
  qconf -sconf | set_fields mailer /bin/true load_report_time 0:0:2 \
    reporting_params 'accounting=true flush_time=0:0:1 accounting_flush_time=0:0:0' | qconf_from -Mconf
  qconf -ssconf | set_fields schedule_interval 0:0:1 flush_submit_sec 1 flush_finish_sec 1 | qconf_from -Msconf
  # shellcheck disable=SC2016 # Grid Engine's own variable
  printf '%s\n' 'pe_name smp' 'slots 4' 'allocation_rule $pe_slots' {user_lists,xuser_lists,{start,stop}_proc_args}' NONE' \
    {control_slaves,accounting_summary,job_is_first_task}' FALSE' 'urgency_slots min' 'qsort_args NONE' | qconf_from -Ap
  qconf -sq | set_fields qname all.q hostlist node1 slots 4 pe_list smp load_thresholds NONE | qconf_from -Aq
  sge_execd
  await grid_engine_queue_up
}

# set_fields [NAME VALUE]...: changes these in what qconf printed, whose long lines it first joins.
set_fields() {
  local edits=()
  while (($#)); do
    edits+=(-e "s|^$1 .*|$1 $2|")
    shift 2
  done
  sed -z 's/\\\n *//g' | sed "${edits[@]}"
}

# qconf_from OPTION: gives qconf the input as a file. -Mconf takes the file's name for that of the configuration.
qconf_from() {
  cat >/run/cluster/global
  qconf "$1" /run/cluster/global >>qconf.log 2>&1 || { cat qconf.log >&2; return 1; }
}

grid_engine_queue_up() { ! qselect -qs u >/dev/null 2>&1; }
