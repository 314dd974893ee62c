/* Sends numbered datagrams from test host 0 to host 1, and prints how many arrived, how many did so
 * again, how many came after a later one, and when the first and the last came, in microseconds.
 *
 *   link_probe ADDRESS_OF_HOST_1 DATAGRAM_BYTES */
#include <err.h>
#include <fcntl.h>
#include <netdb.h>
#include <poll.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

enum {
    DATAGRAMS = 2000,
    MAX_DATAGRAM_BYTES = 9000,
    /* The sender pauses after each burst, so that no queue or socket buffer overflows. */
    BURST = 4,
    BURST_PAUSE_US = 100,
    SILENCE_MS = 250,
};

struct tally {
    bool seen[DATAGRAMS];
    int received, repeated, reordered, highest;
    long began_us, first_us, last_us;
};

static int datagram[MAX_DATAGRAM_BYTES / sizeof(int)];

static long now_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static int socket_in(const char *namespace, int family)
{
    int file = open(namespace, O_RDONLY);
    if (file < 0 || setns(file, CLONE_NEWNET) != 0)
        err(1, "cannot enter %s", namespace);
    close(file);
    return socket(family, SOCK_DGRAM, 0);
}

static void receive_until_silent(int receiver, int silence_ms, struct tally *tally)
{
    int number;
    while (poll(&(struct pollfd){.fd = receiver, .events = POLLIN}, 1, silence_ms) > 0) {
        if (recv(receiver, &number, sizeof number, 0) < 0 || number < 0 || number >= DATAGRAMS)
            errx(1, "a datagram is damaged");
        tally->last_us = now_us() - tally->began_us;
        if (tally->received == 0)
            tally->first_us = tally->last_us;
        tally->repeated += tally->seen[number];
        tally->received += !tally->seen[number];
        tally->seen[number] = true;
        tally->reordered += number < tally->highest;
        tally->highest = number > tally->highest ? number : tally->highest;
    }
}

int main(int argc, char **argv)
{
    struct addrinfo hints = {.ai_flags = AI_NUMERICHOST}, *target;
    size_t bytes = argc == 3 ? strtoul(argv[2], NULL, 10) : 0;
    if (bytes < sizeof(int) || bytes > sizeof datagram ||
        getaddrinfo(argv[1], "7000", &hints, &target) != 0)
        errx(2, "takes an address and a size");
    int sender = socket_in("/run/netns/host0", target->ai_family);
    int receiver = socket_in("/run/netns/host1", target->ai_family);
    if (bind(receiver, target->ai_addr, target->ai_addrlen) != 0)
        err(1, "cannot receive at %s", argv[1]);

    struct tally tally = {.began_us = now_us()};
    for (datagram[0] = 0; datagram[0] < DATAGRAMS; datagram[0]++) {
        sendto(sender, datagram, bytes, MSG_DONTWAIT, target->ai_addr, target->ai_addrlen);
        /* The first also waits for address resolution, whose queue is short. */
        if (datagram[0] % BURST == 0) {
            usleep(BURST_PAUSE_US);
            receive_until_silent(receiver, datagram[0] == 0 ? SILENCE_MS : 0, &tally);
        }
    }
    receive_until_silent(receiver, SILENCE_MS, &tally);
    printf("%d %d %d %ld %ld\n", tally.received, tally.repeated, tally.reordered, tally.first_us,
           tally.last_us);
    freeaddrinfo(target);
    return 0;
}
