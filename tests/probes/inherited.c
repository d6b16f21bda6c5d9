// inherited [ARG...]: writes all that this process inherited to the file "inherited", a fact a line.
// Not to standard output, which may be closed.
#define _GNU_SOURCE
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { HIGHEST_DESCRIPTOR = 1023 };

static FILE *facts;

static void print_bytes(const char *label, const char *bytes) {
    fprintf(facts, "%s ", label);
    for (const unsigned char *at = (const unsigned char *)bytes; *at; at++)
        fprintf(facts, *at >= ' ' && *at < 127 && *at != '\\' ? "%c" : "\\x%02x", *at);
    fputc('\n', facts);
}

static void print_link(const char *label, const char *path) {
    char target[4096] = "";
    if (readlink(path, target, sizeof target - 1) >= 0) print_bytes(label, target);
}

static void print_descriptors(void) {
    for (int descriptor = 0; descriptor <= HIGHEST_DESCRIPTOR; descriptor++) {
        char label[96], path[32];
        int flags = fcntl(descriptor, F_GETFL);
        if (flags < 0) continue;
        snprintf(label, sizeof label, "descriptor %d flags %o offset %ld", descriptor, flags,
                 (long)lseek(descriptor, 0, SEEK_CUR));
        snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
        print_link(label, path);
    }
}

static void print_lines(const char *path, const char *prefix) {
    char line[4096];
    FILE *file = fopen(path, "r");
    if (!file) exit(1);
    while (fgets(line, sizeof line, file))
        if (strncmp(line, prefix, strlen(prefix)) == 0) fputs(line, facts);
    fclose(file);
}

static void print_process(void) {
    static const char *const status[] = {"Umask",  "Uid",    "Gid",        "Groups",  "SigBlk",       "SigIgn",
                                         "CapEff", "CapBnd", "NoNewPrivs", "Seccomp", "Cpus_allowed", "Mems_allowed_"};
    int death_signal = 0, subreaper = 0;
    for (size_t i = 0; i < sizeof status / sizeof *status; i++) print_lines("/proc/self/status", status[i]);
    print_lines("/proc/self/limits", "Max");
    fputs("oom_score_adj ", facts);
    print_lines("/proc/self/oom_score_adj", "");
    print_link("folder", "/proc/self/cwd");
    prctl(PR_GET_PDEATHSIG, &death_signal);
    prctl(PR_GET_CHILD_SUBREAPER, &subreaper);
    fprintf(facts, "group %d\nsession %d\nterminal's group %d\n", getpgrp(), getsid(0), tcgetpgrp(0));
    fprintf(facts, "nice %d\nscheduler %d\n", getpriority(PRIO_PROCESS, 0), sched_getscheduler(0));
    fprintf(facts, "personality %x\ndeath signal %d\nsubreaper %d\n", personality(0xffffffff), death_signal, subreaper);
    fprintf(facts, "has children %d\n", waitpid(-1, NULL, WNOHANG) >= 0);
}

int main(int argc, char **argv) {
    char *text;
    size_t size;
    facts = open_memstream(&text, &size);
    print_descriptors();
    for (int i = 0; i < argc; i++) print_bytes("argument", argv[i]);
    for (char **variable = environ; *variable; variable++) print_bytes("variable", *variable);
    print_process();
    fclose(facts);
    FILE *file = fopen("inherited", "w");
    return !file || fwrite(text, 1, size, file) != size || fclose(file) != 0;
}
