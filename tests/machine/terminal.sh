# shellcheck shell=bash
# Functions for scripts that type into a real terminal. They go after those of agent.sh.

term() { tmux -u -S "$PWD/tmux.sock" -f /dev/null "$@"; }

# open_terminal: 80x24, with dash, which unlike bash mends no modes that a program has left wrong.
open_terminal() {
  term new-session -d -x 80 -y 24 env "PATH=$PATH" PS1='ready> ' dash -i
  trap 'close_terminal; end_script' EXIT
  await shows '^ready>'
}

close_terminal() {
  local server
  server=$(term display-message -p '#{pid}')
  term capture-pane -p >last-screen
  term kill-server
  await ended "$server"
}

# type_line TEXT
type_line() {
  term send-keys -l "$1"
  term send-keys Enter
}

# shows PATTERN: whether a line of the screen matches. The screen that was looked at is left in the file "screen".
shows() {
  term capture-pane -p >screen
  grep -qE -- "$1" screen
}

# keep_screen NAME PATTERN: waits until the screen shows it, and keeps that screen in NAME.
keep_screen() {
  await shows "$2"
  cp screen "$1"
}

# terminal_state: its modes, and whether the alternate screen, the cursor and wrapping are on.
terminal_state() {
  echo "$(stty -g -F "$(term display-message -p '#{pane_tty}')")" \
    "$(term display-message -p '#{alternate_on} #{cursor_flag} #{wrap_flag}')"
}

# in_foreground: the pid of the shell's child.
in_foreground() { pgrep --parent "$(term display-message -p '#{pane_pid}')"; }
