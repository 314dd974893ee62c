/* The calls that read and write. Each is one access, which the program's thread begins and ends,
 * and which that thread or a worker carries out in between. */
#include "calls/file.h"
#include "core/wait.h"
#include "mpi/checks.h"
#include "mpi/file.h"
#include "mpi/mpich_extras.h"
#include "mpi/request.h"

#include <stdlib.h>

/* An access that uses no pointer is at an explicit offset. */
enum how {
    READS = 0,
    WRITES = 1,
    COLLECTIVE = 2,
    AT_OWN_POINTER = 4,
    AT_SHARED_POINTER = 8,
    IN_ORDER = AT_SHARED_POINTER | COLLECTIVE,
};

/* Up to this, a local file is done with sooner than a worker wakes. */
#define PROMPT_BYTES (64 * KIB)

struct access {
    struct worker_task task;
    unsigned how;
    int code;
    struct transfer transfer;

    /* A request may outlive the file, so these are copied from it. */
    int file_handle;
    const struct representation *representation;

    struct items items; /* The program's. */
    char *converted;    /* Or NULL, in the native representation. */
};

static struct items plain_bytes(void *buffer, size_t bytes)
{
    return (struct items){buffer, bytes, datatype_of_basic((layout_basic)MPI_BYTE)};
}

/* The bindings leave these to us, so that a collective call fails on every rank. */
static int check_access(const struct file *file, unsigned how, struct items items)
{
    if (items.buffer == MPII_Section_has_gaps || items.buffer == MPII_Section_is_too_small)
        return fail(MPI_ERR_BUFFER, "%s", (const char *)items.buffer);
    TRY(check_natural("count", (MPI_Count)items.count, MPI_ERR_COUNT));
    TRY(file_check_type("datatype", items.type));
    TRY(check_data("buf", items.buffer, (MPI_Count)items.count, items.type));
    if (!(how & AT_SHARED_POINTER))
        TRY(file_check_seekable(file));
    if (how & WRITES)
        return file_check_writable(file);
    if (file->amode & MPI_MODE_WRONLY)
        return fail(MPI_ERR_ACCESS, "\"%.200s\" was opened with MPI_MODE_WRONLY",
                    file->storage.path);
    return MPI_SUCCESS;
}

static int measure(const struct access *access, size_t *bytes)
{
    const struct view *view = &access->transfer.file->view;
    size_t item_bytes;
    MPI_Count total;
    TRY(representation_measure(view->representation, access->items.type, &item_bytes));
    if (__builtin_mul_overflow(access->items.count, item_bytes, &total))
        return fail(MPI_ERR_COUNT, "%zu items of %zu bytes fit no file", access->items.count,
                    item_bytes);
    *bytes = (size_t)total;
    if (*bytes % view->etype_bytes != 0)
        return fail(MPI_ERR_IO, "%zu bytes are not a whole number of etypes of %zu", *bytes,
                    view->etype_bytes);
    if (*bytes > 0 && access->transfer.writes && view->tile->size == 0)
        return fail(MPI_ERR_IO, "the view's filetype has no room for data");
    return MPI_SUCCESS;
}

static int convert_for_file(struct access *access, size_t bytes)
{
    if (representation_is_native(access->representation) || bytes == 0)
        return MPI_SUCCESS;
    access->converted = malloc(bytes);
    if (!access->converted)
        return fail(MPI_ERR_NO_MEM, "no memory to convert %zu bytes", bytes);
    access->transfer.memory = plain_bytes(access->converted, bytes);
    if (!access->transfer.writes)
        return MPI_SUCCESS;
    return representation_convert(access->representation, true, access->items, access->converted,
                                  &bytes);
}

static int prepare(struct access *access, size_t *bytes)
{
    TRY(check_access(access->transfer.file, access->how, access->items));
    TRY(measure(access, bytes));
    return convert_for_file(access, *bytes);
}

/* A pointer moves by what is asked for, even past the end of the file. */
static MPI_Offset take_position(struct file *file, unsigned how, MPI_Offset offset, size_t bytes)
{
    MPI_Offset etypes = (MPI_Offset)(bytes / file->view.etype_bytes);
    if ((how & IN_ORDER) == IN_ORDER) {
        worker_drain(&file->collective_worker);
        return shared_pointer_advance_in_order(file, etypes);
    }
    if (how & AT_SHARED_POINTER)
        return etypes > 0 ? shared_pointer_advance(file, etypes) : 0;
    return how & AT_OWN_POINTER ? atomic_fetch_add(&file->position, etypes) : offset;
}

