/* Stands in for pmix_client.c where that could not be built. */
#include "boot/launcher_parts.h"

bool pmix_open(struct launcher *launcher, struct error *error)
{
    (void)launcher;
    return error_set(error, "the launcher offers only PMIx, and Sinew was built without PMIx's "
                            "headers (libpmix-dev); rebuild it, or start the job with `sinew run` "
                            "or `srun --mpi=pmi2`");
}
