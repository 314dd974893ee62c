/* The packed copies of messages whose data is not one run of bytes. */
#include "mpi/transit.h"

#include <stdlib.h>

static int make_copy(struct transit *transit, struct items items)
{
    transit->target.type = NULL;
    transit->packed = malloc(MAX(items_bytes(items), 1));
    return transit->packed ? MPI_SUCCESS
                           : fail(MPI_ERR_NO_MEM, "cannot allocate %zu bytes to pack a message in",
                                  items_bytes(items));
}

int transit_pack(struct transit *transit, struct items items)
{
    TRY(make_copy(transit, items));
    datatype_pack(items.type, items.buffer, 0, items_bytes(items), transit->packed);
    return MPI_SUCCESS;
}

int transit_stage(struct transit *transit, struct items items)
{
    TRY(make_copy(transit, items));
    transit->target = items;
    datatype_retain(items.type);
    return MPI_SUCCESS;
}

void transit_discard_copy(struct transit *transit)
{
    struct items target = transit->target;
    if (target.type) {
        size_t bytes = MIN(transit->message.status.bytes, transit->message.capacity);
        datatype_unpack(target.type, target.buffer, 0, bytes, transit->packed);
        datatype_release(target.type);
    }
    free(transit->packed);
    transit->packed = NULL;
}

int transit_unpack(struct transit *transit)
{
    size_t bytes = transit->message.status.bytes;
    size_t elements;
    bool is_whole = bytes >= transit->message.capacity ||
                    layout_count_elements(transit->target.type->layout, bytes, &elements);
    transit_discard_copy(transit);
    return is_whole ? MPI_SUCCESS
                    : fail(MPI_ERR_TYPE,
                           "a message of %zu bytes ends inside an element of the datatype; the "
                           "sender's must have the same signature",
                           bytes);
}

bool transit_pack_and_send_at_once(struct match_key to, const void *buffer, size_t count,
                                   const struct datatype *type)
{
    char packed[MESSAGE_EAGER_BYTES];
    size_t bytes = count * type->size;
    if (bytes > sizeof packed)
        return false;
    datatype_pack(type, buffer, 0, bytes, packed);
    return message_try_send(to, packed, bytes);
}
