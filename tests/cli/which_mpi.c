/* Prints which library it runs on, and the size of its job. It is also built as a library, and as
 * C++. */
#include <mpi.h>
#include <stdio.h>
#include <string.h>

int main(void)
{
    char version[MPI_MAX_LIBRARY_VERSION_STRING];
    int length;
    int size;
    MPI_Init(NULL, NULL);
    MPI_Get_library_version(version, &length);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    printf("%.*s %d\n", (int)strcspn(version, " \t"), version, size);
    return MPI_Finalize();
}
