/* The first rank of each host tries routes, and all ranks draw one conclusion from the findings.
 *
 * Trying every pair would cost each host a broadcast and an entry in the kernel's table of
 * neighbours for every other. So a host first tries a sample: the hosts 1, 2, 4... places away. In
 * most clusters each reaches its whole sample from the same addresses, which then serve for all its
 * peers. Only if some host does not is every pair tried. */
#include "core/routing.h"

#include "base/clock.h"
#include "core/engine.h"
#include "core/job.h"
#include "udp/survey.h"

#include <stdlib.h>

enum {
    PATIENCE_DIVISOR = 5, /* Of SINEW_PEER_TIMEOUT. */
    SAMPLE_PATIENCE_DIVISOR = 4,
};

/* A lost request for an address, or a lost SYN, is repeated after a second. */
static const uint64_t least_patience_ns = 1200 * MILLISECOND_NS;

/* The first two hosts that UDP could not join. */
static struct {
    int one;
    int other;
} severed;

uint64_t routing_patience_ns(void)
{
    return MAX(engine.settings.peer_timeout_ns / PATIENCE_DIVISOR, least_patience_ns);
}

static int this_host(void)
{
    return job.host_of[engine.rank];
}

static bool speaks_for_host(void)
{
    return job.group.index == 0;
}

struct sharing {
    size_t length;
    void (*receive)(void *argument, int host, const void *report);
    void *argument;
    int next_host; /* To be heard. */
};

/* Hosts are numbered in the order of their first ranks. */
static bool is_next_speaker(void *argument, int rank)
{
    struct sharing *sharing = argument;
    bool is_next = job.host_of[rank] == sharing->next_host;
    sharing->next_host += is_next;
    return is_next;
}

static void pass_on_report(void *argument, int rank, const void *bytes, size_t length)
{
    const struct sharing *sharing = argument;
    if (length == sharing->length)
        sharing->receive(sharing->argument, job.host_of[rank], bytes);
}

/* Collective. Gives every rank each host's report, in the hosts' order. */
static bool share(const void *report, struct sharing sharing, struct error *error)
{
    return launcher_exchange_among(&job.launcher, is_next_speaker, report,
                                   speaks_for_host() ? sharing.length : 0, pass_on_report, &sharing,
                                   error);
}

static bool is_power_of_two(int number)
{
    return (number & (number - 1)) == 0;
}

/* The same whichever comes first. */
static bool are_in_sample(int one, int other)
{
    int distance = abs(one - other);
    return is_power_of_two(distance) || is_power_of_two(job.host_count - distance);
}

static bool are_any(int one, int other)
{
    (void)one;
    (void)other;
    return true;
}

struct targets {
    struct survey_target *items;
    int count;
};

/* They begin after this host, so that not all hosts turn to the same one at once. Only a rank that
 * speaks for its host has any. The caller frees the items. */
static struct targets list_targets(bool (*are_paired)(int one, int other))
{
    struct targets targets = {allocate((size_t)job.host_count, sizeof *targets.items), 0};
    int *first_ranks = allocate((size_t)job.host_count, sizeof *first_ranks);
    for (int rank = engine.size - 1; rank >= 0; rank--)
        first_ranks[job.host_of[rank]] = rank;
    for (int step = 1; speaks_for_host() && step < job.host_count; step++) {
        int host = (this_host() + step) % job.host_count;
        if (are_paired(this_host(), host))
            targets.items[targets.count++] = (struct survey_target){
                .host = &job.hosts[host], .ports = job.ports[first_ranks[host]]};
    }
    free(first_ranks);
    return targets;
}

static int host_of_target(const struct survey_target *target)
{
    return (int)(target->host - job.hosts);
}

/* The sample */

struct summary {
    /* Each choice of routes is folded into the digests of both its ends, so if every pair agrees
     * the digests of all hosts cancel. */
    uint64_t digest;
    address_set used;
    bool is_uniform;
};

/* The candidates from this host to another. */
struct options {
    const struct network_host *host;
    struct network_route routes[NETWORK_MAX_CANDIDATES];
    int count;
};

static void list_options(struct options *options, int host)
{
    struct error explained_later;
    options->host = &job.hosts[host];
    options->count =
        network_list_candidates(&job.here, options->host, options->routes, &explained_later);
}

static route_set choose(const struct options *options, route_set working)
{
    return network_choose(options->routes, options->count, working);
}

struct ends {
    address_set local;
    address_set remote;
};

static struct ends ends_of(const struct options *options, route_set routes)
{
    struct ends ends = {0};
    for (int i = 0; i < options->count; i++) {
        if (routes >> i & 1) {
            ends.local |= network_find_address(&job.here, &options->routes[i].local);
            ends.remote |= network_find_address(options->host, &options->routes[i].remote);
        }
    }
    return ends;
}

static route_set routes_within(const struct options *options, struct ends limits)
{
    route_set routes = 0;
    for (int i = 0; i < options->count; i++) {
        struct ends ends = ends_of(options, (route_set)1 << i);
        if (!(ends.local & ~limits.local) && !(ends.remote & ~limits.remote))
            routes |= (route_set)1 << i;
    }
    return routes;
}

