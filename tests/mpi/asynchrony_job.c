/* What goes on while the program makes no call, and what must not. Ranks: 3 */
#include "job.h"

#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    PAUSE_US = 100000,
    PAGE_BYTES = 4096,
};

static char *page;

static void fault_slowly(int signal)
{
    (void)signal;
    usleep(2 * PAUSE_US);
    mprotect(page, PAGE_BYTES, PROT_READ);
}

static void send_slowly(int bytes)
{
    struct sigaction earlier;
    page = mmap(NULL, PAGE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = fault_slowly}, &earlier);
    MPI_Send(page, bytes, MPI_CHAR, 0, 0, WORLD);
    sigaction(SIGSEGV, &earlier, NULL);
}

/* Rank 1 is held up half way through a message to rank 0, and rank 2's flush comes behind it. */
static void a_slow_sender_strands_no_passive_access(void)
{
    static _Atomic int flag;
    char message[256];
    MPI_Win win;
    MPI_Win_create((void *)&flag, sizeof flag, 1, MPI_INFO_NULL, WORLD, &win);
    MPI_Win_lock_all(MPI_MODE_NOCHECK, win);
    MPI_Barrier(WORLD);
    usleep(me * PAUSE_US);
    if (me == 0) {
        while (!flag)
            usleep(1000);
        MPI_Recv(message, sizeof message, MPI_CHAR, 1, 0, WORLD, MPI_STATUS_IGNORE);
    } else if (me == 1) {
        send_slowly(sizeof message);
    } else {
        MPI_Accumulate(&(int){1}, 1, MPI_INT, 0, 0, 1, MPI_INT, MPI_SUM, win);
    }
    MPI_Win_unlock_all(win);
    MPI_Win_free(&win);
}

static _Thread_local bool is_main_thread;

static void add_on_main_thread(void *in, void *inout, int *count, MPI_Datatype *type)
{
    CHECK(is_main_thread && *count == 1 && *type == MPI_INT);
    *(int *)inout += *(int *)in;
}

static void a_user_operation_stays_on_the_programs_thread(void)
{
    int sum;
    MPI_Op op;
    MPI_Request request;
    is_main_thread = true;
    MPI_Op_create(add_on_main_thread, true, &op);
    usleep(me * PAUSE_US / 4);
    MPI_Iallreduce(&me, &sum, 1, MPI_INT, op, WORLD, &request);
    usleep(PAUSE_US);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(sum == ranks * (ranks - 1) / 2);
    MPI_Op_free(&op);
}

/* In pairs, since the news of a larger barrier could pass the message by way of a third rank. */
static void a_freed_receive_is_unpacked_by_a_barrier(void)
{
    MPI_Comm pair;
    MPI_Comm_split(WORLD, me / 2, me, &pair);
    int partner = (me ^ 1) < ranks ? (me ^ 1) % 2 : 0;
    int spaced[3] = {0};
    MPI_Datatype type;
    MPI_Request request;
    MPI_Type_vector(2, 1, 2, MPI_INT, &type);
    MPI_Type_commit(&type);
    MPI_Irecv(spaced, 1, type, partner, 0, pair, &request);
    MPI_Request_free(&request);
    MPI_Type_free(&type);
    MPI_Barrier(pair);
    MPI_Ssend((int[]){1, 2}, 2, MPI_INT, partner, 0, pair);
    MPI_Barrier(pair);
    CHECK(spaced[0] == 1 && spaced[2] == 2);
    MPI_Comm_free(&pair);
}

/* The second send has no receive. */
static void finalizing_completes_freed_requests(void)
{
    const int bytes = 32 * MIB;
    char *out = patterned(bytes, me), *in = zeros(bytes), *expected = patterned(bytes, left);
    MPI_Request requests[3];
    MPI_Irecv(in, bytes, MPI_CHAR, left, 1, WORLD, &requests[0]);
    MPI_Isend(out, bytes, MPI_CHAR, right, 1, WORLD, &requests[1]);
    MPI_Isend(out, bytes, MPI_CHAR, right, 2, WORLD, &requests[2]);
    for (size_t i = 0; i < COUNT_OF(requests); i++)
        MPI_Request_free(&requests[i]);
    finish();
    free(out);
    CHECK(in[bytes - 1] == expected[bytes - 1] && memcmp(in, expected, bytes) == 0);
    free(in);
    free(expected);
}

int main(void)
{
    start();
    a_slow_sender_strands_no_passive_access();
    a_user_operation_stays_on_the_programs_thread();
    a_freed_receive_is_unpacked_by_a_barrier();
    finalizing_completes_freed_requests();
    return EXIT_SUCCESS;
}
