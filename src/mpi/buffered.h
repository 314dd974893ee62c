/* Buffered sends. */
#pragma once

#include "mpi/comm.h"
#include "mpi/transit.h"

/* Copies the message into an attached buffer, unless it can leave at once. */
int send_buffered(const struct comm *comm, struct match_key to, struct items items);

/* For a communicator or session that is ending: detaches its buffer, if it has one. */
void buffer_forget(const struct object *owner);
