/* Making, describing and freeing windows, and the memory that suits them. */
#include "mpi/win.h"

#include "calls/environment.h"
#include "calls/window.h"
#include "coll/coll.h"
#include "core/exposed.h"
#include "mpi/info.h"

#include <limits.h>
#include <unistd.h>

#define ALIGNMENT_KEY "mpi_minimum_memory_alignment"
#define NONCONTIGUOUS_KEY "alloc_shared_noncontig"

/* The standard's hints and their defaults. Each promise is kept on record, and none is needed. */
static const struct {
    const char *key;
    const char *value;
} known_hints[] = {
    {"no_locks", "false"},
    {"accumulate_ordering", "rar,raw,war,waw"},
    {"accumulate_ops", "same_op_no_op"},
    {"mpi_accumulate_granularity", "0"},
    {"same_size", "false"},
    {"same_disp_unit", "false"},
    {NONCONTIGUOUS_KEY, "false"},
};

static int read_alignment(struct info *info, size_t *alignment)
{
    char hint[MPI_MAX_INFO_VAL + 1];
    *alignment = info_get(info, ALIGNMENT_KEY, hint) ? strtoul(hint, NULL, 10) : 0;
    if (*alignment & (*alignment - 1))
        return fail(MPI_ERR_INFO_VALUE, "the alignment %.40s is not a power of two", hint);
    return MPI_SUCCESS;
}

/* A window that is created on this memory is as fast as an allocated one. */
int mpi_alloc_mem(MPI_Aint size, struct info *info, void *baseptr)
{
    size_t alignment;
    struct error error;
    TRY(check_natural("size", size, MPI_ERR_ARG));
    TRY(read_alignment(info, &alignment));
    void *memory = exposed_allocate((size_t)size, alignment, &error);
    if (!memory)
        return fail(MPI_ERR_NO_MEM, "%s", error.text);
    *(void **)baseptr = memory;
    return MPI_SUCCESS;
}

int mpi_free_mem(void *base)
{
    if (base && !exposed_free(base))
        return fail(MPI_ERR_BASE, "%p did not come from MPI_Alloc_mem, or has been freed", base);
    return MPI_SUCCESS;
}

int mpi_win_set_info(struct win *win, struct info *info)
{
    char value[MPI_MAX_INFO_VAL + 1];
    for (size_t i = 0; i < COUNT_OF(known_hints); i++)
        if (info_get(info, known_hints[i].key, value))
            info_set(win->hints, known_hints[i].key, value);
    return MPI_SUCCESS;
}

int mpi_win_get_info(struct win *win, struct info **info_used)
{
    *info_used = info_report(win->hints);
    return MPI_SUCCESS;
}

int mpi_win_get_group(struct win *win, struct group **group)
{
    *group = group_retain(win->comm->group);
    return MPI_SUCCESS;
}

static bool is_true_anywhere(struct comm *comm, bool claim)
{
    uint8_t any = claim;
    coll_combine(comm->local, COLL_ALLREDUCE, &any, &any, 1, coll_reduction(COLL_MAX, COLL_UINT8));
    return any;
}

/* The parts of a shared window touch, unless every rank allows gaps. Each then starts a page. */
static size_t shared_alignment(struct comm *comm, struct info *info)
{
    char value[MPI_MAX_INFO_VAL + 1];
    bool allows_gaps = info_get(info, NONCONTIGUOUS_KEY, value) && strcmp(value, "true") == 0;
    return is_true_anywhere(comm, !allows_gaps) ? 1 : (size_t)sysconf(_SC_PAGESIZE);
}

/* Collective. If any rank fails, or came with a failure, they all do. */
static bool join(struct win *win, struct info *info, MPI_Aint unit, bool is_well,
                 struct error *error)
{
    struct comm *comm = win->comm;
    size_t alignment = win->flavor == MPI_WIN_FLAVOR_SHARED ? shared_alignment(comm, info) : 1;
    struct window_card card = {.unit = (uint64_t)unit};
    if (!window_open(&win->window, win_combine, &card, error) || !is_well)
        card.rank = -1;
    struct window_card *cards = allocate((size_t)comm->size, sizeof *cards);
    coll_exchange(comm->local, COLL_ALLGATHER, cards, &card, sizeof card);
    bool are_open = true;
    for (int rank = 0; rank < comm->size; rank++) {
        are_open &= cards[rank].rank >= 0;
        cards[rank].rank = comm->group->job_ranks[rank];
    }
    bool is_connected = are_open && window_connect(&win->window, cards, alignment, error);
    free(cards);
    return !is_true_anywhere(comm, !is_connected);
}

static void dismantle(struct win *win)
{
    window_close(&win->window);
    win->is_closed = true;
    if (win->flavor == MPI_WIN_FLAVOR_ALLOCATE)
        exposed_free(win->window.base);
    comm_release(win->comm);
    free(win->posted);
    info_release(win->hints);
    free((void *)win->permits);
}

static void publish(struct win *win, struct info *info)
{
    object_register(&win->object, OBJECT_WIN);
    attribute_predefine(&win->object, MPI_WIN_BASE, win->window.base);
    attribute_predefine(&win->object, MPI_WIN_SIZE, &win->size);
    attribute_predefine(&win->object, MPI_WIN_DISP_UNIT, &win->unit);
    attribute_predefine(&win->object, MPI_WIN_CREATE_FLAVOR, &win->flavor);
    attribute_predefine(&win->object, MPI_WIN_MODEL, &win->model);
    win->hints = info_copy(NULL);
    for (size_t i = 0; i < COUNT_OF(known_hints); i++)
        info_set(win->hints, known_hints[i].key, known_hints[i].value);
    mpi_win_set_info(win, info);
}

