/* The table of handles, and objects' names. */
#include "mpi/object.h"

#include "base/lock.h"
#include "calls/attribute.h"
#include "core/hang/words.h"
#include "mpi/failure.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* The handles of the pair types, such as MPI_FLOAT_INT, have the first indexes. */
    FIRST_FREE_SLOT = 8,
    FIRST_CAPACITY = 256,
};

static struct object *_Atomic first_slots[FIRST_CAPACITY];
static uint8_t first_kinds[FIRST_CAPACITY];

struct object_table object_table = {.slots = first_slots, .capacity = FIRST_CAPACITY};

static struct {
    struct lock lock; /* Guards these, changes to the table, and every name. */
    unsigned never_used;
    uint8_t *kinds;   /* By slot, since a request's handle changes without the lock. */
    unsigned *vacant; /* A stack of slots. */
    unsigned vacant_count;
    void *outgrown[HANDLE_KIND_SHIFT];
    int outgrown_count;
} handles = {.never_used = FIRST_FREE_SLOT, .kinds = first_kinds};

COLD static void grow_table(void)
{
    unsigned capacity = object_table.capacity;
    if (capacity > HANDLE_INDEX_MASK / 2)
        fatal(NULL, "%u MPI objects exist at once; free those that are no longer needed", capacity);
    struct object *_Atomic *slots = allocate(2 * (size_t)capacity, sizeof *slots);
    memcpy((void *)slots, (void *)object_table.slots, capacity * sizeof *slots);
    handles.outgrown[handles.outgrown_count++] = (void *)object_table.slots;
    object_table.slots = slots;
    object_table.capacity = 2 * capacity;
    uint8_t *kinds = memcpy(allocate(2, capacity), handles.kinds, capacity);
    if (handles.kinds != first_kinds)
        free(handles.kinds);
    handles.kinds = kinds;
    free(handles.vacant);
    handles.vacant = NULL;
}

void object_register(struct object *object, enum object_kind kind)
{
    lock_acquire(&handles.lock);
    unsigned slot =
        handles.vacant_count > 0 ? handles.vacant[--handles.vacant_count] : handles.never_used++;
    if (slot == object_table.capacity)
        grow_table();
    object->handle = (int)(3U << 30 | (unsigned)kind << HANDLE_KIND_SHIFT | slot);
    object->references = 1;
    handles.kinds[slot] = (uint8_t)kind;
    object_table.slots[slot] = object;
    lock_release(&handles.lock);
}

void object_predefine(struct object *object, int handle)
{
    lock_acquire(&handles.lock);
    object->handle = handle;
    *object_slot(handle, handle_kind(handle)) = object;
    lock_release(&handles.lock);
}

void object_unregister(struct object *object)
{
    lock_acquire(&handles.lock);
    *object_slot(object->handle, handle_kind(object->handle)) = NULL;
    if (!handles.vacant)
        handles.vacant = allocate(object_table.capacity, sizeof *handles.vacant);
    if (!handle_is_predefined(object->handle))
        handles.vacant[handles.vacant_count++] = (unsigned)object->handle & HANDLE_INDEX_MASK;
    lock_release(&handles.lock);

    errhandler_release(object->errhandler);
    free(object->name);
    object->errhandler = NULL;
    object->name = NULL;
}

bool objects_search(enum object_kind kind,
                    bool (*visit)(const struct object *object, void *argument), void *argument)
{
    if (!hang_try_lock(&handles.lock))
        return false;
    bool is_found = false;
    for (int low_byte = 0; low_byte <= UINT8_MAX && !is_found; low_byte++) {
        const struct object *object = *object_slot(low_byte, kind);
        is_found = object && visit(object, argument);
    }
    for (unsigned slot = FIRST_FREE_SLOT; slot < handles.never_used && !is_found; slot++) {
        const struct object *object = object_table.slots[slot];
        is_found = object && handles.kinds[slot] == kind && visit(object, argument);
    }
    lock_release(&handles.lock);
    return is_found;
}

void object_set_name(struct object *object, const char *name)
{
    size_t length = strnlen(name, MPI_MAX_OBJECT_NAME - 1);
    while (length > 0 && name[length - 1] == ' ')
        length--;
    char *copy = allocate_text(name, length);
    lock_acquire(&handles.lock);
    free(object->name);
    object->name = copy;
    lock_release(&handles.lock);
}

int mpi_set_name(struct object *object, const char *name)
{
    object_set_name(object, name);
    return MPI_SUCCESS;
}

static int get_name(const struct object *object, const char *null_name, char *name, int *resultlen)
{
    lock_acquire(&handles.lock);
    const char *text = object ? object->name : null_name;
    *resultlen = (int)(stpcpy(name, text ? text : "") - name);
    lock_release(&handles.lock);
    return MPI_SUCCESS;
}

int mpi_comm_get_name(struct object *object, char *name, int *resultlen)
{
    return get_name(object, "MPI_COMM_NULL", name, resultlen);
}

int mpi_type_get_name(struct object *object, char *name, int *resultlen)
{
    return get_name(object, "MPI_DATATYPE_NULL", name, resultlen);
}

int mpi_win_get_name(struct object *object, char *name, int *resultlen)
{
    return get_name(object, "MPI_WIN_NULL", name, resultlen);
}
