/* Fills the file system of the current directory, which must hold between 1 and 3 MiB. */
#include "files.h"

int main(void)
{
    start();
    int synced = (int)(MIB / 2 / sizeof(int)) / ranks, excess = 8 * synced;
    int *values = my_turns(synced + excess);
    MPI_File file = open_file(NAME, CREATED);
    view_in_turn(file);
    CHECK(MPI_File_write_all(file, values, synced, MPI_INT, MPI_STATUS_IGNORE) == MPI_SUCCESS);
    CHECK(MPI_File_sync(file) == MPI_SUCCESS);

    CHECK_FAILS(MPI_ERR_NO_SPACE,
                MPI_File_write_all(file, values + synced, excess, MPI_INT, MPI_STATUS_IGNORE));
    CHECK_FAILS(MPI_ERR_NO_SPACE,
                MPI_File_write_at(file, 0, values, synced + excess, MPI_INT, MPI_STATUS_IGNORE));
    CHECK_FAILS(MPI_ERR_NO_SPACE, MPI_File_preallocate(file, 4 * MIB));

    CHECK(MPI_File_set_size(file, (MPI_Offset)sizeof(int) * synced * ranks) == MPI_SUCCESS);
    CHECK(MPI_File_close(&file) == MPI_SUCCESS);
    check_indexes(NAME, synced * ranks);
    free(values);
    return finish();
}
