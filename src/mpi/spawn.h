/* The side of a spawn that the new job sees. */
#pragma once

#include "mpi/comm.h"

/* NULL unless this job was spawned, and the program has not let go of its parents. */
extern INTERNAL struct comm *comm_of_parents;

/* Around the start of MPI's engine. They do nothing in a job that was not spawned, or when they are
 * called again. The first ends the process quietly if the spawn has failed. */
void parents_await(void);
void parents_meet(const char *call);
