/* Says that it has started, and waits for a line of input. Then it loads more of Sinew, and spawns
 * a copy of itself. */
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>

int main(int count, char **arguments)
{
    MPI_Comm other;
    MPI_Init(&count, &arguments);
    MPI_Comm_get_parent(&other);
    if (other == MPI_COMM_NULL) {
        puts("started");
        fflush(stdout);
        if (getchar() != '\n' || !dlopen(arguments[1], RTLD_NOW))
            MPI_Abort(MPI_COMM_WORLD, 1);
        MPI_Comm_spawn(arguments[0], MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, MPI_COMM_SELF, &other,
                       MPI_ERRCODES_IGNORE);
    } else {
        puts("spawned");
    }
    MPI_Comm_disconnect(&other);
    return MPI_Finalize();
}
