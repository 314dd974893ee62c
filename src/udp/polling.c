/* Finds out whether the socket has a queue that it may poll. */
#include "udp/polling.h"

#include "udp/sockets.h"

void polling_allow(struct polling *polling, struct reflex_rank *reflex)
{
    atomic_store(&polling->state, POLLING_UNDECIDED);
    if (reflex)
        SHARED_STORE(&reflex->seeks_queue, 1);
}

/* A read that may not block makes one pass, whatever time the option names. SO_PREFER_BUSY_POLL
 * would arm a timer at every pass, and keep interrupts off after the wait has ended. */
void polling_decide(struct polling *polling, int descriptor)
{
    unsigned queue = 0;
    socklen_t length = sizeof queue;
    bool polls = getsockopt(descriptor, SOL_SOCKET, SO_INCOMING_NAPI_ID, &queue, &length) == 0 &&
                 queue != 0 && socket_set_option(descriptor, SOL_SOCKET, SO_BUSY_POLL, 1);
    atomic_store(&polling->state, polls ? POLLING_ON : POLLING_OFF);
}
