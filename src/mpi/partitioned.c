/* Partitioned messages.
 *
 * The sender divides its data into parcels of whole partitions, and sends each as an ordinary
 * message once all of it is ready. Only the first thing that it sends, its terms, is matched by the
 * program's tag. They tell the receiver the size of a parcel, and a context that belongs to this
 * pair of requests, in which a parcel's tag is its number. */
#include "calls/partitioned.h"

#include "base/lock.h"
#include "core/wait.h"
#include "mpi/checks.h"
#include "mpi/point_to_point.h"

#include <stdlib.h>

/* Bounds the state of a request, and the messages that wait for a late receiver. */
enum {
    MOST_PARCELS = 4096
};

struct terms {
    uint64_t context;
    uint64_t bytes;
    uint64_t parcel_bytes; /* The last may be shorter. */
    uint64_t parcel_count; /* At least 1. */
};

enum parcel_stage {
    PARCEL_IDLE,
    PARCEL_POSTED,
    PARCEL_UNPACKING,
    PARCEL_DONE
};

struct parcel {
    _Atomic enum parcel_stage stage;
    _Atomic int unready; /* Of a sender's partitions. */
    struct message_request message;
};

struct partitioned {
    struct list link; /* In one of the two lists below, or in none. */
    struct items items;
    int partitions;
    size_t partition_bytes;
    struct match_key peer; /* Its rank may be MPI_PROC_NULL. */
    char *packed;          /* NULL if the items are one run of bytes. */

    struct message_request introduction; /* Carries the terms. */
    struct terms terms;
    struct parcel *parcels;
    size_t first_unfinished;

    /* A receiver's. Once it is set, the terms and the parcels may be read. */
    _Atomic bool is_posted;

    /* A sender's. */
    int partitions_per_parcel;
    _Atomic bool *is_ready;
};

static struct {
    struct lock lock;
    bool has_hook;
    struct list early; /* Receives that have started, but lack their terms. */
    _Atomic bool has_early;
    struct list retired; /* Freed by the program while their terms were on the way. */
} pairings = {.early = {&pairings.early, &pairings.early},
              .retired = {&pairings.retired, &pairings.retired}};

static char *data_at(const struct partitioned *state, size_t offset)
{
    return (state->packed ? state->packed
                          : datatype_run_start(state->items.type, state->items.buffer)) +
           offset;
}

struct span {
    size_t offset;
    size_t bytes;
};

/* As much of a parcel as this side has room for. */
static struct span span_of(const struct partitioned *state, size_t parcel)
{
    size_t limit = MIN(state->terms.bytes, items_bytes(state->items));
    size_t offset = MIN(parcel * state->terms.parcel_bytes, limit);
    return (struct span){offset, MIN(state->terms.parcel_bytes, limit - offset)};
}

static struct match_key key_of(const struct partitioned *state, size_t parcel)
{
    return (struct match_key){state->terms.context, state->peer.rank, (int)parcel};
}

static int create(const void *buffer, int partitions, MPI_Count count, struct datatype *type,
                  int rank, int tag, const struct comm *comm, struct partitioned **result)
{
    MPI_Count total;
    TRY(check_natural("count", count, MPI_ERR_COUNT));
    if (__builtin_mul_overflow(count, partitions, &total))
        return fail(MPI_ERR_COUNT, "%d partitions of %ld items cannot exist", partitions, count);
    TRY(check_data("buf", buffer, total, type));
    struct items items = items_of(buffer, total, type);
    char *packed = NULL;
    if (datatype_needs_copy(type, items.count, buffer) &&
        !(packed = malloc(MAX(items_bytes(items), 1))))
        return fail(MPI_ERR_NO_MEM, "cannot allocate %zu bytes to pack a message in",
                    items_bytes(items));

    struct partitioned *state = allocate(1, sizeof *state);
    list_init(&state->link);
    state->items = items;
    state->partitions = partitions;
    state->partition_bytes = (size_t)count * type->size;
    state->peer = (struct match_key){comm_channel(comm, CHANNEL_PARTITIONED),
                                     rank == MPI_PROC_NULL ? rank : comm->peers[rank], tag};
    state->packed = packed;
    datatype_retain(type);
    *result = state;
    return MPI_SUCCESS;
}

static bool has_peer(const struct partitioned *state)
{
    return state->peer.rank != MPI_PROC_NULL;
}

