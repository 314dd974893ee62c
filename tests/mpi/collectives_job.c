/* Every collective in each of its three forms, in place and not, with plain and spaced types, on
 * communicators with one side and with two. Whole buffers are compared, holes included.
 * Ranks: 1 2 5 */
#include "job.h"

#include <stdbool.h>
#include <string.h>

enum {
    MOST_RANKS = 16,
    LONG_COUNT = 4500, /* Past the size at which messages wait for their receiver. */
    ROOM = 2 * MOST_RANKS * (LONG_COUNT + 4),
    UNTOUCHED = -7,
};

enum form {
    BLOCKING,
    NONBLOCKING,
    PERSISTENT,
    FORMS
};

/* One int, or the second of every two. */
static MPI_Datatype types[2];

static struct {
    MPI_Comm comm;
    int me;
    int members; /* On this side. */
    int peers;   /* Whom data goes to and comes from. */
    int side;
    int other_side;
    bool is_inter;

    enum form form;
    int count;
    bool in_place;
    int out_spacing;
    int in_spacing;
    int root;       /* As it is passed. */
    int root_index; /* On its own side. */
    bool is_root;
    bool meets_root;
    size_t used_bytes;
} trial;

static int out[ROOM], in[ROOM], wanted[ROOM], saved_out[ROOM], saved_in[ROOM];

#define OUT_TYPE types[trial.out_spacing]
#define IN_TYPE types[trial.in_spacing]

static void swap_with_saved(void)
{
    for (size_t i = 0; i < trial.used_bytes / sizeof(int); i++) {
        int old_out = out[i];
        int old_in = in[i];
        out[i] = saved_out[i];
        in[i] = saved_in[i];
        saved_out[i] = old_out;
        saved_in[i] = old_in;
    }
}

/* The request was made, and is first started, with other data in the buffers. */
static void start_twice(MPI_Request request)
{
    for (int turn = 0; turn < 2; turn++) {
        MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        if (turn == 0)
            swap_with_saved();
    }
    MPI_Request_free(&request);
}