static bool is_elsewhere(int host)
{
    return network_place(&job.hosts[host]) != network_place(&job.here);
}

/* Whether each host outside the sample is like one in it, as far as addresses tell. */
static bool is_sample_fair(address_set tried)
{
    struct options options;
    for (int host = 0; host < job.host_count; host++) {
        if (!is_elsewhere(host) || are_in_sample(this_host(), host))
            continue;
        list_options(&options, host);
        if (options.count == 0 || ends_of(&options, choose(&options, ALL_ROUTES)).local & ~tried)
            return false;
    }
    return true;
}

static struct summary summarize(struct targets sample)
{
    struct summary summary;
    memset(&summary, 0, sizeof summary);
    summary.is_uniform = true;
    address_set tried = 0;
    struct options options;
    for (const struct survey_target *target = sample.items; target < sample.items + sample.count;
         target++) {
        int host = host_of_target(target);
        if (!is_elsewhere(host))
            continue;
        list_options(&options, host);
        route_set chosen = choose(&options, target->answered);
        struct ends ends = ends_of(&options, chosen);
        summary.is_uniform &= chosen && (!summary.used || summary.used == ends.local) &&
                              choose(&options, routes_within(&options, ends)) == chosen;
        summary.used = ends.local;
        tried |= ends.local | ends_of(&options, choose(&options, ALL_ROUTES)).local;
        uint64_t choice[] = {MIN(host, this_host()), MAX(host, this_host()), chosen};
        summary.digest ^= hash_bytes(choice, sizeof choice);
    }
    summary.is_uniform &= summary.used && is_sample_fair(tried);
    return summary;
}

static void keep_summary(void *summaries, int host, const void *report)
{
    memcpy((struct summary *)summaries + host, report, sizeof(struct summary));
}

static bool generalize(const struct summary *summaries, route_set *working)
{
    uint64_t digest = 0;
    for (int host = 0; host < job.host_count; host++) {
        if (!summaries[host].is_uniform)
            return false;
        digest ^= summaries[host].digest;
    }
    struct options options;
    for (int host = 0; host < job.host_count; host++) {
        if (!is_elsewhere(host))
            continue;
        list_options(&options, host);
        working[host] = routes_within(
            &options, (struct ends){summaries[this_host()].used, summaries[host].used});
    }
    return digest == 0;
}

static bool try_sample(struct surveyor surveyor, route_set *working, bool *suffices,
                       struct error *error)
{
    surveyor.patience_ns /= SAMPLE_PATIENCE_DIVISOR;
    struct targets sample = list_targets(are_in_sample);
    if (speaks_for_host())
        survey_ask(&surveyor, sample.items, sample.count);
    struct summary mine = summarize(sample);
    free(sample.items);

    struct summary *all = allocate((size_t)job.host_count, sizeof *all);
    bool is_shared = share(&mine, (struct sharing){sizeof mine, keep_summary, all, 0}, error);
    *suffices = is_shared && generalize(all, working);
    free(all);
    return is_shared;
}

/* Every pair */

struct census {
    route_set *working;
    bool *is_silent; /* By asker and target. Only what is written is ever resident. */
    bool is_severed;
};

/* An answer to either end proves a route both ways. */
static void count_answers(void *argument, int asker, const void *report)
{
    struct census *census = argument;
    const route_set *answered = report;
    size_t hosts = (size_t)job.host_count;
    census->working[asker] |= answered[this_host()];
    for (int host = 0; host < job.host_count && !census->is_severed; host++) {
        if (asker == this_host())
            census->working[host] |= answered[host];
        if (answered[host])
            continue;
        census->is_silent[(size_t)asker * hosts + (size_t)host] = true;
        if (census->is_silent[(size_t)host * hosts + (size_t)asker]) {
            census->is_severed = true;
            severed.one = host;
            severed.other = asker;
        }
    }
}

static enum routing_verdict try_every_pair(const struct surveyor *surveyor, route_set *working,
                                           struct error *error)
{
    size_t hosts = (size_t)job.host_count;
    struct targets all = list_targets(are_any);
    survey_ask(surveyor, all.items, all.count);
    route_set *answered = allocate(hosts, sizeof *answered);
    answered[this_host()] = ALL_ROUTES;
    for (int i = 0; i < all.count; i++)
        answered[host_of_target(&all.items[i])] = all.items[i].answered;
    free(all.items);

    memset(working, 0, hosts * sizeof *working);
    struct census census = {.working = working, .is_silent = allocate(hosts * hosts, sizeof(bool))};
    bool is_shared = share(
        answered, (struct sharing){hosts * sizeof *answered, count_answers, &census, 0}, error);
    free(answered);
    free(census.is_silent);
    if (!is_shared)
        return ROUTING_FAILED;
    if (!census.is_severed)
        return ROUTING_FOUND;
    survey_explain(&job.hosts[severed.one], &job.hosts[severed.other], SURVEY_NO_UDP, error);
    return ROUTING_UDP_BLOCKED;
}

