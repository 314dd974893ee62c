/* What happens when a ring is full: the writer leaves its name, and the reader calls it back. */
#include "shm/ring.h"

static bool has_room(struct ring_writer *writer, uint64_t end)
{
    writer->consumed = atomic_load(&writer->ring->consumed);
    return end <= writer->consumed + RING_LINES;
}

bool ring_find_room(struct ring_writer *writer, uint64_t end)
{
    if (has_room(writer, end))
        return true;
    struct ring *ring = writer->ring;
    atomic_fetch_or(&ring->stalled[writer->identity / 64], UINT64_C(1) << writer->identity % 64);
    writer->must_alert |= !atomic_exchange(&ring->has_stalled, true);
    return has_room(writer, end);
}

void ring_wake_stalled(struct ring *ring, int writers, void (*wake)(int writer))
{
    atomic_store(&ring->has_stalled, false);
    for (int first = 0; first < writers; first += 64)
        for (uint64_t bits = atomic_exchange(&ring->stalled[first / 64], 0); bits; bits &= bits - 1)
            wake(first + __builtin_ctzll(bits));
}
