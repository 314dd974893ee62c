/* Builds runs, and copies through them. */
#include "core/runs.h"

#include "base/array.h"

#include <stdlib.h>
#include <string.h>

static bool extend(struct run *run, uint64_t start, size_t bytes)
{
    if (run->bytes != bytes)
        return false;
    if (run->count == 1)
        run->stride = (int64_t)(start - run->start);
    else if (start != run->start + run->count * (uint64_t)run->stride)
        return false;
    run->count++;
    return true;
}

void run_list_add(struct run_list *list, uint64_t start, size_t bytes)
{
    if (list->count > 0 && extend(&list->items[list->count - 1], start, bytes))
        return;
    list->items =
        array_make_room(list->items, &list->capacity, list->count + 1, sizeof *list->items);
    list->items[list->count++] = (struct run){start, bytes, 0, 1};
}

void run_cursor_gather(struct run_cursor *cursor, void *packed, size_t bytes)
{
    for (size_t done = 0, step; done < bytes; done += step) {
        step = MIN(bytes - done, run_cursor_left_in_block(cursor));
        memcpy((char *)packed + done, (const char *)run_cursor_address(cursor), step);
        run_cursor_advance(cursor, step);
    }
}

void run_cursor_scatter(struct run_cursor *cursor, const void *packed, size_t bytes)
{
    for (size_t done = 0, step; done < bytes; done += step) {
        step = MIN(bytes - done, run_cursor_left_in_block(cursor));
        memcpy((char *)run_cursor_address(cursor), (const char *)packed + done, step);
        run_cursor_advance(cursor, step);
    }
}
