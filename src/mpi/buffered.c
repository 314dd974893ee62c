/* The buffers that a program attaches for buffered sends: to the process, to a session or to a
 * communicator. They hold only the messages' packed data. */
#include "mpi/buffered.h"

#include "base/lock.h"
#include "calls/buffer.h"
#include "core/wait.h"
#include "mpi/checks.h"
#include "mpi/request.h"
#include "mpi/session.h"

#include <stdlib.h>

/* A buffer's owner is a handle, or this. */
#define PROCESS MPI_COMM_NULL

struct tenant {
    struct list link;
    uint64_t serial;
    size_t start; /* Its place in the program's buffer. */
    size_t end;
    struct message_request message;
    char data[]; /* Only in an automatic buffer. */
};

struct buffer {
    struct list link;
    int owner;
    char *memory; /* Or MPI_BUFFER_AUTOMATIC. */
    size_t bytes;
    struct list tenants;   /* In order of address; in an automatic buffer, of age. */
    struct tenant *newest; /* Or NULL. */
    size_t tenant_count;
    size_t tenant_limit; /* Twice the survivors of the last thorough eviction. */
};

static struct {
    struct lock lock; /* Guards every buffer. The functions up to `lodge` need it. */
    struct list all;
    uint64_t next_serial;
} buffers = {.all = {&buffers.all, &buffers.all}};

static struct buffer *find_buffer(int owner)
{
    LIST_EACH (struct buffer, buffer, &buffers.all, link)
        if (buffer->owner == owner)
            return buffer;
    return NULL;
}

static struct buffer *choose_buffer(const struct comm *comm)
{
    struct buffer *buffer = find_buffer(comm->object.handle);
    if (!buffer && comm->session)
        buffer = find_buffer(comm->session);
    return buffer ? buffer : find_buffer(PROCESS);
}

static bool is_automatic(const struct buffer *buffer)
{
    return buffer->memory == MPI_BUFFER_AUTOMATIC;
}

/* Returns whether the tenant has left. */
static bool evict_if_sent(struct buffer *buffer, struct tenant *tenant)
{
    if (!message_is_done(&tenant->message))
        return false;
    if (buffer->newest == tenant)
        buffer->newest = NULL;
    buffer->tenant_count--;
    list_remove(&tenant->link);
    free(tenant);
    return true;
}

/* Unless it is thorough, it stops at the first that stays. */
static void evict(struct buffer *buffer, bool is_thorough)
{
    LIST_EACH (struct tenant, tenant, &buffer->tenants, link)
        if (!evict_if_sent(buffer, tenant) && !is_thorough)
            return;
    buffer->tenant_limit = 2 * buffer->tenant_count;
}

static size_t end_before(const struct buffer *buffer, const struct list *link)
{
    return link->previous == &buffer->tenants
               ? 0
               : CONTAINER_OF(link->previous, struct tenant, link)->end;
}

static size_t room_before(const struct buffer *buffer, const struct list *link)
{
    size_t end =
        link == &buffer->tenants ? buffer->bytes : CONTAINER_OF(link, struct tenant, link)->start;
    return end - end_before(buffer, link);
}

/* The link before which there is room, or NULL. The standard's model is a circular queue. */
static struct list *find_room(struct buffer *buffer, size_t bytes)
{
    if (is_automatic(buffer)) {
        evict(buffer, buffer->tenant_count > buffer->tenant_limit);
        return &buffer->tenants;
    }
    evict(buffer, false);
    if (buffer->newest && room_before(buffer, buffer->newest->link.next) >= bytes)
        return buffer->newest->link.next;
    evict(buffer, true);
    for (struct list *link = buffer->tenants.next;; link = link->next) {
        if (room_before(buffer, link) >= bytes)
            return link;
        if (link == &buffer->tenants)
            return NULL;
    }
}

/* Returns whether there was room. */
static bool lodge(struct buffer *buffer, struct match_key to, struct items items)
{
    size_t bytes = items_bytes(items);
    struct list *place = find_room(buffer, bytes);
    struct tenant *tenant =
        place ? malloc(sizeof *tenant + (is_automatic(buffer) ? bytes : 0)) : NULL;
    if (!tenant)
        return false;
    tenant->serial = buffers.next_serial++;
    tenant->start = end_before(buffer, place);
    tenant->end = tenant->start + bytes;
    list_append(place, &tenant->link);
    buffer->newest = tenant;
    buffer->tenant_count++;
    char *data = is_automatic(buffer) ? tenant->data : buffer->memory + tenant->start;
    datatype_pack(items.type, items.buffer, 0, bytes, data);
    message_send(&tenant->message, to, data, bytes, 0);
    return true;
}

static bool try_to_lodge(const struct comm *comm, struct match_key to, struct items items)
{
    lock_acquire(&buffers.lock);
    struct buffer *buffer = choose_buffer(comm);
    bool is_lodged = buffer && lodge(buffer, to, items);
    lock_release(&buffers.lock);
    return is_lodged;
}

int send_buffered(const struct comm *comm, struct match_key to, struct items items)
{
    lock_acquire(&buffers.lock);
    const struct buffer *buffer = choose_buffer(comm);
    size_t capacity = !buffer ? 0 : is_automatic(buffer) ? SIZE_MAX : buffer->bytes;
    lock_release(&buffers.lock);
    if (!buffer)
        return fail(MPI_ERR_BUFFER, "no buffer is attached; call MPI_Buffer_attach");

    size_t bytes = items_bytes(items);
    if (bytes <= capacity && transit_send_at_once(to, items))
        return MPI_SUCCESS;
    for (bool is_last = false;; is_last = !progress_poll()) {
        if (try_to_lodge(comm, to, items))
            return MPI_SUCCESS;
        if (is_last)
            break;
    }
    if (capacity == SIZE_MAX)
        return fail(MPI_ERR_NO_MEM, "cannot allocate %zu bytes to hold the message", bytes);
    return fail(MPI_ERR_BUFFER, "the attached buffer of %zu bytes has no room for %zu more",
                capacity, bytes);
}

