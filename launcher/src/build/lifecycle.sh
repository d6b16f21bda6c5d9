# shellcheck shell=sh
# What the .deb's and the .rpm's scripts have in common. The build puts this at the top of each.

under_systemd() { [ -d /run/systemd/system ]; }

# Succeeds if there is a new class archive, and so new jars or a new Java.
refresh() {
  archive_before=$(ls -i /opt/jobfence/lib/classes.jsa 2>/dev/null) || true
  /opt/jobfence/libexec/jobfence-refresh >/dev/null &&
    [ "$(ls -i /opt/jobfence/lib/classes.jsa)" != "$archive_before" ]
}

# A site that does not want the agent says so in a preset file.
enable_units() {
  if command -v systemctl >/dev/null; then systemctl --quiet --no-reload preset jobfence.socket jobfence.service || true; fi
}

load_units() {
  # A removal under running jobs may have left this copy.
  rm -f /run/systemd/system/jobfence-fences.service
  systemctl daemon-reload || true
}

agent_failed() { echo "jobfence: the agent did not start; journalctl -u jobfence says why. Running jobs go on." >&2; }

fences() { systemctl show --value -p "$1" jobfence-fences.service; }

# Stopping the jobs' unit would kill them. Its file stays until the next boot, so that their cgroups stay delegated.
stop_all_but_jobs() {
  systemctl stop jobfence.socket jobfence.service || true
  if [ "$(fences TasksCurrent)" = 1 ] && [ "$(fences MainPID)" != 0 ]; then
    systemctl stop jobfence-fences.service || true
  elif systemctl --quiet is-active jobfence-fences.service; then
    cp /opt/jobfence/share/systemd/jobfence-fences.service /run/systemd/system/
    echo "jobfence: running jobs go on, under the kernel's limits alone. To kill them: systemctl stop jobfence-fences" >&2
  fi
}

remove_generated_files() { rm -f /opt/jobfence/lib/classes.jsa /opt/jobfence/lib/java; }

disable_units() {
  rm -f /etc/systemd/system/multi-user.target.wants/jobfence.service /etc/systemd/system/sockets.target.wants/jobfence.socket
}
