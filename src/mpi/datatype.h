/* Datatypes, as the calls that move data see them. */
#pragma once

#include "base/compiler.h"
#include "core/paged.h"
#include "mpi/layout.h"
#include "mpi/object.h"

#include <stdatomic.h>

/* Constant once it is committed, but for `object`. */
struct datatype {
    struct object object;
    bool predefined; /* Lasts for ever, and counts no references. */
    bool committed;
    bool dense;      /* One item is one run, which starts at `true_lower`. */
    bool contiguous; /* So is any number of items. */
    uint8_t number;  /* A predefined type's place in datatype_builtins, or else 0. */
    size_t size;
    ptrdiff_t extent;
    ptrdiff_t lower;
    ptrdiff_t true_lower;
    ptrdiff_t true_extent;

    /* The one predefined type that it is built from, or NULL. A pair type is its own. */
    const struct datatype *element;

    struct layout *layout;
    struct datatype_details *details; /* For the calls that make and describe types. */
};

enum {
    DATATYPE_NUMBERS = 0x58
};

extern INTERNAL struct datatype datatype_builtins[DATATYPE_NUMBERS];

void datatypes_start(void);

void datatype_destroy(struct datatype *type);

/* NULL unless the handle names a datatype. It may be one that is not committed. */
ALWAYS_INLINE struct datatype *datatype_find(int handle)
{
    return object_find(handle, OBJECT_DATATYPE);
}

/* Whatever uses a type after its call has returned holds a reference. Any thread may drop it. */
static inline struct datatype *datatype_retain(struct datatype *type)
{
    if (!type->predefined)
        atomic_fetch_add_explicit(&type->object.references, 1, memory_order_relaxed);
    return type;
}

static inline void datatype_release(struct datatype *type)
{
    if (!type->predefined && atomic_fetch_sub(&type->object.references, 1) == 1)
        datatype_destroy(type);
}

/* Whether `count` items lie in memory as they are packed, from datatype_run_start on. */
ALWAYS_INLINE bool datatype_is_run(const struct datatype *type, size_t count)
{
    return LIKELY(type->contiguous) || count <= (size_t)type->dense;
}

/* The buffer may be MPI_BOTTOM, on which C defines no arithmetic. */
ALWAYS_INLINE char *datatype_run_start(const struct datatype *type, const void *buffer)
{
    return (char *)((uintptr_t)buffer + (uintptr_t)type->true_lower);
}

/* Whether the engine cannot use the items where they lie. */
ALWAYS_INLINE bool datatype_needs_copy(const struct datatype *type, size_t count,
                                       const void *buffer)
{
    return !datatype_is_run(type, count) || is_paged(datatype_run_start(type, buffer));
}

/* The bytes of `count` items, of which there are some, lie at offsets from `*low` up to `*high`. */
static inline void datatype_span(const struct datatype *type, size_t count, ptrdiff_t *low,
                                 ptrdiff_t *high)
{
    ptrdiff_t last = (ptrdiff_t)(count - 1) * type->extent;
    *low = type->true_lower + MIN(last, 0);
    *high = type->true_lower + type->true_extent + MAX(last, 0);
}

/* The predefined type of a run that layout_walk has found. */
static inline struct datatype *datatype_of_basic(layout_basic basic)
{
    return &datatype_builtins[(basic & 0xff) % DATATYPE_NUMBERS];
}

/* Both take any range of the packed stream: see mpi/layout.h. */
static inline void datatype_pack(const struct datatype *type, const void *buffer, size_t first,
                                 size_t bytes, void *packed)
{
    layout_pack(type->layout, buffer, first, bytes, packed);
}

static inline void datatype_unpack(const struct datatype *type, void *buffer, size_t first,
                                   size_t bytes, const void *packed)
{
    layout_unpack(type->layout, buffer, first, bytes, packed);
}

/* Copies the first `bytes` of one buffer's packed stream into another's. They do not overlap. */
void datatype_copy(const struct datatype *to_type, void *to, const struct datatype *from_type,
                   const void *from, size_t bytes);