/* The terms are not withdrawn, or later requests with this tag would pair up wrongly. */
static int destroy(struct request *request)
{
    struct partitioned *state = request->state;
    datatype_release(state->items.type);
    free(state->packed);
    free(state->parcels);
    free((void *)state->is_ready);
    lock_acquire(&pairings.lock);
    list_append(&pairings.retired, &state->link);
    LIST_EACH (struct partitioned, retired, &pairings.retired, link) {
        if (!has_peer(retired) || message_is_done(&retired->introduction)) {
            list_remove(&retired->link);
            free(retired);
        }
    }
    lock_release(&pairings.lock);
    return MPI_SUCCESS;
}

static int check_partition(const struct partitioned *state, int partition)
{
    if ((unsigned)partition < (unsigned)state->partitions)
        return MPI_SUCCESS;
    return fail(MPI_ERR_ARG, "there is no partition %d; the request has %d", partition,
                state->partitions);
}

/* Sending. */

static void send_parcel(struct partitioned *state, size_t index)
{
    struct parcel *parcel = &state->parcels[index];
    struct span span = span_of(state, index);
    if (state->packed)
        datatype_pack(state->items.type, state->items.buffer, span.offset, span.bytes,
                      data_at(state, span.offset));
    message_send(&parcel->message, key_of(state, index), data_at(state, span.offset), span.bytes,
                 0);
    /* Pairs with the load in send_is_done. Another thread may now end the request. */
    atomic_store_explicit(&parcel->stage, PARCEL_POSTED, memory_order_release);
    if (mpi_library.is_threaded)
        wait_wake_threads();
}

static int start_send(struct request *request)
{
    struct partitioned *state = request->state;
    for (int i = 0; i < state->partitions; i++)
        atomic_store_explicit(&state->is_ready[i], false, memory_order_relaxed);
    int left = state->partitions;
    for (size_t i = 0; i < state->terms.parcel_count; i++) {
        int share = MIN(left, state->partitions_per_parcel);
        atomic_store_explicit(&state->parcels[i].unready, share, memory_order_relaxed);
        atomic_store_explicit(&state->parcels[i].stage, PARCEL_IDLE, memory_order_relaxed);
        left -= share;
    }
    state->first_unfinished = 0;
    if (!has_peer(state))
        request_conclude(request, status_empty());
    else if (state->partitions == 0)
        send_parcel(state, 0);
    return MPI_SUCCESS;
}

static bool send_is_done(struct request *request)
{
    struct partitioned *state = request->state;
    for (; state->first_unfinished < state->terms.parcel_count; state->first_unfinished++) {
        struct parcel *parcel = &state->parcels[state->first_unfinished];
        if (atomic_load_explicit(&parcel->stage, memory_order_acquire) == PARCEL_IDLE ||
            !message_is_done(&parcel->message))
            return false;
    }
    return message_is_done(&state->introduction);
}

static void explain_send(struct request *request)
{
    const struct partitioned *state = request->state;
    for (int i = 0; i < state->partitions; i++) {
        if (!state->is_ready[i]) {
            hang_say("the program to call MPI_Pready for partition %d", i);
            return;
        }
    }
    hang_say_rank(state->peer.rank);
    hang_say(" to receive partitions with tag %d", state->peer.tag);
    hang_say_context(" on ", state->peer.context, state->peer.rank);
}

static const struct request_operations sending = {
    .is_done = send_is_done, .start = start_send, .destroy = destroy, .explain = explain_send};

/* Small partitions travel together, as many as an eager message holds. */
static void divide(struct partitioned *state)
{
    size_t partitions = (size_t)MAX(state->partitions, 1);
    size_t fitting =
        state->partition_bytes > 0 ? MESSAGE_EAGER_BYTES / state->partition_bytes : partitions;
    size_t each = CLAMP(fitting, ROUND_UP(partitions, MOST_PARCELS) / MOST_PARCELS, partitions);
    state->partitions_per_parcel = (int)each;
    state->terms = (struct terms){.context = coll_mint_context(),
                                  .bytes = items_bytes(state->items),
                                  .parcel_bytes = each * state->partition_bytes,
                                  .parcel_count = ROUND_UP(partitions, each) / each};
    state->parcels = allocate(state->terms.parcel_count, sizeof *state->parcels);
    state->is_ready = allocate(partitions, sizeof *state->is_ready);
}

