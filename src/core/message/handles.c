/* A table that doubles as it fills, with a list through its free entries. */
#include "core/message/handles.h"

#include "base/error.h"

#include <stdlib.h>

struct entry {
    struct message_request *request; /* NULL if the entry is free. */
    uint32_t next_free;
};

static struct {
    struct entry *entries;
    uint32_t capacity;
    uint32_t first_free; /* `capacity` if there is none. */
} handles;

uint32_t open_handle_count;

COLD static void grow(void)
{
    uint32_t old = handles.capacity;
    handles.capacity = MAX(2 * old, 16);
    struct entry *entries = allocate(handles.capacity, sizeof *entries);
    for (uint32_t i = 0; i < handles.capacity; i++)
        entries[i] = i < old ? handles.entries[i] : (struct entry){NULL, i + 1};
    free(handles.entries);
    handles.entries = entries;
}

uint32_t handle_open(struct message_request *request)
{
    if (handles.first_free == handles.capacity)
        grow();
    uint32_t handle = handles.first_free;
    handles.first_free = handles.entries[handle].next_free;
    handles.entries[handle].request = request;
    open_handle_count++;
    return handle;
}

void handle_close(uint32_t handle)
{
    handles.entries[handle] = (struct entry){NULL, handles.first_free};
    handles.first_free = handle;
    open_handle_count--;
}

struct message_request *handle_find(uint32_t handle)
{
    return handle < handles.capacity ? handles.entries[handle].request : NULL;
}

bool handles_hold_any(bool (*test)(const struct message_request *request))
{
    for (uint32_t handle = 0; handle < handles.capacity; handle++)
        if (handles.entries[handle].request && test(handles.entries[handle].request))
            return true;
    return false;
}
