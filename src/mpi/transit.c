/* Messages whose data the engine cannot use as one run of bytes. */
#include "mpi/transit.h"

#include <stdlib.h>

static void pack(const struct packer *self, size_t offset, size_t bytes, void *packed)
{
    struct items items = CONTAINER_OF(self, struct items_packer, packer)->items;
    datatype_pack(items.type, items.buffer, offset, bytes, packed);
}

static void unpack(const struct packer *self, size_t offset, size_t bytes, const void *packed)
{
    struct items items = CONTAINER_OF(self, struct items_packer, packer)->items;
    datatype_unpack(items.type, items.buffer, offset, bytes, packed);
}

static struct items_packer packer_of(struct items items)
{
    return (struct items_packer){{pack, unpack}, items};
}

/* A type of absolute addresses may have only some of its blocks there. */
static bool may_be_paged(struct items items)
{
    if (items_bytes(items) == 0)
        return false;
    ptrdiff_t low;
    ptrdiff_t high;
    datatype_span(items.type, items.count, &low, &high);
    uintptr_t buffer = (uintptr_t)items.buffer;
    return has_paged_part(buffer + (uintptr_t)low, buffer + (uintptr_t)high);
}

static void hold(struct transit *transit, enum transit_form form, struct items items)
{
    transit->form = form;
    transit->scattered = packer_of(items);
    datatype_retain(items.type);
}

static int hold_with_copy(struct transit *transit, enum transit_form form, struct items items)
{
    transit->copy = malloc(MAX(items_bytes(items), 1));
    if (!transit->copy)
        return fail(MPI_ERR_NO_MEM, "cannot allocate %zu bytes to pack a message in",
                    items_bytes(items));
    hold(transit, form, items);
    return MPI_SUCCESS;
}

/* A short message is packed before any lock is taken, so it may be paged. */
bool transit_pack_and_send_at_once(struct match_key to, const void *buffer, size_t count,
                                   const struct datatype *type)
{
    char packed[MESSAGE_EAGER_BYTES];
    size_t bytes = count * type->size;
    if (bytes <= sizeof packed) {
        datatype_pack(type, buffer, 0, bytes, packed);
        return message_try_send(to, packed, bytes);
    }
    struct items_packer scattered =
        packer_of((struct items){(void *)buffer, count, (struct datatype *)type});
    return !may_be_paged(scattered.items) &&
           message_try_send_scattered(to, &scattered.packer, bytes);
}

int transit_send_copy(struct transit *transit, struct match_key to, struct items items,
                      unsigned flags)
{
    TRY(hold_with_copy(transit, TRANSIT_COPIED, items));
    datatype_pack(items.type, items.buffer, 0, items_bytes(items), transit->copy);
    message_send(&transit->message, to, transit->copy, items_bytes(items), flags);
    return MPI_SUCCESS;
}

int transit_pack_and_send(struct transit *transit, struct match_key to, struct items items,
                          unsigned flags)
{
    if (may_be_paged(items))
        return transit_send_copy(transit, to, items, flags);
    hold(transit, TRANSIT_SCATTERED, items);
    message_send(&transit->message, to, &transit->scattered.packer, items_bytes(items),
                 flags | MESSAGE_SCATTERED);
    return MPI_SUCCESS;
}

int transit_receive_and_unpack(struct transit *transit, struct match_key from,
                               struct message_arrival *claimed, struct items items, unsigned flags)
{
    if (may_be_paged(items)) {
        TRY(hold_with_copy(transit, TRANSIT_STAGED, items));
        transit_post(transit, from, claimed, transit->copy, items_bytes(items), flags);
    } else {
        hold(transit, TRANSIT_SCATTERED, items);
        transit_post(transit, from, claimed, &transit->scattered.packer, items_bytes(items),
                     flags | MESSAGE_SCATTERED);
    }
    return MPI_SUCCESS;
}

void transit_release(struct transit *transit)
{
    struct items items = transit->scattered.items;
    if (transit->form == TRANSIT_STAGED) {
        size_t bytes = MIN(transit->message.status.bytes, transit->message.capacity);
        datatype_unpack(items.type, items.buffer, 0, bytes, transit->copy);
    }
    if (transit->form != TRANSIT_SCATTERED)
        free(transit->copy);
    datatype_release(items.type);
    transit->form = TRANSIT_RUN;
}

int transit_conclude_unpacking(struct transit *transit)
{
    size_t bytes = transit->message.status.bytes;
    size_t elements;
    bool is_whole = bytes >= transit->message.capacity ||
                    layout_count_elements(transit->scattered.items.type->layout, bytes, &elements);
    transit_release(transit);
    return is_whole ? MPI_SUCCESS
                    : fail(MPI_ERR_TYPE,
                           "a message of %zu bytes ends inside an element of the datatype; the "
                           "sender's must have the same signature",
                           bytes);
}