static enum window_kind kind_of(int flavor)
{
    if (flavor == MPI_WIN_FLAVOR_SHARED)
        return WINDOW_SHARED;
    return flavor == MPI_WIN_FLAVOR_DYNAMIC ? WINDOW_DYNAMIC : WINDOW_GIVEN;
}

static int create(int flavor, void *base, MPI_Aint size, MPI_Aint unit, struct info *info,
                  struct comm *comm, struct win **result)
{
    size_t alignment;
    TRY(check_natural("size", size, MPI_ERR_SIZE));
    TRY(read_alignment(info, &alignment));
    if (unit <= 0)
        return fail(MPI_ERR_DISP, "disp_unit is %ld; it must be positive", unit);

    struct error error = {"another rank could not make its part of the window"};
    if (flavor == MPI_WIN_FLAVOR_ALLOCATE)
        base = exposed_allocate((size_t)size, alignment, &error);
    struct win *win = allocate(1, sizeof *win);
    *win = (struct win){
        .window = {kind_of(flavor), comm->size, comm->rank, .base = base, .bytes = (size_t)size,
                   .is_threaded = mpi_library.is_threaded},
        .comm = comm_clone(comm),
        .size = size,
        .unit = unit > INT_MAX ? MPI_UNDEFINED : (int)unit,
        .flavor = flavor,
        .model = MPI_WIN_UNIFIED,
        .permits = allocate((size_t)comm->size, sizeof *win->permits),
        .posted_count = -1,
    };
    if (!join(win, info, unit, base || flavor != MPI_WIN_FLAVOR_ALLOCATE, &error)) {
        dismantle(win);
        free(win);
        return fail(flavor == MPI_WIN_FLAVOR_SHARED ? MPI_ERR_RMA_SHARED : MPI_ERR_NO_MEM, "%s",
                    error.text);
    }
    publish(win, info);
    *result = win;
    return MPI_SUCCESS;
}

int mpi_win_create(void *base, MPI_Aint size, MPI_Count disp_unit, struct info *info,
                   struct comm *comm, struct win **win)
{
    if (size > 0)
        TRY(check_pointer("base", base));
    TRY(check_resident("base", base, size));
    return create(MPI_WIN_FLAVOR_CREATE, base, size, disp_unit, info, comm, win);
}

int mpi_win_create_dynamic(struct info *info, struct comm *comm, struct win **win)
{
    return create(MPI_WIN_FLAVOR_DYNAMIC, MPI_BOTTOM, 0, 1, info, comm, win);
}

int mpi_win_allocate(MPI_Aint size, MPI_Count disp_unit, struct info *info, struct comm *comm,
                     void *baseptr, struct win **win)
{
    TRY(create(MPI_WIN_FLAVOR_ALLOCATE, NULL, size, disp_unit, info, comm, win));
    *(void **)baseptr = (*win)->window.base;
    return MPI_SUCCESS;
}

int mpi_win_allocate_shared(MPI_Aint size, MPI_Count disp_unit, struct info *info,
                            struct comm *comm, void *baseptr, struct win **win)
{
    TRY(create(MPI_WIN_FLAVOR_SHARED, NULL, size, disp_unit, info, comm, win));
    *(void **)baseptr = (*win)->window.base;
    return MPI_SUCCESS;
}

int mpi_win_free(struct win **win)
{
    struct win *freed = *win;
    TRY(win_check_idle(freed));
    TRY(attributes_delete_all(&freed->object));
    window_flush(&freed->window, WINDOW_ALL_MEMBERS);
    coll_barrier(freed->comm->local);
    dismantle(freed);
    object_unregister(&freed->object);
    win_release(freed);
    *win = NULL;
    return MPI_SUCCESS;
}

static int check_dynamic(const struct win *win)
{
    return win->flavor == MPI_WIN_FLAVOR_DYNAMIC
               ? MPI_SUCCESS
               : fail(MPI_ERR_RMA_FLAVOR, "the window was not made by MPI_Win_create_dynamic");
}

int mpi_win_attach(struct win *win, void *base, MPI_Aint size)
{
    TRY(check_dynamic(win));
    TRY(check_natural("size", size, MPI_ERR_SIZE));
    if (size > 0)
        TRY(check_pointer("base", base));
    TRY(check_resident("base", base, size));
    if (!window_attach(&win->window, base, (size_t)size))
        return fail(MPI_ERR_RMA_ATTACH, "the memory at %p overlaps some that is attached", base);
    return MPI_SUCCESS;
}

int mpi_win_detach(struct win *win, const void *base)
{
    TRY(check_dynamic(win));
    if (!window_detach(&win->window, base))
        return fail(MPI_ERR_BASE, "no attached memory starts at %p", base);
    return MPI_SUCCESS;
}

static size_t mapped_bytes(const struct window_member *member)
{
    return member->is_mapped ? member->card.bytes : 0;
}

/* Of any window but a dynamic one, this gives the parts that are mapped here. */
int mpi_win_shared_query(struct win *win, int rank, MPI_Aint *size, MPI_Count *disp_unit,
                         void *baseptr)
{
    const struct window *window = &win->window;
    if (win->flavor == MPI_WIN_FLAVOR_DYNAMIC)
        return fail(MPI_ERR_RMA_FLAVOR, "a dynamic window has no memory to share");
    if (rank == MPI_PROC_NULL)
        for (rank = 0; rank < window->size - 1 && window->members[rank].card.bytes == 0;)
            rank++;
    TRY(check_rank("rank", rank, window->size, MPI_ERR_RANK));
    const struct window_member *member = &window->members[rank];
    *size = (MPI_Aint)mapped_bytes(member);
    *disp_unit = (MPI_Count)member->card.unit;
    *(void **)baseptr = *size > 0 ? member->mapped : NULL;
    return MPI_SUCCESS;
}
