/* Shares the doorbells among neighbours, and rings them. */
#include "core/doorbell.h"

#include "core/engine.h"
#include "core/job.h"

#include <errno.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

struct doorbells doorbells;

static void share_descriptors(const char *call, int *descriptors, int count)
{
    struct parcel parcel = {.descriptor_count = count};
    for (int i = 0; i < count && doorbells.my_index == 0; i++) {
        parcel.descriptors[i] = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
        if (parcel.descriptors[i] < 0)
            fatal(call, "cannot create an event descriptor: %s", strerror(errno));
    }
    job_tell_neighbours(call, 0, &parcel);
    memcpy(descriptors, parcel.descriptors, (size_t)count * sizeof *descriptors);
}

void doorbells_open(const char *call)
{
    struct error error;
    size_t stride = sizeof(struct doorbell);
    doorbells.all = (struct doorbell *)job_map_together(call, stride, 0, &error);
    if (!doorbells.all)
        fatal(call, "%s", error.text);
    doorbells.my_index = engine.neighbour_index[engine.rank];
    doorbells.mine = &doorbells.all[doorbells.my_index];

    int count = engine.neighbour_count * BELLS;
    int *descriptors = allocate((size_t)count, sizeof(int));
    for (int first = 0; first < count; first += PARCEL_MAX_DESCRIPTORS)
        share_descriptors(call, descriptors + first, MIN(count - first, PARCEL_MAX_DESCRIPTORS));
    doorbells.descriptors = (int(*)[BELLS])descriptors;
}

void doorbell_ring(int neighbour_index, enum bell bell)
{
    eventfd_write(doorbells.descriptors[neighbour_index][bell], 1);
}

bool doorbell_wake_sleeper(int neighbour_index)
{
    _Atomic uint32_t *asleep = &doorbells.all[neighbour_index].asleep;
    if (LIKELY(!atomic_load(asleep)) || !atomic_exchange(asleep, 0))
        return false;
    doorbell_ring(neighbour_index, BELL_WAITER);
    return true;
}

void doorbell_silence(enum bell bell)
{
    eventfd_t rings;
    eventfd_read(doorbells.descriptors[doorbells.my_index][bell], &rings);
}
