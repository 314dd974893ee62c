/* A port's name is sinew:KEY:PLACE:NUMBER:ADDRESS/PREFIX,... The place tells a caller whether it is
 * in the port's own network namespace. The caller sends the key, the port answers with a byte, and
 * the caller, if it is still there, confirms with another. */
#include "udp/port.h"

#include "base/clock.h"
#include "udp/call.h"
#include "udp/sockets.h"

#include <arpa/inet.h>
#include <errno.h>
#include <inttypes.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>

enum {
    ADDRESS_PREFIX_BITS = 128,
    KEEPALIVE_PROBES = 10, /* One a second. */
};

/* A stranger that connects and says nothing holds a port up for this long. */
static const uint64_t key_patience_ns = 5 * SECOND_NS;

/* How long the likeliest address is called alone, and how long any call may ring: TCP tries again
 * after 1 s and 3 s. A refusal is likely to be the last word, and shortens that. */
static const uint64_t head_start_ns = 50 * MILLISECOND_NS;
static const uint64_t ringing_ns = 5 * SECOND_NS;
static const uint64_t ringing_after_refusal_ns = 1500 * MILLISECOND_NS;

static const char scheme[] = "sinew:";
static const char blanks[] = " \t\r\n";

/* What a name says. */
struct listing {
    uint64_t key;
    uint64_t place;
    uint64_t number;
    struct network_host host;
};

static bool await(int socket, short events, struct patience patience, struct error *error)
{
    for (;;) {
        uint64_t now_ns = clock_now_ns();
        uint64_t left_ns = patience.deadline_ns - MIN(now_ns, patience.deadline_ns);
        struct timespec pause =
            clock_timespec(MIN(left_ns, patience.meanwhile ? MILLISECOND_NS : SECOND_NS));
        if (patience.meanwhile)
            patience.meanwhile();
        if (ppoll(&(struct pollfd){socket, events, 0}, 1, &pause, NULL) > 0)
            return true;
        if (left_ns == 0)
            return error_set(error, "the time limit has passed");
    }
}

static bool must_wait(void)
{
    return errno == EAGAIN || errno == EINTR;
}

bool line_swap(int line, const void *out, size_t out_bytes, void *in, size_t in_bytes,
               struct patience patience, struct error *error)
{
    for (size_t sent = 0, received = 0; sent < out_bytes || received < in_bytes;) {
        short events =
            (short)((sent < out_bytes ? POLLOUT : 0) | (received < in_bytes ? POLLIN : 0));
        if (!await(line, events, patience, error))
            return false;
        if (events & POLLOUT) {
            ssize_t count =
                send(line, (const char *)out + sent, out_bytes - sent, MSG_DONTWAIT | MSG_NOSIGNAL);
            if (count < 0 && !must_wait())
                return error_set_errno(error, "cannot write to the other side");
            sent += (size_t)MAX(count, 0);
        }
        if (events & POLLIN) {
            ssize_t count = recv(line, (char *)in + received, in_bytes - received, MSG_DONTWAIT);
            if (count == 0)
                return error_set(error, "the other side has hung up");
            if (count < 0 && !must_wait())
                return error_set_errno(error, "cannot read from the other side");
            received += (size_t)MAX(count, 0);
        }
    }
    return true;
}

/* Keepalives end a wait for a host that has died. */
static void tune_line(int line)
{
    socket_set_option(line, IPPROTO_TCP, TCP_NODELAY, 1);
    socket_set_option(line, SOL_SOCKET, SO_KEEPALIVE, 1);
    socket_set_option(line, IPPROTO_TCP, TCP_KEEPIDLE, 1);
    socket_set_option(line, IPPROTO_TCP, TCP_KEEPINTVL, 1);
    socket_set_option(line, IPPROTO_TCP, TCP_KEEPCNT, KEEPALIVE_PROBES);
}

