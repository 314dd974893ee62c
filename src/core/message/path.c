/* Rings to and from neighbours, and the queue of what the carrier has brought or this rank has
 * sent to itself. */
#include "core/message/path.h"

#include "base/array.h"
#include "base/copy.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/list.h"
#include "base/lock.h"
#include "base/long_copy.h"
#include "core/carrier.h"
#include "core/doorbell.h"
#include "core/engine.h"
#include "core/job.h"
#include "core/message/packet.h"
#include "core/message/state.h"
#include "core/progress.h"
#include "shm/ring.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    RECORDS_PER_ROUND = 256,
    /* One call maps a ring's pages far faster than the first lap's faults would. */
    MOST_RINGS_TO_PREPARE = 8,
};

/* Beside the copy of more, an offer costs little. */
#define MOST_RUN_BYTES (64 * KIB)

/* What each rank shares with its neighbours. */
struct mailbox {
    struct cross_memory_card card;
    _Atomic bool has_prompt; /* Set after a prompt packet: the ring must be read to its end. */
    struct ring ring;
};

enum readability {
    READABILITY_UNKNOWN,
    READABLE,
    UNREADABLE
};

struct neighbour {
    struct ring_writer writer;
    struct long_copier copier;
    const struct doorbell *doorbell;
    enum readability readability;
    struct list backlog; /* Packets that found its ring full. */
    struct list link;    /* In `blocked` while it has a backlog. */
};

struct kept_packet {
    struct list link;
    size_t bytes;
    bool prompt;
    char contents[];
};

/* Packets that come by no ring, end to end, each after a `struct carried` and padded to its size.
 */
struct batch {
    char *memory;
    size_t used;
    size_t capacity;
};

struct carried {
    int32_t rank;
    uint32_t bytes;
};

static struct {
    struct ring *ring;
    uint64_t origin;
    struct neighbour *neighbours;
    struct list blocked;
    _Atomic bool has_backlog;
    struct batch delivering;
    char *gathered; /* For path_gather, once it has been needed. */

    /* The carrier may not wait for the message layer's lock, so its arrivals have their own. */
    struct lock arriving_lock;
    struct batch arriving;
    _Atomic bool has_arrivals;
} path;

static struct mailbox *mailbox_of(struct ring *ring)
{
    return CONTAINER_OF(ring, struct mailbox, ring);
}

const void *path_gather(struct payload body)
{
    if (body.packer && !path.gathered)
        path.gathered = allocate(1, MESSAGE_MOST_LONG_BYTES);
    return payload_gather(body, path.gathered);
}

ALWAYS_INLINE void join(char *packet, const void *head, size_t head_bytes, struct payload body)
{
    if (body.packer) {
        payload_gather(body, packet + head_bytes);
        copy_short(packet, head, head_bytes);
        return;
    }
    /* The reader is polling the first line, and would take it back if it were not written last. */
    const char *run = payload_start(body);
    size_t early = MIN(body.bytes, RING_FIRST_LINE_BYTES - MIN(head_bytes, RING_FIRST_LINE_BYTES));
    if (body.bytes > early)
        memcpy(packet + head_bytes + early, run + early, body.bytes - early);
    copy_short(packet + head_bytes, run, early);
    copy_short(packet, head, head_bytes);
}

static size_t carried_span(size_t bytes)
{
    return sizeof(struct carried) + ROUND_UP(bytes, sizeof(struct carried));
}

ALWAYS_INLINE void add_arrival(int rank, const void *head, size_t head_bytes, struct payload body)
{
    size_t bytes = head_bytes + body.bytes;
    lock_acquire(&path.arriving_lock);
    struct batch *batch = &path.arriving;
    size_t end = batch->used + carried_span(bytes);
    if (UNLIKELY(end > batch->capacity))
        batch->memory = array_make_room(batch->memory, &batch->capacity, end, 1);
    struct carried *carried = (struct carried *)(batch->memory + batch->used);
    *carried = (struct carried){rank, (uint32_t)bytes};
    join((char *)(carried + 1), head, head_bytes, body);
    batch->used = end;
    atomic_store_explicit(&path.has_arrivals, true, memory_order_relaxed);
    lock_release(&path.arriving_lock);
}

