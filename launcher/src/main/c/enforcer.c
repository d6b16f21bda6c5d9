/* Reaching an enforcer: the agent if one is configured, else a private JVM. */
#include "front.h"
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

enum { JVM_SOCKET = 3, AGENT_TRIES = 40, AGENT_PAUSE_MICROS = 50000, JVM_STACK = 8 << 20 };

static int connect_to_agent(const char *path) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    bool fits = (size_t)snprintf(address.sun_path, sizeof address.sun_path, "%s", path) < sizeof address.sun_path;
    int agent = above_stdio(socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0));
    for (int tries = 1; !fits || connect(agent, (struct sockaddr *)&address, sizeof address); tries++) {
        if (!fits || tries == AGENT_TRIES) {
            warn("no agent answers at the socket that JOBFENCE_SOCKET names (%s). "
                 "Ask an administrator to start it, or unset the variable.",
                 strerror(fits ? errno : ENAMETOOLONG));
            _exit(EXIT_REFUSED);
        }
        usleep(AGENT_PAUSE_MICROS);
    }
    struct ucred peer;
    if (getsockopt(agent, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) ||
        (peer.uid != 0 && peer.uid != geteuid())) {
        warn("the socket that JOBFENCE_SOCKET names belongs to another user; only root's agent or your own is obeyed.");
        _exit(EXIT_REFUSED);
    }
    fcntl(agent, F_SETFL, 0);
    return agent;
}

/* The job's limits and signals are not the JVM's. */
static void shed_callers_state(void) {
    static const int raised[] = {RLIMIT_AS, RLIMIT_DATA, RLIMIT_NOFILE, RLIMIT_NPROC, RLIMIT_CPU, RLIMIT_FSIZE};
    struct rlimit limit;
    setsid();
    for (size_t i = 0; i < sizeof raised / sizeof *raised; i++) {
        if (!getrlimit(raised[i], &limit)) setrlimit(raised[i], &(struct rlimit){limit.rlim_max, limit.rlim_max});
    }
    if (!getrlimit(RLIMIT_STACK, &limit)) {
        limit.rlim_cur = limit.rlim_max < JVM_STACK ? limit.rlim_max : JVM_STACK;
        setrlimit(RLIMIT_STACK, &limit);
    }
    /* Schedulers signal every process of a job, and the enforcer must outlive them all. */
    for (int number = 1; number < NSIG; number++) signal(number, number == SIGCHLD ? SIG_DFL : SIG_IGN);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

static _Noreturn void become_jvm(int socket, int output) {
    char self[PATH_MAX] = "";
    shed_callers_state();
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
    dup2(socket, JVM_SOCKET);
    close_all_but((int[]){STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO, JVM_SOCKET}, 4);
    if (readlink("/proc/self/exe", self, sizeof self - 1) < 0 || chdir(dirname(self)) || chdir("../lib"))
        fail("cannot find the lib folder beside bin/jobfence");
    /* Each malloc arena takes 64 MiB of address space, which ulimit -v counts. */
    char *environment[] = {"LC_ALL=C.UTF-8", "MALLOC_ARENA_MAX=1", NULL};
    char *argv[] = {"java", "@private.options", NULL};
    execve("./java", argv, environment);
    execve("/usr/bin/java", argv, environment);
    fail("found no Java; link lib/java to the java of a JDK 17 or later");
}

struct enforcer reach_enforcer(void) {
    const char *agent = getenv("JOBFENCE_SOCKET");
    if (agent && *agent) return (struct enforcer){.socket = connect_to_agent(agent), .output = -1};
    int pair[2], output[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, pair) || pipe2(output, O_NONBLOCK)) fail("cannot start the enforcer");
    struct enforcer enforcer = {.socket = above_stdio(pair[0]), .output = above_stdio(output[0]), .private = true};
    int their_socket = above_stdio(pair[1]), their_output = above_stdio(output[1]);
    enforcer.pid = fork();
    if (enforcer.pid < 0) fail("cannot start the enforcer (see ulimit -u)");
    if (enforcer.pid == 0) become_jvm(their_socket, their_output);
    close(their_socket);
    close(their_output);
    return enforcer;
}

/* Its end of the socket closes when it has cleaned up. */
void await_enforcer(struct enforcer *enforcer) {
    char rest[256];
    while (read(enforcer->socket, rest, sizeof rest) > 0) continue;
    close(enforcer->socket);
    enforcer->socket = -1;
    if (enforcer->pid) waitpid(enforcer->pid, NULL, 0);
    enforcer->pid = 0;
}

void explain_lost_enforcer(const struct enforcer *enforcer) {
    static const struct {
        int resource;
        char flag;
        unsigned unit;
        unsigned long long enough;
    } needs[] = {{RLIMIT_AS, 'v', 1024, 1000000},
                 {RLIMIT_DATA, 'd', 1024, 200000},
                 {RLIMIT_NPROC, 'u', 1, 64},
                 {RLIMIT_NOFILE, 'n', 1, 64}};
    for (size_t i = 0; enforcer->private && i < sizeof needs / sizeof *needs; i++) {
        struct rlimit limit;
        if (getrlimit(needs[i].resource, &limit) || limit.rlim_max / needs[i].unit >= needs[i].enough) continue;
        warn("the enforcer cannot start under ulimit -%c %llu, so the job was not run. Raise that limit to %llu.",
             needs[i].flag, (unsigned long long)limit.rlim_max / needs[i].unit, needs[i].enough);
        return;
    }
    char said[1024] = "";
    ssize_t size = read(enforcer->output, said, sizeof said - 1);
    if (size > 0 && said[size - 1] == '\n') said[size - 1] = 0;
    warn("the enforcer ended before the fence stood, so the job was not run.%s%s",
         size > 0 ? " It said:\n" : " It was killed or crashed; try again.", said);
}
