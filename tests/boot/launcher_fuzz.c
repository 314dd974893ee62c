/* The PMI client, with the input as the launcher's replies. The first byte says how many proper
 * replies come first, so that every stage of the conversation is reached at once. */
#include "boot/launcher.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static const char *const proper_replies[] = {
    "cmd=response_to_init rc=0\n",
    "cmd=maxes vallen_max=64\n",
    "cmd=my_kvsname kvsname=job\n",
    "cmd=put_result rc=0\n",
    "cmd=barrier_out\n",
    "cmd=get_result value=0000000141\n",
    "cmd=get_result value=00000040",
};

static void receive(void *argument, int rank, const void *bytes, size_t length)
{
    static uint8_t copy[LAUNCHER_MAX_EXCHANGE_BYTES];
    int *next_rank = argument;
    if (rank != (*next_rank)++ || length > sizeof copy)
        abort();
    memcpy(copy, bytes, length);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int ends[2];
    if (size == 0 || socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0)
        return 0;
    for (size_t i = 0; i < data[0] % (COUNT_OF(proper_replies) + 1); i++)
        send(ends[1], proper_replies[i], strlen(proper_replies[i]), 0);
    send(ends[1], data + 1, size - 1, MSG_DONTWAIT);
    shutdown(ends[1], SHUT_WR);

    char fd[16];
    snprintf(fd, sizeof fd, "%d", ends[0]);
    setenv("PMI_FD", fd, true);
    setenv("PMI_RANK", "0", true);
    setenv("PMI_SIZE", "2", true);

    struct launcher launcher;
    struct error error = {""};
    int next_rank = 0;
    bool good = launcher_open(&launcher, &error);
    launcher.exchanges = data[0] >> 7; /* The first has a greeting, which a fuzzer cannot guess. */
    good = good && launcher_exchange(&launcher, "A", 1, receive, &next_rank, &error);
    if (good ? next_rank != launcher.size : error.text[0] == '\0')
        abort();
    launcher_close(&launcher);
    close(ends[1]);
    return 0;
}
