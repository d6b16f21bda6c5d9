/* Finds the agent's socket and connects to it. */
#include "front.h"
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { SEND_TIMEOUT_SECONDS = 20 };

/* Returns the socket of the agent that is configured, or NULL. An empty JOBFENCE_SOCKET asks for none.
 * Under a scheduler the environment is the submitter's, who must not choose root's agent or avoid the machine's agent.
 */
const char *find_agent(bool for_scheduler) {
    static const char system_wide[] = "/run/jobfence/agent.sock";
    static char own[64];
    if (for_scheduler && !access(system_wide, F_OK)) return system_wide;
    if (for_scheduler && geteuid() == 0) return NULL;
    const char *named = getenv("JOBFENCE_SOCKET");
    if (named) return *named ? named : NULL;
    snprintf(own, sizeof own, "/run/user/%u/jobfence/agent.sock", (unsigned)geteuid());
    return !access(own, F_OK) ? own : !access(system_wide, F_OK) ? system_wide : NULL;
}

/* Returns a connection, or -1 with errno set. It never blocks, since we must keep passing signals to the job. */
int connect_to_agent(const char *path) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if ((size_t)snprintf(address.sun_path, sizeof address.sun_path, "%s", path) >= sizeof address.sun_path) {
        errno = ENAMETOOLONG;
        return -1;
    }
    int agent = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0), error = 0;
    if (agent < 0 && errno == EACCES) return -1; /* in a sandbox that has no Unix sockets */
    agent = above_stdio(agent);
    struct ucred peer;
    if (connect(agent, (struct sockaddr *)&address, sizeof address) ||
        getsockopt(agent, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}))
        error = errno;
    else if (peer.uid != 0 && peer.uid != geteuid())
        error = EPERM; /* we would carry out another user's orders with our rights */
    if (error) {
        close(agent);
        errno = error;
        return -1;
    }
    fcntl(agent, F_SETFL, 0);
    setsockopt(agent, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){.tv_sec = SEND_TIMEOUT_SECONDS},
               sizeof(struct timeval));
    return agent;
}
