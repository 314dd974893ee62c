/* Shared memory after MPI_Init, and as the buffers of MPI's calls. Each call gets absent pages. */
#include <mpi.h>
#include <sinew/dsm.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define MIB ((size_t)1 << 20)
#define CHECK(condition) ((condition) ? (void)0 : fail(__LINE__, #condition))

enum {
    LONG_COUNT = 20000
};

static int me, ranks, left, right;

/* Both live with another rank. Each element of `out` is this rank's number plus one. */
struct buffers {
    int *out;
    int *in;
    int count;
};

_Noreturn static void fail(int line, const char *text)
{
    fprintf(stderr, "%s:%d: on rank %d of %d: %s is false\n", __FILE__, line, me, ranks, text);
    exit(EXIT_FAILURE);
}

/* Each returns what every element of `in` should be. */

static int send_and_receive(struct buffers b)
{
    MPI_Sendrecv(b.out, b.count, MPI_INT, right, 0, b.in, b.count, MPI_INT, left, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    return left + 1;
}

static int start_persistent(struct buffers b)
{
    MPI_Request requests[2];
    MPI_Recv_init(b.in, b.count, MPI_INT, left, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Ssend_init(b.out, b.count, MPI_INT, right, 0, MPI_COMM_WORLD, &requests[1]);
    MPI_Startall(2, requests);
    MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
    return left + 1;
}

static int broadcast(struct buffers b)
{
    for (int i = 0; i < b.count && me == 0; i++)
        b.in[i] = 1;
    MPI_Bcast(b.in, b.count, MPI_INT, 0, MPI_COMM_WORLD);
    return 1;
}

static int allreduce(struct buffers b)
{
    MPI_Allreduce(b.out, b.in, b.count, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    return ranks * (ranks + 1) / 2;
}

static int scan_in_place_without_blocking(struct buffers b)
{
    MPI_Request request;
    for (int i = 0; i < b.count; i++)
        b.in[i] = 1;
    MPI_Iscan(MPI_IN_PLACE, b.in, b.count, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    return me + 1;
}

static const int *shared_zero;

static void add_shared_zero(void *in, void *inout, int *count, MPI_Datatype *type)
{
    (void)type;
    for (int i = 0; i < *count; i++)
        ((int *)inout)[i] += ((int *)in)[i] + *shared_zero;
}

/* The operator faults, and a barrier's release meets it on its way. */
static int reduce_with_an_operator_that_reads_shared_memory(struct buffers b)
{
    MPI_Op op;
    MPI_Request request;
    int *zeros = sinew_dsm_alloc(MIB);
    CHECK(zeros);
    shared_zero = zeros;
    MPI_Op_create(add_shared_zero, true, &op);
    MPI_Iallreduce(b.out, b.in, b.count, MPI_INT, op, MPI_COMM_WORLD, &request);
    b.out[b.count] = 1;
    sinew_dsm_barrier();
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Op_free(&op);
    sinew_dsm_free(zeros);
    return ranks * (ranks + 1) / 2;
}

static int put_and_get(struct buffers b)
{
    MPI_Win window;
    int *base;
    MPI_Win_allocate(b.count * (MPI_Aint)sizeof(int), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD,
                     &base, &window);
    MPI_Win_fence(0, window);
    MPI_Put(b.out, b.count, MPI_INT, right, 0, b.count, MPI_INT, window);
    MPI_Win_fence(0, window);
    MPI_Get_accumulate(b.out, b.count, MPI_INT, b.in, b.count, MPI_INT, right, 0, b.count, MPI_INT,
                       MPI_SUM, window);
    MPI_Win_fence(0, window);
    CHECK(base[b.count - 1] == 2 * (left + 1));
    MPI_Win_free(&window);
    return me + 1;
}

static int write_and_read_a_file(struct buffers b)
{
    char name[] = "/tmp/sinew-dsm-XXXXXX";
    int descriptor = mkstemp(name);
    MPI_File file;
    CHECK(descriptor >= 0 &&
          MPI_File_open(MPI_COMM_SELF, name, MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE,
                        MPI_INFO_NULL, &file) == MPI_SUCCESS);
    CHECK(MPI_File_write_at(file, 0, b.out, b.count, MPI_INT, MPI_STATUS_IGNORE) == MPI_SUCCESS);
    CHECK(MPI_File_read_at(file, 0, b.in, b.count, MPI_INT, MPI_STATUS_IGNORE) == MPI_SUCCESS);
    MPI_File_close(&file);
    close(descriptor);
    return me + 1;
}

static int *slice_of(int *block, int rank)
{
    size_t bytes;
    return sinew_dsm_slice(block, rank, &bytes);
}

static void try_call(int (*call)(struct buffers), int count)
{
    int *outs = sinew_dsm_alloc((size_t)ranks * LONG_COUNT * 2 * sizeof(int));
    int *ins = sinew_dsm_alloc((size_t)ranks * LONG_COUNT * 2 * sizeof(int));
    CHECK(outs && ins);
    int *own = slice_of(outs, me);
    for (int i = 0; i < count; i++)
        own[i] = right + 1;
    sinew_dsm_barrier();
    int expected = call((struct buffers){slice_of(outs, left), slice_of(ins, left), count});
    MPI_Sendrecv_replace(&expected, 1, MPI_INT, left, 1, right, 1, MPI_COMM_WORLD,
                         MPI_STATUS_IGNORE);
    sinew_dsm_barrier();
    own = slice_of(ins, me);
    for (int i = 0; i <= count; i++)
        CHECK(own[i] == (i < count ? expected : 0));
    sinew_dsm_free(ins);
    sinew_dsm_free(outs);
}

/* Windows and masters share a rank's exposed memory, which is as large as its host's. */
static void one_rank_without_memory_fails_all(void)
{
    size_t memory = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    MPI_Win window;
    void *base;
    MPI_Win_allocate(me == ranks - 1 ? (MPI_Aint)(memory - 16 * MIB) : 0, 1, MPI_INFO_NULL,
                     MPI_COMM_SELF, &base, &window);
    CHECK(!sinew_dsm_alloc((size_t)ranks * 32 * MIB));
    MPI_Win_free(&window);
    void *block = sinew_dsm_alloc((size_t)ranks * 32 * MIB);
    CHECK(block);
    sinew_dsm_free(block);
}

int main(void)
{
    static int (*const calls[])(struct buffers) = {send_and_receive,
                                                   start_persistent,
                                                   broadcast,
                                                   allreduce,
                                                   scan_in_place_without_blocking,
                                                   reduce_with_an_operator_that_reads_shared_memory,
                                                   put_and_get,
                                                   write_and_read_a_file,
                                                   NULL};
    setenv("SINEW_REFLEX_MEMORY", "16M", 1); /* The reflex's memory is committed when allocated. */
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &me);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    left = (me + ranks - 1) % ranks;
    right = (me + 1) % ranks;
    for (int i = 0; calls[i]; i++) {
        try_call(calls[i], 1);
        try_call(calls[i], LONG_COUNT);
    }
    one_rank_without_memory_fails_all();
    MPI_Finalize();
    return 0;
}