static int attach(int owner, void *memory, MPI_Count size)
{
    if (memory == MPI_BUFFER_AUTOMATIC)
        size = 0;
    TRY(check_natural("size", size, MPI_ERR_ARG));
    if (!memory && size > 0)
        return fail(MPI_ERR_BUFFER, "the buffer is a null pointer");
    TRY(check_resident("the buffer", memory, size));
    lock_acquire(&buffers.lock);
    bool has_one = find_buffer(owner);
    if (!has_one) {
        struct buffer *buffer = allocate(1, sizeof *buffer);
        *buffer = (struct buffer){.owner = owner, .memory = memory, .bytes = (size_t)size};
        list_init(&buffer->tenants);
        list_append(&buffers.all, &buffer->link);
    }
    lock_release(&buffers.lock);
    return has_one ? fail(MPI_ERR_BUFFER, "a buffer is attached already; detach that first")
                   : MPI_SUCCESS;
}

/* A flush waits for the messages that were in a buffer when it began. */
struct flush {
    int owner;
    uint64_t first_later_serial;
};

static struct flush begin_flush(int owner)
{
    lock_acquire(&buffers.lock);
    struct flush flush = {owner, buffers.next_serial};
    lock_release(&buffers.lock);
    return flush;
}

/* Needs the lock. */
static bool has_sent_all_before(struct buffer *buffer, uint64_t serial)
{
    LIST_EACH (struct tenant, tenant, &buffer->tenants, link)
        if (tenant->serial < serial && !evict_if_sent(buffer, tenant))
            return false;
    return true;
}

static bool is_flushed(const struct flush *flush)
{
    lock_acquire(&buffers.lock);
    struct buffer *buffer = find_buffer(flush->owner);
    bool is_done = !buffer || has_sent_all_before(buffer, flush->first_later_serial);
    lock_release(&buffers.lock);
    return is_done;
}

static int flush_now(int owner)
{
    struct flush flush = begin_flush(owner);
    WAIT_FOR(is_flushed(&flush), NULL, 0, hang_say_sends());
    return MPI_SUCCESS;
}

static bool flush_is_done(struct request *request)
{
    return is_flushed(request->state);
}

static int destroy_flush(struct request *request)
{
    free(request->state);
    return MPI_SUCCESS;
}

static void explain_flush(struct request *request)
{
    (void)request;
    hang_say_sends();
}

static int flush_later(int owner, struct comm *comm, struct request **request)
{
    static const struct request_operations flushing = {
        .is_done = flush_is_done, .destroy = destroy_flush, .explain = explain_flush};
    struct flush *flush = allocate(1, sizeof *flush);
    *flush = begin_flush(owner);
    *request = request_new(&flushing, comm, flush);
    return MPI_SUCCESS;
}

/* Returns false while the buffer holds a message. With no buffer it writes nothing. */
static bool try_to_detach(int owner, void **memory, MPI_Count *size)
{
    lock_acquire(&buffers.lock);
    struct buffer *buffer = find_buffer(owner);
    bool is_vacant = !buffer || has_sent_all_before(buffer, UINT64_MAX);
    if (buffer && is_vacant) {
        *memory = buffer->memory;
        *size = (MPI_Count)buffer->bytes;
        list_remove(&buffer->link);
        free(buffer);
    }
    lock_release(&buffers.lock);
    return is_vacant;
}

static int detach(int owner, void **memory, MPI_Count *size)
{
    *memory = NULL;
    *size = 0;
    WAIT_FOR(try_to_detach(owner, memory, size), NULL, 0, hang_say_sends());
    return MPI_SUCCESS;
}

void buffer_forget(const struct object *owner)
{
    void *memory;
    MPI_Count size;
    if (!try_to_detach(owner->handle, &memory, &size))
        detach(owner->handle, &memory, &size);
}

int mpi_buffer_attach(void *buffer, MPI_Count size)
{
    return attach(PROCESS, buffer, size);
}

int mpi_comm_attach_buffer(struct comm *comm, void *buffer, MPI_Count size)
{
    return attach(comm->object.handle, buffer, size);
}

int mpi_session_attach_buffer(struct session *session, void *buffer, MPI_Count size)
{
    return attach(session->object.handle, buffer, size);
}

int mpi_buffer_detach(void *buffer_addr, MPI_Count *size)
{
    return detach(PROCESS, buffer_addr, size);
}

int mpi_comm_detach_buffer(struct comm *comm, void *buffer_addr, MPI_Count *size)
{
    return detach(comm->object.handle, buffer_addr, size);
}

int mpi_session_detach_buffer(struct session *session, void *buffer_addr, MPI_Count *size)
{
    return detach(session->object.handle, buffer_addr, size);
}

int mpi_buffer_flush(void)
{
    return flush_now(PROCESS);
}

int mpi_comm_flush_buffer(struct comm *comm)
{
    return flush_now(comm->object.handle);
}

int mpi_session_flush_buffer(struct session *session)
{
    return flush_now(session->object.handle);
}

int mpi_buffer_iflush(struct request **request)
{
    return flush_later(PROCESS, NULL, request);
}

int mpi_comm_iflush_buffer(struct comm *comm, struct request **request)
{
    return flush_later(comm->object.handle, comm, request);
}

int mpi_session_iflush_buffer(struct session *session, struct request **request)
{
    return flush_later(session->object.handle, NULL, request);
}
