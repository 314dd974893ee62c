/* Messages that are packed and unpacked as they travel. Rank 0 sends to the last rank. With the
 * argument "no-attach" cross-memory attach is forbidden. Ranks: 1 2 */
#include "../forbid.h"
#include "job.h"

#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

#define KIB ((size_t)1 << 10)

enum {
    GAP = 0xee,
    THREADS = 3,
};

struct shape {
    size_t block;
    size_t stride;
};

/* No piece of a message ends where a block of the last two does. */
static const struct shape run = {1, 1}, words = {8, 16}, odd = {37, 50}, rows = {2051, 2100};

/* One packet, a run of pieces, one segment, two, and more than are open at once. */
static const size_t sizes[] = {3 * KIB, 50 * KIB, 200 * KIB, 300 * KIB, 4200 * KIB};

struct buffer {
    struct shape shape;
    int count;
    MPI_Datatype type;
    char *memory;
};

static bool sends, receives;
static int last;

static size_t round_up(size_t bytes, struct shape shape)
{
    return (bytes + shape.block - 1) / shape.block * shape.block;
}

static size_t span_of(const struct buffer *buffer)
{
    return (size_t)buffer->count * buffer->shape.stride;
}

/* Leaves only the first `bytes` of a pattern in the blocks. */
static void lay_out(const struct buffer *buffer, char *memory, size_t bytes, int seed)
{
    struct shape shape = buffer->shape;
    if (shape.block == shape.stride)
        shape.block = shape.stride = bytes;
    char *packed = patterned(bytes, seed);
    memset(memory, GAP, span_of(buffer));
    for (size_t done = 0; done < bytes; done += shape.block, memory += shape.stride)
        memcpy(memory, packed + done, bytes - done < shape.block ? bytes - done : shape.block);
    free(packed);
}

static struct buffer empty(struct shape shape, size_t bytes)
{
    struct buffer buffer = {.shape = shape, .count = (int)(round_up(bytes, shape) / shape.block)};
    MPI_Datatype block;
    MPI_Type_contiguous((int)shape.block, MPI_BYTE, &block);
    MPI_Type_create_resized(block, 0, (MPI_Aint)shape.stride, &buffer.type);
    MPI_Type_free(&block);
    MPI_Type_commit(&buffer.type);
    buffer.memory = memset(zeros(span_of(&buffer)), GAP, span_of(&buffer));
    return buffer;
}

static struct buffer full(struct shape shape, size_t bytes, int seed)
{
    struct buffer buffer = empty(shape, bytes);
    lay_out(&buffer, buffer.memory, round_up(bytes, shape), seed);
    return buffer;
}

static bool holds(const struct buffer *buffer, size_t bytes, int seed)
{
    char *expected = zeros(span_of(buffer));
    lay_out(buffer, expected, bytes, seed);
    bool is_same = memcmp(buffer->memory, expected, span_of(buffer)) == 0;
    free(expected);
    return is_same;
}

static void discard(struct buffer *buffer)
{
    if (buffer->type != MPI_DATATYPE_NULL)
        MPI_Type_free(&buffer->type);
    free(buffer->memory);
}

#define ITEMS(buffer) (buffer).memory, (buffer).count, (buffer).type

static size_t peak_bytes(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return (size_t)usage.ru_maxrss * KIB;
}

/* It comes first, while the peak is the present size. */
static void no_copy_is_as_large_as_the_message(void)
{
    const size_t bytes = 40 * MIB;
    struct buffer out = empty(rows, sends ? bytes : 0), in = empty(rows, receives ? bytes : 0);
    size_t before = peak_bytes();
    MPI_Sendrecv(ITEMS(out), sends ? last : MPI_PROC_NULL, 0, ITEMS(in),
                 receives ? 0 : MPI_PROC_NULL, 0, WORLD, MPI_STATUS_IGNORE);
    CHECK(peak_bytes() - before < bytes * 3 / 4);
    discard(&out);
    discard(&in);
}

enum manner {
    BLOCKING,
    NONBLOCKING,
    CLAIMED,
    MANNERS
};

