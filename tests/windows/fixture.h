/* What the window programs share: each runs its checks on every kind of window. */
#pragma once

#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum kind {
    ALLOCATED,
    CREATED,
    CREATED_ON_ALLOC_MEM,
    DYNAMIC,
    SHARED,
    KINDS
};

struct fixture {
    enum kind kind;
    MPI_Comm comm;
    int rank;
    int size;
    int next;
    int previous;
    MPI_Win win;
    char *memory;
    MPI_Aint *starts; /* By rank: the displacement of its memory. */
};

static enum kind current_kind;

#define CHECK(condition) check_that(condition, #condition, __LINE__)

static inline void check_that(bool holds, const char *condition, int line)
{
    if (holds)
        return;
    fprintf(stderr, "line %d, window kind %d: not true: %s\n", line, current_kind, condition);
    MPI_Abort(MPI_COMM_WORLD, 1);
    abort();
}

/* The ranks are in reverse order, and each has a little more zeroed memory than the one before. */
static inline struct fixture fixture_open(enum kind kind, MPI_Aint bytes)
{
    struct fixture f = {.kind = current_kind = kind};
    MPI_Comm_rank(MPI_COMM_WORLD, &f.rank);
    if (kind == SHARED)
        MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, -f.rank, MPI_INFO_NULL, &f.comm);
    else
        MPI_Comm_split(MPI_COMM_WORLD, 0, -f.rank, &f.comm);
    MPI_Comm_rank(f.comm, &f.rank);
    MPI_Comm_size(f.comm, &f.size);
    f.next = (f.rank + 1) % f.size;
    f.previous = (f.rank + f.size - 1) % f.size;
    bytes += f.rank * 4160;

    MPI_Aint start = 0;
    if (kind == CREATED_ON_ALLOC_MEM)
        MPI_Alloc_mem(bytes, MPI_INFO_NULL, &f.memory);
    else if (kind == CREATED || kind == DYNAMIC)
        f.memory = malloc((size_t)bytes);
    if (kind == ALLOCATED) {
        MPI_Win_allocate(bytes, 1, MPI_INFO_NULL, f.comm, &f.memory, &f.win);
    } else if (kind == SHARED) {
        MPI_Win_allocate_shared(bytes, 1, MPI_INFO_NULL, f.comm, &f.memory, &f.win);
    } else if (kind == DYNAMIC) {
        MPI_Win_create_dynamic(MPI_INFO_NULL, f.comm, &f.win);
        MPI_Win_attach(f.win, f.memory, bytes);
        MPI_Get_address(f.memory, &start);
    } else {
        MPI_Win_create(f.memory, bytes, 1, MPI_INFO_NULL, f.comm, &f.win);
    }
    memset(f.memory, 0, (size_t)bytes);
    f.starts = calloc((size_t)f.size, sizeof *f.starts);
    MPI_Allgather(&start, 1, MPI_AINT, f.starts, 1, MPI_AINT, f.comm);
    return f;
}

static inline void fixture_close(struct fixture *f)
{
    MPI_Win_free(&f->win);
    CHECK(f->win == MPI_WIN_NULL);
    if (f->kind == CREATED_ON_ALLOC_MEM)
        MPI_Free_mem(f->memory);
    else if (f->kind == CREATED || f->kind == DYNAMIC)
        free(f->memory);
    free(f->starts);
    MPI_Comm_free(&f->comm);
}

static inline void on_every_kind(void (*test)(struct fixture *f), MPI_Aint bytes)
{
    for (enum kind kind = 0; kind < KINDS; kind++) {
        struct fixture f = fixture_open(kind, bytes);
        test(&f);
        fixture_close(&f);
    }
}
