/* The synchronization of windows: which epochs may open and close, and what each completes. */
#include "mpi/win.h"

#include "mpi/request.h"

#include "calls/window.h"
#include "coll/coll.h"

static int check_assertion(int assertion, int allowed)
{
    return assertion & ~allowed
               ? fail(MPI_ERR_ASSERT, "assert is %d, which this call does not take", assertion)
               : MPI_SUCCESS;
}

static int check_no_active_access(const struct win *win)
{
    if (win->started)
        return fail(MPI_ERR_RMA_SYNC, "an access epoch is open; end it with MPI_Win_complete");
    if (win->fence == FENCE_USED)
        return fail(MPI_ERR_RMA_SYNC, "accesses are under way; end them with MPI_Win_fence");
    return MPI_SUCCESS;
}

static int check_no_lock(const struct win *win)
{
    return win->lock_count ? fail(MPI_ERR_RMA_SYNC, "the window is locked; unlock it first")
                           : MPI_SUCCESS;
}

static int check_not_posted(const struct win *win)
{
    return win->posted_count >= 0
               ? fail(MPI_ERR_RMA_SYNC, "an exposure epoch is open; end it with MPI_Win_wait")
               : MPI_SUCCESS;
}

int win_check_idle(const struct win *win)
{
    TRY(check_no_lock(win));
    TRY(check_no_active_access(win));
    return check_not_posted(win);
}

int win_check_strays(struct win *win)
{
    int target = window_take_stray(&win->window);
    return LIKELY(target < 0)
               ? MPI_SUCCESS
               : fail(MPI_ERR_RMA_RANGE,
                      "an access fell outside the memory that rank %d has attached", target);
}

static void explain_post(const struct win *win, int target)
{
    hang_say_rank(win->comm->peers[target]);
    hang_say(" to call MPI_Win_post on ");
    hang_say_window(&win->window);
}

int win_await_permit(struct win *win, int target)
{
    struct window *window = &win->window;
    if (win->permits[target] == PERMIT_START) {
        if (!window_has_post(window, target))
            WINDOW_WAIT_FOR(window, window_has_post(window, target), explain_post(win, target));
        return MPI_SUCCESS;
    }
    if (win->fence == FENCE_CLOSED)
        return fail(MPI_ERR_RMA_SYNC,
                    "no epoch is open on rank %d; call MPI_Win_fence, _start or _lock first",
                    target);
    win->fence = FENCE_USED;
    return MPI_SUCCESS;
}

int mpi_win_fence(int assertion, struct win *win)
{
    TRY(check_assertion(assertion, MPI_MODE_NOSTORE | MPI_MODE_NOPUT | MPI_MODE_NOPRECEDE |
                                       MPI_MODE_NOSUCCEED));
    TRY(check_no_lock(win));
    TRY(check_not_posted(win));
    if (win->started)
        return check_no_active_access(win);
    window_flush(&win->window, WINDOW_ALL_MEMBERS);
    coll_barrier(win->comm->local);
    requests_deliver_orphans();
    win->fence = assertion & MPI_MODE_NOSUCCEED ? FENCE_CLOSED : FENCE_OPEN;
    return win_check_strays(win);
}

/* The group's members as ranks of the window. The caller frees the array. */
static int translate(const struct win *win, const struct group *group, int **ranks)
{
    *ranks = allocate((size_t)group->size + 1, sizeof **ranks);
    for (int i = 0; i < group->size; i++) {
        (*ranks)[i] = comm_rank_of(win->comm, group->job_ranks[i]);
        if ((*ranks)[i] < 0) {
            free(*ranks);
            return fail(MPI_ERR_GROUP, "rank %d of the group is not in the window", i);
        }
    }
    return MPI_SUCCESS;
}

