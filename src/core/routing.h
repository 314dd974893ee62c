/* The job's agreement, as it starts, on the routes that work between its hosts. Both calls are
 * collective, come between job_gather and job_forget_addresses, and have the same outcome on every
 * rank, unless the launcher or a rank's own resources fail. */
#pragma once

#include "udp/sockets.h"

enum routing_verdict {
    ROUTING_FOUND,
    ROUTING_UDP_BLOCKED, /* Between some two hosts, which `error` names with the cure. */
    ROUTING_FAILED,
};

/* Sets, for each host, the candidates (see network_list_candidates) that UDP may use. */
enum routing_verdict routing_survey(const struct sockets *sockets, route_set *working,
                                    struct error *error);

/* Finds the best address of this host that the others reach by TCP. All hosts' are of one IP
 * version; a job on one host gets loopback. The job's sockets must be open. It can follow
 * routing_survey, or take its place. On success `error` is untouched. */
bool routing_choose_tcp_address(struct network_address *address, struct error *error);

/* How long a host may answer nothing before it counts as cut off. */
uint64_t routing_patience_ns(void);
