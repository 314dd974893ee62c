/* MPI's part in a hang's report (core/hang.h): its objects' names, and what requests wait for. */
#pragma once

#include "mpi/request.h"

void explanations_start(void);

/* A request that is active. */
void request_explain(struct request *request);

/* Those of the program's requests that are not done. */
void requests_explain(int count, const MPI_Request handles[]);