static void begin(struct access *access, struct file *file, unsigned how, MPI_Offset offset,
                  struct items items)
{
    *access = (struct access){.how = how,
                              .transfer = {.file = file, .writes = how & WRITES, .memory = items},
                              .file_handle = file->object.handle,
                              .representation = file->view.representation,
                              .items = items};
    size_t bytes = 0;
    access->code = prepare(access, &bytes);
    if (access->code != MPI_SUCCESS)
        bytes = 0;
    MPI_Offset position = take_position(file, how, offset, bytes);
    if (access->code == MPI_SUCCESS)
        access->code = view_locate(&file->view, position, bytes, &access->transfer.stretch);
    if (access->code == MPI_SUCCESS)
        return;
    access->transfer.memory = access->items = plain_bytes(NULL, 0);
    /* No file reaches that far, and the pointer may have wrapped around. */
    MPI_Offset taken = (MPI_Offset)(bytes / file->view.etype_bytes);
    if (how & AT_OWN_POINTER)
        atomic_fetch_sub(&file->position, taken);
    else if (how & AT_SHARED_POINTER && taken > 0)
        shared_pointer_advance(file, -taken);
}

static void carry_out(struct worker_task *task)
{
    struct access *access = CONTAINER_OF(task, struct access, task);
    if (access->how & COLLECTIVE)
        access->code = transfer_together(&access->transfer, access->code);
    else if (access->code == MPI_SUCCESS)
        access->code = transfer_alone(&access->transfer);
}

/* Gives how much of the program's data was moved. */
static int end(struct access *access, size_t *bytes)
{
    *bytes = access->transfer.done;
    if (!access->converted)
        return access->code;
    if (access->code != MPI_SUCCESS)
        *bytes = 0;
    else if (access->transfer.writes)
        *bytes = items_bytes(access->items);
    else
        access->code = representation_convert(access->representation, false, access->items,
                                              access->converted, bytes);
    free(access->converted);
    return access->code;
}

static int access_now(struct file *file, unsigned how, MPI_Offset offset, struct items items,
                      size_t *bytes)
{
    struct access access;
    begin(&access, file, how, offset, items);
    if (how & COLLECTIVE)
        worker_drain(&file->collective_worker);
    carry_out(&access.task);
    return end(&access, bytes);
}

static int blocking(struct file *file, unsigned how, MPI_Offset offset, struct items items,
                    MPI_Status *status)
{
    size_t bytes;
    int code = access_now(file, how, offset, items, &bytes);
    status_fill(status, MPI_ANY_SOURCE, MPI_ANY_TAG, bytes, false);
    return code;
}

/* The standard lets the first half do all the work. */
static int split_begin(struct file *file, unsigned how, MPI_Offset offset, struct items items)
{
    if (file->split.how)
        return fail(MPI_ERR_IO, "another split collective on the file has not ended");
    int code = access_now(file, how, offset, items, &file->split.bytes);
    file->split.how = code == MPI_SUCCESS ? how : 0;
    return code;
}

static int split_end(struct file *file, unsigned how, MPI_Status *status)
{
    if (file->split.how != how)
        return fail(MPI_ERR_IO, "no split collective of this kind has begun on the file");
    file->split.how = 0;
    status_fill(status, MPI_ANY_SOURCE, MPI_ANY_TAG, file->split.bytes, false);
    return MPI_SUCCESS;
}

static bool is_done(struct request *request)
{
    return ((struct access *)request->state)->task.is_done;
}

static int finish(struct request *request, MPI_Status *status)
{
    struct access *access = request->state;
    size_t bytes;
    int code = end(access, &bytes);
    status_set_bytes(status, bytes);
    return code;
}

/* It is too late: the access goes on, and its status says so. */
static int cancel(struct request *request)
{
    (void)request;
    return MPI_SUCCESS;
}

static int destroy(struct request *request)
{
    struct access *access = request->state;
    if (request->status.MPI_ERROR != MPI_SUCCESS && !request->is_orphan)
        blame(&(struct object){.handle = access->file_handle});
    datatype_release(access->items.type);
    free(access);
    return MPI_SUCCESS;
}

static void explain(struct request *request)
{
    (void)request;
    hang_say("an access to a file");
}

static const struct request_operations operations = {
    .is_done = is_done, .finish = finish, .cancel = cancel, .destroy = destroy, .explain = explain};

static bool is_prompt(const struct transfer *transfer)
{
    const struct file *file = transfer->file;
    return transfer->stretch.bytes == 0 ||
           (file->storage.kind == STORAGE_LOCAL && transfer->stretch.bytes <= PROMPT_BYTES &&
            region_bytes(view_region(&file->view, transfer->stretch)) <= PROMPT_BYTES);
}

