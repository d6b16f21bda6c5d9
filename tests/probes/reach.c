/* reach listen PATH PORT: listens on that Unix socket, on the abstract one of that name, and on loopback's PORT.
 * reach path PATH | abstract PATH | port PORT: connects.  reach loopback PORT: connects to a listener of its own.
 * reach terminal: types a space into standard input.  reach call NUMBER ARGUMENT: makes that system call. */
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

static int use(int listening, const void *address, socklen_t size) {
    int end = socket(((const struct sockaddr *)address)->sa_family, SOCK_STREAM, 0);
    if (end < 0) return -1;
    return listening ? bind(end, address, size) || listen(end, 64) : connect(end, address, size);
}

static int local(int listening, const char *path, int abstract) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    strncpy(address.sun_path + abstract, path, sizeof address.sun_path - 2);
    return use(listening, &address, sizeof address);
}

static int port(int listening, const char *number) {
    struct sockaddr_in address = {AF_INET, htons((uint16_t)atoi(number)), {htonl(INADDR_LOOPBACK)}, {0}};
    return use(listening, &address, sizeof address);
}

static long attempt(const char *what, char **rest) {
    if (!strcmp(what, "path") || !strcmp(what, "abstract")) return local(0, rest[0], *what == 'a');
    if (!strcmp(what, "port")) return port(0, rest[0]);
    if (!strcmp(what, "loopback")) return port(1, rest[0]) || port(0, rest[0]);
    if (!strcmp(what, "terminal")) return ioctl(STDIN_FILENO, TIOCSTI, " ");
    if (!strcmp(what, "call")) return syscall(atol(rest[0]), strtol(rest[1], NULL, 0), 0, 0, 0, 0) < 0;
    umask(0);
    return port(1, rest[1]) || local(1, rest[0], 1) || local(1, rest[0], 0) || pause();
}

int main(int count, char **argv) {
    if (count > 1 && !attempt(argv[1], argv + 2)) return 0;
    perror("reach");
    return 1;
}
