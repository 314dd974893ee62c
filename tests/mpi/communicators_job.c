/* Groups, and every way to make a communicator. Each new one must carry messages to the right
 * processes, apart from all others.
 * Ranks: 1 2 7 */
#include "job.h"

#include <limits.h>

enum {
    MOST_RANKS = 64
};

static MPI_Group everyone;

static int world_rank(MPI_Group group, int rank)
{
    int result;
    MPI_Group_translate_ranks(group, 1, &rank, everyone, &result);
    return result;
}

/* Checks the members, and frees the group. */
static void check_group(MPI_Group group, const int *expected, int count)
{
    int size;
    MPI_Group_size(group, &size);
    CHECK(size == count);
    for (int i = 0; i < size; i++)
        CHECK(world_rank(group, i) == expected[i]);
    MPI_Group_free(&group);
    CHECK(group == MPI_GROUP_NULL);
}

/* Checks whom a send reaches, and frees the communicator. */
static void check_peers(MPI_Comm comm, const int *expected, int count)
{
    int is_inter, value, rank;
    MPI_Group group;
    MPI_Comm_test_inter(comm, &is_inter);
    (is_inter ? MPI_Comm_remote_group : MPI_Comm_group)(comm, &group);
    check_group(group, expected, count);
    MPI_Comm_rank(comm, &rank);
    CHECK(is_inter || expected[rank] == me);

    MPI_Request decoy;
    MPI_Irecv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 77, WORLD, &decoy);
    for (int i = 0; i < count; i++)
        MPI_Send(&me, 1, MPI_INT, i, 77, comm);
    for (int i = 0; i < count; i++) {
        MPI_Status status;
        MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &status);
        CHECK(value == expected[status.MPI_SOURCE]);
    }
    MPI_Cancel(&decoy);
    MPI_Wait(&decoy, MPI_STATUS_IGNORE);
    MPI_Comm_free(&comm);
    CHECK(comm == MPI_COMM_NULL);
}

/* Appends the world's ranks from `first` on, by `step`. Returns the new length. */
static int list(int *members, int length, int first, int step)
{
    for (int rank = first; rank >= 0 && rank < ranks; rank += step)
        members[length++] = rank;
    return length;
}

static int compare(MPI_Comm a, MPI_Comm b)
{
    int result;
    MPI_Comm_compare(a, b, &result);
    return result;
}

static void groups_are_ordered_sets(void)
{
    int members[MOST_RANKS] = {0}, result;
    int even_range[1][3] = {{0, ranks - 1, 2}}, downwards[1][3] = {{ranks - 1, 0, -1}};
    MPI_Group evens, odds, reversed, made;
    MPI_Group_range_incl(everyone, 1, even_range, &evens);
    MPI_Group_range_excl(everyone, 1, even_range, &odds);
    MPI_Group_range_incl(everyone, 1, downwards, &reversed);
    MPI_Group_rank(odds, &result);
    CHECK(result == (me % 2 ? me / 2 : MPI_UNDEFINED));
    MPI_Group_compare(everyone, reversed, &result);
    CHECK(result == (ranks > 1 ? MPI_SIMILAR : MPI_IDENT));
    MPI_Group_compare(evens, odds, &result);
    CHECK(result == MPI_UNEQUAL);

    MPI_Group_union(odds, everyone, &made);
    check_group(made, members, list(members, list(members, 0, 1, 2), 0, 2));
    MPI_Group_intersection(reversed, evens, &made);
    check_group(made, members, list(members, 0, (ranks - 1) / 2 * 2, -2));
    MPI_Group_difference(everyone, evens, &made);
    check_group(made, members, list(members, 0, 1, 2));
    MPI_Group_excl(everyone, 1, (int[]){0}, &made);
    check_group(made, members, list(members, 0, 1, 1));
    MPI_Group_intersection(evens, odds, &made);
    CHECK(made == MPI_GROUP_EMPTY);
    check_group(evens, members, list(members, 0, 0, 2));
    check_group(odds, members, list(members, 0, 1, 2));
    check_group(reversed, members, list(members, 0, ranks - 1, -1));
}

static void duplicates_are_congruent(MPI_Comm comm, const int *peers, int count)
{
    MPI_Comm copies[3];
    MPI_Request requests[2];
    MPI_Comm_idup(comm, &copies[0], &requests[0]);
    MPI_Comm_dup(comm, &copies[1]);
    MPI_Comm_idup(comm, &copies[2], &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i < 3; i++) {
        CHECK(compare(comm, copies[i]) == MPI_CONGRUENT && compare(comm, comm) == MPI_IDENT);
        check_peers(copies[i], peers, count);
    }
}

