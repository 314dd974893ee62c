/* One host's trial of the network to all the others. The structs are plain bytes, which travel
 * between processes of one release. */
#pragma once

#include "udp/sockets.h"

#include <net/if.h>
#include <pthread.h>

enum firewall {
    FIREWALL_NFTABLES,
    FIREWALL_IPTABLES,
    FIREWALL_FIREWALLD,
    FIREWALL_UFW,
};

/* What the others must know of a host. One whose ports are 0 takes no part. */
struct calling_card {
    struct network_host host;
    uint16_t ports[PORTS_PER_RANK];
    char interfaces[NETWORK_MAX_ADDRESSES][IF_NAMESIZE]; /* By address. */
    struct port_range port_range;                        /* Its SINEW_PORTS. */
    uint32_t firewall;                                   /* The likeliest, if it has one. */
};

/* What a host has found out about one other. */
struct reach {
    route_set answered;
    uint16_t mtu; /* The largest packet that arrives by `narrow_route`; 0 if all sizes do by all. */
    uint8_t narrow_route;
    uint8_t is_connected; /* By TCP. */
    uint8_t was_heard;    /* That host's UDP has arrived here. */
};

struct probing {
    const struct sockets *sockets;
    const struct calling_card *mine;
    const struct calling_card *cards;
    int count;
    struct reach *reaches; /* By card, zeroed. */

    /* Private. */
    pthread_t answerer;
    int bell;
};

void calling_card_write(struct calling_card *card, const struct network_host *here,
                        const struct sockets *sockets, struct port_range range);

/* Whether packets between the two would cross a network. */
bool cards_are_paired(const struct calling_card *one, const struct calling_card *other);

/* Tries every other host, and goes on answering them. */
bool probing_run(struct probing *probing, struct error *error);

/* Call once all hosts have run theirs. */
void probing_stop(struct probing *probing);
