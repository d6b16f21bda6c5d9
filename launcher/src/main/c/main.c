/* Passes on argv and environment, then obeys the enforcer until it says how to exit. */
#include "front.h"
#include <errno.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_RESTARTS = 3 };

static struct job job;
static struct enforcer enforcer;
static int signals = -1;

static void greet(char **argv) {
    enforcer = reach_enforcer();
    struct frame hello = new_frame(HELLO);
    put_number(&hello, PROTOCOL_VERSION);
    put_number(&hello, job.released);
    put_strings(&hello, argv);
    put_strings(&hello, environ);
    send_frame(enforcer.socket, &hello);
    if (job.ended) send_ending(&job, enforcer.socket);
}

static void obey(int verb, struct frame *order) {
    if (verb == PRINT) {
        int stream = take_number(order) == STDOUT_FILENO ? STDOUT_FILENO : STDERR_FILENO;
        errno = write_all(stream, order->data + order->at, order->size - order->at);
        if (errno && stream == STDOUT_FILENO) fail("cannot write to standard output");
    } else if (verb == PREPARE_FILE || verb == WRITE_FILE) {
        const char *path = take_string(order), *suffix = take_string(order);
        int error = verb == PREPARE_FILE ? prepare_file(path, suffix)
                                         : write_file(path, suffix, order->data + order->at, order->size - order->at);
        send_number(enforcer.socket, DONE, (uint32_t)error);
    } else if (verb == HOLD && !job.pid) {
        signals = hold_job(&job, order, enforcer.socket);
    } else if (verb == RELEASE && job.pid && !job.released) {
        release_job(&job, take_number(order));
        /* When the job closes a pipe, its other end must see that. */
        close_all_but((int[]){STDERR_FILENO, enforcer.socket, enforcer.output, signals, job.gate, prepared_stream}, 6);
    } else if (verb == EXIT) {
        int code = (int)take_number(order), signal_number = (int)take_number(order);
        if (job.pid && !job.released && !job.ended && !kill(job.pid, SIGKILL)) waitpid(job.pid, NULL, 0);
        await_enforcer(&enforcer);
        while (waitpid(-1, NULL, WNOHANG) > 0) continue;
        end_as(code, signal_number);
    } else {
        errno = EPROTO;
        fail("the enforcer sent an order that this front does not know");
    }
}

static void replace_enforcer(char **argv) {
    static int restarts;
    await_enforcer(&enforcer);
    if (!job.released) {
        if (job.pid && !job.ended && !kill(job.pid, SIGKILL)) waitpid(job.pid, NULL, 0);
        explain_lost_enforcer(&enforcer);
        _exit(EXIT_REFUSED);
    }
    close(enforcer.output);
    if (enforcer.private && restarts++ < MAX_RESTARTS)
        greet(argv);
    else
        warn("lost the enforcer. Limits that the kernel holds still apply, but nothing watches the time or polls, "
             "and there will be no report. The next jobfence command cleans up.");
}

int main(int argc, char **argv) {
    (void)argc;
    adopt_orphans();
    greet(argv);
    while (enforcer.socket >= 0 || !job.ended) {
        struct pollfd ready[] = {{.fd = signals, .events = POLLIN}, {.fd = enforcer.socket, .events = POLLIN}};
        if (poll(ready, 2, -1) < 0 && errno != EINTR) fail("cannot wait");
        if (ready[0].revents) handle_signals(signals, &job, &enforcer);
        if (!ready[1].revents) continue;
        struct frame order;
        int verb = receive_frame(enforcer.socket, &order);
        if (verb < 0)
            replace_enforcer(argv);
        else
            obey(verb, &order);
        free_frame(&order);
    }
    end_as(WEXITSTATUS(job.status), WIFSIGNALED(job.status) ? WTERMSIG(job.status) : 0);
}
