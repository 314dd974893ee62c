/* Accumulates are atomic and ordered, whichever mixture of routes carries them. */
#include "fixture.h"

#include <pthread.h>

enum {
    ROUNDS = 10,
    MANY = 40000, /* Doubles: more than one piece. */
    THREADS = 3,
};

/* All ranks add to rank 0's elements at once, with calls both short and long. */
#define DEFINE_CONTEST(name, type, datatype, offset)                                               \
    static void name(struct fixture *f)                                                            \
    {                                                                                              \
        enum {                                                                                     \
            LONG = 700                                                                             \
        };                                                                                         \
        type ones[LONG];                                                                           \
        for (int i = 0; i < LONG; i++)                                                             \
            ones[i] = 1;                                                                           \
        MPI_Aint there = f->starts[0] + (offset);                                                  \
        type last = 0;                                                                             \
        MPI_Win_lock_all(0, f->win);                                                               \
        for (int round = 0; round < ROUNDS; round++) {                                             \
            type seen;                                                                             \
            MPI_Accumulate(ones, LONG, datatype, 0, there, LONG, datatype, MPI_SUM, f->win);       \
            MPI_Fetch_and_op(ones, &seen, datatype, 0, there, MPI_SUM, f->win);                    \
            MPI_Win_flush(0, f->win);                                                              \
            CHECK(seen > last);                                                                    \
            last = seen;                                                                           \
            MPI_Accumulate(ones, 1, datatype, 0, there, 1, datatype, MPI_SUM, f->win);             \
        }                                                                                          \
        MPI_Win_unlock_all(f->win);                                                                \
        MPI_Barrier(f->comm);                                                                      \
        memcpy(ones, f->memory + (offset), sizeof ones);                                           \
        for (int i = 0; i < LONG && f->rank == 0; i++)                                             \
            CHECK(ones[i] == (i ? 1 : 3) * ROUNDS * f->size);                                      \
    }

DEFINE_CONTEST(longs_add_up, long, MPI_LONG, 0)
DEFINE_CONTEST(floats_add_up, float, MPI_FLOAT, 4)
DEFINE_CONTEST(doubles_add_up, double, MPI_DOUBLE, 8)
DEFINE_CONTEST(shorts_add_up, short, MPI_SHORT, 2)
DEFINE_CONTEST(misaligned_ints_add_up, int, MPI_INT, 1)

/* A long call is a request, and the short ones after it must not pass it as atomics. */
static void order_is_kept(struct fixture *f)
{
    static long values[MANY];
    MPI_Aint there = f->starts[f->next];
    MPI_Win_lock(MPI_LOCK_SHARED, f->next, 0, f->win);
    for (int count = 1; count <= MANY; count *= 200) {
        long three = 3;
        long seen[2];
        values[0] = count;
        MPI_Accumulate(&three, 1, MPI_LONG, f->next, there, 1, MPI_LONG, MPI_BXOR, f->win);
        MPI_Accumulate(values, count, MPI_LONG, f->next, there, count, MPI_LONG, MPI_REPLACE,
                       f->win);
        MPI_Fetch_and_op(&three, &seen[0], MPI_LONG, f->next, there, MPI_SUM, f->win);
        MPI_Accumulate(&three, 1, MPI_LONG, f->next, there, 1, MPI_LONG, MPI_PROD, f->win);
        MPI_Fetch_and_op(NULL, &seen[1], MPI_LONG, f->next, there, MPI_NO_OP, f->win);
        MPI_Win_flush(f->next, f->win);
        CHECK(seen[0] == count && seen[1] == 3 * (count + 3));
    }
    MPI_Win_unlock(f->next, f->win);
}

static void derived_types_combine(struct fixture *f)
{
    static double operands[MANY];
    static double earlier[3 * MANY];
    double *mine = (double *)f->memory;
    for (int i = 0; i < MANY; i++) {
        operands[i] = i;
        mine[2 * i] = MANY - i;
        earlier[3 * i] = -1;
    }
    MPI_Datatype every_second;
    MPI_Datatype every_third;
    MPI_Type_vector(MANY, 1, 2, MPI_DOUBLE, &every_second);
    MPI_Type_vector(MANY, 1, 3, MPI_DOUBLE, &every_third);
    MPI_Type_commit(&every_second);
    MPI_Type_commit(&every_third);
    MPI_Win_fence(0, f->win);
    MPI_Get_accumulate(operands, MANY, MPI_DOUBLE, earlier, 1, every_third, f->next,
                       f->starts[f->next], 1, every_second, MPI_MAX, f->win);
    MPI_Win_fence(0, f->win);
    for (int i = 0; i < MANY; i++) {
        CHECK(earlier[3 * i] == MANY - i);
        CHECK(mine[2 * i] == (i > MANY - i ? i : MANY - i) && mine[2 * i + 1] == 0);
    }
    MPI_Type_free(&every_second);
    MPI_Type_free(&every_third);
}