int mpi_win_post(struct group *group, int assertion, struct win *win)
{
    int *origins;
    TRY(check_assertion(assertion, MPI_MODE_NOCHECK | MPI_MODE_NOSTORE | MPI_MODE_NOPUT));
    TRY(check_not_posted(win));
    TRY(translate(win, group, &origins));
    for (int i = 0; i < group->size && !(assertion & MPI_MODE_NOCHECK); i++)
        window_post(&win->window, origins[i]);
    free(win->posted);
    win->posted = origins;
    win->posted_count = group->size;
    return MPI_SUCCESS;
}

int mpi_win_start(struct group *group, int assertion, struct win *win)
{
    int *targets;
    TRY(check_assertion(assertion, MPI_MODE_NOCHECK));
    TRY(check_no_lock(win));
    TRY(check_no_active_access(win));
    TRY(translate(win, group, &targets));
    for (int i = 0; i < group->size; i++)
        win->permits[targets[i]] =
            assertion & MPI_MODE_NOCHECK ? PERMIT_UNCHECKED_START : PERMIT_START;
    win->started = targets;
    win->started_count = group->size;
    win->fence = FENCE_CLOSED;
    return MPI_SUCCESS;
}

int mpi_win_complete(struct win *win)
{
    if (!win->started)
        return fail(MPI_ERR_RMA_SYNC, "no access epoch is open; call MPI_Win_start first");
    window_flush(&win->window, WINDOW_ALL_MEMBERS);
    for (int i = 0; i < win->started_count; i++) {
        int target = win->started[i];
        win_check_permit(win, target); /* Or the target would count this in its last epoch. */
        window_complete(&win->window, target, win->permits[target] == PERMIT_START);
        win->permits[target] = PERMIT_NONE;
    }
    free(win->started);
    win->started = NULL;
    return win_check_strays(win);
}

static int check_posted(const struct win *win)
{
    return win->posted_count < 0
               ? fail(MPI_ERR_RMA_SYNC, "no exposure epoch is open; call MPI_Win_post first")
               : MPI_SUCCESS;
}

/* Completions are only counted, so it is not known whose have come. */
static void explain_completions(const struct win *win)
{
    for (int i = 0; i < win->posted_count; i++)
        hang_gather_rank(win->comm->peers[win->posted[i]]);
    hang_say("%d more of ", win->posted_count - window_completions(&win->window));
    hang_say_ranks("");
    hang_say(" to call MPI_Win_complete on ");
    hang_say_window(&win->window);
}

int mpi_win_wait(struct win *win)
{
    TRY(check_posted(win));
    WINDOW_WAIT_FOR(&win->window, window_collect_completions(&win->window, win->posted_count),
                    explain_completions(win));
    win->posted_count = -1;
    return MPI_SUCCESS;
}

int mpi_win_test(struct win *win, int *flag)
{
    TRY(check_posted(win));
    *flag = window_collect_completions(&win->window, win->posted_count);
    if (*flag)
        win->posted_count = -1;
    else
        WAIT_TESTED_FOR(explain_completions(win));
    return MPI_SUCCESS;
}

static void acquire(struct win *win, int target, enum permit permit)
{
    if (permit != PERMIT_UNCHECKED_LOCK)
        window_lock(&win->window, target, permit == PERMIT_EXCLUSIVE_LOCK);
    atomic_store_explicit(&win->permits[target], permit, memory_order_relaxed);
}

static void release(struct win *win, int target)
{
    enum permit permit = win->permits[target];
    atomic_store_explicit(&win->permits[target], PERMIT_NONE, memory_order_relaxed);
    if (permit != PERMIT_UNCHECKED_LOCK)
        window_unlock(&win->window, target, permit == PERMIT_EXCLUSIVE_LOCK);
}

static int begin_passive_epoch(struct win *win, int assertion)
{
    TRY(check_assertion(assertion, MPI_MODE_NOCHECK));
    TRY(check_no_active_access(win));
    atomic_store_explicit(&win->fence, FENCE_CLOSED, memory_order_relaxed);
    win->lock_count++;
    return MPI_SUCCESS;
}

