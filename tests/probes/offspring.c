// offspring spawn|hidden: holds 60 MiB, which its children seem to hold again.
// "spawn" starts 4000 programs through vfork; "hidden" keeps three idle forks whose page tables nobody may read.
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SIZE = 60 << 20, PAGE = 4096 };

int main(int argc, char **argv) {
    volatile char *memory = malloc(SIZE);
    if (argc != 2 || !memory) return 2;
    for (int at = 0; at < SIZE; at += PAGE) memory[at] = 1;
    if (!strcmp(argv[1], "hidden")) {
        prctl(PR_SET_DUMPABLE, 0);
        for (int i = 0; i < 3; i++) {
            if (!fork()) _exit((int)sleep(1));
        }
    }
    for (int i = 0; i < 4000 && !strcmp(argv[1], "spawn"); i++) {
        pid_t pid;
        if (posix_spawn(&pid, "/bin/true", NULL, NULL, (char *[]){"true", NULL}, (char *[]){NULL})) return 2;
        wait(NULL);
    }
    while (wait(NULL) > 0) continue;
    return 0;
}