static void splits_order_by_key_then_rank(void)
{
    int members[MOST_RANKS] = {0};
    MPI_Comm comm;
    MPI_Comm_split(WORLD, me % 3, 0, &comm);
    check_peers(comm, members, list(members, 0, me % 3, 3));
    MPI_Comm_split(WORLD, INT_MAX, me % 2 ? INT_MIN : INT_MAX, &comm);
    CHECK(compare(comm, WORLD) == (ranks > 1 ? MPI_SIMILAR : MPI_CONGRUENT));
    check_peers(comm, members, list(members, list(members, 0, 1, 2), 0, 2));
    MPI_Comm_split(WORLD, me == 0 ? MPI_UNDEFINED : 0, 0, &comm);
    CHECK((comm == MPI_COMM_NULL) == (me == 0));
    if (me > 0)
        check_peers(comm, members, list(members, 0, 1, 1));

    int size;
    MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, -me, MPI_INFO_NULL, &comm);
    MPI_Comm_size(comm, &size);
    const char *transport = getenv("SINEW_TRANSPORT");
    if (transport)
        CHECK(size == (strcmp(transport, "auto") == 0 ? ranks : 1));
    MPI_Comm_disconnect(&comm);
}

static void groups_become_communicators(void)
{
    int members[MOST_RANKS] = {0};
    int count = list(members, 0, me % 2, 2);
    MPI_Group group;
    MPI_Comm comm;
    MPI_Group_incl(everyone, count, members, &group);
    MPI_Comm_create(WORLD, group, &comm);
    check_peers(comm, members, count);
    for (int i = 0; i <= me % 2; i++) {
        MPI_Comm_create_group(WORLD, group, 5, &comm);
        check_peers(comm, members, count);
    }
    MPI_Group_free(&group);
    MPI_Comm_create(WORLD, MPI_GROUP_EMPTY, &comm);
    CHECK(comm == MPI_COMM_NULL);
}

static void intercommunicators_join_two_sides(void)
{
    int members[MOST_RANKS] = {0}, other_side = 1 - me % 2, size;
    MPI_Comm half, inter, made;
    MPI_Comm_split(WORLD, me % 2, 0, &half);
    MPI_Intercomm_create(half, 0, me < 2 ? WORLD : MPI_COMM_NULL, other_side, 3, &inter);
    MPI_Comm_free(&half);
    MPI_Comm_remote_size(inter, &size);
    CHECK(size == list(members, 0, other_side, 2));
    duplicates_are_congruent(inter, members, size);

    for (int low = 0; low < 2; low++) {
        MPI_Intercomm_merge(inter, me % 2 != low, &made);
        check_peers(made, members, list(members, list(members, 0, low, 2), 1 - low, 2));
    }
    MPI_Comm_split(inter, me / 2, 0, &made);
    CHECK((made == MPI_COMM_NULL) == ((me ^ 1) >= ranks));
    if (made != MPI_COMM_NULL)
        check_peers(made, (int[]){me ^ 1}, 1);

    MPI_Group leader;
    MPI_Group_incl(everyone, 1, (int[]){me % 2}, &leader);
    MPI_Comm_create(inter, leader, &made);
    MPI_Group_free(&leader);
    CHECK((made == MPI_COMM_NULL) == (me >= 2));
    if (me < 2)
        check_peers(made, &other_side, 1);
    check_peers(inter, members, list(members, 0, other_side, 2));
}

static void a_receive_outlives_its_communicator(void)
{
    MPI_Comm comm;
    MPI_Request request;
    MPI_Status status;
    MPI_Comm_split(WORLD, 0, -me, &comm);
    MPI_Irecv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, 0, comm, &request);
    MPI_Send(NULL, 0, MPI_INT, ranks - 1 - right, 0, comm);
    MPI_Comm_free(&comm);
    MPI_Wait(&request, &status);
    CHECK(status.MPI_SOURCE == ranks - 1 - left);
}

static void there_may_be_many(void)
{
    static MPI_Comm comms[10000];
    for (size_t i = 0; i < COUNT_OF(comms); i++)
        MPI_Comm_dup(MPI_COMM_SELF, &comms[i]);
    for (size_t i = 0; i < COUNT_OF(comms); i++)
        check_peers(comms[i], &me, 1);
}

int main(void)
{
    start();
    CHECK(ranks <= MOST_RANKS);
    MPI_Comm_group(WORLD, &everyone);
    int members[MOST_RANKS] = {0};
    groups_are_ordered_sets();
    duplicates_are_congruent(WORLD, members, list(members, 0, 0, 1));
    splits_order_by_key_then_rank();
    groups_become_communicators();
    if (ranks > 1)
        intercommunicators_join_two_sides();
    a_receive_outlives_its_communicator();
    if (me == 0)
        there_may_be_many();
    MPI_Group_free(&everyone);
    return finish();
}