/* It lists as many addresses as fit. */
static void write_name(struct port *port, const struct network_host *here, uint16_t number)
{
    int length = snprintf(port->name, sizeof port->name, "%s%" PRIx64 ":%" PRIx64 ":%u:", scheme,
                          port->key, network_place(here), number);
    for (uint32_t i = 0; i < here->address_count; i++) {
        char text[INET6_ADDRSTRLEN];
        char entry[sizeof text + sizeof ",/128"];
        int bytes = snprintf(entry, sizeof entry, "%s%s/%u", i == 0 ? "" : ",",
                             network_address_text(&here->addresses[i].address, text),
                             here->addresses[i].prefix_bits);
        if (length + bytes < PORT_NAME_BYTES)
            length = (int)(stpcpy(port->name + length, entry) - port->name);
    }
}

static bool read_field(char **rest, int base, uint64_t *value)
{
    char *field = strsep(rest, ":");
    char *end;
    *value = strtoull(field, &end, base);
    return *rest && end != field && *end == '\0';
}

static bool read_address(char *entry, struct network_host *host)
{
    const char *text = strsep(&entry, "/");
    if (!entry || host->address_count == NETWORK_MAX_ADDRESSES)
        return false;
    struct network_address *address = &host->addresses[host->address_count];
    char *end;
    unsigned long bits = strtoul(entry, &end, 10);
    address->prefix_bits = (uint8_t)bits;
    address->interface_index = ++host->address_count;
    address->mtu = UINT16_MAX;
    address->address.s6_addr16[5] = UINT16_MAX;
    return end != entry && *end == '\0' && bits <= ADDRESS_PREFIX_BITS &&
           (inet_pton(AF_INET, text, &address->address.s6_addr32[3]) == 1 ||
            inet_pton(AF_INET6, text, &address->address) == 1);
}

static bool read_name(const char *name, struct listing *listing)
{
    *listing = (struct listing){.host.name = "the port's host"};
    name += strspn(name, blanks);
    size_t length = strcspn(name, blanks);
    if (length >= PORT_NAME_BYTES || name[length + strspn(name + length, blanks)] != '\0' ||
        strncmp(name, scheme, strlen(scheme)) != 0)
        return false;
    char copy[PORT_NAME_BYTES] = "";
    char *rest = (char *)memcpy(copy, name, length) + strlen(scheme);
    if (!read_field(&rest, 16, &listing->key) || !read_field(&rest, 16, &listing->place) ||
        !read_field(&rest, 10, &listing->number) || listing->number > UINT16_MAX)
        return false;
    while (rest && *rest)
        if (!read_address(strsep(&rest, ","), &listing->host))
            return false;
    return true;
}

bool port_has_name(const struct port *port, const char *name)
{
    struct listing listing;
    return read_name(name, &listing) && listing.key == port->key;
}

int port_number_in(const char *name)
{
    struct listing listing;
    return read_name(name, &listing) ? (int)listing.number : 0;
}

bool port_open(struct port *port, const struct network_host *here, struct port_range range,
               struct error *error)
{
    uint16_t number;
    if (getentropy(&port->key, sizeof port->key) != 0)
        return error_set_errno(error, "cannot draw a random key");
    port->listener = socket_listen(here, SOCK_STREAM, range, &number, error);
    if (port->listener < 0)
        return false;
    write_name(port, here, number);
    return true;
}

void port_close(struct port *port)
{
    shutdown(port->listener, SHUT_RDWR);
    close(port->listener);
}

static bool welcome(const struct port *port, int line, struct patience patience)
{
    struct error ignored;
    uint64_t key;
    char byte = 0;
    struct patience brief = {clock_now_ns() + key_patience_ns, patience.meanwhile};
    patience.deadline_ns = NEVER_NS; /* The caller may count on the answer. */
    tune_line(line);
    return line_swap(line, NULL, 0, &key, sizeof key, brief, &ignored) && key == port->key &&
           line_swap(line, "", 1, &byte, 1, patience, &ignored);
}

