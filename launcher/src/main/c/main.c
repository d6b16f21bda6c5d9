/* Passes on argv and environment, then obeys the enforcer until it says how to exit. */
#include "front.h"
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_RESTARTS = 3, RETRY_MILLIS = 200 };
/* Seconds to wait for an agent: to find one, to find it again after a restart, and for one that listens to answer. */
enum { PATIENCE_AT_FIRST = 2, PATIENCE_FOR_RETURN = 10, PATIENCE_FOR_ANSWER = 20 };

static char **arguments;
static struct job job;
static struct enforcer enforcer = {.socket = -1, .output = -1};
static int signals = -1;
static const char *agent; /* its socket, for as long as we look for one */
static bool agent_was_there;
static int64_t waiting_since_millis;

static void greet(struct enforcer reached) {
    enforcer = reached;
    struct frame hello = new_frame(HELLO);
    put_number(&hello, PROTOCOL_VERSION);
    put_number(&hello, job.released);
    put_strings(&hello, arguments);
    put_strings(&hello, environ);
    put_number(&hello, SERVES_SCHEDULERS | ISOLATES | LENDS_TERMINAL);
    send_frame(enforcer.socket, &hello);
    if (job.ended) send_ending(&job, enforcer.socket);
}

static void hang_up(void) {
    close(enforcer.socket);
    if (enforcer.pid) reap_enforcer(&enforcer);
    close(enforcer.output);
    enforcer = (struct enforcer){.socket = -1, .output = -1};
}

/* The enforcer's end of the socket closes when it has cleaned up. */
static void await_clean_up(void) {
    char rest[256];
    while (read(enforcer.socket, rest, sizeof rest) > 0) continue;
}

static void kill_held_job(void) {
    if (job.pid && !job.released && !job.ended && !kill(job.pid, SIGKILL)) waitpid(job.pid, NULL, 0);
}

static void go_on_alone(void) {
    hang_up();
    agent = NULL;
    warn("lost the enforcer. Limits that the kernel holds still apply, but nothing watches the time or polls, "
         "and there will be no report. The next enforcer cleans up.");
}

static void exit_as_told(struct frame *order) {
    int code = (int)take_number(order), signal_number = (int)take_number(order);
    kill_held_job();
    await_clean_up();
    if (code == REFUSAL && job.released) {
        go_on_alone();
        return;
    }
    hang_up();
    while (waitpid(-1, NULL, WNOHANG) > 0) continue;
    end_as(code == REFUSAL ? EXIT_REFUSED : code, signal_number);
}

static bool has_printed;

static void obey(int verb, struct frame *order) {
    if (verb != PRINT) give_back_terminal();
    if (verb == PRINT) {
        int stream = take_number(order) == STDOUT_FILENO ? STDOUT_FILENO : STDERR_FILENO;
        if (stream == STDERR_FILENO) give_back_terminal();
        has_printed |= stream == STDOUT_FILENO;
        errno = write_all(stream, order->data + order->at, order->size - order->at);
        if (errno && stream == STDOUT_FILENO) fail("cannot write to standard output");
    } else if (verb == PREPARE_FILE || verb == WRITE_FILE) {
        const char *path = take_string(order), *suffix = take_string(order);
        int error = verb == PREPARE_FILE ? prepare_file(path, suffix)
                                         : write_file(path, suffix, order->data + order->at, order->size - order->at);
        send_number(enforcer.socket, DONE, (uint32_t)error);
    } else if (verb == READ_FILE || verb == RUN_COMMAND) {
        answer(verb, order, enforcer.socket);
    } else if (verb == RESOLVE) {
        resolve(order, enforcer.socket);
    } else if (verb == ISOLATE && !job.pid) {
        job.sandboxed = take_number(order);
        if (job.sandboxed) pin_prepared_file();
        job.isolation = *order;
        *order = (struct frame){0};
    } else if (verb == TERMINAL && !job.pid) {
        lend_terminal(order, enforcer.socket);
    } else if (verb == HOLD && !job.pid) {
        signals = hold_job(&job, order, enforcer.socket);
    } else if (verb == RELEASE && job.pid && !job.released) {
        release_job(&job, take_number(order));
        /* When the job closes a pipe, its other end must see that. */
        int kept[] = {STDERR_FILENO, enforcer.socket, enforcer.output, signals,
                      job.gate,      prepared_stream, pinned_folder};
        close_all_but(kept, sizeof kept / sizeof *kept);
    } else if (verb == GO_PRIVATE && agent && !job.pid) {
        hang_up();
        agent = NULL;
        greet(start_private_enforcer());
    } else if (verb == EXIT) {
        exit_as_told(order);
    } else {
        errno = EPROTO;
        fail("the enforcer sent an order that this front does not know");
    }
}

