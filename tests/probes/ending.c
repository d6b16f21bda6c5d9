// ending FILE COMMAND...: runs the command and writes "exit N" or "signal N" to FILE. A shell cannot tell the two
// apart.
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv) {
    int status;
    if (argc < 3) return 2;
    pid_t child = fork();
    if (child == 0) {
        execvp(argv[2], argv + 2);
        _exit(127);
    }
    if (child < 0 || waitpid(child, &status, 0) < 0) return 1;
    FILE *file = fopen(argv[1], "w");
    if (!file) return 1;
    if (WIFEXITED(status)) fprintf(file, "exit %d\n", WEXITSTATUS(status));
    if (WIFSIGNALED(status)) fprintf(file, "signal %d\n", WTERMSIG(status));
    return fclose(file) != 0;
}
