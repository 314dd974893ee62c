/* Admits guests to the engine's tables, and keeps count of what ties them to this process. */
#include "core/guests.h"

#include "base/clock.h"
#include "core/attention.h"
#include "core/carrier.h"
#include "core/network.h"
#include "core/routing.h"
#include "core/wait.h"
#include "udp/survey.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A guest that has died untied never answers a farewell. */
static const uint64_t farewell_ns = SECOND_NS;

struct guest_host {
    struct network_host description;
    int number;   /* In the directory. */
    int identity; /* See peer_host. */
    struct guest_host *next;
};

/* Constant once it is counted in engine.peer_count, but for what is atomic. */
struct guest {
    struct wire_guest wire;
    const struct guest_host *host;
    uint32_t leader;
    uint32_t packet_bytes;
    bool is_rival;
    _Atomic int ties;
};

static struct {
    pthread_mutex_t lock; /* One thread admits at a time. */
    struct guest *all;
    struct guest_host *hosts;
    void *by_leader; /* A tsearch tree of the first guest to come from each set of neighbours. */
} guests = {.lock = PTHREAD_MUTEX_INITIALIZER};

static struct guest *guest_of(int peer)
{
    return &guests.all[peer - engine.size];
}

static bool start_network(struct error *error)
{
    if (progress.has_network)
        return true;
    if (!network_start_late(error))
        return false;
    carrier_connect();
    attention_add_network();
    return true;
}

bool guests_write_card(struct guest_card *card, struct error *error)
{
    pthread_mutex_lock(&guests.lock);
    bool is_started = start_network(error);
    pthread_mutex_unlock(&guests.lock);
    if (!is_started)
        return false;
    *card =
        (struct guest_card){.job_key = job.key,
                            .rank = (uint32_t)engine.rank,
                            .leader = (uint32_t)engine.leader_of[engine.rank],
                            .packet_bytes = network.lanes[LANE_URGENT].wire.config.max_packet_bytes,
                            .host = job.here};
    memcpy(card->ports, network.sockets.ports, sizeof card->ports);
    memcpy(card->cpus, job.cpus, sizeof card->cpus);
    return true;
}

/* Jobs on one host may have chosen different interfaces. Unused addresses are zero. */
static bool are_alike(const struct network_host *a, const struct network_host *b)
{
    return network_is_same_host(a, b) &&
           memcmp((const char *)a->addresses, (const char *)b->addresses, sizeof a->addresses) == 0;
}

static const struct guest_host *find_host(const struct network_host *description)
{
    const struct guest_host *host = guests.hosts;
    while (host && !are_alike(&host->description, description))
        host = host->next;
    return host;
}

static bool add_host(const struct survey_target *target, struct error *error)
{
    const struct network_host *description = target->host;
    int number = (int)network.directory.host_count;
    int identity = network_is_same_host(description, &job.here) ? job.host_of[engine.rank] : number;
    for (const struct guest_host *host = guests.hosts; host; host = host->next)
        if (network_is_same_host(&host->description, description))
            identity = host->identity;
    if (!directory_add_host(&network.directory, &job.here, description, target->answered, error))
        return false;
    struct guest_host *host = allocate(1, sizeof *host);
    *host = (struct guest_host){*description, number, identity, guests.hosts};
    guests.hosts = host;
    return true;
}

static int list_new_hosts(const struct guest_card *cards, int count, struct survey_target *targets)
{
    int listed = 0;
    for (const struct guest_card *card = cards; card < cards + count; card++) {
        bool is_known = card->job_key == job.key || find_host(&card->host);
        for (int i = listed - 1; i >= 0 && !is_known; i--)
            is_known = are_alike(targets[i].host, &card->host);
        if (!is_known)
            targets[listed++] = (struct survey_target){.host = &card->host, .ports = card->ports};
    }
    return listed;
}

/* The guests' engines answer, and this one's own sockets are being read, so the answers need a
 * port of their own. If SINEW_PORTS has none to spare, the routes are guessed. */
static bool survey_hosts(struct survey_target *targets, int count, struct error *error)
{
    struct surveyor surveyor = {.here = &job.here, .patience_ns = routing_patience_ns()};
    surveyor.listener =
        socket_listen(&job.here, SOCK_DGRAM, engine.settings.ports, &surveyor.port, error);
    if (surveyor.listener < 0) {
        for (int i = 0; i < count; i++)
            targets[i].answered = ALL_ROUTES;
        return true;
    }
    survey_ask(&surveyor, targets, count);
    close(surveyor.listener);
    for (int i = 0; i < count; i++)
        if (!targets[i].answered)
            return survey_explain(&job.here, targets[i].host, SURVEY_NO_UDP, error);
    return true;
}

static bool add_hosts(const struct guest_card *cards, int count, struct error *error)
{
    struct survey_target *targets = allocate((size_t)count, sizeof *targets);
    int new_count = list_new_hosts(cards, count, targets);
    bool good = new_count == 0 || survey_hosts(targets, new_count, error);
    for (int i = 0; good && i < new_count; i++)
        good = add_host(&targets[i], error);
    free(targets);
    return good;
}

static int compare_leaders(const void *one, const void *other)
{
    const struct guest *a = one;
    const struct guest *b = other;
    uint64_t left = wire_key(a->wire.job_key, a->leader);
    uint64_t right = wire_key(b->wire.job_key, b->leader);
    return (left > right) - (left < right);
}

