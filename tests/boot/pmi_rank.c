/* A rank that only talks to its launcher. It checks two exchanges and prints "RANK of SIZE".
 * Given an argument, the last rank then ends as that says, while the others wait for it:
 *
 *   abort CODE, exit STATUS, leave (after finalizing), reopen, child (runs this program anew),
 *   late (asks a question as another thread finalizes) */
#include "boot/launcher_parts.h"
#include "boot/services.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    BYTES_PER_RANK = 701 /* Rank 0 sends nothing, and the rest need more than one value. */
};

struct round {
    int number;
    int next_rank;
};

static size_t fill(uint8_t *bytes, int rank, int round)
{
    size_t length = (size_t)(rank % 5) * BYTES_PER_RANK;
    for (size_t i = 0; i < length; i++)
        bytes[i] = (uint8_t)(i + (size_t)(rank * 31 + round));
    return length;
}

static void check(void *argument, int rank, const void *bytes, size_t length)
{
    struct round *round = argument;
    uint8_t expected[5 * BYTES_PER_RANK];
    if (rank != round->next_rank++ || length != fill(expected, rank, round->number) ||
        memcmp(bytes, expected, length) != 0)
        fatal("exchange", "wrong bytes from rank %d", rank);
}

static void exchange(struct launcher *launcher, int number)
{
    struct error error;
    struct round round = {.number = number};
    uint8_t bytes[5 * BYTES_PER_RANK];
    size_t length = fill(bytes, launcher->rank, number);
    if (!launcher_exchange(launcher, bytes, length, check, &round, &error))
        fatal("exchange", "%s", error.text);
    if (round.next_rank != launcher->size)
        fatal("exchange", "heard from %d ranks", round.next_rank);
}

static void barrier(struct launcher *launcher)
{
    struct error error;
    if (!launcher_barrier(launcher, &error))
        fatal("barrier", "%s", error.text);
}

static void run_again(const char *program)
{
    int how = -1;
    pid_t child = fork();
    if (child == 0) {
        execl(program, program, NULL);
        _exit(EXIT_FAILURE);
    }
    if (waitpid(child, &how, 0) != child || how != 0)
        fatal("child", "failed");
}

static void misbehave(struct launcher *launcher, char **arguments)
{
    const char *action = arguments[1];
    int number = arguments[2] ? (int)strtol(arguments[2], NULL, 10) : 0;
    struct error error;
    if (strcmp(action, "child") == 0) {
        run_again(arguments[0]);
        return;
    }
    if (strcmp(action, "abort") == 0) {
        puts("last words");
        launcher_abort(launcher, number);
        pause();
    }
    if (strcmp(action, "late") == 0) {
        launcher->client->finalize(launcher);
        exit(services_universe_size(launcher) < 0 ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    if (strcmp(action, "exit") != 0)
        launcher_close(launcher);
    if (strcmp(action, "reopen") == 0 && !launcher_open(launcher, &error))
        fatal("open", "%s", error.text);
    exit(number);
}

int main(int count, char **arguments)
{
    struct launcher launcher;
    struct error error;
    if (!launcher_open(&launcher, &error))
        fatal("open", "%s", error.text);
    error_identify(launcher.rank, NULL);
    exchange(&launcher, 0);
    exchange(&launcher, 1);
    printf("%d of %d\n", launcher.rank, launcher.size);
    barrier(&launcher);
    if (count > 1 && launcher.rank == launcher.size - 1)
        misbehave(&launcher, arguments);
    barrier(&launcher);
    launcher_close(&launcher);
    return EXIT_SUCCESS;
}