int port_accept(const struct port *port, struct patience patience, struct error *error)
{
    while (await(port->listener, POLLIN, patience, error)) {
        int line = accept4(port->listener, NULL, NULL, SOCK_CLOEXEC);
        if (line >= 0 && welcome(port, line, patience))
            return line;
        if (line >= 0) {
            close(line);
        } else if (errno == EINVAL) {
            error_set(error, "the port has been closed");
            break;
        } else if (!must_wait() && errno != ECONNABORTED) {
            error_set_errno(error, "cannot accept a connection");
            break;
        }
    }
    return -1;
}

/* Waits until a call is answered, and returns it; or until all have failed, or the time is up. */
static struct call *await_answer(struct call *calls, int count, struct patience patience)
{
    for (uint64_t start_ns = clock_now_ns();;) {
        if (patience.meanwhile)
            patience.meanwhile();
        bool is_ringing = calls_wait(calls, count, MILLISECOND_NS);
        for (struct call *call = calls; call < calls + count; call++) {
            if (call->outcome == 0)
                return call;
            if (call->outcome == ECONNREFUSED)
                patience.deadline_ns =
                    MIN(patience.deadline_ns, start_ns + ringing_after_refusal_ns);
        }
        if (!is_ringing || clock_now_ns() >= patience.deadline_ns)
            return NULL;
    }
}

static void explain_silence(const struct call *calls, int count, struct error *error)
{
    const struct call *telling = calls;
    for (const struct call *call = calls; call < calls + count; call++)
        if (call->outcome == ECONNREFUSED)
            telling = call;
    if (telling->outcome == ECONNREFUSED)
        error_set(error, "it is closed");
    else if (telling->outcome == EINPROGRESS)
        error_set(error, "nothing answered in time; if a firewall is in the way, set SINEW_PORTS "
                         "to a range that is open");
    else
        error_set(error, "%s", strerror(telling->outcome));
}

/* Returns a connection to whichever address takes one first, or -1. */
static int dial(const struct in6_addr *addresses, int count, uint16_t number,
                struct patience patience, struct error *error)
{
    struct call calls[NETWORK_MAX_ADDRESSES];
    uint64_t now_ns = clock_now_ns();
    patience.deadline_ns = MIN(patience.deadline_ns, now_ns + ringing_ns);
    call_place(calls, addresses, number);
    int placed = 1;
    struct call *answered =
        await_answer(calls, placed, (struct patience){now_ns + head_start_ns, patience.meanwhile});
    if (!answered) {
        for (; placed < count; placed++)
            call_place(&calls[placed], &addresses[placed], number);
        answered = await_answer(calls, placed, patience);
    }
    if (!answered)
        explain_silence(calls, placed, error);
    for (struct call *call = calls; call < calls + placed; call++)
        if (call != answered)
            call_hang_up(call);
    return answered ? answered->line : -1;
}

int port_connect(const char *name, const struct network_host *here, struct patience patience,
                 struct error *error)
{
    struct listing listing;
    if (!read_name(name, &listing)) {
        error_set(error, "\"%.100s\" is not the name of a port", name);
        return -1;
    }
    if (listing.place == network_place(here))
        listing.host.identity = here->identity;
    struct in6_addr addresses[NETWORK_MAX_ADDRESSES];
    int count = call_list_addresses(here, &listing.host, addresses, error);
    if (count == 0)
        return -1;

    struct error cause;
    char byte;
    int line = dial(addresses, count, (uint16_t)listing.number, patience, &cause);
    if (line >= 0) {
        tune_line(line);
        if (line_swap(line, &listing.key, sizeof listing.key, &byte, 1, patience, &cause) &&
            line_swap(line, &byte, 1, NULL, 0, patience, &cause))
            return line;
        close(line);
    }
    char text[NETWORK_HOST_TEXT_BYTES];
    error_set(error, "nobody accepted at port %" PRIu64 " of %s: %.300s", listing.number,
              network_host_text(&listing.host, text), cause.text);
    return -1;
}
