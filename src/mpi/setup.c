/* Starting and ending MPI, and what a program may ask about the library and its surroundings. */
#include "base/clock.h"
#include "calls/environment.h"
#include "coll/coll.h"
#include "core/ending.h"
#include "core/engine.h"
#include "mpi/checks.h"
#include "mpi/explain.h"
#include "mpi/info.h"
#include "mpi/op.h"
#include "mpi/point_to_point.h"
#include "mpi/spawn.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct mpi_library mpi_library;

/* MPI_Init and each session hold the library open. */
static struct {
    pthread_mutex_t lock; /* Guards the rest. */
    int holders;
    pthread_t first_holder;
    bool has_engine;
    /* Ranks need not agree on which session is the last, so the engine then runs until exit. */
    bool has_had_session;
    bool exits_with_failure;
} life = {.lock = PTHREAD_MUTEX_INITIALIZER};

static _Atomic enum library_stage world_stage;
static int thread_level;
static pthread_t main_thread;

/* Only the addresses matter. */
static int unweighted;
static int weights_empty;
int *const MPI_UNWEIGHTED = &unweighted;
int *const MPI_WEIGHTS_EMPTY = &weights_empty;

static void start_engine(const char *call)
{
    parents_await();
    engine_start(call);
    coll_start(call);
    life.has_engine = true;
    if (mpi_library.stage != LIBRARY_UNSTARTED)
        return;
    infos_start();
    datatypes_start();
    ops_start();
    mpi_groups_start();
    comms_describe_surroundings();
    requests_start();
    receives_start();
    explanations_start();
    parents_meet(call);
}

static void stop_engine(const char *call)
{
    coll_barrier(&coll_world);
    requests_sweep();
    coll_stop();
    engine_stop(call);
    requests_fill_orphaned_receives();
    life.has_engine = false;
}

/* Needs the lock. Returns the thread level that is granted. */
static int hold_open(const char *call, int level)
{
    if (life.holders++ == 0)
        life.first_holder = pthread_self();
    /* That thread may be inside a call that has taken no locks, unless it is here. */
    if (level == MPI_THREAD_MULTIPLE && !mpi_library.is_threaded) {
        if (pthread_equal(life.first_holder, pthread_self()))
            mpi_library.is_threaded = true;
        else
            level = MPI_THREAD_SERIALIZED;
    }
    if (!life.has_engine)
        start_engine(call);
    mpi_library.stage = LIBRARY_RUNNING;
    return level;
}

static void let_go(void)
{
    pthread_mutex_lock(&life.lock);
    if (--life.holders == 0) {
        /* The program's exit handler may get here in a forked child, or as the job is ended. */
        if (engine_is_intact())
            messages_await_guests();
        if (engine_is_intact() && life.has_had_session)
            requests_await_orphans(NULL);
        else if (engine_is_intact())
            stop_engine("MPI_Finalize");
        mpi_library.stage = LIBRARY_FINALIZED;
    }
    pthread_mutex_unlock(&life.lock);
}

static void note_exit_status(int status, void *unused)
{
    (void)unused;
    life.exits_with_failure = status != 0;
}

/* A rank that fails does not wait for the others, which may be waiting for it. */
__attribute__((destructor)) static void stop_after_sessions(void)
{
    if (life.has_engine && life.holders == 0 && !life.exits_with_failure && engine_is_intact())
        stop_engine("MPI_Session_finalize");
}

int library_open_session(int level)
{
    pthread_mutex_lock(&life.lock);
    if (!life.has_had_session)
        on_exit(note_exit_status, NULL);
    life.has_had_session = true;
    level = hold_open("MPI_Session_init", level);
    pthread_mutex_unlock(&life.lock);
    return level;
}

void library_close_session(void)
{
    let_go();
}

static int start(const char *call, int level)
{
    if (world_stage != LIBRARY_UNSTARTED)
        return fail(MPI_ERR_OTHER, "MPI can be initialized only once");
    main_thread = pthread_self();
    pthread_mutex_lock(&life.lock);
    thread_level = hold_open(call, level);
    pthread_mutex_unlock(&life.lock);
    comms_start();
    world_stage = LIBRARY_RUNNING;
    return MPI_SUCCESS;
}

int mpi_init(void)
{
    return start("MPI_Init", MPI_THREAD_SINGLE);
}

int mpi_init_thread(int required, int *provided)
{
    TRY(start("MPI_Init_thread", CLAMP(required, MPI_THREAD_SINGLE, MPI_THREAD_MULTIPLE)));
    *provided = thread_level;
    return MPI_SUCCESS;
}

int mpi_finalize(void)
{
    if (world_stage != LIBRARY_RUNNING)
        return fail(MPI_ERR_OTHER, "called %s",
                    world_stage == LIBRARY_UNSTARTED ? "before MPI_Init" : "after MPI_Finalize");
    struct comm *world = object_find(MPI_COMM_WORLD, OBJECT_COMM);
    TRY(attributes_delete_all(object_find(MPI_COMM_SELF, OBJECT_COMM)));
    TRY(attributes_delete_all(&world->object));
    if (engine_is_intact()) {
        coll_barrier(world->whole);
        requests_finish_orphaned_sends();
        requests_sweep();
        comms_stop();
    }
    let_go();
    world_stage = LIBRARY_FINALIZED;
    return MPI_SUCCESS;
}

int mpi_abort(int errorcode)
{
    notice("MPI_Abort was called with code %d", errorcode);
    if (!life.has_engine)
        exit(errorcode);
    ending_exit_job(errorcode);
}

int mpi_initialized(int *flag)
{
    *flag = world_stage != LIBRARY_UNSTARTED;
    return MPI_SUCCESS;
}

int mpi_finalized(int *flag)
{
    *flag = world_stage == LIBRARY_FINALIZED;
    return MPI_SUCCESS;
}

int mpi_query_thread(int *provided)
{
    *provided = thread_level;
    return MPI_SUCCESS;
}

int mpi_is_thread_main(int *flag)
{
    *flag = pthread_equal(pthread_self(), main_thread) != 0;
    return MPI_SUCCESS;
}

int mpi_get_version(int *version, int *subversion)
{
    *version = MPI_VERSION;
    *subversion = MPI_SUBVERSION;
    return MPI_SUCCESS;
}

int mpi_get_library_version(char *version, int *resultlen)
{
    *resultlen = (int)(stpcpy(version, "Sinew " SINEW_VERSION) - version);
    return MPI_SUCCESS;
}

int mpi_get_processor_name(char *name, int *resultlen)
{
    if (gethostname(name, MPI_MAX_PROCESSOR_NAME) != 0)
        return fail(MPI_ERR_OTHER, "cannot read the host's name: %m");
    *resultlen = (int)strlen(name);
    return MPI_SUCCESS;
}

double mpi_wtime(void)
{
    return (double)clock_now_ns() / SECOND_NS;
}

double mpi_wtick(void)
{
    struct timespec resolution = {0, 1};
    clock_getres(CLOCK_MONOTONIC, &resolution);
    return (double)resolution.tv_sec + (double)resolution.tv_nsec / SECOND_NS;
}

/* For a profiling tool to replace. */
int mpi_pcontrol(void)
{
    return MPI_SUCCESS;
}

MPI_Aint mpi_aint_add(MPI_Aint base, MPI_Aint disp)
{
    return (MPI_Aint)((uintptr_t)base + (uintptr_t)disp);
}

MPI_Aint mpi_aint_diff(MPI_Aint addr1, MPI_Aint addr2)
{
    return (MPI_Aint)((uintptr_t)addr1 - (uintptr_t)addr2);
}
