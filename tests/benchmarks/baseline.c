/* baseline self|parent MEMORY CPUSET PIDS [MORE...]: the least work that runs /bin/true under the three limits.
 * The arguments are the cgroups to make children in; on v2 all are the same. The child moves itself in, or its
 * parent moves it, as an agent must for another user. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static void put(const char *cgroup, const char *file, const char *value) {
    char path[4200];
    snprintf(path, sizeof path, "%s/%s", cgroup, file);
    int descriptor = open(path, O_WRONLY);
    if (descriptor < 0 || write(descriptor, value, strlen(value)) < 0) {
        perror(path);
        _exit(2);
    }
    close(descriptor);
}

int main(int argc, char **argv) {
    static char cgroups[8][4096];
    if (argc < 5 || argc > 10) return 2;
    int v2 = !strcmp(argv[2], argv[3]), count = v2 ? 1 : argc - 2, by_parent = !strcmp(argv[1], "parent");
    for (int i = 0; i < count; i++) {
        snprintf(cgroups[i], sizeof cgroups[i], "%s/baseline-%d", argv[i + 2], getpid());
        if (mkdir(cgroups[i], 0755)) return 2;
    }
    put(cgroups[0], v2 ? "memory.max" : "memory.limit_in_bytes", "64M");
    put(cgroups[v2 ? 0 : 1], "cpuset.cpus", "0");
    put(cgroups[v2 ? 0 : 1], "cpuset.mems", "0");
    put(cgroups[v2 ? 0 : 2], "pids.max", "100");
    int gate[2], status;
    char text[16];
    if (by_parent && pipe2(gate, O_CLOEXEC)) return 2;
    pid_t pid = fork();
    if (pid == 0) {
        for (int i = 0; i < count && !by_parent; i++) put(cgroups[i], v2 ? "cgroup.procs" : "tasks", "0");
        if (!by_parent || read(gate[0], text, 1) == 1) execl("/bin/true", "true", (char *)NULL);
        _exit(127);
    }
    snprintf(text, sizeof text, "%d", pid);
    for (int i = 0; i < count && by_parent; i++) put(cgroups[i], "cgroup.procs", text);
    if ((by_parent && write(gate[1], "", 1) != 1) || waitpid(pid, &status, 0) < 0) return 2;
    for (int i = 0; i < count; i++) status |= rmdir(cgroups[i]);
    return status != 0;
}
