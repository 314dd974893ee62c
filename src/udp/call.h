/* TCP calls that ring side by side, to learn which of a host's addresses can be reached. */
#pragma once

#include "boot/network.h"

struct call {
    int line;    /* A socket that does not block; or -1. */
    int outcome; /* EINPROGRESS while it rings; then 0, or why it failed. */
};

/* The addresses of `host` that are worth a call, best first. Returns 0, with the cause, if none. */
int call_list_addresses(const struct network_host *here, const struct network_host *host,
                        struct in6_addr addresses[NETWORK_MAX_ADDRESSES], struct error *error);

void call_place(struct call *call, const struct in6_addr *address, uint16_t port);

/* Waits at most that long for one more outcome. Returns whether any call still rings. */
bool calls_wait(struct call *calls, int count, uint64_t most_ns);

void call_hang_up(struct call *call);
