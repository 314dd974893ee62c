/* Keeps a TCP connection to each silent peer, and reads from it how that peer is. */
#include "udp/guard.h"

#include "base/clock.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <unistd.h>

/* Reports come at least every 100 ms, so this long without one means that the peer answers again.
 */
static const uint64_t acquittal_ns = 500 * MILLISECOND_NS;
static const uint64_t attempt_ns = 500 * MILLISECOND_NS;

/* A rank that has just been resumed needs a moment to answer what has piled up. */
static const uint64_t waking_ns = 2 * SECOND_NS;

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
    if (i == guard->suspect_count && i < GUARD_MAX_SUSPECTS)
        guard->suspects[guard->suspect_count++] = (struct suspect){
            .rank = rank, .verdict_ns = now_ns + guard->patience_ns, .connection = -1};
    if (i < guard->suspect_count)
        guard->suspects[i].reported_ns = now_ns;
    pthread_mutex_unlock(&guard->lock);
}

static void hang_up(struct suspect *suspect)
{
    if (suspect->connection >= 0)
        close(suspect->connection);
    suspect->connection = -1;
}

/* Each attempt is a new connection over the next route, since TCP's own retries back off. */
static void dial(struct guard *guard, struct suspect *suspect, uint64_t now_ns)
{
    hang_up(suspect);
    union socket_address address;
    unsigned route = suspect->attempts++ % directory_route_count(guard->directory, suspect->rank);
    socklen_t length =
        directory_address(guard->directory, suspect->rank, route, GUARD_PORT, &address);
    suspect->attempted_ns = now_ns;
    suspect->connection =
        socket(address.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

    int one = 1;
    unsigned patience_ms = (unsigned)MIN(guard->patience_ns / MILLISECOND_NS, INT32_MAX);
    setsockopt(suspect->connection, SOL_SOCKET, SO_KEEPALIVE, &one, sizeof one);
    setsockopt(suspect->connection, IPPROTO_TCP, TCP_KEEPIDLE, &one, sizeof one);
    setsockopt(suspect->connection, IPPROTO_TCP, TCP_KEEPINTVL, &one, sizeof one);
    setsockopt(suspect->connection, IPPROTO_TCP, TCP_USER_TIMEOUT, &patience_ms,
               sizeof patience_ms);
    if (connect(suspect->connection, &address.any, length) != 0 && errno != EINPROGRESS)
        hang_up(suspect);
}

static void listen_to(struct suspect *suspect, uint64_t now_ns)
{
    struct pollfd state = {suspect->connection, POLLIN | POLLOUT, 0};
    if (suspect->connection < 0 || poll(&state, 1, 0) != 1)
        return;
    char byte;
    ssize_t length = recv(suspect->connection, &byte, 1, 0);
    if (length < 0 && errno == EAGAIN) {
        suspect->finding = GUARD_STOPPED;
        return;
    }
    bool was_refused = length == 0 || errno == ECONNREFUSED || errno == ECONNRESET;
    if (length > 0 && (suspect->finding == GUARD_STOPPED || suspect->attempts > 1))
        suspect->verdict_ns = MAX(suspect->verdict_ns, now_ns + waking_ns);
    suspect->finding = length > 0    ? GUARD_UDP_BLOCKED
                       : was_refused ? GUARD_REFUSED
                                     : GUARD_UNREACHABLE;
    hang_up(suspect);
}

static bool investigate(struct guard *guard, struct suspect *suspect, uint64_t now_ns)
{
    listen_to(suspect, now_ns);
    if (suspect->finding == GUARD_STOPPED)
        return false;
    if (suspect->finding != GUARD_UDP_BLOCKED &&
        (suspect->attempts == 0 || now_ns >= suspect->attempted_ns + attempt_ns)) {
        bool is_first = suspect->attempts == 0;
        dial(guard, suspect, now_ns);
        if (is_first)
            return false;
    }
    return suspect->reported_ns >= suspect->verdict_ns;
}

bool guard_investigate(struct guard *guard, uint64_t now_ns, struct suspect *verdict)
{
    bool concluded = false;
    pthread_mutex_lock(&guard->lock);
    for (unsigned i = guard->suspect_count; i-- > 0 && !concluded;) {
        struct suspect *suspect = &guard->suspects[i];
        if (now_ns > suspect->reported_ns + acquittal_ns) {
            hang_up(suspect);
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
