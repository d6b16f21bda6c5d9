// mock-front SOCKET [--stall]: sends its input to an agent, then prints the answer: its text, and "exit N".
// With --stall it says "sent" and keeps its side open, as a client does that hangs.
#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { PRINT = 1, EXIT = 6 };

static char bytes[1 << 16];

int main(int argc, char **argv) {
    if (argc < 2) return 2;
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", argv[1]);
    int agent = socket(AF_UNIX, SOCK_STREAM, 0);
    if (connect(agent, (struct sockaddr *)&address, sizeof address)) return 2;
    for (ssize_t size; (size = read(STDIN_FILENO, bytes, sizeof bytes)) > 0;) {
        if (send(agent, bytes, (size_t)size, MSG_NOSIGNAL) != size) break;
    }
    if (argc > 2)
        dprintf(STDOUT_FILENO, "sent\n");
    else
        shutdown(agent, SHUT_WR);
    FILE *answer = fdopen(agent, "r");
    for (uint32_t size, first; fread(&size, 4, 1, answer) == 1;) {
        int type = fgetc(answer);
        size = ntohl(size);
        if (size > sizeof bytes || fread(bytes, 1, size, answer) != size) return 1;
        memcpy(&first, bytes, 4);
        if (type == PRINT && size > 4) fwrite(bytes + 4, 1, size - 4, stdout);
        if (type == EXIT) printf("exit %d\n", (int)ntohl(first));
    }
    return 0;
}
