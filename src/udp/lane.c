/* Moves packets between a lane's protocol and the kernel. */
#include "udp/lane.h"

#include "base/clock.h"
#include "udp/probe.h"

#include <string.h>
#include <sys/epoll.h>

enum {
    /* These bound how long the lock is held. */
    BYTES_PER_SEND = 256 << 10,
    PACKETS_PER_INBOX_READ = 256,
    DATAGRAMS_PER_READ = 8,
    BYTES_PER_CLOCK_READ = 8 << 10,
};

bool lane_init(struct lane *lane, const struct wire_config *config, const struct sockets *sockets,
               const struct directory *directory, struct reflex_rank *reflex, struct error *error)
{
    wire_init(&lane->wire, config);
    for (int i = 0; i < LANE_READERS; i++)
        lane->readers[i].datagram.bytes = allocate(1, DATAGRAM_BYTES);
    lane->sockets = sockets;
    lane->directory = directory;
    if (config->lane == LANE_URGENT) {
        lane->reflex = reflex;
        lane->bypass.directory = directory;
        lane->bypass.sightings = reflex ? reflex->sightings : NULL;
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

static bool send_staged(struct lane *lane, int descriptor, uint64_t now_ns)
{
    int pipe = staging_load(&lane->staging, &lane->wire, &lane->burst, now_ns);
    if (pipe < 0)
        return false;
    bool sent = socket_send_piped(descriptor, lane->directory, &lane->burst, pipe);
    if (!sent)
        staging_rest(&lane->staging, now_ns);
    return sent;
}

static bool send_burst(struct lane *lane, uint64_t now_ns)
{
    const struct wire_burst *burst = &lane->burst;
    if (UNLIKELY(lane->send_to_rank) && burst->peer < lane->wire.config.peer_count)
        return lane->send_to_rank(lane);
    int descriptor = lane->sockets->descriptors[burst->flow];
    return (burst->flow == URGENT_FLOW && bypass_send(&lane->bypass, &lane->wire, burst, now_ns)) ||
           send_staged(lane, descriptor, now_ns) || socket_send(descriptor, lane->directory, burst);
}

void lane_send(struct lane *lane, uint64_t now_ns)
{
    struct wire_burst *burst = &lane->burst;
    size_t sent = 0;
    size_t sent_since_clock = 0;
    while (wire_next_burst(&lane->wire, now_ns, burst)) {
        if (!send_burst(lane, now_ns))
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

void lane_trim(struct lane *lane)
{
    wire_trim(&lane->wire);
    staging_trim(&lane->staging);
}

/* An answer may lie while the program computes. That must not be taken for a queue on the link. */
static uint64_t waited_ns(struct record answer, uint64_t now_ns)
{
    return (uint64_t)MAX((int32_t)((uint32_t)now_ns - answer.detail), 0);
}

bool lane_read_inbox(struct lane *lane, uint64_t now_ns)
{
    int count = 0;
    for (; lane->reflex && inbox_has_record(lane->reflex); count++) {
        struct record record = inbox_front(lane->reflex);
        if (record.kind == RECORD_SENT)
            wire_adopt(&lane->wire, record.detail, record.packet, record.length, now_ns);
        else if (count >= PACKETS_PER_INBOX_READ)
            break;
        else if (record.kind == RECORD_ANSWER)
            wire_receive_queued(&lane->wire, record.packet, record.length,
                                waited_ns(record, now_ns), now_ns);
        else
            wire_receive_relayed(&lane->wire, record.packet, record.length, record.detail, now_ns);
        inbox_pop(lane->reflex, &record);
    }
    return count > 0;
}

static unsigned path_of(const struct lane *lane, const struct datagram *datagram)
{
    struct wire_header header;
    if (datagram->length < sizeof header)
        return 0;
    memcpy(&header, datagram->bytes, sizeof header);
    uint32_t peer_limit = wire_translate(&lane->wire, &header);
    if (header.source >= peer_limit)
        return 0;
    return directory_route_from(lane->directory, header.source, &datagram->source);
}

static void receive_datagram(struct lane *lane, const struct datagram *datagram, uint64_t now_ns)
{
    unsigned path = path_of(lane, datagram);
    size_t offset = 0;
    do {
        size_t length = MIN(datagram->segment_bytes, datagram->length - offset);
        while (!wire_receive_late(&lane->wire, path, datagram->bytes + offset, length,
                                  datagram->waited_ns, now_ns))
            lane_read_inbox(lane, now_ns);
        offset += length;
    } while (offset < datagram->length);
}

static bool run_locked(struct lane *lane, uint64_t now_ns)
{
    uint32_t unfinished = atomic_load_explicit(&lane->wire.unfinished, memory_order_relaxed);
    bool received = lane_read_inbox(lane, now_ns);
    wire_run_timers(&lane->wire, now_ns);
    lane_send(lane, now_ns);
    return received || atomic_load_explicit(&lane->has_more, memory_order_relaxed) ||
           atomic_load_explicit(&lane->wire.unfinished, memory_order_relaxed) < unfinished;
}

static bool take_lock(struct lane *lane, bool waits)
{
    if (waits)
        lock_acquire(&lane->lock);
    return waits || lock_try(&lane->lock);
}

static bool read_urgent_socket(struct lane *lane)
{
    struct reader *reader = lane->readers;
    while (atomic_exchange_explicit(&reader->is_taken, true, memory_order_acquire))
        if (++reader == lane->readers + LANE_READERS)
            return false;
    bool received = socket_receive(lane->readable, &reader->datagram);
    if (received) {
        polling_notice_packet(&lane->polling, lane->readable);
        uint64_t now_ns = clock_now_ns();
        lock_acquire(&lane->lock);
        lane_read_inbox(lane, now_ns);
        receive_datagram(lane, &reader->datagram, now_ns);
        run_locked(lane, now_ns);
        lock_release(&lane->lock);
    }
    atomic_store_explicit(&reader->is_taken, false, memory_order_release);
    return received;
}

/* Bulk is read under the lock: two readers would reorder it all the time. */
static bool read_bulk_sockets(struct lane *lane, bool waits)
{
    struct epoll_event events[BULK_FLOWS];
    int count = epoll_wait(lane->readable, events, BULK_FLOWS, 0);
    if (count <= 0 || !take_lock(lane, waits))
        return false;
    struct datagram *datagram = &lane->readers[0].datagram;
    for (int i = 0; i < count; i++) {
        for (int read = 0; read < DATAGRAMS_PER_READ && socket_receive(events[i].data.fd, datagram);
             read++) {
            if (UNLIKELY(is_probe(datagram))) {
                probe_answer(lane->sockets, datagram);
                continue;
            }
            uint64_t now_ns = clock_now_ns();
            receive_datagram(lane, datagram, now_ns);
            if (!list_is_empty(&lane->wire.answers))
                lane_send(lane, now_ns);
        }
    }
    run_locked(lane, clock_now_ns());
    lock_release(&lane->lock);
    return true;
}

bool lane_run(struct lane *lane, uint64_t now_ns, bool reads_sockets, bool waits)
{
    if (reads_sockets && (lane->wire.config.lane == LANE_URGENT ? read_urgent_socket(lane)
                                                                : read_bulk_sockets(lane, waits))) {
        atomic_store_explicit(&lane->received_ns, now_ns, memory_order_relaxed);
        return true;
    }
    if (!lane_is_due(lane, now_ns) || !take_lock(lane, waits))
        return false;
    bool moved = run_locked(lane, now_ns);
    lock_release(&lane->lock);
    return moved;
}
