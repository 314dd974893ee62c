/* A fault of one host shows in all of its pairs. So a pair's trouble is blamed on the end that has
 * more of that trouble, or else on the receiver, and each host gets one finding of each kind. */
#include "cli/doctor/pairs.h"

#include "cli/doctor/checkup.h"
#include "cli/doctor/firewall.h"
#include "cli/doctor/names.h"

#include <net/ethernet.h>
#include <stdlib.h>

enum {
    SLACK_FOR_TAGS_BYTES = 22
};

/* Of packets from one host to another. */
enum trouble {
    NO_ROUTE,
    ALL_BLOCKED,
    UDP_BLOCKED,
    TCP_BLOCKED,
    LOSES_LARGE_PACKETS,
    DEAD_LINK,
    NARROWER_RECEIVER,
    TROUBLES
};

/* The routes are seen from the first of the two hosts. */
struct pair {
    const struct reach *out;
    const struct reach *back;
    struct network_route routes[NETWORK_MAX_CANDIDATES];
    int route_count;
    route_set working;
    route_set used;
};

static void pair_open(struct pair *pair, const struct pairs *pairs, int one, int other)
{
    struct error unused;
    ptrdiff_t count = pairs->hosts->count;
    pair->out = &pairs->reaches[one * count + other];
    pair->back = &pairs->reaches[other * count + one];
    pair->route_count = network_list_candidates(&pairs->cards[one].host, &pairs->cards[other].host,
                                                pair->routes, &unused);
    pair->working = pair->out->answered | pair->back->answered;
    pair->used = network_choose(pair->routes, pair->route_count, pair->working);
}

/* A route within a subnet that jobs would use if it worked; or NULL. */
static const struct network_route *find_dead_link(const struct pair *pair)
{
    route_set dead = network_choose(pair->routes, pair->route_count, ALL_ROUTES) & ~pair->working;
    for (; dead; dead &= dead - 1)
        if (network_is_direct(&pair->routes[__builtin_ctzll(dead)]))
            return &pair->routes[__builtin_ctzll(dead)];
    return NULL;
}

/* Returns the largest packet that gets through both ways; or 0 if every size does. */
static unsigned find_narrows(const struct pair *pair, const struct network_route **route)
{
    bool is_out = pair->out->mtu && (!pair->back->mtu || pair->out->mtu < pair->back->mtu);
    const struct reach *worse = is_out ? pair->out : pair->back;
    *route = &pair->routes[MIN(worse->narrow_route, pair->route_count - 1)];
    return worse->mtu;
}

/* A bit for each. */
static unsigned find_troubles(const struct pair *pair)
{
    if (pair->route_count == 0)
        return 1U << NO_ROUTE;
    /* If both hosts have heard each other's questions, it is the answers that are dropped. */
    if (!pair->used && (!pair->back->was_heard || pair->out->was_heard))
        return 1U << (pair->out->is_connected ? UDP_BLOCKED : ALL_BLOCKED);
    if (!pair->used)
        return 0;
    const struct network_route *narrow;
    const struct network_route *best = &pair->routes[__builtin_ctzll(pair->used)];
    bool loses = find_narrows(pair, &narrow) > 0;
    bool is_narrower = !loses && network_is_direct(best) && best->remote.mtu < best->local.mtu;
    return (unsigned)!pair->out->is_connected << TCP_BLOCKED |
           (unsigned)loses << LOSES_LARGE_PACKETS |
           (unsigned)(find_dead_link(pair) != NULL) << DEAD_LINK |
           (unsigned)is_narrower << NARROWER_RECEIVER;
}

/* One host's share of one trouble. */
struct blame {
    const struct pairs *pairs;
    enum trouble trouble;
    int host;
    bool is_sender;
    bool *is_peer; /* By host. */
    int peer_count;
    int possible_peers;
    struct pair first; /* With the first of them. */
};

static struct phrase name_peers(const struct blame *blame)
{
    if (blame->peer_count < blame->pairs->hosts->count - 1 &&
        (blame->peer_count < blame->possible_peers || blame->peer_count == 1))
        return names_of(blame->pairs->hosts, blame->is_peer);
    return phrase(blame->peer_count == 1 ? "the other host" : "any other host");
}

static struct phrase interface_of(const struct blame *blame, const struct network_route *route)
{
    const struct calling_card *card = &blame->pairs->cards[blame->host];
    address_set address = network_find_address(&card->host, &route->local);
    return phrase("%.*s", IF_NAMESIZE, address ? card->interfaces[__builtin_ctz(address)] : "?");
}

static void add(const struct blame *blame, struct finding finding)
{
    chart_add_finding(blame->pairs->charts[blame->host], finding);
}

