/* Starting and ending the library, and what a program may ask about it. */
#include "core/ending.h"
#include "core/engine.h"
#include "shm/imports.h"
#include "shmem/allocator.h"
#include "shmem/collective.h"
#include "shmem/environment.h"

#include <stdlib.h>

static struct {
    _Atomic int depth; /* Initializations that no shmem_finalize has matched yet. */
    bool ever_started;
    bool exiting; /* The exit handler has run, and noted the status. */
    int exit_status;
} library;

/* The globals can be remapped safely only while the program has no other thread. One that loads
 * its OpenSHMEM code later has them remapped by shmem_init, and one that has none never does. */
__attribute__((constructor)) static void prepare(void)
{
    static const char *const starts[] = {"shmem_init",  "shmem_init_thread",  "start_pes",
                                         "pshmem_init", "pshmem_init_thread", "pstart_pes",
                                         NULL};
    if (imports_include_any(starts))
        symmetric_prepare();
}

void refuse_uninitialized(const char *call)
{
    if (library.ever_started)
        fatal(call, "called after shmem_finalize; call shmem_init again first");
    fatal(call, "called before shmem_init; call that first");
}

static void stop(const char *call)
{
    teams_close();
    quiet_and_barrier(&coll_world);
    allocator_close();
    coll_stop();
    symmetric_close();
    engine_stop(call);
    library.depth = 0;
}

static void note_exit(int status, UNUSED void *argument)
{
    library.exiting = true;
    library.exit_status = status;
}

/* A PE that fails must not wait at exit for PEs that may be waiting for it elsewhere. It just
 * leaves, and the launcher ends the job. */
static bool may_finalize(void)
{
    return library.depth > 0 && library.exit_status == 0 && engine_is_intact();
}

/* Runs after the program's exit handlers and destructors, which may still call the library. */
__attribute__((destructor)) static void finalize_at_exit(void)
{
    if (library.exiting && may_finalize())
        stop("exit");
}

static void describe_layout(void)
{
    const struct symmetric_region *globals = &symmetric.regions[REGION_GLOBALS];
    notice("PE %d of %d shares memory with %d others; %zu bytes of globals at %p; a heap of up to "
           "%zu bytes at %p",
           engine.rank, engine.size, engine.neighbour_count - 1, (size_t)globals->bytes,
           (void *)globals->base, symmetric.heap_limit,
           (void *)symmetric.regions[REGION_HEAP].base);
}

/* Allocations must fail on every PE or on none, but a launcher may give a variable only to the PEs
 * on its own host. The greatest request wins; 0 is none. */
static size_t agree_on_heap_limit(uint64_t bytes)
{
    coll_combine(&coll_world, COLL_ALLREDUCE, &bytes, &bytes, 1,
                 coll_reduction(COLL_MAX, COLL_UINT64));
    return ROUND_UP(bytes, CACHE_LINE_BYTES);
}

static void start(const char *call)
{
    struct environment environment;
    struct error error;
    engine_start(call);
    if (!environment_load(&environment, &error))
        fatal(call, "%s", error.text);
    coll_start(call);
    symmetric_open(call, agree_on_heap_limit(environment.symmetric_bytes));
    allocator_open(environment.debug);
    teams_open();

    if (!library.ever_started) {
        if (on_exit(note_exit, NULL) != 0)
            fatal(call, "cannot register an exit handler");
        if (engine.rank == 0)
            environment_report(&environment, symmetric.heap_limit);
        if (environment.debug)
            describe_layout();
    }
    library.ever_started = true;
    coll_barrier(&coll_world);
}

static void initialize(const char *call)
{
    if (library.depth == 0)
        start(call);
    library.depth++;
}

API(void, shmem_init, (void))
{
    initialize(CALL);
}

API(int, shmem_init_thread, (int requested, int *provided))
{
    initialize(CALL);
    if (requested < SHMEM_THREAD_SINGLE || requested > SHMEM_THREAD_MULTIPLE)
        fatal(CALL, "requested is %d; it must be one of the SHMEM_THREAD_ constants", requested);
    if (provided)
        *provided = SHMEM_THREAD_MULTIPLE;
    return 0;
}

API(void, start_pes, (UNUSED int npes))
{
    if (library.depth == 0)
        initialize(CALL);
}

API(void, shmem_finalize, (void))
{
    /* The program's own exit handler may call this late, in a forked child or as the job ends. */
    if ((library.exiting || library.depth > 0) && !may_finalize())
        return;
    require_initialized(CALL);
    if (library.depth == 1) {
        stop(CALL);
    } else {
        quiet_and_barrier(&coll_world);
        library.depth--;
    }
}

API(void, shmem_global_exit, (int status))
{
    if (library.depth == 0)
        exit(status);
    ending_exit_job(status);
}

API(void, shmem_query_initialized, (int *initialized))
{
    require_pointer(CALL, "initialized", initialized);
    *initialized = library.depth > 0;
}

API(void, shmem_query_thread, (int *provided))
{
    require_pointer(CALL, "provided", provided);
    *provided = SHMEM_THREAD_MULTIPLE;
}

/* These keep their answers after shmem_finalize, where programs often print them. */
#define DEFINE_QUERY(name, answer)                                                                 \
    API(int, name, (void))                                                                         \
    {                                                                                              \
        if (UNLIKELY(!library.ever_started))                                                       \
            refuse_uninitialized(CALL);                                                            \
        return answer;                                                                             \
    }

DEFINE_QUERY(shmem_my_pe, engine.rank)
DEFINE_QUERY(shmem_n_pes, engine.size)
DEFINE_QUERY(_my_pe, engine.rank)
DEFINE_QUERY(_num_pes, engine.size)

API(void, shmem_info_get_version, (int *major, int *minor))
{
    require_pointer(CALL, "major", major);
    require_pointer(CALL, "minor", minor);
    *major = SHMEM_MAJOR_VERSION;
    *minor = SHMEM_MINOR_VERSION;
}

API(void, shmem_info_get_name, (char *name))
{
    require_pointer(CALL, "name", name);
    memcpy(name, SHMEM_VENDOR_STRING, sizeof SHMEM_VENDOR_STRING);
}

/* For a profiling tool to replace. */
API(void, shmem_pcontrol, (UNUSED int level, ...))
{
}
