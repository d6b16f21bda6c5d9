/* The caller's terminal, lent to the enforcer. However the front ends or stops, it gives the terminal back first. */
#include "front.h"
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <termios.h>
#include <unistd.h>

enum { MOST_KEYS = 64 };

struct terminal terminal = {.signals = -1, .keys = -1};
static char *opening, *closing;
static struct termios callers_modes;
static sigset_t callers_mask;

static void send_size(int socket) {
    struct winsize size = {0};
    struct frame frame = new_frame(SIZE);
    put_number(&frame, !ioctl(STDOUT_FILENO, TIOCGWINSZ, &size));
    put_number(&frame, size.ws_col);
    put_number(&frame, size.ws_row);
    send_frame(socket, &frame);
}

static void take_terminal(void) {
    /* In the background this stops us until fg, while any signal can still end us. */
    if (tcdrain(STDOUT_FILENO) || tcgetattr(STDOUT_FILENO, &callers_modes)) fail("cannot use the terminal");
    sigset_t heard;
    sigfillset(&heard);
    sigdelset(&heard, SIGCHLD);
    sigprocmask(SIG_BLOCK, &heard, &callers_mask);
    terminal.signals = above_stdio(signalfd(-1, &heard, SFD_NONBLOCK));
    terminal.keys = isatty(STDIN_FILENO) ? STDIN_FILENO : -1;
    struct termios modes = callers_modes;
    modes.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
    modes.c_iflag &= ~(tcflag_t)IXON; /* Ctrl-S would leave us in a write, deaf to signals */
    modes.c_cc[VMIN] = 1;
    modes.c_cc[VTIME] = 0;
    tcsetattr(STDOUT_FILENO, TCSANOW, &modes);
    write_all(STDOUT_FILENO, opening, strlen(opening));
}

void give_back_terminal(void) {
    if (terminal.signals < 0) return;
    write_all(STDOUT_FILENO, closing, strlen(closing));
    tcsetattr(STDOUT_FILENO, TCSANOW, &callers_modes);
    close(terminal.signals);
    terminal.signals = terminal.keys = -1;
    sigprocmask(SIG_SETMASK, &callers_mask, NULL);
}

/* With nothing to open it, the terminal is only measured. */
void lend_terminal(struct frame *order, int socket) {
    free(opening);
    free(closing);
    opening = strdup(take_string(order));
    closing = strdup(take_string(order));
    if (!opening || !closing) fail("cannot allocate memory");
    terminal.was_asked_for = true;
    if (*opening && isatty(STDOUT_FILENO)) take_terminal();
    send_size(socket);
}

/* A signal does what it would have done without us. If we live on, as after Ctrl-Z and fg, we start afresh. */
void pass_on_terminal_signal(int socket) {
    struct signalfd_siginfo info;
    if (read(terminal.signals, &info, sizeof info) != sizeof info) return;
    if (info.ssi_signo != SIGWINCH) {
        give_back_terminal();
        send_number(socket, STOPPED, 1);
        raise((int)info.ssi_signo);
        take_terminal();
    }
    send_size(socket);
}

void pass_on_keys(int socket) {
    char keys[MOST_KEYS];
    ssize_t count = read(terminal.keys, keys, sizeof keys);
    if (count > 0) {
        struct frame frame = new_frame(KEYS);
        put_bytes(&frame, keys, (size_t)count);
        send_frame(socket, &frame);
    } else if (count == 0 || errno != EAGAIN) {
        terminal.keys = -1;
    }
}
