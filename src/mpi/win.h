/* Windows, as MPI names them: the engine's window, and the epochs that are open on it. */
#pragma once

#include "core/window.h"
#include "mpi/checks.h"

#include <stdlib.h>

/* What allows this rank to access a target. */
enum permit {
    PERMIT_NONE,
    PERMIT_SHARED_LOCK,
    PERMIT_EXCLUSIVE_LOCK,
    PERMIT_UNCHECKED_LOCK,
    PERMIT_UNCHECKED_START,
    PERMIT_START, /* The target's post is awaited at the first access. */
};

enum fence_state {
    FENCE_CLOSED,
    FENCE_OPEN, /* It opens an epoch only if an access follows. */
    FENCE_USED,
};

/* Threads may access and flush at once, and lock different targets. The program orders the rest. */
struct win {
    struct object object; /* Each request holds a reference. */
    struct window window;
    bool is_closed;
    struct comm *comm; /* A duplicate. */
    struct info *hints;

    /* The predefined attributes point to these. */
    MPI_Aint size;
    int unit;
    int flavor;
    int model;

    _Atomic unsigned char *permits; /* By target: an enum permit. */
    _Atomic int lock_count;
    bool has_locked_all;
    _Atomic enum fence_state fence;
    int *started; /* The targets, from MPI_Win_start to MPI_Win_complete; or NULL. */
    int started_count;
    int *posted;      /* The origins of the last MPI_Win_post; or NULL. */
    int posted_count; /* -1 outside an exposure epoch. */
};

static inline void win_release(struct win *win)
{
    if (object_release(&win->object))
        free(win);
}

/* Fails if an epoch is open, other than one of fences that has had no access. */
int win_check_idle(const struct win *win);

int win_await_permit(struct win *win, int target);

/* Returns when the target may be accessed, or fails if no epoch allows that. */
ALWAYS_INLINE int win_check_permit(struct win *win, int target)
{
    enum permit permit = atomic_load_explicit(&win->permits[target], memory_order_relaxed);
    if (permit != PERMIT_NONE ? permit != PERMIT_START : win->fence == FENCE_USED)
        return MPI_SUCCESS;
    return win_await_permit(win, target);
}

/* Fails if a target has found an access to be outside its attached memory. */
int win_check_strays(struct win *win);

window_arithmetic win_combine;
