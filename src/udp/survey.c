/* Asks over the routes in rounds, and decides when one that stays silent is dead.
 *
 * A busy or stopped host is silent on every route, so time alone proves little. Once a route has
 * answered it is asked again, as a witness, after the others in each round; they are given up when
 * it has answered several times and they have not. */
#include "udp/survey.h"

#include "base/clock.h"
#include "udp/call.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>

enum {
    WITNESSED_ROUNDS = 8,
    PROBES_PER_PAUSE = 128, /* Far fewer than a socket holds. */
    HOSTS_CALLED_AT_ONCE = 32,
    TRIES_PER_SIZE = 4,
};

static const uint64_t round_ns = 10 * MILLISECOND_NS;
static const uint64_t longest_round_ns = 200 * MILLISECOND_NS;
static const uint64_t pause_ns = MILLISECOND_NS;

/* What one survey sends and receives with. */
struct post {
    const struct surveyor *surveyor;
    uint64_t survey;
    int senders[2]; /* For IPv6 and IPv4; -1 until needed. */
    struct datagram datagram;
    size_t offset;
    char *question; /* DATAGRAM_BYTES, for the padding. */
};

/* How it stands with one target. */
struct inquiry {
    struct network_route *candidates;
    int candidate_count;
    route_set wanted;   /* Unanswered, and of use if they work. */
    int witnessed;      /* Rounds in which a route answered again. */
    bool is_witnessed;  /* In this round. */
    uint64_t waited_ns; /* Counted by rounds, so that a stall of this process costs no patience. */
    uint64_t due_ns;
};

static struct post post_open(const struct surveyor *surveyor)
{
    struct post post = {.surveyor = surveyor,
                        .survey = clock_now_ns(),
                        .senders = {-1, -1},
                        .datagram.bytes = allocate(1, DATAGRAM_BYTES),
                        .question = allocate(1, DATAGRAM_BYTES)};
    if (getentropy(&post.survey, sizeof post.survey) != 0)
        fatal(NULL, "cannot draw a random number: %s", strerror(errno));
    return post;
}

static void post_close(struct post *post)
{
    for (size_t i = 0; i < COUNT_OF(post->senders); i++)
        if (post->senders[i] >= 0)
            close(post->senders[i]);
    free(post->datagram.bytes);
    free(post->question);
}

/* Packets for a dead address wait seconds for its resolution, and meanwhile fill the socket that
 * sent them. So questions leave by a socket of their own, which is replaced when it is full. */
static void post_send(struct post *post, const struct survey_target *target,
                      const struct network_route *route, struct probe probe)
{
    bool is_direct = network_is_direct(route);
    probe.mark = PROBE_MARK;
    probe.place = network_place(target->host);
    probe.asker = route->local.address;
    probe.answerer = route->remote.address;
    probe.answerer_interface = is_direct ? route->remote.interface_index : 0;
    probe.asker_port = post->surveyor->port;
    probe.survey = post->survey;
    probe.sent_ns = clock_now_ns();
    memcpy(post->question, &probe, sizeof probe);

    bool is_ipv4 = IN6_IS_ADDR_V4MAPPED(&probe.asker);
    int *sender = &post->senders[is_ipv4];
    if (*sender < 0) {
        *sender = socket(is_ipv4 ? AF_INET : AF_INET6, SOCK_DGRAM | SOCK_CLOEXEC, 0);
        socket_forbid_fragments(*sender);
    }
    if (!socket_send_from(*sender, &probe.asker, is_direct ? route->local.interface_index : 0,
                          &probe.answerer, target->ports[PROBE_QUESTION_FLOW], post->question,
                          MAX(probe.bytes, sizeof probe))) {
        close(*sender);
        *sender = -1;
    }
}

/* Gives the next answer to this survey, waiting for one until then. */
static bool post_receive(struct post *post, uint64_t until_ns, struct probe *answer)
{
    for (;;) {
        while (probe_read(&post->datagram, &post->offset, answer))
            if (answer->survey == post->survey && answer->place == 0)
                return true;
        if (socket_receive(post->surveyor->listener, &post->datagram)) {
            post->offset = 0;
            continue;
        }
        uint64_t now_ns = clock_now_ns();
        if (now_ns >= until_ns)
            return false;
        struct timespec pause = clock_timespec(until_ns - now_ns);
        ppoll(&(struct pollfd){post->surveyor->listener, POLLIN, 0}, 1, &pause, NULL);
    }
}

static route_set find_wanted(const struct surveyor *surveyor, const struct inquiry *inquiry,
                             route_set answered)
{
    route_set wanted = 0;
    for (int i = 0; i < inquiry->candidate_count; i++) {
        route_set route = (route_set)1 << i;
        if (surveyor->tries_all ||
            network_choose(inquiry->candidates, inquiry->candidate_count, answered | route) & route)
            wanted |= route;
    }
    return wanted & ~answered;
}