static void accept_from_carrier(int rank, const void *packet, size_t bytes)
{
    add_arrival(rank, packet, bytes, payload_in_run(NULL, 0));
}

void path_start(const char *call)
{
    void *const *shares = engine_share_memory(call, sizeof(struct mailbox));
    int me = engine.neighbour_index[engine.rank];
    path.origin = ring_origin(hash_bytes(&job.key, sizeof job.key));
    path.neighbours = allocate((size_t)engine.neighbour_count, sizeof *path.neighbours);
    for (int i = 0; i < engine.neighbour_count; i++) {
        struct neighbour *neighbour = &path.neighbours[i];
        struct mailbox *mailbox = shares[i];
        neighbour->writer = (struct ring_writer){.ring = &mailbox->ring,
                                                 .origin = path.origin,
                                                 .identity = (uint16_t)me,
                                                 .is_alone = engine.neighbour_count == 2};
        neighbour->doorbell = &doorbells.all[i];
        list_init(&neighbour->backlog);
        if (engine.neighbour_count > 1 && engine.neighbour_count <= MOST_RINGS_TO_PREPARE)
            madvise(mailbox, sizeof *mailbox, MADV_POPULATE_WRITE);
    }
    free((void *)shares);
    list_init(&path.blocked);
    path.ring = path.neighbours[me].writer.ring;

    /* A neighbour looks at the card only after an offer from this rank. */
    if (engine.neighbour_count > 1)
        cross_memory_offer(&mailbox_of(path.ring)->card);
    carrier_set_receiver(accept_from_carrier);
}

const struct cross_memory_card *path_cross_memory(int rank)
{
    struct neighbour *neighbour = &path.neighbours[engine.neighbour_index[rank]];
    const struct cross_memory_card *card = &mailbox_of(neighbour->writer.ring)->card;
    if (neighbour->readability == READABILITY_UNKNOWN)
        neighbour->readability = cross_memory_works(card) ? READABLE : UNREADABLE;
    return neighbour->readability == READABLE ? card : NULL;
}

ALWAYS_INLINE bool write_record(struct neighbour *neighbour, int rank, const void *head,
                                size_t head_bytes, struct payload body, bool prompt)
{
    struct ring_writer *writer = &neighbour->writer;
    struct ring_slot slot;
    bool fits = ring_reserve(writer, head_bytes + body.bytes, &slot);
    if (LIKELY(fits)) {
        if (long_copy_is_needless(&neighbour->copier, body.bytes)) {
            join(slot.contents, head, head_bytes, body);
        } else {
            long_copy(&neighbour->copier, slot.contents + head_bytes, path_gather(body),
                      body.bytes);
            copy_short(slot.contents, head, head_bytes);
        }
        ring_publish(writer, slot, head_bytes + body.bytes);
    }
    prompt = (fits && prompt) || writer->must_alert;
    writer->must_alert = false;
    if (prompt)
        atomic_store(&mailbox_of(writer->ring)->has_prompt, true);
    if (fits || prompt)
        progress_notify_neighbour(rank, prompt);
    if (fits && long_copy_trusts_plain(&neighbour->copier, body.bytes))
        ring_prepare_next(writer, head_bytes + body.bytes);
    return fits;
}

ALWAYS_INLINE bool try_send(int rank, const void *head, size_t head_bytes, struct payload body,
                            bool prompt)
{
    int index = engine.neighbour_index[rank];
    if (index < 0) {
        carrier_send(rank, head, head_bytes, path_gather(body), body.bytes, prompt);
        return true;
    }
    if (UNLIKELY(rank == engine.rank)) {
        add_arrival(rank, head, head_bytes, body);
        progress_notify_neighbour(rank, prompt);
        return true;
    }
    struct neighbour *neighbour = &path.neighbours[index];
    return list_is_empty(&neighbour->backlog) &&
           write_record(neighbour, rank, head, head_bytes, body, prompt);
}