static void replace_enforcer(void) {
    static int restarts;
    give_back_terminal();
    /* The next agent would print it all again. */
    bool half_printed = has_printed && !terminal.was_asked_for;
    if (!job.released && (job.pid || !agent || half_printed)) {
        kill_held_job();
        if (terminal.was_asked_for || has_printed)
            warn("the enforcer was stopped or has crashed. Try again.");
        else
            explain_lost_enforcer(&enforcer);
        hang_up();
        _exit(EXIT_REFUSED);
    }
    hang_up();
    if (agent) return;
    if (restarts++ < MAX_RESTARTS)
        greet(start_private_enforcer());
    else
        go_on_alone();
}

/* A running job can wait for an agent for ever; a caller who waits for a start or a status cannot. */
static void seek_agent(void) {
    if (!waiting_since_millis || (job.released && !job.ended)) waiting_since_millis = clock_millis();
    int error = ETIMEDOUT;
    if (enforcer.socket < 0) {
        int socket = connect_to_agent(agent);
        error = socket < 0 ? errno : error;
        if (socket >= 0) greet((struct enforcer){.socket = socket, .output = -1});
    }
    /* EAGAIN is a full queue, at an agent that is only busy. */
    int patience = enforcer.socket >= 0 || error == EAGAIN ? PATIENCE_FOR_ANSWER
                   : agent_was_there                       ? PATIENCE_FOR_RETURN
                                                           : PATIENCE_AT_FIRST;
    if (clock_millis() - waiting_since_millis < patience * 1000) return;
    if (job.released) {
        go_on_alone();
        return;
    }
    warn("no agent answers at %s (%s). Ask an administrator to start it, or set JOBFENCE_SOCKET empty to do without.",
         agent, error == EPERM ? "it is another user's, and only root's or your own is obeyed" : strerror(error));
    _exit(EXIT_REFUSED);
}

static void take_order(void) {
    struct frame order;
    int verb = receive_frame(enforcer.socket, &order);
    if (verb < 0) {
        replace_enforcer();
    } else {
        enforcer.answered = agent_was_there = true;
        waiting_since_millis = 0;
        obey(verb, &order);
    }
    free_frame(&order);
}

/* Most schedulers take a bare path, so a link named jobfence-start or prologue stands for its command. */
static bool spell_out_scheduler_command(int count) {
    static char *const commands[] = {"start", "prolog", "epilog"};
    const char *name = basename(arguments[0]);
    name += *name == '-';
    bool linked = !strncmp(name, "jobfence-", 9);
    for (size_t i = 0; i < sizeof commands / sizeof *commands; i++) {
        if (linked ? strcmp(name + 9, commands[i]) : i == 0 || strncmp(name, commands[i], 6)) continue;
        char **longer = calloc((size_t)count + 2, sizeof *longer);
        if (!longer) fail("cannot allocate memory");
        memcpy(longer + 1, arguments, (size_t)count * sizeof *longer);
        longer[0] = arguments[0];
        longer[1] = commands[i];
        arguments = longer;
        return true;
    }
    for (size_t i = 0; count > 1 && i < sizeof commands / sizeof *commands; i++) {
        if (!strcasecmp(arguments[1], commands[i])) return true;
    }
    return false;
}

int main(int argc, char **argv) {
    if (argc > 1 && getpid() == 1 && !strcmp(basename(argv[0]), "jobfence-init")) become_sandbox_init(argv + 1);
    arguments = argv;
    bool for_scheduler = argc > 0 && spell_out_scheduler_command(argc);
    if (argc > 1 && !strcasecmp(arguments[1], "agent")) become_agent(argv + 2);
    adopt_orphans();
    agent = find_agent(for_scheduler);
    if (!agent) greet(start_private_enforcer());
    for (bool may_seek = true;;) {
        if (agent && !enforcer.answered && may_seek) seek_agent();
        if (job.ended && !agent && enforcer.socket < 0) break;
        struct pollfd ready[] = {{.fd = signals, .events = POLLIN},
                                 {.fd = enforcer.socket, .events = POLLIN},
                                 {.fd = terminal.signals, .events = POLLIN},
                                 {.fd = terminal.keys, .events = POLLIN}};
        if (poll(ready, 4, agent && !enforcer.answered ? RETRY_MILLIS : -1) < 0 && errno != EINTR) fail("cannot wait");
        if (ready[0].revents) handle_signals(signals, &job, &enforcer);
        /* After a stop, the keys that were ready have gone to the shell. */
        if (ready[2].revents)
            pass_on_terminal_signal(enforcer.socket);
        else if (ready[3].revents)
            pass_on_keys(enforcer.socket);
        if (ready[1].revents) take_order();
        /* A pause after each lost connection, so that an agent that keeps dying is not stormed. */
        may_seek = !ready[1].revents;
    }
    end_as(WEXITSTATUS(job.status), WIFSIGNALED(job.status) ? WTERMSIG(job.status) : 0);
}