static int receive(struct buffer *in, enum manner manner, int tag, MPI_Status *status)
{
    if (manner == BLOCKING)
        return MPI_Recv(ITEMS(*in), 0, tag, WORLD, status);
    if (manner == CLAIMED) {
        MPI_Message message;
        MPI_Mprobe(0, tag, WORLD, &message, MPI_STATUS_IGNORE);
        return MPI_Mrecv(ITEMS(*in), &message, status);
    }
    MPI_Request request;
    MPI_Irecv(ITEMS(*in), 0, tag, WORLD, &request);
    MPI_Type_free(&in->type);
    return MPI_Wait(&request, status);
}

/* The receive has room for `room` bytes, or a little more. */
static void pass(struct shape from, struct shape to, size_t bytes, size_t room, enum manner manner,
                 int tag)
{
    bytes = round_up(bytes, from);
    room = round_up(room, to);
    struct buffer out = full(from, sends ? bytes : 0, tag), in = empty(to, receives ? room : 0);
    MPI_Request request = MPI_REQUEST_NULL;
    if (sends && manner == BLOCKING && !receives) {
        MPI_Send(ITEMS(out), last, tag, WORLD);
    } else if (sends) {
        MPI_Isend(ITEMS(out), last, tag, WORLD, &request);
        MPI_Type_free(&out.type);
    }
    if (receives) {
        MPI_Status status;
        CHECK_FAILS(bytes > room ? MPI_ERR_TRUNCATE : MPI_SUCCESS,
                    receive(&in, manner, tag, &status));
        size_t taken = bytes < room ? bytes : room;
        CHECK(count_of(&status, MPI_BYTE) == (int)taken && holds(&in, taken, tag));
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    discard(&out);
    discard(&in);
}

/* The longest go first, so that the link has shown its rate before those that may be eager. */
static void any_shape_meets_any_other(void)
{
    const struct shape pairs[][2] = {{run, odd}, {odd, run}, {rows, odd}, {words, rows}};
    int tag = 0;
    for (size_t size = COUNT_OF(sizes); size-- > 0;)
        for (size_t i = 0; i < COUNT_OF(pairs); i++)
            for (int manner = 0; manner < MANNERS; manner++)
                if (sizes[size] < MIB || manner == (int)i % MANNERS)
                    pass(pairs[i][0], pairs[i][1], sizes[size], sizes[size] + 3 * KIB, manner,
                         tag++);
}

static void a_long_message_is_cut_to_its_receive(void)
{
    const size_t rooms[] = {0, 100, 20 * KIB, 240 * KIB + 1};
    int tag = 0;
    for (size_t bytes = 50 * KIB; bytes < MIB; bytes *= 10) {
        for (size_t i = 0; i < COUNT_OF(rooms); i++, tag += 3) {
            pass(rows, odd, bytes, rooms[i], i % MANNERS, tag);
            pass(run, odd, bytes, rooms[i], (i + 1) % MANNERS, tag + 1);
            pass(odd, run, bytes, rooms[i], (i + 2) % MANNERS, tag + 2);
        }
    }
}

static void persistent_requests_pack_afresh(void)
{
    const size_t bytes = round_up(300 * KIB, odd);
    struct buffer out = empty(odd, bytes), in = empty(rows, bytes);
    MPI_Request requests[2];
    MPI_Ssend_init(ITEMS(out), right, 0, WORLD, &requests[0]);
    MPI_Recv_init(ITEMS(in), left, 0, WORLD, &requests[1]);
    MPI_Type_free(&out.type);
    MPI_Type_free(&in.type);
    for (int round = 0; round < 3; round++) {
        lay_out(&out, out.memory, bytes, round + me);
        MPI_Startall(2, requests);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        CHECK(holds(&in, bytes, round + left));
    }
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
    discard(&out);
    discard(&in);
}

static void a_buffer_is_replaced_only_after_it_has_left(void)
{
    for (size_t size = 0; sizes[size] < MIB; size++) {
        struct buffer buffer = full(odd, sizes[size], me);
        MPI_Sendrecv_replace(ITEMS(buffer), right, 0, left, 0, WORLD, MPI_STATUS_IGNORE);
        CHECK(holds(&buffer, round_up(sizes[size], odd), left));
        discard(&buffer);
    }
}

static void unmatched_requests_are_cancelled(void)
{
    struct buffer out = full(odd, MIB, 0), in = empty(odd, MIB);
    MPI_Request requests[2];
    MPI_Isend(ITEMS(out), right, 1, WORLD, &requests[0]);
    MPI_Irecv(ITEMS(in), left, 2, WORLD, &requests[1]);
    for (int i = 0; i < 2; i++) {
        MPI_Status status;
        int is_cancelled;
        MPI_Cancel(&requests[i]);
        MPI_Wait(&requests[i], &status);
        MPI_Test_cancelled(&status, &is_cancelled);
        CHECK(is_cancelled);
    }
    CHECK(holds(&in, 0, 0));
    discard(&out);
    discard(&in);
}

/* No rank calls in until its message has come. */
static void data_moves_while_both_sides_compute(struct shape from, struct shape to)
{
    const size_t bytes = round_up(4200 * KIB, from);
    struct buffer out = full(from, bytes, me), in = empty(to, bytes), expected = empty(to, bytes);
    lay_out(&expected, expected.memory, bytes, left);
    MPI_Request requests[2];
    MPI_Irecv(ITEMS(in), left, 0, WORLD, &requests[0]);
    MPI_Request_free(&requests[0]);
    MPI_Type_free(&in.type);
    MPI_Isend(ITEMS(out), right, 0, WORLD, &requests[1]);
    while (memcmp(in.memory, expected.memory, span_of(&in)) != 0)
        usleep(1000);
    MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
    meet();
    discard(&out);
    discard(&in);
    discard(&expected);
}

static void *pass_many(void *argument)
{
    int tag = *(int *)argument;
    for (int round = 0; round < 8; round++)
        pass(round % 3 ? rows : run, odd, sizes[(round + tag) % 4], sizes[3] + 3 * KIB,
             round % MANNERS, tag);
    return NULL;
}

static void threads_pack_at_once(void)
{
    pthread_t threads[THREADS];
    int tags[THREADS];
    for (int i = 0; i < THREADS; i++) {
        tags[i] = i;
        CHECK(pthread_create(&threads[i], NULL, pass_many, &tags[i]) == 0);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

/* The receiver comes late, and finds that it need not wait for anybody. */
static void finalizing_delivers_to_freed_receives(void)
{
    struct buffer out[4], in[COUNT_OF(out)];
    for (size_t i = 0; i < COUNT_OF(out); i++) {
        out[i] = full(odd, sizes[i], 0);
        in[i] = empty(rows, sizes[i] + KIB);
        MPI_Request request;
        MPI_Irecv(ITEMS(in[i]), receives ? 0 : MPI_PROC_NULL, (int)i, WORLD, &request);
        MPI_Request_free(&request);
        MPI_Type_free(&in[i].type);
    }
    meet();
    for (size_t i = COUNT_OF(out); i-- > 0;) {
        MPI_Request request;
        MPI_Isend(ITEMS(out[i]), sends ? last : MPI_PROC_NULL, (int)i, WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        MPI_Type_free(&out[i].type);
    }
    if (receives)
        usleep(20000);
    finish();
    for (size_t i = 0; i < COUNT_OF(out); i++) {
        CHECK(!receives || holds(&in[i], round_up(sizes[i], odd), 0));
        discard(&out[i]);
        discard(&in[i]);
    }
}

int main(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "no-attach") == 0)
        CHECK(forbid(SYS_process_vm_readv));
    start_with(MPI_THREAD_MULTIPLE);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    last = ranks - 1;
    sends = me == 0;
    receives = me == last;
    no_copy_is_as_large_as_the_message();
    any_shape_meets_any_other();
    a_long_message_is_cut_to_its_receive();
    persistent_requests_pack_afresh();
    a_buffer_is_replaced_only_after_it_has_left();
    unmatched_requests_are_cancelled();
    data_moves_while_both_sides_compute(rows, odd);
    data_moves_while_both_sides_compute(run, rows);
    threads_pack_at_once();
    finalizing_delivers_to_freed_receives();
    return EXIT_SUCCESS;
}
