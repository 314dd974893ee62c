/* Finds out which routes to other hosts work, by trying them. It needs no engine and no launcher.
 *
 * Each host opens its sockets (sockets_open), answers on them (answerer_start) until all have
 * finished, and tells the others its description and its ports. Then any host may ask any others.
 */
#pragma once

#include "udp/probe.h"

struct surveyor {
    const struct network_host *here;
    int listener; /* A UDP socket that nobody else reads, and its port. */
    uint16_t port;
    uint64_t patience_ns; /* With a host that answers nothing. */
    bool tries_all;       /* Even the candidates that a job would have no use for. */
};

static inline struct surveyor surveyor_make(const struct network_host *here,
                                            const struct sockets *sockets, uint64_t patience_ns)
{
    return (struct surveyor){.here = here,
                             .listener = sockets->descriptors[PROBE_ANSWER_FLOW],
                             .port = sockets->ports[PROBE_ANSWER_FLOW],
                             .patience_ns = patience_ns};
}

struct survey_target {
    const struct network_host *host;
    const uint16_t *ports; /* Of the sockets that answer there. */

    /* From survey_ask. Loopback counts as answered without a try. */
    route_set answered;     /* Of network_list_candidates(here, host). */
    uint64_t round_trip_ns; /* The least, which may include waking a thread. */

    /* From survey_call. */
    address_set connected; /* Of the host's addresses. */
};

/* Tries UDP with all targets at once. Where the best routes work, that takes one round trip. */
void survey_ask(const struct surveyor *surveyor, struct survey_target *targets, int count);

/* Tries TCP likewise. The targets' kernels answer. */
void survey_call(const struct surveyor *surveyor, struct survey_target *targets, int count);

/* The largest IP packet that reaches the target by this route, up to the interfaces' MTUs; or 0 if
 * the route does not answer. The way back may differ. */
unsigned survey_measure_mtu(const struct surveyor *surveyor, const struct survey_target *target,
                            const struct network_route *route);

enum survey_failure {
    SURVEY_NO_UDP,
    SURVEY_NOTHING, /* Nor TCP. */
};

/* Names the two hosts, their addresses and the likely cure. Returns false. */
bool survey_explain(const struct network_host *one, const struct network_host *other,
                    enum survey_failure failure, struct error *error);