bool path_try_send(int rank, const void *head, size_t head_bytes, struct payload body, bool prompt)
{
    return try_send(rank, head, head_bytes, body, prompt);
}

COLD static void keep(int rank, const void *head, size_t head_bytes, struct payload body,
                      bool prompt)
{
    struct kept_packet *kept = allocate(1, sizeof *kept + head_bytes + body.bytes);
    kept->bytes = head_bytes + body.bytes;
    kept->prompt = prompt;
    join(kept->contents, head, head_bytes, body);

    struct neighbour *neighbour = &path.neighbours[engine.neighbour_index[rank]];
    if (list_is_empty(&neighbour->backlog))
        list_append(&path.blocked, &neighbour->link);
    list_append(&neighbour->backlog, &kept->link);
    atomic_store(&path.has_backlog, true);

    /* The reader's call may have come, and found nothing to do, since the ring was seen full. */
    progress_notify_neighbour(engine.rank, true);
}

ALWAYS_INLINE void send_or_keep(int rank, const void *head, size_t head_bytes, struct payload body,
                                bool prompt)
{
    if (UNLIKELY(!try_send(rank, head, head_bytes, body, prompt)))
        keep(rank, head, head_bytes, body, prompt);
}

void path_send(int rank, const void *head, size_t head_bytes, const void *body, size_t body_bytes,
               bool prompt)
{
    send_or_keep(rank, head, head_bytes, payload_in_run(body, body_bytes), prompt);
}

OUT_OF_LINE void send_any_short(struct match_key to, const void *body, size_t body_bytes)
{
    struct packet_eager head = {to.tag, to.context};
    path_send(to.rank, &head, sizeof head, body, body_bytes, false);
}

/* The commonest record is one line, and is written here with no call. */
void path_send_short(struct match_key to, const void *body, size_t body_bytes)
{
    int index = engine.neighbour_index[to.rank];
    struct neighbour *neighbour = &path.neighbours[MAX(index, 0)];
    struct ring_writer *writer = &neighbour->writer;
    struct ring_slot slot;
    if (index < 0 || body_bytes > COPY_INLINE_BYTES || to.rank == engine.rank ||
        !list_is_empty(&neighbour->backlog) || !ring_try_reserve(writer, 1, &slot)) {
        send_any_short(to, body, body_bytes);
        return;
    }
    struct packet_eager *head = (struct packet_eager *)slot.contents;
    _Static_assert(sizeof *head + COPY_INLINE_BYTES <= RING_FIRST_LINE_BYTES, "it fits a line");
    head->tag = to.tag;
    head->context = to.context;
    copy_short(head + 1, body, body_bytes);
    ring_publish(writer, slot, sizeof *head + body_bytes);
    ring_prepare_next(writer, 1);
    if (UNLIKELY(doorbell_may_need_ringing(neighbour->doorbell)))
        progress_notify_neighbour(to.rank, false);
}

void path_send_at_leisure(int rank, const void *packet, size_t bytes)
{
    if (engine.neighbour_index[rank] < 0)
        carrier_send_ahead(rank, NULL, packet, bytes);
    else
        path_send(rank, packet, bytes, NULL, 0, false);
}

bool path_has_room(int rank, size_t bytes)
{
    int index = engine.neighbour_index[rank];
    if (index < 0)
        return carrier_has_room(rank, bytes);
    struct neighbour *neighbour = &path.neighbours[index];
    return rank != engine.rank && bytes <= MOST_RUN_BYTES && list_is_empty(&neighbour->backlog) &&
           ring_has_room(&neighbour->writer, bytes);
}

void path_send_in_pieces(int rank, const void *head, size_t head_bytes, struct payload body,
                         bool prompt)
{
    if (engine.neighbour_index[rank] < 0) {
        carrier_send_in_pieces(rank, head, head_bytes, path_gather(body), body.bytes, prompt);
        return;
    }
    /* The reader copies one piece while the next is written. Longer ones are copied faster. */
    size_t most = body.bytes <= 2 * PATH_PIECE_BYTES ? PATH_PIECE_BYTES / 2 : PATH_PIECE_BYTES;
    for (size_t done = 0, piece; done < body.bytes; done += piece, head_bytes = 0) {
        piece = MIN(body.bytes - done, most);
        send_or_keep(rank, head, head_bytes, payload_part(body, done, piece),
                     prompt && done + piece == body.bytes);
    }
}

