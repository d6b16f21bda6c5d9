# shellcheck shell=sh
if [ "$1" = purge ]; then
  disable_units
  rm -rf /var/log/jobfence
fi
if [ "$1" = remove ] && under_systemd; then systemctl daemon-reload || true; fi