static void begin_inquiry(const struct surveyor *surveyor, struct survey_target *target,
                          struct inquiry *inquiry)
{
    struct network_route candidates[NETWORK_MAX_CANDIDATES];
    struct error explained_later;
    int count = network_list_candidates(surveyor->here, target->host, candidates, &explained_later);
    inquiry->candidates = allocate((size_t)count, sizeof *candidates);
    inquiry->candidate_count = count;
    memcpy(inquiry->candidates, candidates, (size_t)count * sizeof *candidates);
    target->answered = count > 0 && network_place(surveyor->here) == network_place(target->host);
    target->round_trip_ns = 0;
    inquiry->wanted = find_wanted(surveyor, inquiry, target->answered);
}

/* The first round hopes for the best. Returns how many probes it has sent. */
static int ask_round(struct post *post, const struct survey_target *target, uint32_t number,
                     struct inquiry *inquiry)
{
    inquiry->witnessed += inquiry->is_witnessed;
    inquiry->is_witnessed = false;
    if (inquiry->witnessed == WITNESSED_ROUNDS ||
        inquiry->waited_ns > post->surveyor->patience_ns) {
        inquiry->wanted = 0;
        return 0;
    }
    route_set asked = inquiry->wanted;
    if (inquiry->due_ns == 0 && !post->surveyor->tries_all)
        asked = network_choose(inquiry->candidates, inquiry->candidate_count, ALL_ROUTES);
    route_set witness = target->answered & -target->answered;
    int sent = 0;
    for (route_set rest = asked | witness; rest; sent++) {
        uint32_t next = (uint32_t)__builtin_ctzll(rest == witness ? rest : rest & ~witness);
        rest ^= (route_set)1 << next;
        post_send(post, target, &inquiry->candidates[next],
                  (struct probe){.target = number, .candidate = next});
    }
    uint64_t interval_ns =
        witness ? round_ns : CLAMP(inquiry->waited_ns, round_ns, longest_round_ns);
    inquiry->waited_ns += interval_ns;
    inquiry->due_ns = clock_now_ns() + interval_ns;
    return sent;
}

static void take_answer(const struct surveyor *surveyor, struct survey_target *target,
                        struct inquiry *inquiry, const struct probe *answer)
{
    uint64_t now_ns = clock_now_ns();
    route_set route = (route_set)1 << answer->candidate;
    if (!target->answered) {
        inquiry->waited_ns = 0;
        inquiry->due_ns = MIN(inquiry->due_ns, now_ns + round_ns);
    }
    if (!target->answered || now_ns - answer->sent_ns < target->round_trip_ns)
        target->round_trip_ns = now_ns - answer->sent_ns;
    inquiry->is_witnessed |= (target->answered & route) != 0;
    target->answered |= route;
    if (inquiry->wanted)
        inquiry->wanted = find_wanted(surveyor, inquiry, target->answered);
}

/* Returns when this is next due, or NEVER_NS once every inquiry has ended. `next` keeps the turn.
 */
static uint64_t ask_those_due(struct post *post, const struct survey_target *targets,
                              struct inquiry *inquiries, int count, int *next)
{
    uint64_t now_ns = clock_now_ns();
    uint64_t due_ns = NEVER_NS;
    for (int seen = 0, sent = 0; seen < count; seen++, *next = (*next + 1) % count) {
        struct inquiry *inquiry = &inquiries[*next];
        if (sent >= PROBES_PER_PAUSE)
            return clock_now_ns() + pause_ns;
        if (inquiry->wanted && inquiry->due_ns <= now_ns)
            sent += ask_round(post, &targets[*next], (uint32_t)*next, inquiry);
        if (inquiry->wanted)
            due_ns = MIN(due_ns, inquiry->due_ns);
    }
    return due_ns;
}

void survey_ask(const struct surveyor *surveyor, struct survey_target *targets, int count)
{
    struct post post = post_open(surveyor);
    struct inquiry *inquiries = allocate((size_t)count, sizeof *inquiries);
    for (int i = 0; i < count; i++)
        begin_inquiry(surveyor, &targets[i], &inquiries[i]);
    int next = 0;
    for (uint64_t due_ns;
         (due_ns = ask_those_due(&post, targets, inquiries, count, &next)) != NEVER_NS;) {
        for (struct probe answer; post_receive(&post, due_ns, &answer); due_ns = 0)
            if (answer.target < (uint32_t)count &&
                answer.candidate < (uint32_t)inquiries[answer.target].candidate_count)
                take_answer(surveyor, &targets[answer.target], &inquiries[answer.target], &answer);
    }
    for (int i = 0; i < count; i++)
        free(inquiries[i].candidates);
    free(inquiries);
    post_close(&post);
}

enum passage {
    PASSES,
    IS_DROPPED,
    IS_SILENT
};

