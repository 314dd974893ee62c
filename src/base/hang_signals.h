/* The signals on which a rank says what it waits for, on stderr, and goes on. A rank answers each
 * from the moment that it calls MPI_Init or shmem_init, unless its program uses that signal. */
#pragma once

#include "base/clock.h"

#include <signal.h>

/* The only harmless signal that Hydra, srun and Open MPI's mpirun all pass on to the ranks. By
 * default it kills a process that does not answer it, such as a wrapper script. */
#define HANG_SIGNAL SIGUSR1

/* Ignored by default, so a launcher may send it to every process of a job, whatever they are. No
 * other launcher passes it on. */
#define HANG_SIGNAL_HARMLESS SIGURG

/* How long a launcher should let the ranks answer before it ends them. */
#define HANG_ANSWER_NS (1000 * MILLISECOND_NS)
