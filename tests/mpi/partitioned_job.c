/* Partitioned messages, each rank sending to its right. Ranks: 1 3 */
#include "job.h"

#include <stdbool.h>

#define NO_INFO MPI_INFO_NULL

static void await_partition(MPI_Request request, int partition)
{
    for (int arrived = false; !arrived;)
        MPI_Parrived(request, partition, &arrived);
}

static void free_both(MPI_Request requests[2])
{
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
}

/* An int followed by a gap of `stride - 1` of them. */
static MPI_Datatype spaced_int(int stride)
{
    MPI_Datatype type;
    MPI_Type_create_resized(MPI_INT, 0, stride * (MPI_Aint)sizeof(int), &type);
    MPI_Type_commit(&type);
    return type;
}

static void exchange(int count, int out_partitions, int out_stride, int in_partitions,
                     int in_stride)
{
    int *out = zeros((size_t)count * (size_t)out_stride * sizeof(int));
    int *in = zeros((size_t)count * (size_t)in_stride * sizeof(int));
    MPI_Datatype out_type = spaced_int(out_stride);
    MPI_Datatype in_type = spaced_int(in_stride);
    int out_each = count / out_partitions;
    int in_each = count / in_partitions;
    MPI_Request requests[2];
    MPI_Psend_init(out, out_partitions, out_each, out_type, right, 7, WORLD, NO_INFO, &requests[0]);
    MPI_Precv_init(in, in_partitions, in_each, in_type, left, 7, WORLD, NO_INFO, &requests[1]);
    MPI_Type_free(&out_type);
    MPI_Type_free(&in_type);

    for (int round = 1; round <= 3; round++) {
        MPI_Startall(2, requests);
        for (int partition = out_partitions - 1; partition >= 0; partition--) {
            for (int i = partition * out_each; i < (partition + 1) * out_each; i++)
                out[(size_t)i * (size_t)out_stride] = i * round + me;
            MPI_Pready(partition, requests[0]);
        }
        for (int i = 0; i < count; i++) {
            const int *item = &in[(size_t)i * (size_t)in_stride];
            if (i % in_each == 0)
                await_partition(requests[1], i / in_each);
            CHECK(item[0] == i * round + left && (in_stride == 1 || item[1] == 0));
        }
        MPI_Status statuses[2];
        MPI_Waitall(2, requests, statuses);
        CHECK(statuses[1].MPI_SOURCE == left && statuses[1].MPI_TAG == 7);
        CHECK(count_of(&statuses[1], MPI_INT) == count);
    }
    free_both(requests);
    free(out);
    free(in);
}

static void test_the_two_sides_may_divide_differently(void)
{
    exchange(0, 3, 1, 2, 1);
    exchange(64, 8, 1, 4, 1);
    exchange(33 * 17 * 100, 33, 1, 17, 1);
    exchange(33 * 17 * 100, 17, 2, 33, 3);
    exchange(50000, 50000, 1, 5, 2);
}

