/* Collective access to a file whose pieces the ranks take in turn. It stays in the page cache, so
 * the library is measured and not the disk. */
#include "api.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define SHARE_BYTES (8 * MIB)

static char name[] = "/tmp/mpi-bench-XXXXXX";
static MPI_File file;
static size_t piece_bytes;
static uint64_t *share;
static uint64_t seed;

static void write_steps(long count)
{
    for (long i = 0; i < count; i++)
        MPI_File_write_at_all(file, 0, share, SHARE_BYTES, MPI_BYTE, MPI_STATUS_IGNORE);
}

static void read_steps(long count)
{
    for (long i = 0; i < count; i++)
        MPI_File_read_at_all(file, 0, share, SHARE_BYTES, MPI_BYTE, MPI_STATUS_IGNORE);
}

static void fill_afresh(void)
{
    seed += (uint64_t)ranks;
    fill_pattern(share, SHARE_BYTES, seed);
}

/* It reads the file without the library. */
static void check_written(long count)
{
    (void)count;
    barrier();
    FILE *stream = fopen(name, "rb");
    uint64_t *turn = allocate_private(piece_bytes * (size_t)ranks);
    size_t words = piece_bytes / sizeof *share;
    for (uint64_t *piece = share; piece < share + SHARE_BYTES / sizeof *share; piece += words) {
        require(stream && fread(turn, piece_bytes * (size_t)ranks, 1, stream), "the file is short");
        for (size_t i = 0; i < words; i++)
            require(turn[(size_t)me * words + i] == piece[i], "the file is wrong");
    }
    fclose(stream);
    free(turn);
    fill_afresh();
}

static void check_read(long count)
{
    (void)count;
    require_pattern(share, SHARE_BYTES, seed);
    fill_pattern(share, SHARE_BYTES, seed + 1);
}

static void open_in_turns(size_t bytes)
{
    start(2);
    require(bytes >= sizeof *share && SHARE_BYTES % bytes == 0, "the size must be a power of two");
    require(me != 0 || close(mkstemp(name)) == 0, "cannot make a file");
    MPI_Bcast(name, sizeof name, MPI_CHAR, 0, MPI_COMM_WORLD);
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
    MPI_File_open(MPI_COMM_WORLD, name, MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL,
                  &file);
    MPI_Datatype pieces;
    MPI_Type_vector((int)(SHARE_BYTES / bytes), (int)bytes, (int)bytes * ranks, MPI_BYTE, &pieces);
    MPI_Type_commit(&pieces);
    MPI_File_set_view(file, me * (MPI_Offset)bytes, MPI_BYTE, pieces, "native", MPI_INFO_NULL);
    MPI_Type_free(&pieces);
    piece_bytes = bytes;
    share = allocate_private(SHARE_BYTES);
    seed = (uint64_t)me;
    fill_afresh();
}

static void finish_with_rate(double step_seconds)
{
    MPI_File_close(&file);
    finish_with("bytes_per_second", (double)SHARE_BYTES * ranks / step_seconds);
}

static void writing(const struct options *options)
{
    open_in_turns(options->bytes);
    finish_with_rate(time_steps(options->seconds, write_steps, check_written));
}

static void reading(const struct options *options)
{
    open_in_turns(options->bytes);
    write_steps(1);
    MPI_File_sync(file);
    check_read(0);
    finish_with_rate(time_steps(options->seconds, read_steps, check_read));
}

int main(int argc, char **argv)
{
    static const struct bench_case cases[] = {
        {"write", writing},
        {"read", reading},
        {NULL, NULL},
    };
    return run_case(cases, argc, argv);
}
