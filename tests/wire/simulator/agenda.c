/* The agenda is a binary heap. */
#include "agenda.h"

#include "base/error.h"

#include <stdlib.h>

static bool precedes(const struct event *a, const struct event *b)
{
    return a->time_ns != b->time_ns ? a->time_ns < b->time_ns : a->number < b->number;
}

void agenda_add(struct agenda *agenda, uint64_t time_ns, void (*fire)(void *), void *argument)
{
    if (agenda->count == agenda->capacity) {
        agenda->capacity = MAX(2 * agenda->capacity, 64);
        agenda->heap = reallocarray(agenda->heap, agenda->capacity, sizeof *agenda->heap);
        if (!agenda->heap)
            fatal(NULL, "no memory for %zu events", agenda->capacity);
    }
    struct event event = {MAX(time_ns, agenda->now_ns), agenda->added++, fire, argument};
    size_t hole = agenda->count++;
    for (; hole > 0 && precedes(&event, &agenda->heap[(hole - 1) / 2]); hole = (hole - 1) / 2)
        agenda->heap[hole] = agenda->heap[(hole - 1) / 2];
    agenda->heap[hole] = event;
}

bool agenda_step(struct agenda *agenda)
{
    if (agenda->count == 0)
        return false;
    struct event *heap = agenda->heap;
    struct event first = heap[0];
    struct event last = heap[--agenda->count];
    size_t hole = 0;
    for (size_t child; (child = 2 * hole + 1) < agenda->count; hole = child) {
        child += child + 1 < agenda->count && precedes(&heap[child + 1], &heap[child]);
        if (!precedes(&heap[child], &last))
            break;
        heap[hole] = heap[child];
    }
    heap[hole] = last;
    agenda->now_ns = first.time_ns;
    first.fire(first.argument);
    return true;
}

void agenda_destroy(struct agenda *agenda)
{
    free(agenda->heap);
}
