/* Each misuse of a window gives its error class, and leaves the window usable. */
#include "fixture.h"

#include <stdint.h>

#define FAILS(error_class, call) CHECK(class_of(call) == (error_class))

static int class_of(int code)
{
    int error_class;
    MPI_Error_class(code, &error_class);
    return error_class;
}

static void epochs_are_checked(struct fixture *f)
{
    int word = 0;
    MPI_Win win = f->win;
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    FAILS(MPI_ERR_RMA_SYNC, MPI_Put(&word, 1, MPI_INT, 0, f->starts[0], 1, MPI_INT, win));
    FAILS(MPI_ERR_RMA_SYNC, MPI_Win_unlock(0, win));
    FAILS(MPI_ERR_RMA_SYNC, MPI_Win_unlock_all(win));
    FAILS(MPI_ERR_RMA_SYNC, MPI_Win_flush(0, win));
    FAILS(MPI_ERR_RMA_SYNC, MPI_Win_complete(win));
    FAILS(MPI_ERR_RMA_SYNC, MPI_Win_wait(win));
    FAILS(MPI_ERR_LOCKTYPE, MPI_Win_lock(7, 0, 0, win));
    FAILS(MPI_ERR_RANK, MPI_Win_lock(MPI_LOCK_SHARED, f->size, 0, win));
    FAILS(MPI_ERR_ASSERT, MPI_Win_fence(1, win));
    MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, win);
    FAILS(MPI_ERR_RMA_SYNC, MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, win));
    FAILS(MPI_ERR_RMA_SYNC, MPI_Win_lock_all(0, win));
    FAILS(MPI_ERR_RMA_SYNC, MPI_Win_fence(0, win));
    FAILS(MPI_ERR_RMA_SYNC, MPI_Win_start(MPI_GROUP_EMPTY, 0, win));
    FAILS(MPI_ERR_RMA_SYNC, MPI_Win_free(&win));
    FAILS(MPI_SUCCESS, MPI_Win_unlock(0, win));
}

static void arguments_are_checked(struct fixture *f)
{
    int words[2] = {0};
    MPI_Win win = f->win;
    MPI_Aint there = f->starts[0];
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    MPI_Win_lock_all(0, win);
    FAILS(MPI_ERR_RANK, MPI_Get(words, 1, MPI_INT, f->size, there, 1, MPI_INT, win));
    FAILS(MPI_ERR_BUFFER, MPI_Get(NULL, 1, MPI_INT, 0, there, 1, MPI_INT, win));
    FAILS(MPI_ERR_TRUNCATE, MPI_Get(words, 1, MPI_INT, 0, there, 2, MPI_INT, win));
    FAILS(MPI_ERR_TRUNCATE, MPI_Put(words, 2, MPI_INT, 0, there, 1, MPI_INT, win));
    FAILS(MPI_ERR_TYPE, MPI_Accumulate(words, 1, MPI_INT, 0, there, 1, MPI_FLOAT, MPI_SUM, win));
    FAILS(MPI_ERR_OP, MPI_Accumulate(words, 1, MPI_FLOAT, 0, there, 1, MPI_FLOAT, MPI_BOR, win));
    FAILS(MPI_SUCCESS, MPI_Accumulate(words, 0, MPI_BYTE, 0, there, 0, MPI_BYTE, MPI_SUM, win));
    FAILS(MPI_ERR_TYPE, MPI_Compare_and_swap(words, words, words + 1, MPI_FLOAT, 0, there, win));
    if (f->kind != DYNAMIC) {
        FAILS(MPI_ERR_RMA_RANGE, MPI_Put(words, 2, MPI_INT, 0, 1, 2, MPI_INT, win));
        FAILS(MPI_ERR_RMA_RANGE, MPI_Put(words, 1, MPI_INT, 0, INT64_MAX, 1, MPI_INT, win));
        FAILS(MPI_ERR_DISP, MPI_Put(words, 1, MPI_INT, 0, -1, 1, MPI_INT, win));
        FAILS(MPI_ERR_RMA_FLAVOR, MPI_Win_attach(win, words, sizeof words));
    }
    FAILS(MPI_SUCCESS, MPI_Get(words, 2, MPI_INT, 0, there, 2, MPI_INT, win));
    FAILS(MPI_SUCCESS, MPI_Win_unlock_all(win));
}

/* Only the target knows its attachments, so the call that completes the access fails. */
static void strays_touch_nothing(void)
{
    static char block[20000];
    struct fixture f = fixture_open(DYNAMIC, 8);
    MPI_Win_set_errhandler(f.win, MPI_ERRORS_RETURN);
    FAILS(MPI_ERR_RMA_ATTACH, MPI_Win_attach(f.win, f.memory + 4, 8));
    FAILS(MPI_ERR_BASE, MPI_Win_detach(f.win, f.memory + 4));
    memset(block, 1, sizeof block);
    MPI_Win_lock_all(0, f.win);
    for (int bytes = 9; bytes < (int)sizeof block; bytes *= 2000) {
        MPI_Put(block, bytes, MPI_BYTE, 0, f.starts[0], bytes, MPI_BYTE, f.win);
        FAILS(MPI_ERR_RMA_RANGE, MPI_Win_flush(0, f.win));
        MPI_Get(block, bytes, MPI_BYTE, 0, f.starts[0], bytes, MPI_BYTE, f.win);
        FAILS(MPI_ERR_RMA_RANGE, MPI_Win_flush(0, f.win));
    }
    FAILS(MPI_SUCCESS, MPI_Win_unlock_all(f.win));
    MPI_Barrier(f.comm);
    CHECK(f.memory[0] == 0 && block[0] == 1);
    FAILS(MPI_SUCCESS, MPI_Win_detach(f.win, f.memory));
    fixture_close(&f);
}

static void one_ranks_failure_is_everyones(void)
{
    int rank;
    void *memory;
    MPI_Win win;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Aint bytes = rank == 0 ? INT64_MAX : 8;
    FAILS(MPI_ERR_NO_MEM, MPI_Win_allocate(bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &win));
    FAILS(MPI_ERR_RMA_SHARED,
          MPI_Win_allocate_shared(bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &win));
    FAILS(MPI_ERR_SIZE, MPI_Win_create(&rank, -1, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win));
    FAILS(MPI_ERR_DISP, MPI_Win_create(&rank, 4, 0, MPI_INFO_NULL, MPI_COMM_WORLD, &win));
    FAILS(MPI_ERR_NO_MEM, MPI_Alloc_mem(INT64_MAX, MPI_INFO_NULL, &memory));
    FAILS(MPI_ERR_BASE, MPI_Free_mem(&rank));
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
}

int main(void)
{
    MPI_Init(NULL, NULL);
    one_ranks_failure_is_everyones();
    on_every_kind(epochs_are_checked, 8);
    on_every_kind(arguments_are_checked, 8);
    strays_touch_nothing();
    return MPI_Finalize();
}
