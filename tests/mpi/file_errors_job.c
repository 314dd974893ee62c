/* A failure on one rank fails a collective call on all, and goes to the right handler. */
#include "files.h"

#include <linux/capability.h>
#include <sys/syscall.h>

#define IS_LAST (me == ranks - 1)
#define IGNORED MPI_STATUS_IGNORE

static int handler_calls;
static MPI_File handled_file;

static void count_call(MPI_File *file, int *code, ...)
{
    CHECK(*code != MPI_SUCCESS);
    handled_file = *file;
    handler_calls++;
}

static int try_open(const char *name, int amode)
{
    MPI_File file;
    int code = MPI_File_open(WORLD, name, amode, MPI_INFO_NULL, &file);
    CHECK(file == MPI_FILE_NULL);
    return code;
}

static bool tells(int code, const char *part)
{
    char text[MPI_MAX_ERROR_STRING];
    int length;
    MPI_Error_string(code, text, &length);
    return strstr(text, part);
}

static void opening_fails_on_every_rank(void)
{
    MPI_File file = open_file(NAME, TEMPORARY);
    CHECK_FAILS(MPI_ERR_NO_SUCH_FILE, try_open("missing", MPI_MODE_RDONLY));
    CHECK_FAILS(MPI_ERR_NO_SUCH_FILE, try_open("missing/file", CREATED));
    int code = try_open(IS_LAST ? "missing" : NAME, CREATED);
    CHECK(class_of(code) == MPI_ERR_NO_SUCH_FILE && tells(code, "cannot open \"missing\""));
    CHECK(IS_LAST || tells(code, "on rank 2"));
    CHECK_FAILS(MPI_ERR_FILE_EXISTS, try_open(NAME, CREATED | MPI_MODE_EXCL));
    CHECK_FAILS(MPI_ERR_BAD_FILE, try_open(".", MPI_MODE_RDONLY));
    CHECK_FAILS(MPI_ERR_BAD_FILE, try_open("", CREATED));
    CHECK_FAILS(MPI_ERR_BAD_FILE, try_open(NAME "/file", CREATED));
    CHECK_FAILS(MPI_ERR_AMODE, try_open(NAME, IS_LAST ? MPI_MODE_CREATE : CREATED));
    CHECK_FAILS(MPI_ERR_NOT_SAME, try_open(NAME, IS_LAST ? MPI_MODE_RDONLY : MPI_MODE_RDWR));
    CHECK_FAILS(MPI_ERR_NO_SUCH_FILE, MPI_File_delete("missing", MPI_INFO_NULL));
    CHECK_FAILS(MPI_ERR_BAD_FILE, MPI_File_delete("", MPI_INFO_NULL));
    MPI_File_close(&file);
}

static void bad_arguments_fail_on_every_rank(void)
{
    int value = 0;
    MPI_Request request;
    MPI_File file = open_file(NAME, TEMPORARY);
    view_in_turn(file);
    CHECK_FAILS(MPI_ERR_COUNT, MPI_File_write_all(file, &me, IS_LAST ? -1 : 1, MPI_INT, IGNORED));
    CHECK_FAILS(MPI_ERR_TYPE,
                MPI_File_read_ordered(file, &value, 1, IS_LAST ? 0 : MPI_INT, IGNORED));
    CHECK_FAILS(MPI_ERR_BUFFER, MPI_File_write_all(file, me ? &me : NULL, 1, MPI_INT, IGNORED));
    CHECK_FAILS(MPI_ERR_ARG, MPI_File_read_at_all(file, -me, &value, 1, MPI_INT, IGNORED));
    CHECK_FAILS(MPI_ERR_ARG, MPI_File_write_at(file, INT64_MAX, &me, 1, MPI_INT, IGNORED));
    CHECK_FAILS(MPI_ERR_IO, MPI_File_write(file, &me, 1, MPI_CHAR, IGNORED));
    CHECK(MPI_File_iwrite_at_all(file, -me, &me, 1, MPI_INT, &request) == MPI_SUCCESS);
    CHECK_FAILS(MPI_ERR_ARG, MPI_Wait(&request, IGNORED));
    CHECK_FAILS(MPI_ERR_IO, MPI_File_read_all_end(file, &value, IGNORED));
    CHECK_FAILS(MPI_ERR_NOT_SAME, MPI_File_set_size(file, me));
    CHECK_FAILS(MPI_ERR_NOT_SAME, MPI_File_set_atomicity(file, me));
    CHECK_FAILS(MPI_ERR_ARG, MPI_File_seek_shared(file, -1, MPI_SEEK_SET));
    CHECK_FAILS(MPI_ERR_ARG, MPI_File_seek(file, 0, -1));

    MPI_Datatype backwards;
    MPI_Type_indexed(2, (int[]){1, 1}, (int[]){2, 0}, MPI_INT, &backwards);
    CHECK_FAILS(MPI_ERR_IO, MPI_File_set_view(file, 0, MPI_INT, me ? MPI_INT : committed(backwards),
                                              "native", MPI_INFO_NULL));
    MPI_Type_free(&backwards);
    CHECK_FAILS(MPI_ERR_UNSUPPORTED_DATAREP,
                MPI_File_set_view(file, 0, MPI_INT, MPI_INT, me ? "native" : "odd", MPI_INFO_NULL));
    MPI_Offset byte;
    MPI_File_get_byte_offset(file, 1, &byte);
    CHECK(byte == (ranks + me) * (MPI_Offset)sizeof(int));

    MPI_File other = open_file(NAME, MPI_MODE_RDONLY);
    CHECK_FAILS(MPI_ERR_READ_ONLY, MPI_File_write_all(other, &me, 1, MPI_INT, IGNORED));
    CHECK_FAILS(MPI_ERR_READ_ONLY, MPI_File_set_size(other, 0));
    MPI_File_close(&other);
    other = open_file(NAME, MPI_MODE_WRONLY | MPI_MODE_SEQUENTIAL);
    CHECK_FAILS(MPI_ERR_ACCESS, MPI_File_read_shared(other, &value, 1, MPI_INT, IGNORED));
    CHECK_FAILS(MPI_ERR_UNSUPPORTED_OPERATION, MPI_File_write(other, &me, 1, MPI_INT, IGNORED));
    MPI_File stale = other;
    MPI_File_close(&other);
    CHECK_FAILS(MPI_ERR_FILE, MPI_File_sync(stale));
    CHECK_FAILS(MPI_ERR_FILE, MPI_File_close(&other));
    MPI_File_close(&file);
}

