/* The instructions of an 8-byte send, of its receive, and of a test that finds nothing. */
#include "../counting.h"
#include "api.h"

static long sent, received, wrong;
static MPI_Request pending;

static void send_next(void)
{
    sent++;
    MPI_Send(&sent, 1, MPI_LONG, 1 - me, 0, MPI_COMM_WORLD);
}

static void receive_next(void)
{
    static long value;
    MPI_Recv(&value, 1, MPI_LONG, 1 - me, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    wrong += value != ++received;
}

static void test_in_vain(void)
{
    static int is_complete;
    MPI_Test(&pending, &is_complete, MPI_STATUS_IGNORE);
    wrong += is_complete;
}

static void count(const struct options *options)
{
    (void)options;
    start(2);
    count_exchange("send", send_next, "receive", receive_next);
    long last = 0;
    MPI_Irecv(&last, 1, MPI_LONG, 1 - me, 0, MPI_COMM_WORLD, &pending);
    count_alone("poll", test_in_vain);
    send_next();
    MPI_Wait(&pending, MPI_STATUS_IGNORE);
    require(wrong == 0 && last == received + 1, "a value arrived wrong");
    finish();
}

int main(int argc, char **argv)
{
    static const struct bench_case cases[] = {{"count", count}, {NULL, NULL}};
    return run_case(cases, argc, argv);
}
