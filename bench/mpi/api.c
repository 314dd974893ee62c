/* The harness's needs, met with MPI 3.1. */
#include "api.h"

static void start_at(int level, int least_ranks)
{
    int provided = 0;
    MPI_Init_thread(NULL, NULL, level, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &me);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    require(provided >= level, "the library lacks MPI_THREAD_MULTIPLE");
    require(ranks >= least_ranks, "this case needs more ranks");
}

void start(int least_ranks)
{
    start_at(MPI_THREAD_SINGLE, least_ranks);
}

void start_threaded(int least_ranks)
{
    start_at(MPI_THREAD_MULTIPLE, least_ranks);
}

void finish(void)
{
    barrier();
    report_complete();
    MPI_Finalize();
}

void barrier(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
}

void abort_job(void)
{
    MPI_Abort(MPI_COMM_WORLD, 1);
}

static double reduce(MPI_Op op, double value)
{
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, op, MPI_COMM_WORLD);
    return value;
}

double sum_over_ranks(double value)
{
    return reduce(MPI_SUM, value);
}

double min_over_ranks(double value)
{
    return reduce(MPI_MIN, value);
}

double max_over_ranks(double value)
{
    return reduce(MPI_MAX, value);
}
