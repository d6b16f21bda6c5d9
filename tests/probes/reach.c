/* reach listen PATH PORT: listens on that Unix socket, on the abstract one of that name, and on loopback's PORT. It
 * also binds datagram sockets of both kinds to PATH.datagram.
 * reach path PATH | abstract PATH | port PORT: connects.  reach loopback PORT | own PATH: connects to itself.
 * reach datagram PATH: tries each way to send to those datagram sockets.
 * reach swapped PATH: connects while a second process keeps changing the address between that and its own.
 * reach terminal: types a space into standard input.  reach ptrace REQUEST [PID]: makes that request.
 * reach listener COMMAND...: runs it under a seccomp listener, as some containers do. */
#define _GNU_SOURCE
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <netinet/in.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

static int use(int listening, const void *address, socklen_t size) {
    int end = socket(((const struct sockaddr *)address)->sa_family, SOCK_STREAM, 0);
    if (end < 0) return -1;
    return listening ? bind(end, address, size) || listen(end, 64) : connect(end, address, size);
}

static struct sockaddr_un named(const char *path, const char *suffix, int abstract) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path + abstract, sizeof address.sun_path - 1, "%s%s", path, suffix);
    return address;
}

static int local(int listening, const char *path, int abstract) {
    struct sockaddr_un address = named(path, "", abstract);
    return use(listening, &address, sizeof address);
}

static int bind_datagrams(const char *path, int abstract) {
    struct sockaddr_un address = named(path, ".datagram", abstract);
    return bind(socket(AF_UNIX, SOCK_DGRAM, 0), (void *)&address, sizeof address);
}

/* Returns 0 if any way works. One end of a pair may take the message without heeding its address. */
static int send_datagrams(const char *path) {
    int pair[2] = {-1, -1}, made = socket(AF_UNIX, SOCK_DGRAM, 0), sent = 0;
    socketpair(AF_UNIX, SOCK_DGRAM, 0, pair);
    int ends[] = {made, dup(made), socket(AF_UNIX, SOCK_RAW, 0), pair[0]};
    for (int i = 0; i < 8; i++) {
        struct sockaddr_un to = named(path, ".datagram", i % 2);
        struct msghdr message = {&to, sizeof to, &(struct iovec){"x", 1}, 1, NULL, 0, 0};
        int end = ends[i / 2], flags = MSG_DONTWAIT | MSG_NOSIGNAL;
        sent += sendto(end, "x", 1, flags, (void *)&to, sizeof to) == 1;
        sent += sendmsg(end, &message, flags) == 1;
        sent += sendmmsg(end, &(struct mmsghdr){message, 0}, 1, flags) == 1;
        sent += !connect(end, (void *)&to, sizeof to);
        while (recv(pair[1], &(char){0}, 1, MSG_DONTWAIT) == 1) sent--;
    }
    return !sent;
}

static struct sockaddr_un swapped, choices[2];

static int keep_swapping(void *unused) {
    for (unsigned turn = 0;; turn++) {
        swapped = choices[turn % 2];
        sched_yield();
    }
    return !unused;
}

/* Returns 0 once it is connected to PATH. */
static int connect_while_swapped(const char *path) {
    static char stack[1 << 16];
    choices[0] = named(path, "", 0);
    choices[1] = named("", "swapped", 1);
    use(1, &choices[1], sizeof swapped);
    pid_t swapper = clone(keep_swapping, stack + sizeof stack, CLONE_VM | SIGCHLD, NULL);
    int reached = 0;
    for (int turn = 0; turn < 60 && !reached; turn++) {
        struct sockaddr_un peer = {0};
        int end = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);
        usleep(1000); // so that the other process has run, however busy the CPUs are
        reached = !connect(end, (void *)&swapped, sizeof swapped) &&
                  !getpeername(end, (void *)&peer, &(socklen_t){sizeof peer}) && peer.sun_path[0];
        close(end);
    }
    if (swapper > 0) kill(swapper, SIGKILL);
    return !reached;
}

static int run_under_listener(char **command) {
    struct sock_fprog allow = {1, &(struct sock_filter)BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    int status, listener = (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 8, &allow);
    if (listener >= 0 && !fork()) _exit(execvp(command[0], command));
    return listener < 0 || wait(&status) < 0 || status;
}

static int port(int listening, const char *number) {
    struct sockaddr_in address = {AF_INET, htons((uint16_t)atoi(number)), {htonl(INADDR_LOOPBACK)}, {0}};
    return use(listening, &address, sizeof address);
}

static long attempt(const char *what, char **rest) {
    if (!strcmp(what, "path") || !strcmp(what, "abstract")) return local(0, rest[0], *what == 'a');
    if (!strcmp(what, "port")) return port(0, rest[0]);
    if (!strcmp(what, "loopback")) return port(1, rest[0]) || port(0, rest[0]);
    if (!strcmp(what, "own"))
        return local(1, rest[0], 0) || local(0, rest[0], 0) || unlink(rest[0]) || bind_datagrams(rest[0], 1) ||
               send_datagrams(rest[0]);
    if (!strcmp(what, "datagram")) return send_datagrams(rest[0]);
    if (!strcmp(what, "swapped")) return connect_while_swapped(rest[0]);
    if (!strcmp(what, "listener")) return run_under_listener(rest);
    if (!strcmp(what, "terminal")) return ioctl(STDIN_FILENO, TIOCSTI, " ");
    if (!strcmp(what, "ptrace"))
        return syscall(SYS_ptrace, strtol(rest[0], NULL, 0), rest[1] ? atol(rest[1]) : 0, 0, 0) < 0;
    umask(0);
    return port(1, rest[1]) || bind_datagrams(rest[0], 1) || bind_datagrams(rest[0], 0) || local(1, rest[0], 1) ||
           local(1, rest[0], 0) || pause();
}

int main(int count, char **argv) {
    if (count > 1 && !attempt(argv[1], argv + 2)) return 0;
    perror("reach");
    return 1;
}