static void pairs_with_gaps_combine(struct fixture *f)
{
    struct pair {
        short value;
        int rank;
    } offered[2] = {{(short)(f->rank + 1), f->rank}, {(short)(100 - f->rank), f->rank}};
    f->memory[sizeof(short)] = 'g';
    MPI_Win_fence(0, f->win);
    MPI_Accumulate(offered, 2, MPI_SHORT_INT, 0, f->starts[0], 2, MPI_SHORT_INT, MPI_MAXLOC,
                   f->win);
    MPI_Win_fence(0, f->win);
    const struct pair *best = (const struct pair *)f->memory;
    CHECK(f->memory[sizeof(short)] == 'g');
    CHECK(f->rank != 0 || (best[0].value == f->size && best[0].rank == f->size - 1 &&
                           best[1].value == 100 && best[1].rank == 0));
}

static void one_swap_wins(struct fixture *f)
{
    long wide[] = {f->rank + 1, 0, -1};
    signed char narrow[] = {(signed char)(f->rank + 1), 0, -1};
    MPI_Win_fence(0, f->win);
    MPI_Compare_and_swap(wide, wide + 1, wide + 2, MPI_LONG, 0, f->starts[0], f->win);
    MPI_Compare_and_swap(narrow, narrow + 1, narrow + 2, MPI_SIGNED_CHAR, 0, f->starts[0] + 9,
                         f->win);
    MPI_Win_fence(0, f->win);
    int winners[] = {wide[2] == 0 ? f->rank + 1 : 0, narrow[2] == 0 ? f->rank + 1 : 0};
    MPI_Allreduce(MPI_IN_PLACE, winners, 2, MPI_INT, MPI_SUM, f->comm);
    CHECK(wide[2] == 0 || wide[2] == winners[0]);
    CHECK(narrow[2] == 0 || narrow[2] == winners[1]);
    CHECK(f->rank != 0 || (*(long *)f->memory == winners[0] && f->memory[9] == winners[1]));
}

static void *add_from_thread(void *argument)
{
    struct fixture *f = argument;
    for (int round = 0; round < ROUNDS; round++) {
        double one = 1;
        double seen = -1;
        MPI_Request request;
        MPI_Rget_accumulate(&one, 1, MPI_DOUBLE, &seen, 1, MPI_DOUBLE, 0, f->starts[0], 1,
                            MPI_DOUBLE, MPI_SUM, f->win, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        CHECK(seen >= 2 * round);
        MPI_Accumulate(&one, 1, MPI_DOUBLE, 0, f->starts[0], 1, MPI_DOUBLE, MPI_SUM, f->win);
        MPI_Win_flush(0, f->win);
    }
    return NULL;
}

static void threads_add_up(struct fixture *f)
{
    pthread_t threads[THREADS];
    MPI_Win_lock_all(0, f->win);
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, add_from_thread, f);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    MPI_Win_unlock_all(f->win);
    MPI_Barrier(f->comm);
    CHECK(f->rank != 0 || *(double *)f->memory == 2 * ROUNDS * THREADS * f->size);
}

int main(void)
{
    static void (*const tests[])(struct fixture *) = {
        longs_add_up,           floats_add_up,           doubles_add_up, shorts_add_up,
        misaligned_ints_add_up, pairs_with_gaps_combine, one_swap_wins,  threads_add_up};
    int provided;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
    for (size_t i = 0; i < sizeof tests / sizeof *tests; i++)
        on_every_kind(tests[i], 8192);
    on_every_kind(order_is_kept, MANY * sizeof(long));
    on_every_kind(derived_types_combine, 2 * MANY * sizeof(double));
    return MPI_Finalize();
}
