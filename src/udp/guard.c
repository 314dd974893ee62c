/* Keeps TCP connections to each silent peer, and reads from them how that peer is. */
#include "udp/guard.h"

#include "base/clock.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <unistd.h>

/* Reports come at least every 100 ms. This long without one means that the peer answers again, or
 * that this rank was stopped itself and cannot tell. */
static const uint64_t acquittal_ns = 500 * MILLISECOND_NS;
static const uint64_t call_ns = 500 * MILLISECOND_NS;

/* After a new sign of life, a peer gets this long to answer what has piled up. */
static const uint64_t grace_ns = SECOND_NS;

void guard_init(struct guard *guard, const struct directory *directory, int listener,
                uint64_t patience_ns)
{
    *guard =
        (struct guard){.directory = directory, .listener = listener, .patience_ns = patience_ns};
    pthread_mutex_init(&guard->lock, NULL);
}

void guard_report_silence(struct guard *guard, uint32_t rank, uint64_t now_ns)
{
    pthread_mutex_lock(&guard->lock);
    unsigned i = 0;
    while (i < guard->suspect_count && guard->suspects[i].rank != rank)
        i++;
    struct suspect *suspect = &guard->suspects[i];
    if (i == guard->suspect_count && i < GUARD_MAX_SUSPECTS) {
        guard->suspect_count++;
        *suspect = (struct suspect){.rank = rank};
        for (unsigned route = 0; route < NETWORK_MAX_ROUTES; route++)
            suspect->calls[route].connection = -1;
    }
    if (i < guard->suspect_count) {
        if (suspect->reported_ns == 0 || now_ns > suspect->reported_ns + acquittal_ns)
            suspect->verdict_ns = now_ns + guard->patience_ns;
        suspect->reported_ns = now_ns;
    }
    pthread_mutex_unlock(&guard->lock);
}

static void hang_up(struct guard_call *call)
{
    if (call->connection >= 0)
        close(call->connection);
    call->connection = -1;
    call->is_connected = false;
}

static void dial(struct guard *guard, struct guard_call *call, uint32_t rank, unsigned route)
{
    union socket_address address;
    socklen_t length = directory_address(guard->directory, rank, route, GUARD_PORT, &address);
    call->connection = socket(address.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

    int one = 1;
    unsigned patience_ms = (unsigned)MIN(guard->patience_ns / MILLISECOND_NS, INT32_MAX);
    setsockopt(call->connection, SOL_SOCKET, SO_KEEPALIVE, &one, sizeof one);
    setsockopt(call->connection, IPPROTO_TCP, TCP_KEEPIDLE, &one, sizeof one);
    setsockopt(call->connection, IPPROTO_TCP, TCP_KEEPINTVL, &one, sizeof one);
    setsockopt(call->connection, IPPROTO_TCP, TCP_USER_TIMEOUT, &patience_ms, sizeof patience_ms);
    /* Hanging up with a reset leaves no TIME_WAIT on a port that the next job may need. */
    struct linger reset = {.l_onoff = 1};
    setsockopt(call->connection, SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
    if (connect(call->connection, &address.any, length) != 0 && errno != EINPROGRESS) {
        call->finding = errno == ECONNREFUSED ? GUARD_REFUSED : GUARD_UNREACHABLE;
        hang_up(call);
    }
}

/* A call that does not connect in time is given up for a new one, since TCP's retries back off. */
static void listen_to(struct guard_call *call, uint64_t now_ns)
{
    if (call->connection < 0)
        return;
    struct pollfd state = {call->connection, POLLIN | POLLOUT, 0};
    call->is_connected = poll(&state, 1, 0) == 1;
    char byte;
    ssize_t length = recv(call->connection, &byte, 1, 0);
    if (length >= 0 || errno != EAGAIN) {
        bool was_refused = length == 0 || errno == ECONNREFUSED || errno == ECONNRESET;
        call->finding = length > 0    ? GUARD_UDP_BLOCKED
                        : was_refused ? GUARD_REFUSED
                                      : GUARD_UNREACHABLE;
        hang_up(call);
    } else if (now_ns >= call->expiry_ns) {
        call->finding = call->is_connected ? GUARD_STOPPED : GUARD_UNREACHABLE;
        if (!call->is_connected)
            hang_up(call);
    }
}

/* No firewall stands in the way of loopback, so there a refusal needs no second thought. */
static bool is_on_this_host(const struct directory *directory, uint32_t rank)
{
    const struct route *route = directory_routes(directory, rank);
    return IN6_ARE_ADDR_EQUAL(&route->remote, &directory->locals[route->local].address);
}

static bool investigate(struct guard *guard, struct suspect *suspect, uint64_t now_ns)
{
    enum guard_finding best = GUARD_UNREACHABLE;
    bool is_open = false;
    for (unsigned route = 0; route < directory_route_count(guard->directory, suspect->rank);
         route++) {
        struct guard_call *call = &suspect->calls[route];
        listen_to(call, now_ns);
        is_open |= call->is_connected || call->expiry_ns == 0;
        if (call->connection < 0 && now_ns >= call->expiry_ns) {
            call->expiry_ns = now_ns + call_ns;
            dial(guard, call, suspect->rank, route);
        }
        best = MAX(best, call->finding);
    }
    if (best == GUARD_STOPPED || (best == GUARD_UDP_BLOCKED && suspect->finding < best))
        suspect->verdict_ns = MAX(suspect->verdict_ns, now_ns + grace_ns);
    suspect->finding = best;
    if (best == GUARD_REFUSED && is_on_this_host(guard->directory, suspect->rank))
        return true;
    return !is_open && suspect->reported_ns >= suspect->verdict_ns;
}

bool guard_investigate(struct guard *guard, uint64_t now_ns, struct suspect *verdict)
{
    bool concluded = false;
    pthread_mutex_lock(&guard->lock);
    for (unsigned i = guard->suspect_count; i-- > 0 && !concluded;) {
        struct suspect *suspect = &guard->suspects[i];
        if (now_ns > suspect->reported_ns + acquittal_ns) {
            for (unsigned route = 0; route < NETWORK_MAX_ROUTES; route++)
                hang_up(&suspect->calls[route]);
            *suspect = guard->suspects[--guard->suspect_count];
        } else if (investigate(guard, suspect, now_ns)) {
            *verdict = *suspect;
            concluded = true;
        }
    }
    pthread_mutex_unlock(&guard->lock);
    return concluded;
}

void guard_answer_callers(struct guard *guard)
{
    for (int caller; (caller = accept4(guard->listener, NULL, NULL, SOCK_CLOEXEC)) >= 0;) {
        send(caller, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
        close(caller);
    }
}
