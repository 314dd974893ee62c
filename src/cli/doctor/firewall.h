/* The commands that open a host's firewall to jobs. */
#pragma once

#include "cli/doctor/chart.h"
#include "cli/doctor/probing.h"

enum {
    OPENING_MOST_SUBNETS = 3
};

struct opening {
    const struct calling_card *card;
    bool is_outward;
    int subnet_count;
    struct network_address subnets[OPENING_MOST_SUBNETS];
};

/* The ports are opened only to the subnets of the peers that need them. */
void opening_add_peer(struct opening *opening, const struct network_address *address);

struct phrase opening_commands(const struct opening *opening);