static void advise_on_routes(const struct blame *blame)
{
    const char *selection = getenv("SINEW_INTERFACE");
    bool is_chosen = selection && *selection;
    add(blame,
        (struct finding){
            STOPS_JOBS, "routes",
            phrase("it has no address that could lead to %s", name_peers(blame).text).text, NULL,
            is_chosen ? "Let Sinew choose among all interfaces:"
                      : "Give it an address of its own, in the IP version of the others:",
            is_chosen ? "unset SINEW_INTERFACE"
                      : "sudo ip address add ADDRESS/BITS dev INTERFACE"});
}

static struct phrase list_openings(const struct blame *blame)
{
    struct opening opening = {&blame->pairs->cards[blame->host], .is_outward = blame->is_sender};
    struct pair *pair = allocate(1, sizeof *pair);
    for (int peer = 0; peer < blame->pairs->hosts->count; peer++) {
        if (!blame->is_peer[peer])
            continue;
        pair_open(pair, blame->pairs, blame->host, peer);
        opening_add_peer(&opening,
                         &pair->routes[pair->used ? __builtin_ctzll(pair->used) : 0].remote);
    }
    free(pair);
    return opening_commands(&opening);
}

static void advise_on_firewall(const struct blame *blame)
{
    enum trouble trouble = blame->trouble;
    const char *what = trouble == ALL_BLOCKED   ? "neither UDP nor TCP"
                       : trouble == UDP_BLOCKED ? "TCP but no UDP"
                                                : "UDP but no TCP";
    struct phrase text =
        phrase(blame->is_sender ? "it gets %s through to %s" : "it receives %s from %s", what,
               name_peers(blame).text);
    struct phrase cure = phrase(
        "%s its own firewall is the cause, open a range of ports there, and name that range where "
        "you start jobs:",
        trouble == ALL_BLOCKED ? "Check its links and routes. If" : "If");
    add(blame, (struct finding){MAY_STOP_JOBS, "firewalls", text.text,
                                trouble == TCP_BLOCKED
                                    ? "A rank that is stopped, as in a debugger, is taken for "
                                      "dead, and MPI_Comm_connect "
                                      "and MPI_Comm_spawn fail between these hosts."
                                    : "Jobs go by libfabric instead, without the reflex.",
                                cure.text, list_openings(blame).text});
}

static void advise_on_losses(const struct blame *blame)
{
    const struct network_route *route;
    unsigned mtu = find_narrows(&blame->first, &route);
    /* Switches leave room for tags, which others may need. */
    unsigned safe =
        mtu > ETH_DATA_LEN && mtu <= ETH_DATA_LEN + SLACK_FOR_TAGS_BYTES ? ETH_DATA_LEN : mtu;
    struct phrase interface = interface_of(blame, route);
    add(blame,
        (struct finding){
            MAY_STOP_JOBS, "MTUs",
            phrase("%s has an MTU of %u, but packets of more than %u bytes do not get through "
                   "between it and %s",
                   interface.text, route->local.mtu, mtu, name_peers(blame).text)
                .text,
            "Jobs keep to smaller frames, which must be more. TCP may stall between these hosts, "
            "and with it ssh and the launcher.",
            "Raise the MTU of the switches or routers between them; or else lower its own:",
            phrase("sudo ip link set %s mtu %u", phrase_quoted(interface.text).text, safe).text});
}

static void advise_on_dead_link(const struct blame *blame)
{
    const struct pair *pair = &blame->first;
    struct phrase live = {""};
    for (route_set rest = pair->used; rest; rest &= rest - 1)
        phrase_join(&live, ",", interface_of(blame, &pair->routes[__builtin_ctzll(rest)]).text);
    add(blame, (struct finding){
                   SLOWS_JOBS, "links",
                   phrase("%s does not reach %s, though they share a subnet",
                          interface_of(blame, find_dead_link(pair)).text, name_peers(blame).text)
                       .text,
                   "Jobs do without that link, and try it again each time that they start.",
                   "Mend the link; or else leave it out, where you start jobs:",
                   phrase("export SINEW_INTERFACE=%s", phrase_quoted(live.text).text).text});
}

static void advise_on_smaller_mtu(const struct blame *blame)
{
    const struct network_route *route = &blame->first.routes[__builtin_ctzll(blame->first.used)];
    struct phrase interface = interface_of(blame, route);
    add(blame, (struct finding){SLOWS_JOBS, "MTUs",
                                phrase("%s has an MTU of %u, in a subnet where others have %u",
                                       interface.text, route->local.mtu, route->remote.mtu)
                                    .text,
                                phrase("Its bulk transfers take %.1f times as many frames.",
                                       (double)route->remote.mtu / MAX(route->local.mtu, 1))
                                    .text,
                                "If its switch carries such frames, raise it:",
                                phrase("sudo ip link set %s mtu %u",
                                       phrase_quoted(interface.text).text, route->remote.mtu)
                                    .text});
}

