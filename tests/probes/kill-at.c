// kill-at front|enforcer|both PATTERN jobfence ARG...: runs jobfence under ptrace and sends SIGKILL just before the
// first step that matches the shell pattern. Exits as a shell would report the front, and leaves
// the enforcer's pid in the file "enforcer.pid".
//
// A step is a system call of the front or the enforcer that others can observe. Each goes to the file "steps" as
// "NUMBER PROCESS CALL PATH". strace's fault injection counts for each thread apart and can kill only the caller.
#define _GNU_SOURCE
#include <fnmatch.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

enum argument { NONE, PATH, SECOND_PATH, DESCRIPTOR };

static const struct call {
    unsigned long number;
    const char *name;
    enum argument argument;
} calls[] = {
#ifdef SYS_mkdir
    {SYS_mkdir, "mkdir", PATH},
    {SYS_rmdir, "rmdir", PATH},
    {SYS_rename, "rename", PATH},
    {SYS_unlink, "unlink", PATH},
#endif
    {SYS_mkdirat, "mkdir", SECOND_PATH},
    {SYS_unlinkat, "unlink", SECOND_PATH},
    {SYS_renameat, "rename", SECOND_PATH},
    {SYS_write, "write", DESCRIPTOR},
    {SYS_writev, "write", DESCRIPTOR},
    {SYS_sendto, "write", DESCRIPTOR},
    {SYS_sendmsg, "write", DESCRIPTOR},
    {SYS_kill, "kill", NONE},
    {SYS_pidfd_send_signal, "kill", NONE},
    {SYS_exit_group, "exit", NONE},
};

static pid_t front, enforcer;
static FILE *steps;

static pid_t process_of(pid_t thread) {
    char path[64], line[256];
    pid_t process = 0;
    snprintf(path, sizeof path, "/proc/%d/status", thread);
    FILE *status = fopen(path, "r");
    if (!status) return 0;
    while (fgets(line, sizeof line, status) && sscanf(line, "Tgid: %d", &process) != 1) continue;
    fclose(status);
    return process;
}

static void read_link(pid_t thread, const char *name, char *target, size_t size) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", thread, name);
    if (readlink(path, target, size - 1) < 0) target[0] = 0;
}

static void read_argument(pid_t thread, enum argument kind, const uint64_t *arguments, char *text, size_t size) {
    if (kind == DESCRIPTOR) {
        char name[32];
        snprintf(name, sizeof name, "fd/%d", (int)arguments[0]);
        read_link(thread, name, text, size);
    } else if (kind != NONE) {
        struct iovec local = {text, size - 1}, remote = {(void *)arguments[kind == SECOND_PATH], size - 1};
        process_vm_readv(thread, &local, 1, &remote, 1, 0);
    }
}

// Logs the system call that the thread is about to make, if it is a step, and tells whether it matches.
static int at_matching_step(pid_t thread, const char *pattern) {
    static int count;
    struct __ptrace_syscall_info info;
    if (ptrace(PTRACE_GET_SYSCALL_INFO, thread, sizeof info, &info) < 0 || info.op != PTRACE_SYSCALL_INFO_ENTRY)
        return 0;
    for (const struct call *call = calls; call < calls + sizeof calls / sizeof *calls; call++) {
        if (call->number != info.entry.nr) continue;
        char path[512] = "", step[600];
        pid_t process = process_of(thread);
        if (process != front && process != enforcer) return 0;
        read_argument(thread, call->argument, info.entry.args, path, sizeof path);
        // The JVM's own housekeeping.
        if (strstr(path, "coredump_filter") || strstr(path, "anon_inode")) return 0;
        snprintf(step, sizeof step, "%d %s %s %s", ++count, process == front ? "front" : "enforcer", call->name, path);
        fprintf(steps, "%s\n", step);
        return fnmatch(pattern, step, 0) == 0;
    }
    return 0;
}

static void note_enforcer(pid_t process) {
    char program[512] = "";
    read_link(process, "exe", program, sizeof program);
    if (enforcer || fnmatch("*/java", program, 0) != 0) return;
    enforcer = process;
    FILE *file = fopen("enforcer.pid", "w");
    if (!file || fprintf(file, "%d\n", enforcer) < 0 || fclose(file) != 0) exit(2);
}

static void strike(const char *victim) {
    if (enforcer && strcmp(victim, "front") != 0) kill(enforcer, SIGKILL);
    if (strcmp(victim, "enforcer") != 0) kill(front, SIGKILL);
    fprintf(steps, "killed %s\n", victim);
}

static void start_traced(char **command) {
    front = fork();
    if (front == 0) {
        raise(SIGSTOP);
        execvp(command[0], command);
        _exit(127);
    }
    long options =
        PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACEEXEC;
    if (waitpid(front, NULL, WUNTRACED) < 0 || ptrace(PTRACE_SEIZE, front, 0, options) < 0) {
        perror("kill-at");
        kill(front, SIGKILL);
        exit(2);
    }
    kill(front, SIGCONT);
}

int main(int argc, char **argv) {
    int status, struck = 0;
    if (argc < 4 || !(steps = fopen("steps", "we"))) return 2;
    start_traced(argv + 3);
    for (pid_t thread; (thread = waitpid(-1, &status, __WALL)) > 0;) {
        if (!WIFSTOPPED(status)) {
            if (thread != front) continue;
            return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
        }
        int event = status >> 16, at_call = WSTOPSIG(status) == (SIGTRAP | 0x80);
        if (event == PTRACE_EVENT_EXEC) note_enforcer(thread);
        if (at_call && !struck && at_matching_step(thread, argv[2])) {
            strike(argv[1]);
            struck = 1;
        }
        ptrace(struck ? PTRACE_DETACH : PTRACE_SYSCALL, thread, 0, at_call || event ? 0 : WSTOPSIG(status));
    }
    return 2;
}
