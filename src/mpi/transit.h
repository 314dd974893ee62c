/* A message with a datatype, on its way out or in. The engine packs and unpacks scattered data
 * as it moves it. What the engine may not touch travels through a packed copy. */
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

struct items_packer {
    struct packer packer;
    struct items items;
};

enum transit_form {
    TRANSIT_RUN,       /* The engine has the program's buffer, and nothing else is held. */
    TRANSIT_SCATTERED, /* It has `scattered`. */
    TRANSIT_COPIED,    /* It has `copy`, which a send has packed. */
    TRANSIT_STAGED,    /* It has `copy`, which a receive has yet to unpack. */
};

struct transit {
    struct message_request message;
    enum transit_form form;
    struct items_packer scattered; /* Holds a reference to the type, unless the form is a run. */
    char *copy;
};

static inline struct items items_of(const void *buffer, MPI_Count count, struct datatype *type)
{
    return (struct items){(void *)buffer, (size_t)count, type};
}

static inline size_t items_bytes(struct items items)
{
    return items.count * items.type->size;
}

/* Sends a copy, which leaves the items free to be overwritten. */
int transit_send_copy(struct transit *transit, struct match_key to, struct items items,
                      unsigned flags);

/* The parts of the calls below that are for items which the engine cannot use as a run. */
bool transit_pack_and_send_at_once(struct match_key to, const void *buffer, size_t count,
                                   const struct datatype *type);
int transit_pack_and_send(struct transit *transit, struct match_key to, struct items items,
                          unsigned flags);
int transit_receive_and_unpack(struct transit *transit, struct match_key from,
                               struct message_arrival *claimed, struct items items, unsigned flags);
void transit_release(struct transit *transit);

/* Releases a receive. It fails if the message ended inside one of the datatype's elements. */
int transit_conclude_unpacking(struct transit *transit);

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
    if (UNLIKELY(datatype_needs_copy(items.type, items.count, items.buffer)))
        return transit_pack_and_send(transit, to, items, flags);
    transit->form = TRANSIT_RUN;
    message_send(&transit->message, to, datatype_run_start(items.type, items.buffer),
                 items_bytes(items), flags);
    return MPI_SUCCESS;
}

ALWAYS_INLINE void transit_post(struct transit *transit, struct match_key from,
                                struct message_arrival *claimed, void *buffer, size_t capacity,
                                unsigned flags)
{
    if (claimed)
        message_receive_claimed(&transit->message, claimed, buffer, capacity, flags);
    else
        message_receive(&transit->message, from, buffer, capacity, flags);
}

/* Takes the message `claimed`, unless that is NULL. */
ALWAYS_INLINE int transit_receive(struct transit *transit, struct match_key from,
                                  struct message_arrival *claimed, struct items items,
                                  unsigned flags)
{
    if (UNLIKELY(datatype_needs_copy(items.type, items.count, items.buffer)))
        return transit_receive_and_unpack(transit, from, claimed, items, flags);
    transit->form = TRANSIT_RUN;
    transit_post(transit, from, claimed, datatype_run_start(items.type, items.buffer),
                 items_bytes(items), flags);
    return MPI_SUCCESS;
}

ALWAYS_INLINE void transit_finish(struct transit *transit)
{
    if (UNLIKELY(transit->form != TRANSIT_RUN))
        transit_release(transit);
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
