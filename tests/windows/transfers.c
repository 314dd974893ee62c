/* Puts and gets of every size and shape, under each kind of synchronization. */
#include "fixture.h"

enum {
    LARGE_BYTES = 2200000,  /* More than one of the reflex's chunks. */
    SCATTERED_INTS = 70000, /* More than one piece. */
};

static void fill(char *bytes, int count, int seed)
{
    for (int i = 0; i < count; i++)
        bytes[i] = (char)(i * 7 + i / 251 + seed);
}

static void blocks_between_fences(struct fixture *f)
{
    static const int sizes[] = {1, 8, 1500, 8100, 8192, 8193, 70000, LARGE_BYTES};
    static char sent[LARGE_BYTES];
    static char expected[LARGE_BYTES];
    static char fetched[LARGE_BYTES];
    MPI_Aint there = f->starts[f->next] + 3;
    MPI_Win_fence(MPI_MODE_NOPRECEDE, f->win);
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        int bytes = sizes[i];
        fill(sent, bytes, f->rank + bytes);
        fill(expected, bytes, f->previous + bytes);
        MPI_Put(sent, bytes, MPI_BYTE, f->next, there, bytes, MPI_BYTE, f->win);
        MPI_Put(sent, bytes, MPI_BYTE, MPI_PROC_NULL, 0, bytes, MPI_BYTE, f->win);
        MPI_Win_fence(0, f->win);
        CHECK(memcmp(f->memory + 3, expected, (size_t)bytes) == 0);
        CHECK(f->memory[2] == 0 && f->memory[3 + bytes] == 0);
        MPI_Get(fetched, bytes, MPI_BYTE, f->next, there, bytes, MPI_BYTE, f->win);
        MPI_Win_fence(0, f->win);
        CHECK(memcmp(fetched, sent, (size_t)bytes) == 0);
    }
}

/* Every third int here goes to places with no common stride there, last first, and comes back. */
static void scatter_ints(struct fixture *f, int count, int block)
{
    static int places[SCATTERED_INTS];
    static int sent[3 * SCATTERED_INTS];
    static int fetched[3 * SCATTERED_INTS];
    for (int i = 0; i < count / block; i++)
        places[i] = (count / block - i) * (block + 3) + i % 3;
    for (int i = 0; i < 3 * count; i++) {
        sent[i] = i + f->rank + block;
        fetched[i] = -1;
    }
    MPI_Datatype here;
    MPI_Datatype there;
    MPI_Type_vector(count, 1, 3, MPI_INT, &here);
    MPI_Type_create_indexed_block(count / block, block, places, MPI_INT, &there);
    MPI_Type_commit(&here);
    MPI_Type_commit(&there);
    MPI_Win_lock(MPI_LOCK_SHARED, f->next, 0, f->win);
    MPI_Put(sent, 1, here, f->next, f->starts[f->next], 1, there, f->win);
    MPI_Win_flush(f->next, f->win);
    MPI_Get(fetched, 1, here, f->next, f->starts[f->next], 1, there, f->win);
    MPI_Type_free(&here);
    MPI_Type_free(&there);
    MPI_Win_unlock(f->next, f->win);
    MPI_Barrier(f->comm);
    for (int i = 0; i < 3 * count; i++)
        CHECK(fetched[i] == (i % 3 ? -1 : sent[i]));
    for (int i = 0; i < count; i++)
        CHECK(((int *)f->memory)[places[i / block] + i % block] == 3 * i + f->previous + block);
    MPI_Barrier(f->comm);
}

static void derived_types_under_locks(struct fixture *f)
{
    scatter_ints(f, 10, 1);
    scatter_ints(f, 3000, 1);
    scatter_ints(f, SCATTERED_INTS, 5000);
}

