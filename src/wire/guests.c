/* Guests: peers from other jobs. Each end numbers them as it likes, after its own job's ranks, so a
 * packet names its sender by a job and a rank. The sender's job key is added to the usual key. */
#include "wire/channel.h"

#include <search.h>
#include <string.h>

static int compare_guests(const void *one, const void *other)
{
    const struct wire_guest *a = one;
    const struct wire_guest *b = other;
    if (a->job_key != b->job_key)
        return a->job_key < b->job_key ? -1 : 1;
    return (a->rank > b->rank) - (a->rank < b->rank);
}

static void *enlarge(void *array, size_t old_count, size_t count, size_t size)
{
    void *larger = allocate(count, size);
    if (old_count > 0)
        memcpy(larger, array, old_count * size);
    free(array);
    return larger;
}

static void make_room(struct wire *wire)
{
    size_t old = wire->guest_room;
    size_t room = wire->guest_room = MAX(2 * wire->guest_room, 16);
    size_t ranks = wire->config.peer_count;
    wire->guests = enlarge(wire->guests, old, room, sizeof(struct wire_guest *));
    wire->channels = enlarge(wire->channels, ranks + old, ranks + room, sizeof(struct channel *));
    if (wire->config.lane == LANE_BULK)
        wire->next_sequences = enlarge(wire->next_sequences, ranks + old, ranks + room,
                                       BULK_FLOWS * sizeof *wire->next_sequences);
}

void wire_add_guest(struct wire *wire, struct wire_guest *guest)
{
    uint32_t index = guest->peer - wire->config.peer_count;
    while (index >= wire->guest_room)
        make_room(wire);
    wire->guests[index] = guest;
    if (!tsearch(guest, &wire->guests_by_name, compare_guests))
        fatal(NULL, "out of memory for the processes of other jobs");
}

struct wire_guest *wire_find_guest(const struct wire *wire, uint64_t job_key, uint32_t rank)
{
    struct wire_guest name = {.job_key = job_key, .rank = rank};
    struct wire_guest **found = tfind(&name, &wire->guests_by_name, compare_guests);
    return found ? *found : NULL;
}

static void leave_alone(void *guest)
{
    (void)guest;
}

void guests_destroy(struct wire *wire)
{
    tdestroy(wire->guests_by_name, leave_alone);
    free(wire->guests);
}
