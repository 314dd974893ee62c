/* Places TCP calls without blocking, and collects their outcomes. */
#include "udp/call.h"

#include "base/clock.h"
#include "udp/directory.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

int call_list_addresses(const struct network_host *here, const struct network_host *host,
                        struct in6_addr addresses[NETWORK_MAX_ADDRESSES], struct error *error)
{
    struct network_route candidates[NETWORK_MAX_CANDIDATES];
    int listed = network_list_candidates(here, host, candidates, error);
    int count = 0;
    for (const struct network_route *route = candidates; route < candidates + listed; route++) {
        int known = 0;
        while (known < count && !IN6_ARE_ADDR_EQUAL(&addresses[known], &route->remote.address))
            known++;
        if (known == count)
            addresses[count++] = route->remote.address;
    }
    return count;
}

void call_place(struct call *call, const struct in6_addr *address, uint16_t port)
{
    union socket_address to;
    socklen_t length = socket_address_make(address, port, 0, &to);
    call->line = socket(to.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    call->outcome = call->line >= 0 && connect(call->line, &to.any, length) == 0 ? 0 : errno;
}

bool calls_wait(struct call *calls, int count, uint64_t most_ns)
{
    struct pollfd *states = allocate((size_t)count, sizeof *states);
    int ringing = 0;
    for (int i = 0; i < count; i++) {
        states[i] =
            (struct pollfd){calls[i].outcome == EINPROGRESS ? calls[i].line : -1, POLLOUT, 0};
        ringing += states[i].fd >= 0;
    }
    struct timespec pause = clock_timespec(ringing > 0 ? most_ns : 0);
    ppoll(states, (nfds_t)count, &pause, NULL);
    for (int i = 0; i < count; i++) {
        if (states[i].revents) {
            getsockopt(calls[i].line, SOL_SOCKET, SO_ERROR, &calls[i].outcome,
                       &(socklen_t){sizeof calls->outcome});
            ringing--;
        }
    }
    free(states);
    return ringing > 0;
}

/* A reset leaves no TIME_WAIT on a port that the next job may need. */
void call_hang_up(struct call *call)
{
    if (call->line < 0)
        return;
    struct linger reset = {.l_onoff = 1};
    setsockopt(call->line, SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
    close(call->line);
    call->line = -1;
}