static bool is_in_one_place(void)
{
    for (int host = 0; host < job.host_count; host++)
        if (is_elsewhere(host))
            return false;
    return true;
}

static bool has_narrow_link(const struct network_host *host)
{
    for (int i = 0; i < host->address_count; i++)
        if (host->addresses[i].mtu < NETWORK_NARROW_MTU)
            return true;
    return false;
}

enum routing_verdict routing_survey(const struct sockets *sockets, route_set *working,
                                    struct error *error)
{
    for (int host = 0; host < job.host_count; host++) {
        working[host] = ALL_ROUTES;
        engine.has_narrow_link |= has_narrow_link(&job.hosts[host]);
    }
    if (is_in_one_place())
        return ROUTING_FOUND;
    struct answerer answerer;
    if (speaks_for_host() && !answerer_start(&answerer, sockets, error))
        return ROUTING_FAILED;
    struct surveyor surveyor = surveyor_make(&job.here, sockets, routing_patience_ns());
    bool suffices;
    enum routing_verdict verdict = ROUTING_FAILED;
    if (try_sample(surveyor, working, &suffices, error))
        verdict = suffices ? ROUTING_FOUND : try_every_pair(&surveyor, working, error);
    if (speaks_for_host())
        answerer_stop(&answerer);
    return verdict;
}

/* TCP */

enum {
    MOST_CALLED = 2 * 16 + 1 /* A sample among 65536 hosts, and a severed one. */
};

struct call_report {
    uint16_t count;
    struct {
        uint16_t host;
        address_set connected;
    } called[MOST_CALLED];
};

struct reach {
    address_set *common; /* By host: the addresses that every caller has reached. */
    bool is_severed;
    struct error *error;
};

static bool are_called(int one, int other)
{
    return are_in_sample(one, other) ||
           (MIN(one, other) == severed.one && MAX(one, other) == severed.other);
}

static void count_calls(void *argument, int caller, const void *bytes)
{
    struct reach *reach = argument;
    const struct call_report *report = bytes;
    for (int i = 0; i < report->count && !reach->is_severed; i++) {
        int host = report->called[i].host;
        reach->common[host] &= report->called[i].connected;
        if (!report->called[i].connected) {
            reach->is_severed = true;
            survey_explain(&job.hosts[caller], &job.hosts[host], SURVEY_NOTHING, reach->error);
        }
    }
}

/* A wire before a tunnel, then the fastest, then the first; or NULL. */
static const struct network_address *find_best(int host, address_set among, bool is_ipv4)
{
    const struct network_address *best = NULL;
    for (int i = 0; i < job.hosts[host].address_count; i++) {
        const struct network_address *next = &job.hosts[host].addresses[i];
        if (!(among >> i & 1) || (bool)IN6_IS_ADDR_V4MAPPED(&next->address) != is_ipv4)
            continue;
        if (!best ||
            (next->is_tunnel == best->is_tunnel ? next->speed > best->speed : best->is_tunnel))
            best = next;
    }
    return best;
}

static bool choose_common(const address_set *common, struct network_address *address,
                          struct error *error)
{
    int lacking[2];
    for (int is_ipv4 = 1; is_ipv4 >= 0; is_ipv4--) {
        int host = 0;
        while (host < job.host_count && find_best(host, common[host], is_ipv4))
            host++;
        if (host == job.host_count) {
            *address = *find_best(this_host(), common[this_host()], is_ipv4);
            return true;
        }
        lacking[is_ipv4] = host;
    }
    char text[NETWORK_HOST_TEXT_BYTES];
    return error_set(error,
                     "TCP needs one network that joins all hosts, and %s has no address that all "
                     "the others reach; set SINEW_PORTS to a range, and open that for UDP",
                     network_host_text(&job.hosts[MAX(lacking[0], lacking[1])], text));
}

bool routing_choose_tcp_address(struct network_address *address, struct error *error)
{
    if (is_in_one_place()) {
        struct network_route loopback[NETWORK_MAX_ROUTES] = {0};
        bool is_up = network_choose_routes(&job.here, &job.here, loopback, error) > 0;
        *address = loopback->local;
        return is_up;
    }
    struct targets targets = list_targets(are_called);
    survey_call(&(struct surveyor){.here = &job.here, .patience_ns = routing_patience_ns()},
                targets.items, targets.count);
    struct call_report report = {.count = (uint16_t)targets.count};
    for (int i = 0; i < targets.count; i++) {
        report.called[i].host = (uint16_t)host_of_target(&targets.items[i]);
        report.called[i].connected = targets.items[i].connected;
    }
    free(targets.items);

    struct reach reach = {allocate((size_t)job.host_count, sizeof *reach.common), .error = error};
    memset(reach.common, 0xff, (size_t)job.host_count * sizeof *reach.common);
    bool is_found =
        share(&report, (struct sharing){sizeof report, count_calls, &reach, 0}, error) &&
        !reach.is_severed && choose_common(reach.common, address, error);
    free(reach.common);
    return is_found;
}
