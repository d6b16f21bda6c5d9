/* A job that only tells the stopwatch when its first instruction ran. */
#include <time.h>
#include <unistd.h>

int main(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return write(STDOUT_FILENO, &now, sizeof now) != sizeof now;
}
