/* Rank 0 makes no call until the others have locked it, used its memory, and told it so there. */
#include "fixture.h"

#include <time.h>

enum {
    ROUNDS = 100,
    BLOCK_BYTES = 100000,
};

static void target_never_calls(struct fixture *f)
{
    static char block[BLOCK_BYTES];
    if (f->rank == 0) {
        while (((volatile long *)f->memory)[1] < f->size - 1)
            nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
        CHECK(*(volatile long *)f->memory == ROUNDS * (f->size - 1));
        return;
    }
    long one = 1;
    long seen;
    MPI_Aint there = f->starts[0];
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, f->win);
    for (long round = 0; round < ROUNDS; round++) {
        MPI_Fetch_and_op(&one, &seen, MPI_LONG, 0, there, MPI_SUM, f->win);
        MPI_Put(&round, 1, MPI_LONG, 0, there + 16, 1, MPI_LONG, f->win);
        MPI_Win_flush(0, f->win);
        CHECK(seen % ROUNDS == round);
        MPI_Get(&seen, 1, MPI_LONG, 0, there + 16, 1, MPI_LONG, f->win);
        MPI_Win_flush_local(0, f->win);
        CHECK(seen == round);
    }
    memset(block, f->rank, sizeof block);
    MPI_Put(block, BLOCK_BYTES, MPI_BYTE, 0, there + 16, BLOCK_BYTES, MPI_BYTE, f->win);
    MPI_Win_flush(0, f->win);
    memset(block, 0, sizeof block);
    MPI_Get(block, BLOCK_BYTES, MPI_BYTE, 0, there + 16, BLOCK_BYTES, MPI_BYTE, f->win);
    MPI_Win_unlock(0, f->win);
    CHECK(block[0] == f->rank && block[BLOCK_BYTES - 1] == f->rank);

    MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, f->win);
    MPI_Accumulate(&one, 1, MPI_LONG, 0, there + 8, 1, MPI_LONG, MPI_SUM, f->win);
    MPI_Win_unlock(0, f->win);
}

int main(void)
{
    MPI_Init(NULL, NULL);
    on_every_kind(target_never_calls, 16 + BLOCK_BYTES);
    return MPI_Finalize();
}
