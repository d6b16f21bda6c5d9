# shellcheck shell=sh
# What the .deb's and the .rpm's scripts have in common. The build puts this at the top of each.

under_systemd() { [ -d /run/systemd/system ]; }

# Runs jobfence-refresh. Succeeds only if that made a new class archive, which means that the jars or Java changed.
refresh() {
  archive_before=$(ls -i /opt/jobfence/lib/classes.jsa 2>/dev/null) || true
  /opt/jobfence/libexec/jobfence-refresh >/dev/null &&
    [ "$(ls -i /opt/jobfence/lib/classes.jsa)" != "$archive_before" ]
}

# Enables the units through systemctl preset, so that a site can keep the agent off with a preset file.
enable_units() {
  if command -v systemctl >/dev/null; then systemctl --quiet --no-reload preset jobfence.socket jobfence.service || true; fi
}

load_units() {
  # stop_all_but_jobs leaves this copy if the package was removed while jobs ran.
  rm -f /run/systemd/system/jobfence-fences.service
  systemctl daemon-reload || true
}

agent_failed() { echo "jobfence: the agent did not start; journalctl -u jobfence says why. Running jobs go on." >&2; }

# Tells whether jobfence-fences.service holds only its own sleep, which on cgroup v2 the agent moves to jobfence.leaf.
has_no_job() {
  [ "$(systemctl show --value -p TasksCurrent jobfence-fences.service)" = 1 ] &&
    grep -Eqs '/jobfence-fences\.service(/jobfence\.leaf)?$' /proc/[0-9]*/cgroup
}

# Stops the agent, and jobfence-fences.service only if it holds no job, since stopping it would kill them.
# Otherwise its unit file is copied to /run, so that the jobs' cgroups stay delegated until the next boot.
stop_all_but_jobs() {
  systemctl stop jobfence.socket jobfence.service || true
  if has_no_job; then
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