static void test_a_partition_arrives_while_others_are_not_ready(void)
{
    const size_t bytes = 20000;
    char *out = zeros(3 * bytes);
    fill(out, bytes, (size_t)me + 1);
    fill(out + bytes, bytes, (size_t)me);
    char *in = zeros(3 * bytes);
    MPI_Request requests[2];
    MPI_Psend_init(out, 3, (MPI_Count)bytes, MPI_BYTE, right, 0, WORLD, NO_INFO, &requests[0]);
    MPI_Precv_init(in, 3, (MPI_Count)bytes, MPI_BYTE, left, 0, WORLD, NO_INFO, &requests[1]);
    MPI_Startall(2, requests);
    MPI_Pready(1, requests[0]);
    await_partition(requests[1], 1);
    CHECK(is_filled(in + bytes, bytes, (size_t)left));
    int flag;
    MPI_Parrived(requests[1], 0, &flag);
    CHECK(!flag);
    MPI_Test(&requests[0], &flag, MPI_STATUS_IGNORE);
    CHECK(!flag);
    meet();
    MPI_Pready_list(2, (int[]){2, 0}, requests[0]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    CHECK(is_filled(in, bytes, (size_t)left + 1) && is_zero(in + 2 * bytes, bytes));
    free_both(requests);
    free(out);
    free(in);
}

/* The receiver never looks at its request until the sender has finished. */
static void test_a_receive_that_started_first_moves_during_other_calls(void)
{
    char *out = patterned(MIB, me);
    char *in = zeros(MIB);
    MPI_Request requests[2];
    MPI_Precv_init(in, 1, MIB, MPI_BYTE, left, 0, WORLD, NO_INFO, &requests[1]);
    MPI_Start(&requests[1]);
    meet();
    MPI_Psend_init(out, 4, MIB / 4, MPI_BYTE, right, 0, WORLD, NO_INFO, &requests[0]);
    MPI_Start(&requests[0]);
    MPI_Pready_range(0, 3, requests[0]);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    meet();
    MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
    CHECK(is_filled(in, MIB, (size_t)left));
    free_both(requests);
    free(out);
    free(in);
}

static void test_requests_pair_up_in_the_order_of_making_even_if_freed(void)
{
    int out[3] = {10, 11, 12};
    int in[3] = {0};
    MPI_Request sends[3];
    MPI_Request receives[3];
    for (int i = 0; i < 3; i++)
        MPI_Precv_init(&in[i], 1, 1, MPI_INT, left, 0, WORLD, NO_INFO, &receives[i]);
    MPI_Request_free(&receives[0]);
    meet();
    for (int i = 0; i < 3; i++)
        MPI_Psend_init(&out[i], 1, 1, MPI_INT, right, 0, WORLD, NO_INFO, &sends[i]);
    MPI_Request_free(&sends[0]);
    for (int i = 2; i > 0; i--) {
        MPI_Start(&sends[i]);
        MPI_Pready(0, sends[i]);
    }
    int plain = 0;
    MPI_Sendrecv(&me, 1, MPI_INT, right, 0, &plain, 1, MPI_INT, left, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Startall(2, &receives[1]);
    MPI_Waitall(3, receives, MPI_STATUSES_IGNORE);
    MPI_Waitall(3, sends, MPI_STATUSES_IGNORE);
    CHECK(plain == left && in[0] == 0 && in[1] == 11 && in[2] == 12);
    free_both(&sends[1]);
    free_both(&receives[1]);
}

static void test_no_peer_and_no_partitions(void)
{
    int value = 1;
    MPI_Request requests[2];
    MPI_Status statuses[2];
    MPI_Psend_init(&value, 1, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, NO_INFO, &requests[0]);
    MPI_Precv_init(&value, 1, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, NO_INFO, &requests[1]);
    MPI_Startall(2, requests);
    MPI_Pready(0, requests[0]);
    await_partition(requests[1], 0);
    MPI_Waitall(2, requests, statuses);
    CHECK(statuses[1].MPI_SOURCE == MPI_PROC_NULL);
    free_both(requests);
    await_partition(MPI_REQUEST_NULL, 0);

    MPI_Psend_init(NULL, 0, 1, MPI_INT, right, 0, WORLD, NO_INFO, &requests[0]);
    MPI_Precv_init(NULL, 0, 1, MPI_INT, left, 0, WORLD, NO_INFO, &requests[1]);
    MPI_Startall(2, requests);
    MPI_Waitall(2, requests, statuses);
    CHECK(statuses[1].MPI_SOURCE == left && count_of(&statuses[1], MPI_INT) == 0);
    free_both(requests);
}

static void test_misuse_is_refused(void)
{
    int out[4] = {1, 2, 3, 4};
    int in[4] = {0};
    int flag;
    MPI_Request requests[2];
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    CHECK_FAILS(MPI_ERR_COUNT,
                MPI_Psend_init(out, 4, INT64_MAX / 2, MPI_INT, right, 0, WORLD, NO_INFO, requests));
    CHECK_FAILS(MPI_ERR_RANK,
                MPI_Precv_init(in, 1, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, NO_INFO, requests));
    MPI_Psend_init(out, 4, 1, MPI_INT, right, 0, WORLD, NO_INFO, &requests[0]);
    MPI_Precv_init(in, 3, 1, MPI_INT, left, 0, WORLD, NO_INFO, &requests[1]);
    CHECK_FAILS(MPI_ERR_REQUEST, MPI_Pready(0, requests[0]));
    MPI_Startall(2, requests);
    CHECK_FAILS(MPI_ERR_REQUEST, MPI_Pready(0, requests[1]));
    CHECK_FAILS(MPI_ERR_REQUEST, MPI_Parrived(requests[0], 0, &flag));
    CHECK_FAILS(MPI_ERR_REQUEST, MPI_Cancel(&requests[1]));
    CHECK_FAILS(MPI_ERR_ARG, MPI_Parrived(requests[1], 3, &flag));
    CHECK_FAILS(MPI_ERR_ARG, MPI_Pready_range(0, 4, requests[0]));
    CHECK_FAILS(MPI_ERR_ARG, MPI_Pready_list(2, (int[]){0, -1}, requests[0]));
    CHECK(MPI_Pready_range(0, 3, requests[0]) == MPI_SUCCESS);
    CHECK_FAILS(MPI_ERR_ARG, MPI_Pready(2, requests[0]));
    CHECK_FAILS(MPI_ERR_TRUNCATE, MPI_Wait(&requests[1], MPI_STATUS_IGNORE));
    CHECK(in[2] == 3 && in[3] == 0);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    free_both(requests);
}

int main(void)
{
    start();
    test_a_receive_that_started_first_moves_during_other_calls();
    test_the_two_sides_may_divide_differently();
    test_a_partition_arrives_while_others_are_not_ready();
    test_requests_pair_up_in_the_order_of_making_even_if_freed();
    test_no_peer_and_no_partitions();
    test_misuse_is_refused();
    return finish();
}
