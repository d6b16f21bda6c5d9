// mock-agent SOCKET COMMAND...: runs the command, answers its first connection to the socket with the bytes of
// standard input, and exits with the command's status.
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PATIENCE_SECONDS = 60 };

int main(int argc, char **argv) {
    if (argc < 3) return 2;
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", argv[1]);
    int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), status;
    if (bind(listener, (struct sockaddr *)&address, sizeof address) || listen(listener, 1)) return 2;
    if (fork() == 0) {
        execvp(argv[2], argv + 2);
        _exit(127);
    }
    alarm(PATIENCE_SECONDS);
    int front = accept(listener, NULL, NULL);
    close(listener);
    unlink(argv[1]);
    char bytes[4096];
    for (ssize_t size; (size = read(STDIN_FILENO, bytes, sizeof bytes)) > 0;) {
        if (send(front, bytes, (size_t)size, MSG_NOSIGNAL) != size) break;
    }
    shutdown(front, SHUT_WR);
    wait(&status);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