#define RUN(Name, name, ...)                                                                       \
    do {                                                                                           \
        MPI_Request request;                                                                       \
        if (trial.form == BLOCKING) {                                                              \
            MPI_##Name(__VA_ARGS__, trial.comm);                                                   \
        } else if (trial.form == NONBLOCKING) {                                                    \
            MPI_I##name(__VA_ARGS__, trial.comm, &request);                                        \
            MPI_Wait(&request, MPI_STATUS_IGNORE);                                                 \
        } else {                                                                                   \
            swap_with_saved();                                                                     \
            MPI_##Name##_init(__VA_ARGS__, trial.comm, MPI_INFO_NULL, &request);                   \
            start_twice(request);                                                                  \
        }                                                                                          \
        compare(#Name);                                                                            \
    } while (0)

static void compare(const char *name)
{
    bool agree = memcmp(in, wanted, trial.used_bytes) == 0;
    if (!agree)
        fprintf(stderr, "%s: form %d, count %d, in place %d, spacing %d and %d, inter %d\n", name,
                trial.form, trial.count, trial.in_place, trial.out_spacing, trial.in_spacing,
                trial.is_inter);
    CHECK(agree);
}

static int *slot(int *buffer, int spacing, int index)
{
    return &buffer[spacing ? 2 * index + 1 : index];
}

static int value(int side, int from, int index)
{
    return (int)((unsigned)(side * 100 + from + 1) * 2654435761U + (unsigned)index * 40503U);
}

static void put(int *buffer, int at, int count, int side, int from, int first)
{
    for (int i = 0; i < count; i++)
        *slot(buffer, buffer == out ? trial.out_spacing : trial.in_spacing, at + i) =
            value(side, from, first + i);
}

/* What this rank gives. In place it lies in the receive buffer, and stays unless overwritten. */
static void give(int at, int at_in_place, int count, int first)
{
    put(trial.in_place ? in : out, trial.in_place ? at_in_place : at, count, trial.side, trial.me,
        first);
    if (trial.in_place)
        put(wanted, at_in_place, count, trial.side, trial.me, first);
}

static void expect(int at, int count, int from, int first)
{
    put(wanted, at, count, trial.other_side, from, first);
}

static const void *source(void)
{
    return trial.in_place ? MPI_IN_PLACE : out;
}

/* Varying blocks lie in reverse order, with gaps, and some are empty. */
static int counts[MOST_RANKS], places[MOST_RANKS];

static int count_for(bool varies, int key)
{
    return !varies ? trial.count : key % 3 == 1 ? 0 : trial.count + key % 3;
}

static void lay_out(bool varies, int key)
{
    for (int peer = 0; peer < trial.peers; peer++) {
        counts[peer] = count_for(varies, key + peer);
        places[peer] = varies ? (trial.peers - 1 - peer) * (trial.count + 3) : peer * trial.count;
    }
}

static void broadcast(bool varies)
{
    (void)varies;
    if (trial.is_root) {
        put(in, 0, trial.count, trial.side, trial.me, 0);
        put(wanted, 0, trial.count, trial.side, trial.me, 0);
    } else if (trial.meets_root) {
        expect(0, trial.count, trial.root_index, 0);
    }
    RUN(Bcast, bcast, in, trial.count, IN_TYPE, trial.root);
}

static void gather(bool varies)
{
    int mine = count_for(varies, trial.me);
    lay_out(varies, 0);
    trial.in_place &= trial.is_root;
    give(0, places[trial.me], mine, 0);
    for (int peer = 0; peer < trial.peers && trial.is_root; peer++)
        expect(places[peer], counts[peer], peer, 0);
    if (varies)
        RUN(Gatherv, gatherv, source(), mine, OUT_TYPE, in, counts, places, IN_TYPE, trial.root);
    else
        RUN(Gather, gather, source(), mine, OUT_TYPE, in, trial.count, IN_TYPE, trial.root);
}

static void scatter(bool varies)
{
    int mine = count_for(varies, trial.me);
    lay_out(varies, 0);
    void *to = trial.in_place && trial.is_root ? MPI_IN_PLACE : in;
    for (int peer = 0; peer < trial.peers; peer++)
        put(out, places[peer], counts[peer], trial.side, trial.me, peer);
    if (trial.meets_root && to == in)
        expect(0, mine, trial.root_index, trial.me);
    if (varies)
        RUN(Scatterv, scatterv, out, counts, places, OUT_TYPE, to, mine, IN_TYPE, trial.root);
    else
        RUN(Scatter, scatter, out, trial.count, OUT_TYPE, to, mine, IN_TYPE, trial.root);
}

static void allgather(bool varies)
{
    int mine = count_for(varies, trial.me);
    lay_out(varies, 0);
    give(0, places[trial.me], mine, 0);
    for (int peer = 0; peer < trial.peers; peer++)
        expect(places[peer], counts[peer], peer, 0);
    if (varies)
        RUN(Allgatherv, allgatherv, source(), mine, OUT_TYPE, in, counts, places, IN_TYPE);
    else
        RUN(Allgather, allgather, source(), mine, OUT_TYPE, in, trial.count, IN_TYPE);
}

static void prepare_all_to_all(bool varies)
{
    lay_out(varies, trial.me);
    for (int peer = 0; peer < trial.peers; peer++) {
        give(places[peer], places[peer], counts[peer], peer);
        expect(places[peer], counts[peer], peer, trial.me);
    }
}

static void all_to_all(bool varies)
{
    prepare_all_to_all(varies);
    if (varies)
        RUN(Alltoallv, alltoallv, source(), counts, places, OUT_TYPE, in, counts, places, IN_TYPE);
    else
        RUN(Alltoall, alltoall, source(), trial.count, OUT_TYPE, in, trial.count, IN_TYPE);
}

static void all_to_all_with_types(bool varies)
{
    int out_places[MOST_RANKS], in_places[MOST_RANKS];
    MPI_Datatype out_types[MOST_RANKS], in_types[MOST_RANKS];
    prepare_all_to_all(varies);
    for (int peer = 0; peer < trial.peers; peer++) {
        out_places[peer] = places[peer] * (int)sizeof(int) * (1 + trial.out_spacing);
        in_places[peer] = places[peer] * (int)sizeof(int) * (1 + trial.in_spacing);
        out_types[peer] = OUT_TYPE;
        in_types[peer] = IN_TYPE;
    }
    RUN(Alltoallw, alltoallw, source(), counts, out_places, out_types, in, counts, in_places,
        in_types);
}

/* An int stands for the map x -> ax + b in 16 bits. Composing two does not commute. */
static int compose(int lower, int upper)
{
    unsigned a = (unsigned)lower >> 16 | 1;
    unsigned b = (unsigned)upper >> 16 | 1;
    return (int)(a * b << 16 | ((a * (unsigned)upper + (unsigned)lower) & 0xffff));
}

static void compose_all(void *lower, void *upper, int *count, MPI_Datatype *type)
{
    int spacing = *type == types[1];
    for (int i = 0; i < *count; i++)
        *slot(upper, spacing, i) = compose(*slot(lower, spacing, i), *slot(upper, spacing, i));
}

static MPI_Op composition;

/* A reduction has one type, so the trial's other spacing chooses the operation. */
static MPI_Op prepare_reduction(int given, int first, int count, int givers)
{
    bool composes = trial.out_spacing || trial.in_spacing;
    trial.out_spacing = trial.in_spacing;
    give(0, 0, given, 0);
    for (int i = 0; i < count && givers > 0; i++) {
        int result = value(trial.other_side, 0, first + i);
        for (int from = 1; from < givers; from++) {
            int next = value(trial.other_side, from, first + i);
            result = composes ? compose(result, next) : result ^ next;
        }
        *slot(wanted, trial.in_spacing, i) = result;
    }
    return composes ? composition : MPI_BXOR;
}

static void reduce(bool to_all)
{
    trial.in_place &= to_all || trial.is_root;
    MPI_Op op =
        prepare_reduction(trial.count, 0, trial.count, to_all || trial.is_root ? trial.peers : 0);
    if (to_all)
        RUN(Allreduce, allreduce, source(), in, trial.count, IN_TYPE, op);
    else
        RUN(Reduce, reduce, source(), in, trial.count, IN_TYPE, op, trial.root);
}

static void scan(bool inclusive)
{
    if (trial.is_inter)
        return;
    MPI_Op op = prepare_reduction(trial.count, 0, trial.count, trial.me + inclusive);
    if (inclusive)
        RUN(Scan, scan, source(), in, trial.count, IN_TYPE, op);
    else
        RUN(Exscan, exscan, source(), in, trial.count, IN_TYPE, op);
}

/* Both sides must give vectors of the same length. */
static void reduce_scatter(bool varies)
{
    int each = trial.is_inter ? trial.count / MOST_RANKS * trial.peers + trial.peers : trial.count;
    int first = 0;
    for (int member = 0; member < trial.members; member++)
        counts[member] = each;
    if (varies && trial.members > 1) {
        counts[trial.members - 1] += counts[0];
        counts[0] = 0;
    }
    for (int member = 0; member < trial.me; member++)
        first += counts[member];
    MPI_Op op = prepare_reduction(each * trial.members, first, counts[trial.me], trial.peers);
    if (varies)
        RUN(Reduce_scatter, reduce_scatter, source(), in, counts, IN_TYPE, op);
    else
        RUN(Reduce_scatter_block, reduce_scatter_block, source(), in, each, IN_TYPE, op);
}

static void choose_root(int number)
{
    bool is_roots_side = !trial.is_inter || number % 2 == trial.side;
    trial.root_index = number / 2 % (is_roots_side ? trial.members : trial.peers);
    trial.is_root = is_roots_side && trial.root_index == trial.me;
    trial.meets_root = !trial.is_inter || !is_roots_side;
    trial.root = trial.meets_root ? trial.root_index : trial.is_root ? MPI_ROOT : MPI_PROC_NULL;
}

static void try_one(void (*collective)(bool), int number, int count)
{
    trial.form = (enum form)(number % FORMS);
    trial.count = count;
    trial.in_spacing = number / FORMS & 1;
    trial.out_spacing = number / FORMS >> 1 & 1;
    trial.in_place = number / FORMS >> 3 & 1;
    choose_root(number + number / 8);
    size_t used = 2 * (size_t)ranks * (size_t)(count + ranks + 3);
    trial.used_bytes = used * sizeof(int);
    for (size_t i = 0; i < used; i++)
        out[i] = in[i] = wanted[i] = UNTOUCHED;
    collective(number / FORMS >> 2 & 1);
}

static void try_all(MPI_Comm comm, int side)
{
    void (*const collectives[])(bool) = {broadcast,      gather,     scatter,
                                         allgather,      reduce,     scan,
                                         reduce_scatter, all_to_all, all_to_all_with_types};
    int is_inter;
    MPI_Comm_test_inter(comm, &is_inter);
    MPI_Comm_rank(comm, &trial.me);
    MPI_Comm_size(comm, &trial.members);
    (is_inter ? MPI_Comm_remote_size : MPI_Comm_size)(comm, &trial.peers);
    trial.comm = comm;
    trial.is_inter = is_inter;
    trial.side = side;
    trial.other_side = is_inter ? !side : side;

    for (size_t i = 0; i < COUNT_OF(collectives); i++) {
        for (int number = 0; number < FORMS * (is_inter ? 8 : 16); number++) {
            try_one(collectives[i], number, 3);
            if (number % 5 < 2)
                try_one(collectives[i], number, number % 5 ? LONG_COUNT : 0);
        }
    }
}

/* Rank 0 enters last, and only after it has seen that nobody can have left. */
static void a_barrier_holds_everybody(MPI_Comm comm)
{
    MPI_Request request;
    int done = 0;
    if (me == ranks - 1 && me > 0) {
        MPI_Ibarrier(comm, &request);
        for (int i = 0; i < 100; i++)
            MPI_Test(&request, &done, MPI_STATUS_IGNORE);
        CHECK(!done);
        MPI_Send(NULL, 0, MPI_INT, 0, 0, WORLD);
    } else {
        if (me == 0 && ranks > 1)
            MPI_Recv(NULL, 0, MPI_INT, ranks - 1, 0, WORLD, MPI_STATUS_IGNORE);
        MPI_Ibarrier(comm, &request);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Barrier(comm);
}

static void a_pending_call_keeps_what_it_uses(void)
{
    MPI_Comm comm;
    MPI_Datatype type;
    MPI_Op op;
    MPI_Request request;
    int mine = value(0, me, 0);
    int result;
    int expected = value(0, 0, 0);
    for (int from = 1; from < ranks; from++)
        expected = compose(expected, value(0, from, 0));

    MPI_Comm_dup(WORLD, &comm);
    MPI_Type_contiguous(1, MPI_INT, &type);
    MPI_Type_commit(&type);
    MPI_Op_create(compose_all, false, &op);
    MPI_Iallreduce(&mine, &result, 1, type, op, comm, &request);
    MPI_Op_free(&op);
    MPI_Type_free(&type);
    MPI_Comm_free(&comm);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(result == expected);
}

static void bad_arguments_are_refused(void)
{
    MPI_Comm comm = WORLD;
    MPI_Datatype loose;
    MPI_Type_contiguous(2, MPI_INT, &loose);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    lay_out(false, 0);
    counts[0] = -1;
    CHECK_FAILS(MPI_ERR_ROOT, MPI_Bcast(in, 1, MPI_INT, ranks, comm));
    CHECK_FAILS(MPI_ERR_ROOT, MPI_Bcast(in, 1, MPI_INT, MPI_ROOT, comm));
    CHECK_FAILS(MPI_ERR_BUFFER, MPI_Bcast(NULL, 1, MPI_INT, 0, comm));
    CHECK_FAILS(MPI_ERR_COUNT, MPI_Bcast(in, -1, MPI_INT, 0, comm));
    CHECK_FAILS(MPI_ERR_TYPE, MPI_Bcast(in, 1, loose, 0, comm));
    CHECK_FAILS(MPI_ERR_BUFFER, MPI_Allreduce(in, in, 1, MPI_INT, MPI_SUM, comm));
    CHECK_FAILS(MPI_ERR_BUFFER, MPI_Allreduce(in, MPI_IN_PLACE, 1, MPI_INT, MPI_SUM, comm));
    CHECK_FAILS(MPI_ERR_OP, MPI_Allreduce(out, in, 1, MPI_DOUBLE, MPI_BAND, comm));
    CHECK_FAILS(MPI_ERR_OP, MPI_Allreduce(out, in, 1, MPI_INT, MPI_REPLACE, comm));
    CHECK_FAILS(MPI_ERR_OP, MPI_Allreduce(out, in, 1, MPI_INT, MPI_OP_NULL, comm));
    CHECK_FAILS(MPI_ERR_TYPE, MPI_Alltoall(out, 1, MPI_DATATYPE_NULL, in, 1, MPI_INT, comm));
    CHECK_FAILS(MPI_ERR_TRUNCATE, MPI_Allgather(out, 2, MPI_INT, in, 1, MPI_INT, comm));
    CHECK_FAILS(MPI_ERR_COUNT, MPI_Allgatherv(out, 0, MPI_INT, in, counts, places, MPI_INT, comm));
    CHECK_FAILS(MPI_ERR_BUFFER, MPI_Exscan(in, in, 1, MPI_INT, MPI_SUM, comm));
    CHECK_FAILS(MPI_ERR_BUFFER, MPI_Allgather(&in[me], 1, MPI_INT, in, 1, MPI_INT, comm));
    CHECK_FAILS(MPI_ERR_BUFFER, MPI_Scatter(in, 1, MPI_INT, &in[me], 1, MPI_INT, me, comm));
    counts[0] = counts[me] = 1;
    CHECK_FAILS(MPI_ERR_BUFFER,
                MPI_Alltoallv(in, counts, places, MPI_INT, in, counts, places, MPI_INT, comm));
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_ARE_FATAL);
    MPI_Type_free(&loose);
}

static void persistent_calls_start_in_any_order(void)
{
    int value, sum;
    MPI_Request requests[3];
    MPI_Bcast_init(&value, 1, MPI_INT, 0, WORLD, MPI_INFO_NULL, &requests[0]);
    MPI_Barrier_init(WORLD, MPI_INFO_NULL, &requests[1]);
    MPI_Allreduce_init(&me, &sum, 1, MPI_INT, MPI_SUM, WORLD, MPI_INFO_NULL, &requests[2]);
    for (int round = 0; round < 4; round++) {
        value = sum = me == 0 ? round : -1;
        for (int i = 0; i < 3; i++) {
            if (i == me % 3)
                MPI_Barrier(WORLD);
            MPI_Start(&requests[(i + me + round) % 3]);
        }
        MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
        CHECK(value == round && sum == ranks * (ranks - 1) / 2);
    }
    for (int i = 0; i < 3; i++)
        MPI_Request_free(&requests[i]);
}

static void spare_room_keeps_its_contents(void)
{
    int in[4] = {-1, -2, -3, -4};
    MPI_Gatherv(&me, 1, MPI_INT, in, (int[]){2}, (int[]){0}, types[1], 0, MPI_COMM_SELF);
    CHECK(in[0] == -1 && in[1] == me && in[2] == -3 && in[3] == -4);
}

static void a_truncation_goes_to_the_handler(void)
{
    int values[2] = {0};
    MPI_Comm pair;
    MPI_Request request;
    MPI_Comm_split(WORLD, me / 2, me, &pair);
    MPI_Comm_set_errhandler(pair, MPI_ERRORS_RETURN);
    int expected = me % 2 ? MPI_ERR_TRUNCATE : MPI_SUCCESS;
    CHECK_FAILS(expected, MPI_Bcast(values, 2 - me % 2, MPI_INT, 0, pair));
    MPI_Ibcast(values, 2 - me % 2, MPI_INT, 0, pair, &request);
    CHECK_FAILS(expected, MPI_Wait(&request, MPI_STATUS_IGNORE));
    CHECK(MPI_Barrier(pair) == MPI_SUCCESS);
    MPI_Comm_free(&pair);
}

static void nonblocking_calls_may_pass_blocking_ones(void)
{
    int sum = 0;
    int value = me;
    MPI_Request request;
    if (me % 2 == 0)
        MPI_Bcast(&value, 1, MPI_INT, 0, WORLD);
    MPI_Iallreduce(&me, &sum, 1, MPI_INT, MPI_SUM, WORLD, &request);
    if (me % 2 != 0)
        MPI_Bcast(&value, 1, MPI_INT, 0, WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(value == 0 && sum == ranks * (ranks - 1) / 2);
}

int main(void)
{
    start();
    CHECK(ranks <= MOST_RANKS);
    MPI_Datatype second;
    MPI_Type_create_indexed_block(1, 1, (int[]){1}, MPI_INT, &second);
    MPI_Type_create_resized(second, 0, 2 * sizeof(int), &types[1]);
    MPI_Type_commit(&types[1]);
    MPI_Type_free(&second);
    types[0] = MPI_INT;
    MPI_Op_create(compose_all, false, &composition);

    try_all(WORLD, 0);
    a_barrier_holds_everybody(WORLD);
    a_pending_call_keeps_what_it_uses();
    persistent_calls_start_in_any_order();
    nonblocking_calls_may_pass_blocking_ones();
    spare_room_keeps_its_contents();
    a_truncation_goes_to_the_handler();
    bad_arguments_are_refused();
    if (ranks > 1) {
        int boundary = (ranks + 2) / 3;
        int side = me >= boundary;
        MPI_Comm half, both;
        MPI_Comm_split(WORLD, side, -me, &half);
        MPI_Intercomm_create(half, 0, WORLD, side ? boundary - 1 : ranks - 1, 1, &both);
        try_all(both, side);
        a_barrier_holds_everybody(both);
        MPI_Comm_free(&both);
        MPI_Comm_free(&half);
    }
    MPI_Op_free(&composition);
    MPI_Type_free(&types[1]);
    return finish();
}
