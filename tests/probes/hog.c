// hog [--shared] MIB [COMMAND...]: touches MIB mebibytes, holds them while COMMAND runs, and exits with its status.
// With --shared the memory is one segment that four processes map and touch, as MPI ranks do.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { RANKS = 4, PAGE = 4096 };

static void touch(volatile char *memory, size_t size) {
    for (size_t at = 0; at < size; at += PAGE) memory[at] = 1;
}

// Each rank lives until the first one exits and so closes the pipe.
static void start_other_ranks(char *memory, size_t size) {
    int alive[2];
    if (pipe(alive) != 0) exit(1);
    for (int rank = 1; rank < RANKS; rank++) {
        if (fork() != 0) continue;
        char byte;
        close(alive[1]);
        touch(memory, size);
        _exit(read(alive[0], &byte, 1) == 0 ? 0 : 1);
    }
}

static int run(char **command) {
    int status;
    pid_t child = vfork();
    if (child == 0) {
        execvp(command[0], command);
        _exit(127);
    }
    if (child < 0 || waitpid(child, &status, 0) < 0) return 1;
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

int main(int argc, char **argv) {
    int shared = argc > 1 && strcmp(argv[1], "--shared") == 0;
    char **arguments = argv + 1 + shared;
    if (!arguments[0]) return 2;
    size_t size = strtoul(arguments[0], NULL, 10) << 20;
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_ANONYMOUS | (shared ? MAP_SHARED : MAP_PRIVATE), -1, 0);
    if (memory == MAP_FAILED) {
        perror("hog");
        return 1;
    }
    touch(memory, size);
    if (shared) start_other_ranks(memory, size);
    return arguments[1] ? run(arguments + 1) : 0;
}
