# shellcheck shell=sh
if [ "$1" = remove ]; then
  if under_systemd; then stop_all_but_jobs; fi
  remove_generated_files
fi
