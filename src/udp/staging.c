/* Lays bursts out in the slots of huge pages, and splices them into a pipe. */
#include "udp/staging.h"

#include "base/copy.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define SLOT_BYTES (64 * KIB)
#define MEMORY_BYTES (STAGING_SLOTS * SLOT_BYTES)

/* A shorter burst does not repay two more system calls. */
#define LEAST_BURST_BYTES (32 * KIB)

/* The start of a header, which one store writes: its key and its sequence number are in it. */
#define NUMBER_BYTES offsetof(struct wire_header, source)

_Static_assert(WIRE_MAX_BURST_BYTES <= SLOT_BYTES, "a slot holds any burst");

static bool open_staging(struct staging *staging)
{
    /* Linux aligns a mapping of a huge page's size to that size. */
    char *memory =
        mmap(NULL, MEMORY_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return false;
    if (pipe2(staging->pipe, O_CLOEXEC | O_NONBLOCK) != 0) {
        munmap(memory, MEMORY_BYTES);
        return false;
    }
    madvise(memory, MEMORY_BYTES, MADV_HUGEPAGE);
    madvise(memory, MEMORY_BYTES, MADV_DONTFORK);
    staging->memory = memory;
    staging->slots_lent = 0;
    return true;
}

static void close_staging(struct staging *staging)
{
    if (!staging->memory)
        return;
    munmap(staging->memory, MEMORY_BYTES);
    close(staging->pipe[0]);
    close(staging->pipe[1]);
    staging->memory = NULL;
}

void staging_rest(struct staging *staging, uint64_t now_ns)
{
    close_staging(staging);
    caution_begin(&staging->caution, now_ns);
}

void staging_trim(struct staging *staging)
{
    if (!staging->was_used)
        close_staging(staging);
    staging->was_used = false;
}

/* The first that is free, so that few are ever in the cache. */
static char *take_slot(struct staging *staging, const struct wire *wire, struct wire_mark mark)
{
    unsigned slot = 0;
    while (slot < staging->slots_lent && !wire_has_settled(wire, staging->marks[slot]))
        slot++;
    if (slot == STAGING_SLOTS)
        return NULL;
    staging->slots_lent = MAX(staging->slots_lent, slot + 1);
    staging->marks[slot] = mark;
    return staging->memory + slot * SLOT_BYTES;
}

/* Each flow has its own numbers, so one frame's number must never stand beside another's flow. */
static void replace_header(char *frame, const char *header)
{
    memset(frame, 0, NUMBER_BYTES);
    atomic_thread_fence(memory_order_release);
    memcpy(frame + NUMBER_BYTES, header + NUMBER_BYTES, WIRE_HEADER_BYTES - NUMBER_BYTES);
    atomic_thread_fence(memory_order_release);
    memcpy(frame, header, NUMBER_BYTES);
}

/* A packet that a virtual link has duplicated, or that the reflex has applied and passed up, may
 * still hold the slot. Writing each frame's header after the rest of it lets that packet show a
 * settled frame's header, or else a whole new frame. */
static void lay_out(struct staging *staging, char *slot, const struct wire_burst *burst)
{
    struct long_copy_part bodies[WIRE_MAX_BURST_FRAMES] = {0};
    const char *headers[WIRE_MAX_BURST_FRAMES];
    const struct iovec *piece = burst->pieces;
    for (unsigned i = 0; i < burst->frame_count; i++, piece++) {
        char *frame = slot + i * burst->segment_bytes;
        headers[i] = piece->iov_base;
        struct long_copy_part rest = {frame + WIRE_HEADER_BYTES, headers[i] + WIRE_HEADER_BYTES,
                                      piece->iov_len - WIRE_HEADER_BYTES};
        if (!wire_is_whole_packet(burst, piece)) {
            copy_short(rest.to, rest.from, rest.bytes);
            piece++;
            rest = (struct long_copy_part){rest.to + rest.bytes, piece->iov_base, piece->iov_len};
        }
        bodies[i] = rest;
    }
    long_copy_parts(&staging->copier, bodies, burst->frame_count, burst->bytes);
    atomic_thread_fence(memory_order_release);
    for (unsigned i = 0; i < burst->frame_count; i++)
        replace_header(slot + i * burst->segment_bytes, headers[i]);
}

int staging_load(struct staging *staging, const struct wire *wire, const struct wire_burst *burst,
                 uint64_t now_ns)
{
    if (caution_holds(&staging->caution, wire, now_ns)) {
        close_staging(staging);
        return -1;
    }
    if (burst->bytes < LEAST_BURST_BYTES || burst->frame_count == 0 ||
        (!staging->memory && !open_staging(staging)))
        return -1;
    struct iovec laid = {take_slot(staging, wire, wire_mark_of(burst)), burst->bytes};
    if (!laid.iov_base)
        return -1;
    staging->was_used = true;
    lay_out(staging, laid.iov_base, burst);
    if (vmsplice(staging->pipe[1], &laid, 1, SPLICE_F_NONBLOCK) == (ssize_t)burst->bytes)
        return staging->pipe[0];
    staging_rest(staging, now_ns);
    return -1;
}