static void a_refused_access_leaves_its_pointer(void)
{
    MPI_Offset own, shared;
    MPI_File file = open_file(NAME, TEMPORARY);
    MPI_File_seek(file, INT64_MAX, MPI_SEEK_SET);
    MPI_File_seek_shared(file, INT64_MAX, MPI_SEEK_SET);
    CHECK_FAILS(MPI_ERR_ARG, MPI_File_write(file, &me, 1, MPI_INT, IGNORED));
    CHECK_FAILS(MPI_ERR_ARG, MPI_File_write_shared(file, &me, 1, MPI_INT, IGNORED));
    CHECK_FAILS(MPI_ERR_ARG, MPI_File_write_ordered(file, &me, 1, MPI_INT, IGNORED));
    MPI_File_get_position(file, &own);
    MPI_File_get_position_shared(file, &shared);
    CHECK(own == INT64_MAX && shared == INT64_MAX);
    MPI_File_close(&file);
}

/* Only the rank that gathers meets the failure. */
static void a_full_device_fails_every_rank(void)
{
    MPI_Request request;
    MPI_File file = open_file("/dev/full", MPI_MODE_WRONLY);
    view_in_turn(file);
    CHECK_FAILS(MPI_ERR_NO_SPACE, MPI_File_write_all(file, &me, 1, MPI_INT, IGNORED));
    CHECK_FAILS(MPI_ERR_NO_SPACE, MPI_File_write_ordered(file, &me, IS_LAST, MPI_INT, IGNORED));
    MPI_File_iwrite_all(file, &me, 1, MPI_INT, &request);
    CHECK_FAILS(MPI_ERR_NO_SPACE, MPI_Wait(&request, IGNORED));
    CHECK(MPI_File_close(&file) == MPI_SUCCESS);
}

/* Root may otherwise open anything. */
static void give_up_overriding_permissions(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];
    CHECK(syscall(SYS_capget, &header, sets) == 0);
    sets[0].effective &= ~(1U << CAP_DAC_OVERRIDE | 1U << CAP_DAC_READ_SEARCH);
    CHECK(syscall(SYS_capset, &header, sets) == 0);
}

static void a_denied_permission_fails_every_rank(void)
{
    give_up_overriding_permissions();
    MPI_File file = open_file(NAME, TEMPORARY);
    CHECK(chmod(NAME, S_IWUSR) == 0);
    CHECK_FAILS(MPI_ERR_ACCESS, try_open(NAME, MPI_MODE_RDWR));
    CHECK_FAILS(MPI_ERR_ACCESS, try_open(IS_LAST ? NAME : "/dev/null", MPI_MODE_RDONLY));

    /* Holes cannot be read here, so they are left alone. */
    int *values = my_turns(100);
    MPI_File blind = open_file(NAME, MPI_MODE_WRONLY);
    view_in_turn(blind);
    CHECK(MPI_File_write(blind, values, 100, MPI_INT, IGNORED) == MPI_SUCCESS);
    MPI_File_close(&blind);
    CHECK(chmod(NAME, S_IRUSR) == 0);
    check_indexes(NAME, 100 * ranks);
    MPI_File_close(&file);
    free(values);
}

static void a_file_keeps_the_handler_that_it_was_opened_with(void)
{
    MPI_Errhandler counting;
    MPI_File_create_errhandler(count_call, &counting);
    MPI_File_set_errhandler(MPI_FILE_NULL, counting);
    MPI_Errhandler_free(&counting);
    try_open("missing", MPI_MODE_RDONLY);
    CHECK(handler_calls == 1 && handled_file == MPI_FILE_NULL);

    MPI_File file = open_file(NAME, TEMPORARY), same = file;
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
    MPI_Request request;
    MPI_File_iread_all(file, NULL, -1, MPI_INT, &request);
    MPI_Wait(&request, IGNORED);
    CHECK(handler_calls == 2 && handled_file == file);

    CHECK(me != 0 || chmod(".", S_IRUSR | S_IXUSR) == 0);
    CHECK_FAILS(MPI_ERR_ACCESS, MPI_File_close(&file));
    CHECK(handler_calls == 3 && handled_file == same && file == MPI_FILE_NULL);
    CHECK(me != 0 || (chmod(".", S_IRWXU) == 0 && unlink(NAME) == 0));
}

int main(void)
{
    start_in_directory(MPI_THREAD_SINGLE);
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_RETURN);
    opening_fails_on_every_rank();
    bad_arguments_fail_on_every_rank();
    a_refused_access_leaves_its_pointer();
    a_full_device_fails_every_rank();
    a_denied_permission_fails_every_rank();
    a_file_keeps_the_handler_that_it_was_opened_with();
    return finish_in_directory();
}
