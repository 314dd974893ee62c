/* What all of MPI's objects have alike, and the table that turns a handle into one. */
#pragma once

#include "mpi/library.h"

#include <stdatomic.h>

/* Bits 26 to 29 of a handle. */
enum object_kind {
    OBJECT_COMM = 1,
    OBJECT_GROUP = 2,
    OBJECT_DATATYPE = 3,
    OBJECT_FILE = 4,
    OBJECT_ERRHANDLER = 5,
    OBJECT_OP = 6,
    OBJECT_INFO = 7,
    OBJECT_WIN = 8,
    OBJECT_KEYVAL = 9,
    OBJECT_REQUEST = 11,
    OBJECT_MESSAGE = OBJECT_REQUEST,
    OBJECT_SESSION = 14,
};

/* The first member of every object. */
struct object {
    int handle;
    _Atomic int references; /* Each handle that the program was given, and each use in progress. */

    /* For the kinds that can have them. Guarded by the lock of the file that deals with each. */
    struct errhandler *errhandler; /* NULL stands for MPI_ERRORS_ARE_FATAL. */
    struct attribute *attributes;
    char *name; /* From malloc, or NULL. */
};

enum {
    HANDLE_KIND_SHIFT = 26,
    HANDLE_INDEX_MASK = (1 << HANDLE_KIND_SHIFT) - 1,
    BUILT_IN_SLOTS = 16 << 8,
};

/* A table of slots that has been outgrown stays valid, so finding takes no lock. */
struct object_table {
    struct object *_Atomic *_Atomic slots; /* For negative handles, by index. */
    _Atomic unsigned capacity;
    struct object *_Atomic built_in[BUILT_IN_SLOTS]; /* For the others, by kind and low byte. */
};

extern INTERNAL struct object_table object_table;

static inline enum object_kind handle_kind(int handle)
{
    return (enum object_kind)((unsigned)handle >> HANDLE_KIND_SHIFT & 0xf);
}

static inline bool handle_is_predefined(int handle)
{
    return (unsigned)handle >> 30 != 3;
}

/* Where an object of that kind with that handle would be; or NULL. */
ALWAYS_INLINE struct object *_Atomic *object_slot(int handle, enum object_kind kind)
{
    if (handle >= 0)
        return &object_table.built_in[(unsigned)kind << 8 | (handle & 0xff)];
    /* Another kind leaves high bits set. The load pairs with the store in grow_table. */
    unsigned index = ((unsigned)handle | 3U << 30) ^ (3U << 30 | kind << HANDLE_KIND_SHIFT);
    if (UNLIKELY(index >= atomic_load_explicit(&object_table.capacity, memory_order_acquire)))
        return NULL;
    return &object_table.slots[index];
}

/* NULL unless the handle names an object of that kind. */
ALWAYS_INLINE void *object_find(int handle, enum object_kind kind)
{
    struct object *_Atomic *slot = object_slot(handle, kind);
    /* Pairs with the store in object_register. */
    struct object *object = LIKELY(slot) ? atomic_load_explicit(slot, memory_order_acquire) : NULL;
    return LIKELY(object && object->handle == handle) ? object : NULL;
}

/* Gives a zeroed object a new handle and one reference. */
void object_register(struct object *object, enum object_kind kind);

/* For an object whose handle is one of mpi.h's constants. It counts no references. */
void object_predefine(struct object *object, int handle);

/* Withdraws the handle, and lets go of the name and the error handler. The attributes must have
 * been deleted. The caller frees the memory. */
void object_unregister(struct object *object);

/* For a hang's report, on any thread: visits the objects of a kind, none of which can be withdrawn
 * or renamed meanwhile, until the visitor returns true. */
bool objects_search(enum object_kind kind,
                    bool (*visit)(const struct object *object, void *argument), void *argument);

/* Returns the new count. Only the program's threads may count references this way. */
ALWAYS_INLINE int object_count(struct object *object, int change)
{
    if (mpi_library.is_threaded)
        return atomic_fetch_add(&object->references, change) + change;
    int references = atomic_load_explicit(&object->references, memory_order_relaxed) + change;
    atomic_store_explicit(&object->references, references, memory_order_relaxed);
    return references;
}

ALWAYS_INLINE void *object_retain(struct object *object)
{
    if (!handle_is_predefined(object->handle))
        object_count(object, 1);
    return object;
}

/* Returns whether that was the last reference. */
ALWAYS_INLINE bool object_release(struct object *object)
{
    return !handle_is_predefined(object->handle) && object_count(object, -1) == 0;
}

/* Keeps as much of the name as MPI_MAX_OBJECT_NAME allows. */
void object_set_name(struct object *object, const char *name);

/* Runs the copy callbacks, for a new duplicate. Returns the first failure, with nothing copied. */
int attributes_copy(struct object *to, struct object *from);

/* Runs the delete callbacks, newest first, when the program frees an object. Stops at a failure. */
int attributes_delete_all(struct object *object);

/* Sets an attribute with a predefined key, such as MPI_WIN_BASE. Getting it yields `value`. */
void attribute_predefine(struct object *object, int keyval, void *value);