static void requests_free_their_buffers(struct fixture *f)
{
    static char buffer[100000];
    static char expected[sizeof buffer];
    MPI_Aint there = f->starts[f->next];
    MPI_Request request;
    MPI_Win_lock_all(0, f->win);
    for (int bytes = 10; bytes <= (int)sizeof buffer; bytes *= 100) {
        fill(expected, bytes, bytes);
        fill(buffer, bytes, bytes);
        MPI_Rput(buffer, bytes, MPI_BYTE, f->next, there, bytes, MPI_BYTE, f->win, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        memset(buffer, 0, sizeof buffer);
        MPI_Win_flush_all(f->win);
        MPI_Rget(buffer, bytes, MPI_BYTE, f->next, there, bytes, MPI_BYTE, f->win, &request);
        for (int is_done = false; !is_done;)
            MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
        CHECK(memcmp(buffer, expected, (size_t)bytes) == 0);

        memset(buffer, 0, sizeof buffer);
        MPI_Get(buffer, bytes, MPI_BYTE, f->next, there, bytes, MPI_BYTE, f->win);
        MPI_Win_flush_local_all(f->win);
        CHECK(memcmp(buffer, expected, (size_t)bytes) == 0);
    }
    MPI_Win_unlock_all(f->win);
}

static MPI_Group group_of(struct fixture *f, int rank)
{
    MPI_Group all;
    MPI_Group one;
    MPI_Win_get_group(f->win, &all);
    MPI_Group_incl(all, 1, &rank, &one);
    MPI_Group_free(&all);
    return one;
}

/* An origin that ran ahead of its target's post would overwrite a value before it was checked. */
static void posts_hold_origins_back(struct fixture *f)
{
    MPI_Group origin = group_of(f, f->previous);
    MPI_Group target = group_of(f, f->next);
    for (int round = 1; round <= 30; round++) {
        int assertion = round % 10 == 0 ? MPI_MODE_NOCHECK : 0;
        CHECK(*(int *)f->memory == round - 1);
        MPI_Win_post(origin, assertion, f->win);
        if (assertion)
            MPI_Barrier(f->comm);
        MPI_Win_start(target, assertion, f->win);
        MPI_Put(&round, 1, MPI_INT, f->next, f->starts[f->next], 1, MPI_INT, f->win);
        MPI_Win_complete(f->win);
        if (round % 2)
            MPI_Win_wait(f->win);
        else
            for (int is_over = false; !is_over;)
                MPI_Win_test(f->win, &is_over);
        CHECK(*(int *)f->memory == round);
    }
    MPI_Group_free(&origin);
    MPI_Group_free(&target);
}

/* Writers add to two counters in separate steps, and readers never see them differ. */
static void locks_exclude(struct fixture *f)
{
    enum {
        ROUNDS = 20
    };
    for (int round = 0; round < 2 * ROUNDS; round++) {
        bool writes = (round + f->rank) % 2;
        int seen[2];
        if (!writes && round % 4 < 2)
            MPI_Win_lock_all(0, f->win);
        else
            MPI_Win_lock(writes ? MPI_LOCK_EXCLUSIVE : MPI_LOCK_SHARED, 0, 0, f->win);
        for (int i = 0; i < 2; i++) {
            MPI_Get(&seen[i], 1, MPI_INT, 0, f->starts[0] + 4 * i, 1, MPI_INT, f->win);
            MPI_Win_flush(0, f->win);
            seen[i]++;
            MPI_Put(&seen[i], writes, MPI_INT, 0, f->starts[0] + 4 * i, writes, MPI_INT, f->win);
            MPI_Win_flush(0, f->win);
        }
        if (!writes && round % 4 < 2)
            MPI_Win_unlock_all(f->win);
        else
            MPI_Win_unlock(0, f->win);
        CHECK(seen[0] == seen[1]);
    }
    MPI_Barrier(f->comm);
    CHECK(f->rank != 0 || *(int *)f->memory == ROUNDS * f->size);
}

static void a_get_follows_a_locally_complete_accumulate(struct fixture *f)
{
    MPI_Aint there = f->starts[f->next];
    MPI_Win_lock_all(0, f->win);
    for (int round = 0; round < 20; round++) {
        double value = round, seen = -1;
        MPI_Put(&value, 1, MPI_DOUBLE, f->next, there, 1, MPI_DOUBLE, f->win);
        MPI_Win_flush_local(f->next, f->win);
        MPI_Accumulate(&value, 1, MPI_DOUBLE, f->next, there, 1, MPI_DOUBLE, MPI_SUM, f->win);
        MPI_Win_flush_local(f->next, f->win);
        MPI_Get(&seen, 1, MPI_DOUBLE, f->next, there, 1, MPI_DOUBLE, f->win);
        MPI_Win_flush(f->next, f->win);
        CHECK(seen == 2 * value);
    }
    MPI_Win_unlock_all(f->win);
}

static void shared_parts_touch(void)
{
    struct fixture f = fixture_open(SHARED, 100);
    *f.memory = (char)(f.rank + 1);
    MPI_Win_fence(0, f.win);
    char *end = NULL;
    for (int rank = 0; rank < f.size; rank++) {
        MPI_Aint bytes;
        int unit;
        char *part;
        MPI_Win_shared_query(f.win, rank, &bytes, &unit, &part);
        CHECK(*part == rank + 1 && unit == 1 && (rank == 0 || part == end));
        end = part + bytes;
    }
    fixture_close(&f);

    f = fixture_open(SHARED, 0);
    MPI_Win_shared_query(f.win, 0, &(MPI_Aint){0}, &(int){0}, &end);
    CHECK(!end);
    fixture_close(&f);
}

/* Between hosts that part is not mapped, and another must not stand in for it. */
static void a_query_for_no_rank_tells_of_the_first_part(void)
{
    int rank;
    char *memory;
    MPI_Win win;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Win_allocate(10 + rank, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &win);
    MPI_Aint bytes;
    MPI_Win_shared_query(win, MPI_PROC_NULL, &bytes, &(int){0}, &memory);
    CHECK(bytes == 10 || (bytes == 0 && rank > 0));
    MPI_Win_free(&win);
}

int main(void)
{
    MPI_Init(NULL, NULL);
    on_every_kind(blocks_between_fences, LARGE_BYTES + 8);
    on_every_kind(derived_types_under_locks, 310000);
    on_every_kind(requests_free_their_buffers, 100000);
    on_every_kind(posts_hold_origins_back, 8);
    on_every_kind(locks_exclude, 8);
    on_every_kind(a_get_follows_a_locally_complete_accumulate, 8);
    shared_parts_touch();
    a_query_for_no_rank_tells_of_the_first_part();
    return MPI_Finalize();
}