int mpi_win_lock(int lock_type, int rank, int assertion, struct win *win)
{
    if (lock_type != MPI_LOCK_SHARED && lock_type != MPI_LOCK_EXCLUSIVE)
        return fail(MPI_ERR_LOCKTYPE, "lock_type is %d, not MPI_LOCK_SHARED or MPI_LOCK_EXCLUSIVE",
                    lock_type);
    TRY(check_destination("rank", rank, win->comm));
    if (rank != MPI_PROC_NULL && win->permits[rank] != PERMIT_NONE)
        return fail(MPI_ERR_RMA_SYNC, "an epoch is already open on rank %d", rank);
    TRY(begin_passive_epoch(win, assertion));
    enum permit permit = lock_type == MPI_LOCK_SHARED ? PERMIT_SHARED_LOCK : PERMIT_EXCLUSIVE_LOCK;
    if (rank != MPI_PROC_NULL)
        acquire(win, rank, assertion ? PERMIT_UNCHECKED_LOCK : permit);
    return MPI_SUCCESS;
}

/* In order of rank, or two of these could deadlock behind two writers. */
int mpi_win_lock_all(int assertion, struct win *win)
{
    TRY(check_no_lock(win));
    TRY(begin_passive_epoch(win, assertion));
    win->has_locked_all = true;
    for (int rank = 0; rank < win->window.size; rank++)
        acquire(win, rank, assertion ? PERMIT_UNCHECKED_LOCK : PERMIT_SHARED_LOCK);
    return MPI_SUCCESS;
}

static int check_locked(const struct win *win, int target)
{
    if (UNLIKELY(win->lock_count == 0))
        return fail(MPI_ERR_RMA_SYNC, "the window is not locked; call MPI_Win_lock first");
    if (target >= 0 && win->permits[target] == PERMIT_NONE)
        return fail(MPI_ERR_RMA_SYNC, "rank %d is not locked; call MPI_Win_lock first", target);
    return MPI_SUCCESS;
}

static int flush(struct win *win, int target, void (*how)(struct window *window, int member))
{
    TRY(check_locked(win, target));
    how(&win->window, target);
    return win_check_strays(win);
}

static int flush_one(struct win *win, int rank, void (*how)(struct window *window, int member))
{
    TRY(check_destination("rank", rank, win->comm));
    return rank == MPI_PROC_NULL ? MPI_SUCCESS : flush(win, rank, how);
}

int mpi_win_unlock(int rank, struct win *win)
{
    TRY(check_destination("rank", rank, win->comm));
    TRY(check_locked(win, rank));
    if (win->has_locked_all)
        return fail(MPI_ERR_RMA_SYNC, "all ranks were locked together; call MPI_Win_unlock_all");
    if (rank != MPI_PROC_NULL) {
        window_flush(&win->window, rank);
        release(win, rank);
    }
    win->lock_count--;
    return win_check_strays(win);
}

int mpi_win_unlock_all(struct win *win)
{
    if (!win->has_locked_all)
        return fail(MPI_ERR_RMA_SYNC, "the window was not locked by MPI_Win_lock_all");
    window_flush(&win->window, WINDOW_ALL_MEMBERS);
    for (int rank = 0; rank < win->window.size; rank++)
        release(win, rank);
    win->has_locked_all = false;
    win->lock_count--;
    return win_check_strays(win);
}

int mpi_win_flush(int rank, struct win *win)
{
    return flush_one(win, rank, window_flush);
}

int mpi_win_flush_all(struct win *win)
{
    return flush(win, WINDOW_ALL_MEMBERS, window_flush);
}

int mpi_win_flush_local(int rank, struct win *win)
{
    return flush_one(win, rank, window_flush_local);
}

int mpi_win_flush_local_all(struct win *win)
{
    return flush(win, WINDOW_ALL_MEMBERS, window_flush_local);
}

/* There is one copy of the memory, so a fence is enough. Programs also poll with this. */
int mpi_win_sync(struct win *win)
{
    atomic_thread_fence(memory_order_seq_cst);
    WAIT_TESTED_FOR((hang_say("a change in "), hang_say_window(&win->window)));
    return MPI_SUCCESS;
}
