// count-interrupts COMMAND...: runs the command, and exits with the number of SIGINTs that it received itself
// until half a second after the command ended.
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile sig_atomic_t interrupts;

static void count(int signal) {
    (void)signal;
    interrupts++;
}

int main(int argc, char **argv) {
    if (argc < 2) return 125;
    signal(SIGINT, count);
    if (fork() == 0) {
        execvp(argv[1], argv + 1);
        _exit(127);
    }
    wait(NULL);
    usleep(500000);
    return interrupts;
}
