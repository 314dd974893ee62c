/* Tries UDP, TCP and full frames with the probes that jobs use. An answer proves both directions at
 * once, so to tell which has failed, each host also notes whose questions it has heard. */
#include "cli/doctor/probing.h"

#include "base/clock.h"
#include "cli/doctor/checkup.h"
#include "udp/survey.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* A lost request for an address, or a lost SYN, is repeated after a second. */
static const uint64_t patience_ns = 1500 * MILLISECOND_NS;

static bool ufw_is_enabled(void)
{
    char line[64];
    bool is_enabled = false;
    FILE *file = fopen("/etc/ufw/ufw.conf", "re");
    while (file && fgets(line, sizeof line, file))
        is_enabled |= strcmp(line, "ENABLED=yes\n") == 0;
    if (file)
        fclose(file);
    return is_enabled;
}

/* Only root can read the rules. */
static enum firewall guess_firewall(void)
{
    if (access("/run/firewalld", F_OK) == 0)
        return FIREWALL_FIREWALLD;
    if (ufw_is_enabled())
        return FIREWALL_UFW;
    bool has_iptables_rules =
        access("/etc/iptables", F_OK) == 0 || access("/etc/sysconfig/iptables", F_OK) == 0;
    return has_iptables_rules || access("/usr/sbin/nft", F_OK) != 0 ? FIREWALL_IPTABLES
                                                                    : FIREWALL_NFTABLES;
}

void calling_card_write(struct calling_card *card, const struct network_host *here,
                        const struct sockets *sockets, struct port_range range)
{
    memset(card, 0, sizeof *card);
    card->host = *here;
    memcpy(card->ports, sockets->ports, sizeof card->ports);
    for (int i = 0; i < here->address_count; i++)
        if_indextoname(here->addresses[i].interface_index, card->interfaces[i]);
    card->port_range = range;
    card->firewall = guess_firewall();
}

bool cards_are_paired(const struct calling_card *one, const struct calling_card *other)
{
    return one->ports[0] && other->ports[0] &&
           network_place(&one->host) != network_place(&other->host);
}

static bool has_asked(const struct calling_card *card, const struct probe *probe)
{
    for (int i = 0; i < MIN(card->host.address_count, NETWORK_MAX_ADDRESSES); i++)
        if (IN6_ARE_ADDR_EQUAL(&card->host.addresses[i].address, &probe->asker))
            return card->ports[PROBE_ANSWER_FLOW] == probe->asker_port;
    return false;
}

static void note_askers(struct probing *probing, const struct datagram *datagram)
{
    struct probe probe;
    for (size_t offset = 0; probe_read(datagram, &offset, &probe);)
        for (int i = 0; i < probing->count && probe.place == probing->sockets->place; i++)
            probing->reaches[i].was_heard |= has_asked(&probing->cards[i], &probe);
}

static void *answer_until_rung(void *argument)
{
    struct probing *probing = argument;
    struct datagram datagram = {.bytes = allocate(1, DATAGRAM_BYTES)};
    struct pollfd sources[] = {{probing->sockets->descriptors[PROBE_QUESTION_FLOW], POLLIN, 0},
                               {probing->bell, POLLIN, 0}};
    while (poll(sources, COUNT_OF(sources), -1) < 0 || !sources[1].revents) {
        if (socket_receive(sources[0].fd, &datagram)) {
            probe_answer(probing->sockets, &datagram);
            note_askers(probing, &datagram);
        }
    }
    free(datagram.bytes);
    return NULL;
}

struct round {
    struct surveyor surveyor;
    struct survey_target *targets;
    int count;
};

static void *call_targets(void *argument)
{
    struct round *round = argument;
    survey_call(&round->surveyor, round->targets, round->count);
    return NULL;
}

static void measure_routes(const struct surveyor *surveyor, const struct survey_target *target,
                           struct reach *reach)
{
    struct network_route routes[NETWORK_MAX_CANDIDATES];
    struct error unused;
    int count = network_list_candidates(surveyor->here, target->host, routes, &unused);
    for (route_set rest = network_choose(routes, count, target->answered); rest; rest &= rest - 1) {
        const struct network_route *route = &routes[__builtin_ctzll(rest)];
        unsigned mtu = survey_measure_mtu(surveyor, target, route);
        if (mtu > 0 && mtu < MIN(route->local.mtu, route->remote.mtu)) {
            reach->mtu = (uint16_t)mtu;
            reach->narrow_route = (uint8_t)(route - routes);
        }
    }
}

static bool start_thread(pthread_t *thread, void *(*run)(void *), void *argument,
                         struct error *error)
{
    int failure = pthread_create(thread, NULL, run, argument);
    return !failure || error_set(error, "cannot start a thread: %s", strerror(failure));
}

/* The targets begin after this host, so that not all hosts turn to the same one at once. */
static void list_targets(const struct probing *probing, struct round *round)
{
    int me = 0;
    while (me < probing->count &&
           !network_is_same_host(&probing->cards[me].host, &probing->mine->host))
        me++;
    for (int step = 1; step <= probing->count; step++) {
        const struct calling_card *card = &probing->cards[(me + step) % probing->count];
        if (cards_are_paired(probing->mine, card))
            round->targets[round->count++] =
                (struct survey_target){.host = &card->host, .ports = card->ports};
    }
}

bool probing_run(struct probing *probing, struct error *error)
{
    probing->bell = eventfd(0, EFD_CLOEXEC);
    if (probing->bell < 0)
        return error_set_errno(error, "cannot create an eventfd");
    struct round round = {surveyor_make(&probing->mine->host, probing->sockets, patience_ns),
                          allocate((size_t)probing->count, sizeof *round.targets), 0};
    list_targets(probing, &round);
    pthread_t caller;
    bool has_started = start_thread(&probing->answerer, answer_until_rung, probing, error) &&
                       start_thread(&caller, call_targets, &round, error);
    if (has_started) {
        survey_ask(&round.surveyor, round.targets, round.count);
        pthread_join(caller, NULL);
    }
    for (int i = 0; has_started && i < round.count; i++) {
        const struct survey_target *target = &round.targets[i];
        struct reach *reach =
            &probing
                 ->reaches[CONTAINER_OF(target->host, struct calling_card, host) - probing->cards];
        reach->answered = target->answered;
        reach->is_connected = target->connected != 0;
        measure_routes(&round.surveyor, target, reach);
    }
    free(round.targets);
    return has_started;
}

void probing_stop(struct probing *probing)
{
    eventfd_write(probing->bell, 1);
    pthread_join(probing->answerer, NULL);
    close(probing->bell);
}