int mpi_psend_init(const void *buf, int partitions, MPI_Count count, struct datatype *datatype,
                   int dest, int tag, struct comm *comm, struct request **request)
{
    struct partitioned *state;
    TRY(create(buf, partitions, count, datatype, dest, tag, comm, &state));
    divide(state);
    if (has_peer(state))
        message_send(&state->introduction, state->peer, &state->terms, sizeof state->terms, 0);
    *request = request_new(&sending, comm, state);
    return MPI_SUCCESS;
}

static int check_sending(const struct request *request)
{
    if (request->operations != &sending)
        return fail(MPI_ERR_REQUEST, "the request did not come from MPI_Psend_init");
    if (request->stage == REQUEST_INACTIVE)
        return fail(MPI_ERR_REQUEST, "the request is not active; call MPI_Start first");
    return MPI_SUCCESS;
}

static int mark_ready(struct partitioned *state, int partition)
{
    if (atomic_exchange_explicit(&state->is_ready[partition], true, memory_order_relaxed))
        return fail(MPI_ERR_ARG, "partition %d is ready already", partition);
    size_t parcel = (size_t)(partition / state->partitions_per_parcel);
    bool is_wanted = has_peer(state);
    /* The thread that sends the parcel thereby sees what the others have written to it. */
    if (atomic_fetch_sub(&state->parcels[parcel].unready, 1) == 1 && is_wanted)
        send_parcel(state, parcel);
    return MPI_SUCCESS;
}

static int mark_range(int low, int high, const struct request *request)
{
    TRY(check_sending(request));
    struct partitioned *state = request->state;
    TRY(check_partition(state, low));
    TRY(check_partition(state, high));
    if (low > high)
        return fail(MPI_ERR_ARG, "partition_low, %d, is above partition_high, %d", low, high);
    for (int partition = low; partition <= high; partition++)
        TRY(mark_ready(state, partition));
    return MPI_SUCCESS;
}

static int mark_list(int length, const int partitions[], const struct request *request)
{
    TRY(check_sending(request));
    struct partitioned *state = request->state;
    for (int i = 0; i < length; i++)
        TRY(check_partition(state, partitions[i]));
    for (int i = 0; i < length; i++)
        TRY(mark_ready(state, partitions[i]));
    return MPI_SUCCESS;
}

int mpi_pready(int partition, struct request *request)
{
    return request_blame(request, mark_range(partition, partition, request));
}

int mpi_pready_range(int partition_low, int partition_high, struct request *request)
{
    return request_blame(request, mark_range(partition_low, partition_high, request));
}

int mpi_pready_list(int length, const int array_of_partitions[], struct request *request)
{
    return request_blame(request, mark_list(length, array_of_partitions, request));
}

/* Receiving. */

static void post_receives(struct partitioned *state)
{
    if (!state->parcels)
        state->parcels = allocate(state->terms.parcel_count, sizeof *state->parcels);
    for (size_t i = 0; i < state->terms.parcel_count; i++) {
        struct parcel *parcel = &state->parcels[i];
        struct span span = span_of(state, i);
        atomic_store_explicit(&parcel->stage, PARCEL_POSTED, memory_order_relaxed);
        message_receive(&parcel->message, key_of(state, i), data_at(state, span.offset), span.bytes,
                        0);
    }
    /* Pairs with the load in is_posted. */
    atomic_store_explicit(&state->is_posted, true, memory_order_release);
}

static bool is_posted(const struct partitioned *state)
{
    return atomic_load_explicit(&state->is_posted, memory_order_acquire);
}

/* A progress hook, since the program may be waiting for something else that depends on these. */
static bool serve_early_receives(void)
{
    if (!pairings.has_early)
        return false;
    bool moved = false;
    lock_acquire(&pairings.lock);
    LIST_EACH (struct partitioned, state, &pairings.early, link) {
        if (message_is_done(&state->introduction)) {
            list_remove(&state->link);
            post_receives(state);
            moved = true;
        }
    }
    pairings.has_early = !list_is_empty(&pairings.early);
    lock_release(&pairings.lock);
    return moved;
}

static void await_terms(struct partitioned *state)
{
    lock_acquire(&pairings.lock);
    if (!pairings.has_hook)
        progress_add_hook(serve_early_receives);
    pairings.has_hook = true;
    list_append(&pairings.early, &state->link);
    pairings.has_early = true;
    lock_release(&pairings.lock);
    serve_early_receives(); /* They may have come meanwhile. */
}