static void add_guest(const struct guest_card *card, const struct guest_host *host)
{
    int peer = engine.peer_count;
    if (!guests.all)
        guests.all = allocate_sparse(ENGINE_MAX_GUESTS, sizeof *guests.all);
    struct guest *guest = guest_of(peer);
    *guest = (struct guest){
        .wire = {.job_key = card->job_key, .rank = card->rank, .peer = (uint32_t)peer},
        .host = host,
        .leader = card->leader,
        .packet_bytes = card->packet_bytes,
        .is_rival = job_is_rival(&card->host, card->cpus)};
    struct guest **first = tsearch(guest, &guests.by_leader, compare_leaders);
    if (!first)
        fatal(NULL, "out of memory for the processes of other jobs");
    engine.leader_of[peer] = (int)(*first)->wire.peer;
    engine.neighbour_index[peer] = -1;
    job.host_of[peer] = (uint16_t)host->number;
    memcpy(job.ports[peer], card->ports, sizeof card->ports);
    for (int id = LANES - 1; id >= 0; id--) {
        struct lane *lane = network_lock(id);
        wire_add_guest(&lane->wire, &guest->wire);
        lock_release(&lane->lock);
    }
    engine.peer_count = peer + 1;
}

static bool admit(const struct guest_card *card, int *peer, struct error *error)
{
    *peer = (int)card->rank;
    if (card->job_key == job.key)
        return true;
    const struct wire_guest *known =
        wire_find_guest(&network.lanes[LANE_URGENT].wire, card->job_key, card->rank);
    *peer = known ? (int)known->peer : engine.peer_count;
    if (known)
        return !known->has_left ||
               error_set(error, "rank %u on %.63s cannot connect again after it has finalized",
                         card->rank, card->host.name);
    if (*peer - engine.size == ENGINE_MAX_GUESTS)
        return error_set(error, "a process can meet at most %d processes of other jobs",
                         ENGINE_MAX_GUESTS);
    add_guest(card, find_host(&card->host));
    return true;
}

static void count_rivals(void)
{
    int rivals = 0;
    for (int peer = engine.size; peer < engine.peer_count; peer++)
        rivals += guest_of(peer)->is_rival && !guest_has_left(peer);
    engine.oversubscribed = rivals > job.spare_cpus;
}

bool guests_admit(const struct guest_card *cards, int count, int *peers, struct error *error)
{
    pthread_mutex_lock(&guests.lock);
    bool good = add_hosts(cards, count, error);
    for (int i = 0; good && i < count; i++)
        good = admit(&cards[i], &peers[i], error);
    pthread_mutex_unlock(&guests.lock);
    count_rivals();
    return good;
}

void guest_tie(int peer, int change)
{
    if (engine_is_guest(peer))
        guest_of(peer)->ties += change;
}

bool guest_is_tied(int peer)
{
    return guest_of(peer)->ties > 0 && !guest_has_left(peer);
}

bool guest_has_left(int peer)
{
    return guest_of(peer)->wire.has_left;
}

void guest_dismiss(int peer)
{
    guest_of(peer)->wire.has_left = true;
}

/* A job dies whole, and its guests mostly have numbers in a row. */
void guests_check(void)
{
    if (!engine_has_guests())
        return;
    count_rivals();
    uint64_t pinged_key = job.key;
    for (int peer = engine.size; peer < engine.peer_count; peer++) {
        if (!guest_is_tied(peer) || peer_job_key(peer) == pinged_key)
            continue;
        pinged_key = peer_job_key(peer);
        struct lane *lane = network_lock(LANE_URGENT);
        wire_ping(&lane->wire, (uint32_t)peer);
        network_send_and_unlock(lane);
    }
}

/* `status` is NULL unless the job is being ended. */
static void send_last_words(struct ledger *ledger, const int *status)
{
    struct lane *lane = network_lock(LANE_URGENT);
    for (int peer = engine.size; peer < engine.peer_count; peer++) {
        if (status && guest_is_tied(peer))
            wire_exit(&lane->wire, ledger, (uint32_t)peer, *status);
        else if (!guest_has_left(peer))
            wire_leave(&lane->wire, ledger, (uint32_t)peer);
    }
    network_send_and_unlock(lane);
}

void guests_send_exit(struct ledger *ledger, int status)
{
    if (engine_has_guests())
        send_last_words(ledger, &status);
}

void guests_take_leave(void)
{
    if (!engine_has_guests())
        return;
    send_last_words(NULL, NULL);
    uint64_t give_up_ns = clock_now_ns() + farewell_ns;
    WAIT_UNTIL(network_is_drained() || clock_now_ns() > give_up_ns, NULL, 0);
    for (int peer = engine.size; peer < engine.peer_count; peer++)
        guest_dismiss(peer);
}

uint64_t peer_job_key(int peer)
{
    return engine_is_guest(peer) ? guest_of(peer)->wire.job_key : job.key;
}

int peer_rank_in_job(int peer)
{
    return engine_is_guest(peer) ? (int)guest_of(peer)->wire.rank : peer;
}

const char *peer_host_name(int peer)
{
    return engine_is_guest(peer) ? guest_of(peer)->host->description.name : job_host_name(peer);
}

int peer_host(int peer)
{
    return engine_is_guest(peer) ? guest_of(peer)->host->identity : job.host_of[peer];
}

uint32_t peer_packet_bytes(int peer)
{
    return engine_is_guest(peer) ? guest_of(peer)->packet_bytes : WIRE_MAX_PACKET_BYTES;
}
