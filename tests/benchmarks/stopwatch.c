/* stopwatch ROUNDS PAUSE_MS COMMAND... [::: COMMAND...]...
 * Runs the commands in turn, ROUNDS times after a few unmeasured ones, so that all meet the same noise. Prints a
 * line for each: median and p99 ms to the job's stamp (0 without one), the same to its exit, and the most KiB that
 * any one process had resident. "@@" in an argument becomes a number from 64 to 99 that changes with every run. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { MAX_COMMANDS = 8, MAX_ROUNDS = 10000, WARM_UP = 3, JITTER_MICROS = 40000 };

static struct command {
    char **argv;
    double to_stamp[MAX_ROUNDS], to_exit[MAX_ROUNDS];
    long resident;
} commands[MAX_COMMANDS];

static double millis(struct timespec from, struct timespec to) {
    return (double)(to.tv_sec - from.tv_sec) * 1e3 + (double)(to.tv_nsec - from.tv_nsec) / 1e6;
}

static void number_arguments(char **argv, int number) {
    for (; *argv; argv++) {
        char digits[] = {(char)('0' + number / 10), (char)('0' + number % 10)}, *mark = strstr(*argv, "@@");
        if (mark) memcpy(mark, digits, sizeof digits);
    }
}

static void run(struct command *command, int round) {
    int output[2], status;
    struct timespec start, stamp, end;
    struct rusage usage;
    if (pipe2(output, O_CLOEXEC | O_NONBLOCK)) exit(2);
    clock_gettime(CLOCK_MONOTONIC, &start);
    pid_t pid = fork();
    if (pid == 0) {
        dup2(output[1], STDOUT_FILENO);
        number_arguments(command->argv, 64 + round % 36);
        execvp(command->argv[0], command->argv);
        _exit(127);
    }
    if (pid < 0 || wait4(pid, &status, 0, &usage) < 0 || status) {
        fprintf(stderr, "stopwatch: %s failed\n", command->argv[0]);
        exit(2);
    }
    clock_gettime(CLOCK_MONOTONIC, &end);
    command->to_stamp[round] = read(output[0], &stamp, sizeof stamp) == sizeof stamp ? millis(start, stamp) : 0;
    command->to_exit[round] = millis(start, end);
    if (usage.ru_maxrss > command->resident) command->resident = usage.ru_maxrss;
    close(output[0]);
    close(output[1]);
}

static int ascending(const void *one, const void *other) {
    return (*(const double *)one > *(const double *)other) - (*(const double *)one < *(const double *)other);
}

static void print_quantiles(double *times, int rounds) {
    qsort(times, (size_t)rounds, sizeof *times, ascending);
    printf("%.2f %.2f ", times[rounds / 2], times[(rounds * 99 + 99) / 100 - 1]);
}

int main(int argc, char **argv) {
    int rounds = argc > 3 ? atoi(argv[1]) : 0, count = 0;
    if (rounds < 1 || rounds > MAX_ROUNDS) return 2;
    commands[count++].argv = argv + 3;
    for (int i = 3; i < argc && count < MAX_COMMANDS; i++) {
        if (strcmp(argv[i], ":::")) continue;
        argv[i] = NULL;
        commands[count++].argv = argv + i + 1;
    }
    for (int round = -WARM_UP; round < rounds; round++) {
        for (int i = 0; i < count; i++) {
            /* An even pause would lock each command to its own phase of the kernel's tick. */
            useconds_t pause = (useconds_t)atoi(argv[2]) * 1000;
            usleep(pause ? pause + (useconds_t)rand() % JITTER_MICROS - JITTER_MICROS / 2 : 0);
            run(&commands[i], round < 0 ? 0 : round);
        }
    }
    for (int i = 0; i < count; i++) {
        print_quantiles(commands[i].to_stamp, rounds);
        print_quantiles(commands[i].to_exit, rounds);
        printf("%ld\n", commands[i].resident);
    }
    return 0;
}