/* A collective call must take part even if its arguments are bad, so its request tells of that. */
static int nonblocking(struct file *file, unsigned how, MPI_Offset offset, struct items items,
                       struct request **request)
{
    struct access *access = allocate(1, sizeof *access);
    begin(access, file, how, offset, items);
    if (access->code != MPI_SUCCESS && !(how & COLLECTIVE)) {
        int code = end(access, &(size_t){0});
        free(access);
        return code;
    }
    datatype_retain(access->items.type);
    *request = request_new(&operations, NULL, access);
    access->task.run = carry_out;
    if (how & COLLECTIVE && file->comm->size > 1) {
        worker_submit(&file->collective_worker, &access->task);
        return MPI_SUCCESS;
    }
    access->how &= ~COLLECTIVE;
    if (is_prompt(&access->transfer)) {
        carry_out(&access->task);
        access->task.is_done = true;
    } else {
        worker_submit(&file->independent_worker, &access->task);
    }
    return MPI_SUCCESS;
}

#define AT_OFFSET(name, buffer, form, how)                                                         \
    int mpi_file_##name(struct file *fh, MPI_Offset offset, buffer buf, MPI_Count count,           \
                        struct datatype *datatype form##_PARAMETER)                                \
    {                                                                                              \
        return form##_CALL(fh, how, offset, items_of(buf, count, datatype));                       \
    }

#define AT_POINTER(name, buffer, form, how)                                                        \
    int mpi_file_##name(struct file *fh, buffer buf, MPI_Count count,                              \
                        struct datatype *datatype form##_PARAMETER)                                \
    {                                                                                              \
        return form##_CALL(fh, how, 0, items_of(buf, count, datatype));                            \
    }

#define ENDING(name, how)                                                                          \
    int mpi_file_##name(struct file *fh, MPI_Status *status)                                       \
    {                                                                                              \
        return split_end(fh, how, status);                                                         \
    }

#define BLOCKING_PARAMETER , MPI_Status *status
#define BLOCKING_CALL(...) blocking(__VA_ARGS__, status)
#define NONBLOCKING_PARAMETER , struct request **request
#define NONBLOCKING_CALL(...) nonblocking(__VA_ARGS__, request)
#define SPLIT_PARAMETER
#define SPLIT_CALL(...) split_begin(__VA_ARGS__)

#define DEFINE_CALLS(verb, buffer, way)                                                            \
    AT_OFFSET(verb##_at, buffer, BLOCKING, way)                                                    \
    AT_OFFSET(i##verb##_at, buffer, NONBLOCKING, way)                                              \
    AT_OFFSET(verb##_at_all, buffer, BLOCKING, way | COLLECTIVE)                                   \
    AT_OFFSET(i##verb##_at_all, buffer, NONBLOCKING, way | COLLECTIVE)                             \
    AT_OFFSET(verb##_at_all_begin, buffer, SPLIT, way | COLLECTIVE)                                \
    ENDING(verb##_at_all_end, way | COLLECTIVE)                                                    \
    AT_POINTER(verb, buffer, BLOCKING, way | AT_OWN_POINTER)                                       \
    AT_POINTER(i##verb, buffer, NONBLOCKING, way | AT_OWN_POINTER)                                 \
    AT_POINTER(verb##_all, buffer, BLOCKING, way | AT_OWN_POINTER | COLLECTIVE)                    \
    AT_POINTER(i##verb##_all, buffer, NONBLOCKING, way | AT_OWN_POINTER | COLLECTIVE)              \
    AT_POINTER(verb##_all_begin, buffer, SPLIT, way | AT_OWN_POINTER | COLLECTIVE)                 \
    ENDING(verb##_all_end, way | AT_OWN_POINTER | COLLECTIVE)                                      \
    AT_POINTER(verb##_shared, buffer, BLOCKING, way | AT_SHARED_POINTER)                           \
    AT_POINTER(i##verb##_shared, buffer, NONBLOCKING, way | AT_SHARED_POINTER)                     \
    AT_POINTER(verb##_ordered, buffer, BLOCKING, way | IN_ORDER)                                   \
    AT_POINTER(verb##_ordered_begin, buffer, SPLIT, way | IN_ORDER)                                \
    ENDING(verb##_ordered_end, way | IN_ORDER)

DEFINE_CALLS(read, void *, READS)
DEFINE_CALLS(write, const void *, WRITES)
