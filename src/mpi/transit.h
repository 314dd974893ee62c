/* A message with a datatype, on its way out or in. Data that is not one run of bytes travels
 * through a packed copy. */
#pragma once

#include "core/message.h"
#include "mpi/datatype.h"
#include "mpi/failure.h"

/* `count` items in the program's memory. */
struct items {
    void *buffer;
    size_t count;
    struct datatype *type;
};

struct transit {
    struct message_request message;
    char *packed;        /* Or NULL. */
    struct items target; /* Where a receive's `packed` belongs. It holds a reference to the type. */
};

static inline struct items items_of(const void *buffer, MPI_Count count, struct datatype *type)
{
    return (struct items){(void *)buffer, (size_t)count, type};
}

static inline size_t items_bytes(struct items items)
{
    return items.count * items.type->size;
}

/* Each makes `packed`: filled from the items, or empty and bound for them. */
int transit_pack(struct transit *transit, struct items items);
int transit_stage(struct transit *transit, struct items items);

bool transit_pack_and_send_at_once(struct match_key to, const void *buffer, size_t count,
                                   const struct datatype *type);

/* Frees the copy, first unpacking what a receive has brought. */
void transit_discard_copy(struct transit *transit);

/* The same for a receive. It fails if the message ended inside one of the datatype's elements. */
int transit_unpack(struct transit *transit);

/* Sends eagerly if it can, with no state to keep. */
ALWAYS_INLINE bool transit_send_at_once(struct match_key to, struct items items)
{
    if (UNLIKELY(datatype_needs_copy(items.type, items.count, items.buffer)))
        return transit_pack_and_send_at_once(to, items.buffer, items.count, items.type);
    return message_try_send(to, datatype_run_start(items.type, items.buffer), items_bytes(items));
}

/* The flags are those of core/message.h. Wait for message_is_done, then call transit_finish. */
ALWAYS_INLINE int transit_send(struct transit *transit, struct match_key to, struct items items,
                               unsigned flags)
{
    const char *bytes = datatype_run_start(items.type, items.buffer);
    transit->packed = NULL;
    if (UNLIKELY(datatype_needs_copy(items.type, items.count, items.buffer))) {
        TRY(transit_pack(transit, items));
        bytes = transit->packed;
    }
    message_send(&transit->message, to, bytes, items_bytes(items), flags);
    return MPI_SUCCESS;
}

/* Takes the message `claimed`, unless that is NULL. */
ALWAYS_INLINE int transit_receive(struct transit *transit, struct match_key from,
                                  struct message_arrival *claimed, struct items items,
                                  unsigned flags)
{
    char *bytes = datatype_run_start(items.type, items.buffer);
    transit->packed = NULL;
    if (UNLIKELY(datatype_needs_copy(items.type, items.count, items.buffer))) {
        TRY(transit_stage(transit, items));
        bytes = transit->packed;
    }
    if (claimed)
        message_receive_claimed(&transit->message, claimed, bytes, items_bytes(items), flags);
    else
        message_receive(&transit->message, from, bytes, items_bytes(items), flags);
    return MPI_SUCCESS;
}

ALWAYS_INLINE void transit_finish(struct transit *transit)
{
    if (UNLIKELY(transit->packed))
        transit_discard_copy(transit);
}

/* For a receive that is done. */
ALWAYS_INLINE int transit_check_length(const struct transit *transit)
{
    const struct message_request *message = &transit->message;
    if (LIKELY(message->status.bytes <= message->capacity))
        return MPI_SUCCESS;
    return fail(MPI_ERR_TRUNCATE, "a message of %zu bytes, with tag %d, came for a buffer of %zu",
                message->status.bytes, message->status.tag, message->capacity);
}
