/* Moves packets between a lane's protocol and the kernel. */
#include "udp/lane.h"

#include "base/clock.h"

#include <string.h>
#include <sys/epoll.h>

enum {
    /* These bound how long the lock is held. */
    BYTES_PER_SEND = 256 << 10,
    PACKETS_PER_INBOX_READ = 256,
    BYTES_PER_CLOCK_READ = 8 << 10,
};

bool lane_init(struct lane *lane, const struct wire_config *config, const struct sockets *sockets,
               const struct directory *directory, struct reflex_rank *reflex, struct error *error)
{
    wire_init(&lane->wire, config);
    socket_reader_init(&lane->reader);
    lane->sockets = sockets;
    lane->directory = directory;
    if (config->lane == LANE_URGENT) {
        lane->reflex = reflex;
        lane->readable = sockets->descriptors[URGENT_FLOW];
        return true;
    }
    lane->readable = epoll_create1(EPOLL_CLOEXEC);
    for (unsigned flow = FIRST_BULK_FLOW; flow < FLOWS; flow++) {
        struct epoll_event event = {.events = EPOLLIN, .data.fd = sockets->descriptors[flow]};
        if (epoll_ctl(lane->readable, EPOLL_CTL_ADD, event.data.fd, &event) != 0)
            return error_set_errno(error, "cannot watch the bulk sockets");
    }
    return true;
}

void lane_send(struct lane *lane, uint64_t now_ns)
{
    struct wire_burst *burst = &lane->burst;
    size_t sent = 0;
    size_t sent_since_clock = 0;
    while (wire_next_burst(&lane->wire, now_ns, burst)) {
        if (!socket_send(&lane->writer, lane->sockets->descriptors[burst->flow], lane->directory,
                         burst))
            wire_take_back(&lane->wire, burst, now_ns);
        /* A system call takes about as long as sending a few kilobytes more. */
        size_t effort = burst->bytes + BYTES_PER_CLOCK_READ / 2;
        sent += effort;
        sent_since_clock += effort;
        if (sent >= BYTES_PER_SEND && burst->frame_count == 0)
            break;
        if (sent_since_clock >= BYTES_PER_CLOCK_READ) {
            now_ns = clock_now_ns();
            sent_since_clock = 0;
        }
    }
    atomic_store_explicit(&lane->has_more, wire_may_send(&lane->wire), memory_order_relaxed);
}

bool lane_read_inbox(struct lane *lane, uint64_t now_ns)
{
    int count = 0;
    for (size_t length;
         lane->reflex && count < PACKETS_PER_INBOX_READ && (length = inbox_peek(lane->reflex));
         count++) {
        wire_receive_queued(&lane->wire, inbox_packet(lane->reflex), length, now_ns);
        inbox_pop(lane->reflex, length);
    }
    return count > 0;
}

static unsigned path_of(const struct lane *lane, const struct datagram *datagram)
{
    struct wire_header header;
    if (datagram->length < sizeof header)
        return 0;
    memcpy(&header, datagram->bytes, sizeof header);
    if (header.source >= lane->wire.config.peer_count)
        return 0;
    return directory_route_from(lane->directory, header.source, datagram->source);
}

static void receive_datagram(struct lane *lane, const struct datagram *datagram, uint64_t now_ns)
{
    unsigned path = path_of(lane, datagram);
    size_t offset = 0;
    do {
        size_t length = MIN(datagram->segment_bytes, datagram->length - offset);
        while (!wire_receive(&lane->wire, path, datagram->bytes + offset, length, now_ns))
            lane_read_inbox(lane, now_ns);
        offset += length;
    } while (offset < datagram->length);
}

static bool read_socket(struct lane *lane, int descriptor, uint64_t now_ns)
{
    struct datagram datagrams[DATAGRAMS_PER_READ];
    unsigned count = socket_receive(&lane->reader, descriptor, datagrams);
    for (unsigned i = 0; i < count; i++)
        receive_datagram(lane, &datagrams[i], now_ns);
    return count > 0;
}

static bool read_sockets(struct lane *lane, uint64_t *now_ns)
{
    if (lane->wire.config.lane == LANE_URGENT)
        return read_socket(lane, lane->readable, *now_ns);
    struct epoll_event events[BULK_FLOWS];
    bool received = false;
    int count = epoll_wait(lane->readable, events, BULK_FLOWS, 0);
    for (int i = 0; i < count; i++) {
        received |= read_socket(lane, events[i].data.fd, *now_ns);
        *now_ns = clock_now_ns();
        if (!list_is_empty(&lane->wire.answers))
            lane_send(lane, *now_ns);
    }
    return received;
}

bool lane_run(struct lane *lane, uint64_t now_ns, bool reads_sockets)
{
    bool received = lane_read_inbox(lane, now_ns);
    if (reads_sockets)
        received |= read_sockets(lane, &now_ns);
    uint32_t unfinished = atomic_load_explicit(&lane->wire.unfinished, memory_order_relaxed);
    wire_run_timers(&lane->wire, now_ns);
    lane_send(lane, now_ns);
    return received || atomic_load_explicit(&lane->has_more, memory_order_relaxed) ||
           atomic_load_explicit(&lane->wire.unfinished, memory_order_relaxed) < unfinished;
}