static bool send_backlogs(void)
{
    bool moved = false;
    LIST_EACH (struct neighbour, neighbour, &path.blocked, link) {
        int rank = engine.neighbours[neighbour - path.neighbours];
        LIST_EACH (struct kept_packet, kept, &neighbour->backlog, link) {
            if (!write_record(neighbour, rank, kept->contents, kept->bytes, payload_in_run(NULL, 0),
                              kept->prompt))
                break;
            list_remove(&kept->link);
            free(kept);
            moved = true;
        }
        if (list_is_empty(&neighbour->backlog))
            list_remove(&neighbour->link);
    }
    atomic_store(&path.has_backlog, !list_is_empty(&path.blocked));
    return moved;
}

static void wake_writer(int writer)
{
    progress_notify_neighbour(engine.neighbours[writer], true);
}

/* Stops early once nothing here waits for a packet: a message left in the ring may yet be copied
 * straight to its receive, and the next line is not pulled from its writer. */
static bool read_ring(bool (*deliver)(int rank, const void *packet, size_t bytes))
{
    struct ring *ring = path.ring;
    _Atomic bool *has_prompt = &mailbox_of(ring)->has_prompt;
    bool reads_all = atomic_load_explicit(has_prompt, memory_order_relaxed) &&
                     atomic_exchange(has_prompt, false);
    int records = 0;
    for (struct ring_record *record; (record = ring_peek(ring, path.origin));) {
        if (records % (RING_LINES_READ_AHEAD / 2) == 1)
            ring_read_ahead(ring);
        bool awaited =
            deliver(engine.neighbours[record->writer], ring_contents(record), record->bytes);
        ring_consume(ring, record);
        reads_all |= ++records == RECORDS_PER_ROUND;
        if (records == RECORDS_PER_ROUND || (!awaited && !reads_all))
            break;
    }
    /* A prompt packet may lie behind a record that is still being written, and will wake nobody. */
    if (UNLIKELY(reads_all) && !ring_is_empty(ring)) {
        atomic_store(has_prompt, true);
        progress_notify_neighbour(engine.rank, true);
    }
    if (UNLIKELY(ring_has_stalled(ring)))
        ring_wake_stalled(ring, engine.neighbour_count, wake_writer);
    return records > 0;
}

static void read_carried(bool (*deliver)(int rank, const void *packet, size_t bytes))
{
    lock_acquire(&path.arriving_lock);
    struct batch batch = path.arriving;
    path.arriving = path.delivering;
    atomic_store_explicit(&path.has_arrivals, false, memory_order_relaxed);
    lock_release(&path.arriving_lock);

    for (size_t offset = 0; offset < batch.used;) {
        const struct carried *carried = (const struct carried *)(batch.memory + offset);
        deliver(carried->rank, carried + 1, carried->bytes);
        offset += carried_span(carried->bytes);
    }
    batch.used = 0;
    path.delivering = batch;
}

bool path_has_backlog(void)
{
    return atomic_load_explicit(&path.has_backlog, memory_order_relaxed);
}

bool path_has_arrivals(void)
{
    return atomic_load_explicit(&path.has_arrivals, memory_order_relaxed);
}

bool path_has_work(void)
{
    return ring_peek(path.ring, path.origin) || path_has_arrivals() || path_has_backlog() ||
           ring_has_stalled(path.ring) ||
           atomic_load_explicit(&mailbox_of(path.ring)->has_prompt, memory_order_relaxed);
}

bool path_progress(bool (*deliver)(int rank, const void *packet, size_t bytes))
{
    bool moved = read_ring(deliver);
    if (path_has_arrivals()) {
        read_carried(deliver);
        moved = true;
    }
    if (UNLIKELY(path_has_backlog()))
        moved |= send_backlogs();
    return moved;
}
