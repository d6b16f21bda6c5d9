# shellcheck shell=sh
case $1 in
  configure | abort-upgrade | abort-remove)
    refresh || true
    if [ "$1" = configure ] && [ -z "${2-}" ]; then enable_units; fi
    if under_systemd; then
      load_units
      # This starts no agent that is disabled, and obeys policy-rc.d.
      deb-systemd-invoke restart jobfence.service || agent_failed
    fi
    ;;
  triggered)
    if refresh && under_systemd; then deb-systemd-invoke try-restart jobfence.service || agent_failed; fi
    ;;
esac
