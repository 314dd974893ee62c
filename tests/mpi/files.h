/* What the tests of files share: a directory of the job's own, and ways to look past MPI. */
#pragma once

#include "job.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define NAME "file"
#define CREATED (MPI_MODE_CREATE | MPI_MODE_RDWR)
#define TEMPORARY (CREATED | MPI_MODE_DELETE_ON_CLOSE)

static char directory[] = "/tmp/sinew-files-XXXXXX";

static inline void start_in_directory(int thread_level)
{
    start_with(thread_level);
    CHECK(me != 0 || mkdtemp(directory));
    MPI_Bcast(directory, sizeof directory, MPI_CHAR, 0, WORLD);
    CHECK(chdir(directory) == 0);
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
}

/* No file may be left. */
static inline int finish_in_directory(void)
{
    meet();
    CHECK(me != 0 || rmdir(directory) == 0);
    return finish();
}

static inline MPI_File open_file(const char *name, int amode)
{
    MPI_File file;
    CHECK(MPI_File_open(WORLD, name, amode, MPI_INFO_NULL, &file) == MPI_SUCCESS);
    return file;
}

static inline MPI_Datatype committed(MPI_Datatype type)
{
    MPI_Type_commit(&type);
    return type;
}

static inline MPI_Datatype spaced(MPI_Datatype type, MPI_Aint extent)
{
    MPI_Datatype resized;
    MPI_Type_create_resized(type, 0, extent, &resized);
    return committed(resized);
}

/* The ranks take the file's ints in turn. */
static inline void view_in_turn(MPI_File file)
{
    MPI_Datatype turn = spaced(MPI_INT, ranks * (MPI_Aint)sizeof(int));
    MPI_File_set_view(file, me * (MPI_Offset)sizeof(int), MPI_INT, turn, "native", MPI_INFO_NULL);
    MPI_Type_free(&turn);
}

/* What that view shows of a file in which each int is its own index. */
static inline int *my_turns(int count)
{
    int *values = zeros((size_t)count * sizeof(int));
    for (int i = 0; i < count; i++)
        values[i] = i * ranks + me;
    return values;
}

/* -1 if it is missing. */
static inline long size_on_disk(const char *name)
{
    struct stat status;
    return stat(name, &status) == 0 ? status.st_size : -1;
}

/* The file must have that size. */
static inline void *contents(const char *name, size_t bytes)
{
    void *data = zeros(bytes);
    int descriptor = open(name, O_RDONLY);
    CHECK(descriptor >= 0 && read(descriptor, data, bytes + 1) == (ssize_t)bytes);
    close(descriptor);
    return data;
}

static inline void check_indexes(const char *name, int count)
{
    int *values = contents(name, (size_t)count * sizeof(int));
    for (int i = 0; i < count; i++)
        CHECK(values[i] == i);
    free(values);
}
