/* The buffer that a program attaches for buffered sends. It holds only their packed data. */
#include "base/lock.h"
#include "calls/buffer.h"
#include "core/wait.h"
#include "mpi/checks.h"
#include "mpi/point_to_point.h"

#include <stdlib.h>

struct tenant {
    struct list link;
    size_t start;
    size_t end;
    struct message_request message;
};

static struct {
    struct lock lock;
    bool is_attached;
    char *memory;
    size_t bytes;
    struct list tenants;   /* In order of address. */
    struct tenant *newest; /* Or NULL. */
} buffer = {.tenants = {&buffer.tenants, &buffer.tenants}};

/* This and the next three need the lock. Unless it is thorough, it stops at the first that stays.
 */
static void evict(bool is_thorough)
{
    LIST_EACH (struct tenant, tenant, &buffer.tenants, link) {
        if (message_is_done(&tenant->message)) {
            if (buffer.newest == tenant)
                buffer.newest = NULL;
            list_remove(&tenant->link);
            free(tenant);
        } else if (!is_thorough) {
            return;
        }
    }
}

static size_t end_before(const struct list *link)
{
    return link->previous == &buffer.tenants
               ? 0
               : CONTAINER_OF(link->previous, struct tenant, link)->end;
}

static size_t room_before(const struct list *link)
{
    size_t end =
        link == &buffer.tenants ? buffer.bytes : CONTAINER_OF(link, struct tenant, link)->start;
    return end - end_before(link);
}

/* The link before which there is room, or NULL. The standard's model is a circular queue. */
static struct list *find_room(size_t bytes)
{
    evict(false);
    if (buffer.newest && room_before(buffer.newest->link.next) >= bytes)
        return buffer.newest->link.next;
    evict(true);
    for (struct list *link = buffer.tenants.next;; link = link->next) {
        if (room_before(link) >= bytes)
            return link;
        if (link == &buffer.tenants)
            return NULL;
    }
}

static bool lodge(struct match_key to, struct items items)
{
    size_t bytes = items_bytes(items);
    lock_acquire(&buffer.lock);
    struct list *place = find_room(bytes);
    if (place) {
        struct tenant *tenant = allocate(1, sizeof *tenant);
        tenant->start = end_before(place);
        tenant->end = tenant->start + bytes;
        list_append(place, &tenant->link);
        buffer.newest = tenant;
        datatype_pack(items.type, items.buffer, 0, bytes, buffer.memory + tenant->start);
        message_send(&tenant->message, to, buffer.memory + tenant->start, bytes, 0);
    }
    lock_release(&buffer.lock);
    return place;
}

int send_buffered(struct match_key to, struct items items)
{
    size_t bytes = items_bytes(items);
    if (!buffer.is_attached)
        return fail(MPI_ERR_BUFFER, "no buffer is attached; call MPI_Buffer_attach");
    if (bytes <= buffer.bytes && transit_send_at_once(to, items))
        return MPI_SUCCESS;
    do {
        if (lodge(to, items))
            return MPI_SUCCESS;
    } while (progress_poll());
    return lodge(to, items)
               ? MPI_SUCCESS
               : fail(MPI_ERR_BUFFER, "the attached buffer of %zu bytes has no room for %zu more",
                      buffer.bytes, bytes);
}

int mpi_buffer_attach(void *memory, MPI_Count size)
{
    TRY(check_natural("size", size, MPI_ERR_ARG));
    if (!memory && size > 0)
        return fail(MPI_ERR_BUFFER, "the buffer is a null pointer");
    if (buffer.is_attached)
        return fail(MPI_ERR_BUFFER, "a buffer is attached already; detach that first");
    buffer.is_attached = true;
    buffer.memory = memory;
    buffer.bytes = (size_t)size;
    return MPI_SUCCESS;
}

static bool is_vacant(void)
{
    lock_acquire(&buffer.lock);
    evict(false);
    bool is_empty = list_is_empty(&buffer.tenants);
    lock_release(&buffer.lock);
    return is_empty;
}

int mpi_buffer_detach(void *buffer_addr, MPI_Count *size)
{
    WAIT_UNTIL(is_vacant(), NULL, 0);
    *(void **)buffer_addr = buffer.memory;
    *size = (MPI_Count)buffer.bytes;
    buffer.is_attached = false;
    buffer.memory = NULL;
    buffer.bytes = 0;
    return MPI_SUCCESS;
}
