/* Groups: ordered sets of the job's ranks, and of its guests (core/guests.h). */
#pragma once

#include "mpi/object.h"

/* Constant once it is made. */
struct group {
    struct object object;
    int size;
    int rank;        /* This process's, or MPI_UNDEFINED. */
    int session;     /* The handle of the session that it derives from, or 0. */
    int job_ranks[]; /* By rank. */
};

void mpi_groups_start(void);

/* Copies the list. If that is empty, the result is MPI_GROUP_EMPTY. */
struct group *group_new(const int *job_ranks, int size);

/* The same, for a group that derives from a session. */
struct group *group_new_in(int session, const int *job_ranks, int size);

/* Every rank of the job. */
struct group *group_of_job(int session);

static inline struct group *group_retain(struct group *group)
{
    return object_retain(&group->object);
}

/* Ignores NULL. */
void group_release(struct group *group);

/* MPI_IDENT, MPI_SIMILAR or MPI_UNEQUAL. */
int group_compare(const struct group *a, const struct group *b);
