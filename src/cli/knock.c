/* `sinew knock PORT [ADDRESS]`: tries the keeper's port, from a host that has just been logged in
 * to. Behind a firewall, or a switch that drops full frames, Hydra's proxy would wait for minutes,
 * and outlive the job. */
#include "base/clock.h"
#include "cli/commands.h"

#include <errno.h>
#include <linux/sockios.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* TCP's own search for a black hole, if that is turned on, takes 3 s. */
#define SEGMENT_PATIENCE_NS (5 * SECOND_NS)

enum {
    CALL_SECONDS = 8,
    CHECK_MS = 10,
};

/* The port takes it for a wrong key, and resets the line. */
static bool carries_segment(int line, int bytes)
{
    char *segment = allocate((size_t)bytes, 1);
    send(line, segment, (size_t)bytes, MSG_NOSIGNAL);
    free(segment);
    uint64_t give_up_ns = clock_now_ns() + SEGMENT_PATIENCE_NS;
    for (int unacknowledged; clock_now_ns() < give_up_ns;)
        if (poll(&(struct pollfd){.fd = line}, 1, CHECK_MS) > 0 ||
            ioctl(line, SIOCOUTQ, &unacknowledged) != 0 || unacknowledged == 0)
            return true;
    return false;
}

static int try_port(int line, const struct addrinfo *address, const char *host, const char *port)
{
    struct timeval patience = {CALL_SECONDS, 0};
    int bytes;
    if (setsockopt(line, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) != 0 ||
        connect(line, address->ai_addr, address->ai_addrlen) != 0 ||
        getsockopt(line, IPPROTO_TCP, TCP_MAXSEG, &bytes, &(socklen_t){sizeof bytes}) != 0)
        return complain(EXIT_FAILURE,
                        "cannot call back to TCP port %.8s of %.64s: %s; if a firewall is there, "
                        "set SINEW_PORTS to ports that it admits",
                        port, host, strerror(errno == EINPROGRESS ? ETIMEDOUT : errno));
    if (!carries_segment(line, bytes))
        return complain(EXIT_FAILURE,
                        "TCP segments of %d bytes do not get through to %.64s; `sinew doctor -H "
                        "HOST,...` finds the MTU that does",
                        bytes, host);
    return EXIT_SUCCESS;
}

int command_knock(int count, char **arguments)
{
    if (count < 3)
        return count == 2 ? EXIT_SUCCESS
                          : complain(STATUS_USAGE, "knock is only for a login to start");
    struct addrinfo *found, hints = {.ai_family = AF_INET, .ai_socktype = SOCK_STREAM};
    int code = getaddrinfo(arguments[2], arguments[1], &hints, &found);
    if (code != 0)
        return complain(EXIT_FAILURE, "cannot find %.64s: %s", arguments[2], gai_strerror(code));
    int line = socket(AF_INET, SOCK_STREAM, 0);
    int status = try_port(line, found, arguments[2], arguments[1]);
    freeaddrinfo(found);
    close(line);
    return status;
}
