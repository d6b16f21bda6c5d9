// bomb: forks without end, each child in a session of its own. Only for use under a process limit in a guest.
#include <unistd.h>

int main(void) {
    for (;;) {
        pid_t child = fork();
        if (child == 0) setsid();
        if (child < 0) usleep(500000);
    }
}
