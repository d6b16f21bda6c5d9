// burn SECONDS: uses that much CPU time, however busy the machine is.
#include <stdlib.h>
#include <time.h>

int main(int argc, char **argv) {
    if (argc != 2) return 2;
    clock_t end = (clock_t)(atof(argv[1]) * CLOCKS_PER_SEC);
    while (clock() < end) continue;
    return 0;
}