static int start_receive(struct request *request)
{
    struct partitioned *state = request->state;
    state->first_unfinished = 0;
    atomic_store_explicit(&state->is_posted, false, memory_order_relaxed);
    if (!has_peer(state))
        request_conclude(request,
                         (MPI_Status){.MPI_SOURCE = MPI_PROC_NULL, .MPI_TAG = MPI_ANY_TAG});
    else if (message_is_done(&state->introduction))
        post_receives(state);
    else
        await_terms(state);
    return MPI_SUCCESS;
}

/* Whether a parcel is in the program's buffer. Several threads may ask at once. */
static bool has_landed(struct partitioned *state, size_t index)
{
    struct parcel *parcel = &state->parcels[index];
    if (!message_is_done(&parcel->message))
        return false;
    if (!state->packed)
        return true;
    enum parcel_stage stage = PARCEL_POSTED;
    if (!atomic_compare_exchange_strong(&parcel->stage, &stage, PARCEL_UNPACKING))
        return stage == PARCEL_DONE;
    struct span span = span_of(state, index);
    datatype_unpack(state->items.type, state->items.buffer, span.offset, span.bytes,
                    data_at(state, span.offset));
    parcel->stage = PARCEL_DONE;
    return true;
}

static bool receive_is_done(struct request *request)
{
    struct partitioned *state = request->state;
    if (!is_posted(state))
        return false;
    while (state->first_unfinished < state->terms.parcel_count &&
           has_landed(state, state->first_unfinished))
        state->first_unfinished++;
    return state->first_unfinished == state->terms.parcel_count;
}

static int finish_receive(struct request *request, MPI_Status *status)
{
    const struct partitioned *state = request->state;
    size_t sent = state->terms.bytes;
    size_t capacity = items_bytes(state->items);
    status_fill(status, request->peer, state->peer.tag, MIN(sent, capacity), false);
    if (sent <= capacity)
        return MPI_SUCCESS;
    return fail(MPI_ERR_TRUNCATE, "partitions of %zu bytes in all, with tag %d, came for %zu", sent,
                state->peer.tag, capacity);
}

static void explain_partitions(const struct partitioned *state)
{
    hang_say("partitions of ");
    hang_say_wanted(state->peer);
}

static void explain_receive(struct request *request)
{
    explain_partitions(request->state);
}

static const struct request_operations receiving = {.is_done = receive_is_done,
                                                    .finish = finish_receive,
                                                    .start = start_receive,
                                                    .explain = explain_receive,
                                                    .destroy = destroy};

int mpi_precv_init(void *buf, int partitions, MPI_Count count, struct datatype *datatype,
                   int source, int tag, struct comm *comm, struct request **request)
{
    struct partitioned *state;
    TRY(create(buf, partitions, count, datatype, source, tag, comm, &state));
    if (has_peer(state))
        message_receive(&state->introduction, state->peer, &state->terms, sizeof state->terms, 0);
    *request = request_new(&receiving, comm, state);
    (*request)->peer = source;
    return MPI_SUCCESS;
}

/* A partition to which no bytes were sent arrives with the last parcel. */
static bool has_arrived(struct partitioned *state, int partition)
{
    if (!is_posted(state))
        return false;
    const struct terms *terms = &state->terms;
    size_t begin = (size_t)partition * state->partition_bytes;
    size_t end = MIN(begin + state->partition_bytes, terms->bytes);
    if (begin >= end)
        return has_landed(state, terms->parcel_count - 1);
    for (size_t i = begin / terms->parcel_bytes; i * terms->parcel_bytes < end; i++)
        if (!has_landed(state, i))
            return false;
    return true;
}

static int test_arrival(const struct request *request, int partition, int *flag)
{
    if (request->operations != &receiving)
        return fail(MPI_ERR_REQUEST, "the request did not come from MPI_Precv_init");
    struct partitioned *state = request->state;
    TRY(check_partition(state, partition));
    if (request->stage == REQUEST_ACTIVE && !has_arrived(state, partition)) {
        WAIT_TESTED_FOR(explain_partitions(state));
        *flag = has_arrived(state, partition);
    }
    return MPI_SUCCESS;
}

int mpi_parrived(struct request *request, int partition, int *flag)
{
    *flag = true;
    return request ? request_blame(request, test_arrival(request, partition, flag)) : MPI_SUCCESS;
}
