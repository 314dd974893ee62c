/* Starting and ending MPI, and what a program may ask about the library and its surroundings. */
#include "base/clock.h"
#include "calls/environment.h"
#include "coll/coll.h"
#include "core/engine.h"
#include "mpi/checks.h"
#include "mpi/info.h"
#include "mpi/op.h"
#include "mpi/point_to_point.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct mpi_library mpi_library;

static int thread_level;
static pthread_t main_thread;

/* Only the addresses matter. */
static int unweighted;
static int weights_empty;
int *const MPI_UNWEIGHTED = &unweighted;
int *const MPI_WEIGHTS_EMPTY = &weights_empty;

/* Fortran's bindings would fill these in. */
MPI_Fint *MPI_F_STATUS_IGNORE;
MPI_Fint *MPI_F_STATUSES_IGNORE;
MPI_F08_status *MPI_F08_STATUS_IGNORE;
MPI_F08_status *MPI_F08_STATUSES_IGNORE;

static struct MPIR_T_pvar_handle_s {
    char unused;
} all_handles;
struct MPIR_T_pvar_handle_s *const MPI_T_PVAR_ALL_HANDLES = &all_handles;

static int start(const char *call, int level)
{
    if (mpi_library.stage != LIBRARY_UNSTARTED)
        return fail(MPI_ERR_OTHER, "MPI can be initialized only once");
    thread_level = level;
    main_thread = pthread_self();
    mpi_library.is_threaded = level == MPI_THREAD_MULTIPLE;
    engine_start(call);
    coll_start(call);
    errhandlers_start();
    infos_start();
    datatypes_start();
    ops_start();
    mpi_groups_start();
    comms_start();
    requests_start();
    receives_start();
    mpi_library.stage = LIBRARY_RUNNING;
    return MPI_SUCCESS;
}

int mpi_init(void)
{
    return start("MPI_Init", MPI_THREAD_SINGLE);
}

int mpi_init_thread(int required, int *provided)
{
    *provided = CLAMP(required, MPI_THREAD_SINGLE, MPI_THREAD_MULTIPLE);
    return start("MPI_Init_thread", *provided);
}

int mpi_finalize(void)
{
    struct comm *world = object_find(MPI_COMM_WORLD, OBJECT_COMM);
    TRY(attributes_delete_all(object_find(MPI_COMM_SELF, OBJECT_COMM)));
    TRY(attributes_delete_all(&world->object));
    /* The program's exit handler may call this in a forked child, or as the job is being ended. */
    if (engine_is_intact()) {
        coll_barrier(world->whole);
        requests_finish_orphaned_sends();
        coll_barrier(world->whole);
        requests_sweep();
        comms_stop();
        coll_stop();
        engine_stop("MPI_Finalize");
    }
    mpi_library.stage = LIBRARY_FINALIZED;
    return MPI_SUCCESS;
}

int mpi_abort(int errorcode)
{
    notice("MPI_Abort was called with code %d", errorcode);
    if (mpi_library.stage != LIBRARY_RUNNING)
        exit(errorcode);
    engine_exit_job(errorcode);
}

int mpi_initialized(int *flag)
{
    *flag = mpi_library.stage != LIBRARY_UNSTARTED;
    return MPI_SUCCESS;
}

int mpi_finalized(int *flag)
{
    *flag = mpi_library.stage == LIBRARY_FINALIZED;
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