/* A padded question, then a plain one as its witness. */
static enum passage try_size(struct post *post, const struct survey_target *target,
                             const struct network_route *route, uint16_t bytes)
{
    uint64_t give_up_ns = clock_now_ns() + post->surveyor->patience_ns;
    for (int witnessed = 0; witnessed < TRIES_PER_SIZE;) {
        if (clock_now_ns() > give_up_ns)
            return IS_SILENT;
        post_send(post, target, route, (struct probe){.target = bytes, .bytes = bytes});
        post_send(post, target, route, (struct probe){.target = bytes});
        struct probe answer;
        bool is_answered;
        do
            is_answered = post_receive(post, clock_now_ns() + round_ns, &answer);
        while (is_answered && answer.target != bytes);
        if (is_answered && answer.bytes == bytes)
            return PASSES;
        witnessed += is_answered;
    }
    return IS_DROPPED;
}

unsigned survey_measure_mtu(const struct surveyor *surveyor, const struct survey_target *target,
                            const struct network_route *route)
{
    unsigned headers = headers_bytes_to(&route->remote.address);
    unsigned passing = headers + sizeof(struct probe);
    unsigned dropped = MIN(route->local.mtu, route->remote.mtu) + 1U;
    struct post post = post_open(surveyor);
    enum passage passage = PASSES;
    for (unsigned size = dropped - 1; size > passing && passage != IS_SILENT;
         size = (passing + dropped) / 2) {
        passage = try_size(&post, target, route, (uint16_t)(size - headers));
        *(passage == PASSES ? &passing : &dropped) = size;
    }
    post_close(&post);
    return passage == IS_SILENT ? 0 : passing;
}

/* A target's calls are numbered as its addresses are. */
static void call_target(const struct network_host *here, const struct survey_target *target,
                        struct call calls[NETWORK_MAX_ADDRESSES])
{
    struct in6_addr worthy[NETWORK_MAX_ADDRESSES];
    struct error explained_later;
    int count = call_list_addresses(here, target->host, worthy, &explained_later);
    for (int i = 0; i < NETWORK_MAX_ADDRESSES; i++) {
        const struct in6_addr *address = &target->host->addresses[i].address;
        bool is_worthy = network_place(here) == network_place(target->host);
        for (int j = 0; j < count; j++)
            is_worthy |= IN6_ARE_ADDR_EQUAL(address, &worthy[j]);
        calls[i] = (struct call){.line = -1, .outcome = EHOSTUNREACH};
        if (is_worthy && i < target->host->address_count)
            call_place(&calls[i], address, target->ports[GUARD_PORT]);
    }
}

/* Returns whether every target has been reached. */
static bool note_outcomes(struct survey_target *targets, int count, const struct call *calls)
{
    bool are_reached = true;
    for (struct survey_target *target = targets; target < targets + count; target++) {
        target->connected = 0;
        for (int i = 0; i < NETWORK_MAX_ADDRESSES; i++, calls++)
            target->connected |= (address_set)((calls->outcome == 0) << i);
        are_reached &= target->connected != 0;
    }
    return are_reached;
}

static void call_some(const struct surveyor *surveyor, struct survey_target *targets, int count)
{
    struct call calls[HOSTS_CALLED_AT_ONCE * NETWORK_MAX_ADDRESSES];
    int call_count = count * NETWORK_MAX_ADDRESSES;
    for (ptrdiff_t i = 0; i < count; i++)
        call_target(surveyor->here, &targets[i], calls + i * NETWORK_MAX_ADDRESSES);
    uint64_t give_up_ns = clock_now_ns() + surveyor->patience_ns;
    for (bool goes_on = true; goes_on;) {
        goes_on = clock_now_ns() < give_up_ns;
        goes_on &= calls_wait(calls, call_count, round_ns);
        if (note_outcomes(targets, count, calls))
            give_up_ns = MIN(give_up_ns, clock_now_ns() + WITNESSED_ROUNDS * round_ns);
    }
    for (int i = 0; i < call_count; i++)
        call_hang_up(&calls[i]);
}

void survey_call(const struct surveyor *surveyor, struct survey_target *targets, int count)
{
    for (int first = 0; first < count; first += HOSTS_CALLED_AT_ONCE)
        call_some(surveyor, targets + first, MIN(count - first, HOSTS_CALLED_AT_ONCE));
}

bool survey_explain(const struct network_host *one, const struct network_host *other,
                    enum survey_failure failure, struct error *error)
{
    struct network_route candidates[NETWORK_MAX_CANDIDATES];
    if (network_list_candidates(one, other, candidates, error) == 0)
        return false;
    char texts[2][NETWORK_HOST_TEXT_BYTES];
    bool is_partial = one->omitted_count > 0 || other->omitted_count > 0;
    return error_set(error,
                     "%s between %s and %s. If a firewall is in the way, set SINEW_PORTS to a "
                     "range and open that for UDP and TCP; otherwise %s",
                     failure == SURVEY_NO_UDP ? "UDP does not get through" : "nothing gets through",
                     network_host_text(one, texts[0]), network_host_text(other, texts[1]),
                     is_partial ? "choose with SINEW_INTERFACE, as not every address was tried"
                                : "check their links and routes");
}
