/* Room in a ring. When there is none, a writer leaves its name, and the reader calls it back. */
#include "shm/ring.h"

enum {
    HEADER_PART = 16 /* More than headers and padding add to a record that is not short. */
};

static bool seems_roomy(const struct ring_writer *writer, size_t bytes)
{
    uint64_t position = atomic_load_explicit(&writer->ring->reserved, memory_order_relaxed);
    return position + ring_lines_for(bytes) <= writer->consumed + RING_LINES;
}

static bool is_roomy(struct ring_writer *writer, size_t bytes)
{
    writer->consumed = atomic_load(&writer->ring->consumed);
    return seems_roomy(writer, bytes);
}

bool ring_has_room(struct ring_writer *writer, size_t bytes)
{
    bytes += bytes / HEADER_PART;
    return seems_roomy(writer, bytes) || is_roomy(writer, bytes);
}

bool ring_find_room(struct ring_writer *writer, size_t bytes)
{
    if (is_roomy(writer, bytes))
        return true;
    struct ring *ring = writer->ring;
    atomic_fetch_or(&ring->stalled[writer->identity / 64], UINT64_C(1) << writer->identity % 64);
    writer->must_alert |= !atomic_exchange(&ring->has_stalled, true);
    return is_roomy(writer, bytes);
}

void ring_wake_stalled(struct ring *ring, int writers, void (*wake)(int writer))
{
    atomic_store(&ring->has_stalled, false);
    for (int first = 0; first < writers; first += 64)
        for (uint64_t bits = atomic_exchange(&ring->stalled[first / 64], 0); bits; bits &= bits - 1)
            wake(first + __builtin_ctzll(bits));
}
