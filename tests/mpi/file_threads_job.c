/* What goes on with a file while the program is elsewhere, and threads that share one. */
#include "files.h"

#include <pthread.h>

enum {
    THREADS = 2,
    RECORDS = 100,
    MANY = 100000,
};

static void await_size(long bytes)
{
    while (size_on_disk(NAME) < bytes)
        usleep(200);
}

/* Rank 0 begins before the others can, and no rank calls again until the file is whole. */
static void a_nonblocking_collective_needs_no_calls(void)
{
    int *values = my_turns(2 * MANY);
    MPI_Request requests[2];
    MPI_File file = open_file(NAME, TEMPORARY);
    view_in_turn(file);
    if (me != 0)
        meet();
    MPI_File_iwrite_all(file, values, MANY, MPI_INT, &requests[0]);
    MPI_File_iwrite_all(file, values + MANY, MANY, MPI_INT, &requests[1]);
    if (me == 0)
        meet();
    await_size(2L * MANY * ranks * (long)sizeof(int));
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    check_indexes(NAME, 2 * MANY * ranks);
    MPI_File_close(&file);
    free(values);
}

static void ranks_may_take_files_in_different_orders(void)
{
    static const char *const names[] = {"a", "b", "c"};
    enum {
        FILES = COUNT_OF(names)
    };
    int *values = my_turns(MANY);
    MPI_File files[FILES];
    MPI_Request requests[FILES];
    for (int i = 0; i < FILES; i++) {
        files[i] = open_file(names[i], TEMPORARY);
        view_in_turn(files[i]);
    }
    for (int i = 0; i < FILES; i++)
        MPI_File_iwrite_all(files[(i + me) % FILES], values, MANY, MPI_INT, &requests[i]);
    for (int i = 0; i < FILES; i++) {
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
        check_indexes(names[(i + me) % FILES], MANY * ranks);
    }
    for (int i = 0; i < FILES; i++)
        MPI_File_close(&files[i]);
    free(values);
}

static void closing_completes_a_freed_request(void)
{
    int *values = my_turns(MANY);
    int *back = zeros(MANY * sizeof(int));
    MPI_Request request;
    MPI_File file = open_file(NAME, TEMPORARY);
    MPI_File_set_view(file, me * (MPI_Offset)MIB, MPI_INT, MPI_INT, "external32", MPI_INFO_NULL);
    MPI_File_write(file, values, MANY, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_iread_at(file, 0, back, MANY, MPI_INT, &request);
    MPI_Request_free(&request);
    MPI_File_close(&file);
    CHECK(memcmp(values, back, MANY * sizeof(int)) == 0);
    free(values);
    free(back);
}

struct writer {
    pthread_t thread;
    MPI_File file;
    int number;
};

static void *append_records(void *argument)
{
    const struct writer *writer = argument;
    for (int i = 0; i < RECORDS; i++) {
        int record[] = {writer->number, i};
        MPI_Request request = MPI_REQUEST_NULL;
        if (i % 2)
            MPI_File_iwrite_shared(writer->file, record, 2, MPI_INT, &request);
        else
            MPI_File_write_shared(writer->file, record, 2, MPI_INT, MPI_STATUS_IGNORE);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    return NULL;
}

static void the_shared_pointer_moves_while_its_keeper_makes_no_call(void)
{
    int writer_count = (ranks - 1) * THREADS;
    size_t bytes = (size_t)writer_count * RECORDS * sizeof(int[2]);
    MPI_File file = open_file(NAME, TEMPORARY);
    struct writer writers[THREADS];
    for (int i = 0; i < THREADS && me < ranks - 1; i++) {
        writers[i] = (struct writer){.file = file, .number = me * THREADS + i};
        CHECK(pthread_create(&writers[i].thread, NULL, append_records, &writers[i]) == 0);
    }
    for (int i = 0; i < THREADS && me < ranks - 1; i++)
        pthread_join(writers[i].thread, NULL);
    await_size((long)bytes);
    meet();

    int(*records)[2] = contents(NAME, bytes);
    int *next = zeros((size_t)writer_count * sizeof(int));
    for (int i = 0; i < writer_count * RECORDS; i++)
        CHECK(records[i][0] < writer_count && records[i][1] == next[records[i][0]]++);
    MPI_File_close(&file);
    free(records);
    free(next);
}

int main(void)
{
    start_in_directory(MPI_THREAD_MULTIPLE);
    a_nonblocking_collective_needs_no_calls();
    ranks_may_take_files_in_different_orders();
    closing_completes_a_freed_request();
    the_shared_pointer_moves_while_its_keeper_makes_no_call();
    return finish_in_directory();
}