static void (*const advisers[TROUBLES])(const struct blame *blame) = {
    [NO_ROUTE] = advise_on_routes,
    [ALL_BLOCKED] = advise_on_firewall,
    [UDP_BLOCKED] = advise_on_firewall,
    [TCP_BLOCKED] = advise_on_firewall,
    [LOSES_LARGE_PACKETS] = advise_on_losses,
    [DEAD_LINK] = advise_on_dead_link,
    [NARROWER_RECEIVER] = advise_on_smaller_mtu,
};

struct tally {
    const struct pairs *pairs;
    ptrdiff_t hosts;
    uint8_t *troubles; /* By sender, then by receiver. */
    int (*counts)[2];  /* Of one trouble. By host: as a receiver, and as a sender. */
};

static bool has_trouble(const struct tally *tally, enum trouble trouble, int from, int to)
{
    return tally->troubles[from * tally->hosts + to] >> trouble & 1;
}

static bool is_senders_fault(const struct tally *tally, enum trouble trouble, int from, int to)
{
    return trouble != NARROWER_RECEIVER && tally->counts[from][true] > tally->counts[to][false];
}

static void blame_host(const struct tally *tally, enum trouble trouble, int host, bool is_sender)
{
    const struct pairs *pairs = tally->pairs;
    struct blame *blame = allocate(1, sizeof *blame);
    *blame = (struct blame){pairs, trouble, host, is_sender,
                            .is_peer = allocate((size_t)tally->hosts, sizeof(bool))};
    for (int peer = 0; peer < tally->hosts; peer++) {
        int from = is_sender ? host : peer;
        int to = is_sender ? peer : host;
        blame->possible_peers += cards_are_paired(&pairs->cards[host], &pairs->cards[peer]);
        blame->is_peer[peer] = has_trouble(tally, trouble, from, to) &&
                               is_senders_fault(tally, trouble, from, to) == is_sender;
        if (blame->is_peer[peer] && blame->peer_count++ == 0)
            pair_open(&blame->first, pairs, host, peer);
    }
    if (blame->peer_count > 0)
        advisers[trouble](blame);
    free(blame->is_peer);
    free(blame);
}

/* A trouble that is the same both ways gives the same finding twice, which the report folds. */
static void blame_hosts(const struct tally *tally, enum trouble trouble)
{
    memset(tally->counts, 0, (size_t)tally->hosts * sizeof *tally->counts);
    for (int from = 0; from < tally->hosts; from++) {
        for (int to = 0; to < tally->hosts; to++) {
            tally->counts[from][true] += has_trouble(tally, trouble, from, to);
            tally->counts[to][false] += has_trouble(tally, trouble, from, to);
        }
    }
    for (int host = 0; host < tally->hosts; host++)
        for (int is_sender = 0; is_sender <= 1; is_sender++)
            if (tally->counts[host][is_sender] > 0)
                blame_host(tally, trouble, host, is_sender);
}

bool pairs_diagnose(const struct pairs *pairs, json_t *whole)
{
    size_t hosts = (size_t)pairs->hosts->count;
    struct tally tally = {pairs, (ptrdiff_t)hosts, allocate(hosts * hosts, sizeof *tally.troubles),
                          allocate(hosts, sizeof *tally.counts)};
    struct pair *pair = allocate(1, sizeof *pair);
    int tried = 0;
    int joined = 0;
    unsigned all = 0;
    for (int from = 0; from < tally.hosts; from++) {
        for (int to = 0; to < tally.hosts; to++) {
            if (!cards_are_paired(&pairs->cards[from], &pairs->cards[to]))
                continue;
            pair_open(pair, pairs, from, to);
            tally.troubles[from * tally.hosts + to] = (uint8_t)find_troubles(pair);
            all |= tally.troubles[from * tally.hosts + to];
            tried += from < to;
            joined += from < to && pair->used;
        }
    }
    for (enum trouble trouble = 0; trouble < TROUBLES; trouble++)
        blame_hosts(&tally, trouble);
    if (tried > 0)
        chart_add_fact(whole, "Pairs of hosts",
                       phrase("%d of %d are joined by UDP", joined, tried).text);
    free(pair);
    free(tally.troubles);
    free(tally.counts);
    return !(all & (1U << ALL_BLOCKED | 1U << TCP_BLOCKED | 1U << LOSES_LARGE_PACKETS));
}
