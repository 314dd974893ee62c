/* Files as wholes, their pointers, hints and data representations. */
#include "files.h"

#include <limits.h>
#include <stdint.h>
#include <sys/mman.h>

static MPI_Offset position_of(MPI_File file, int (*get)(MPI_File, MPI_Offset *))
{
    MPI_Offset offset = -1;
    get(file, &offset);
    return offset;
}

static void a_file_is_described_and_resized(void)
{
    MPI_File file = open_file(NAME, TEMPORARY | MPI_MODE_EXCL);
    MPI_Group group;
    int amode, is_atomic, size;
    MPI_File_get_amode(file, &amode);
    MPI_File_get_atomicity(file, &is_atomic);
    MPI_File_get_group(file, &group);
    MPI_Group_size(group, &size);
    MPI_Group_free(&group);
    CHECK(amode == (TEMPORARY | MPI_MODE_EXCL) && !is_atomic && size == ranks);
#ifndef MPI_ABI_VERSION
    CHECK(MPI_File_f2c(MPI_File_c2f(file)) == file);
#endif
    CHECK(MPI_File_fromint(MPI_File_toint(file)) == file);

    MPI_File_preallocate(file, 5000);
    MPI_File_preallocate(file, 10);
    CHECK(position_of(file, MPI_File_get_size) == 5000);
    MPI_File_set_size(file, 12);
    CHECK(position_of(file, MPI_File_get_size) == 12 && size_on_disk(NAME) == 12);
    CHECK(chdir("/") == 0);
    MPI_File_close(&file);
    CHECK(chdir(directory) == 0 && file == MPI_FILE_NULL && size_on_disk(NAME) < 0);
}

static void the_own_pointer_counts_etypes_of_the_view(void)
{
    int *values = my_turns(6);
    MPI_Request request;
    MPI_File file = open_file(NAME, CREATED);
    view_in_turn(file);
    MPI_File_write(file, values, 1, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_write_all(file, values + 1, 2, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_iwrite(file, values + 3, 2, MPI_INT, &request);
    CHECK(position_of(file, MPI_File_get_position) == 5);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_File_write_all_begin(file, values + 5, 1, MPI_INT);
    MPI_File_write_all_end(file, values + 5, MPI_STATUS_IGNORE);
    MPI_File_sync(file);
    check_indexes(NAME, 6 * ranks);

    MPI_Offset byte;
    MPI_File_seek(file, -1, MPI_SEEK_END);
    MPI_File_seek(file, -1, MPI_SEEK_CUR);
    MPI_File_get_byte_offset(file, position_of(file, MPI_File_get_position), &byte);
    CHECK(byte == (4 * ranks + me) * (MPI_Offset)sizeof(int));
    MPI_Status status;
    MPI_File_read(file, values, 3, MPI_INT, &status);
    CHECK(count_of(&status, MPI_INT) == 2 && values[0] == values[4] && values[2] == 2 * ranks + me);
    MPI_File_close(&file);

    file = open_file("ufs:" NAME, MPI_MODE_WRONLY | MPI_MODE_APPEND | MPI_MODE_DELETE_ON_CLOSE);
    CHECK(position_of(file, MPI_File_get_position) == size_on_disk(NAME));
    CHECK(position_of(file, MPI_File_get_position_shared) == size_on_disk(NAME));
    MPI_File_close(&file);
    free(values);
}

static void the_view_is_given_back(void)
{
    MPI_File file = open_file(NAME, TEMPORARY);
    view_in_turn(file);
    MPI_Offset displacement;
    MPI_Datatype etype, filetype;
    MPI_Aint lower, extent;
    char representation[MPI_MAX_DATAREP_STRING];
    MPI_File_get_view(file, &displacement, &etype, &filetype, representation);
    MPI_File_close(&file);
    MPI_Type_get_extent(filetype, &lower, &extent);
    CHECK(displacement == me * (MPI_Offset)sizeof(int) && etype == MPI_INT);
    CHECK(extent == ranks * (MPI_Aint)sizeof(int) && strcmp(representation, "native") == 0);
    MPI_Type_free(&filetype);
}

static void ordered_calls_go_by_rank(void)
{
    int first = me * (me - 1) / 2, total = ranks * (ranks - 1) / 2;
    int *values = zeros((size_t)me * sizeof(int));
    MPI_File file = open_file(NAME, TEMPORARY);
    MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "NATIVE", MPI_INFO_NULL);
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < me; i++)
            values[i] = round * total + first + i;
        MPI_File_write_ordered(file, values, me, MPI_INT, MPI_STATUS_IGNORE);
    }
    CHECK(position_of(file, MPI_File_get_position_shared) == 2 * total);
    check_indexes(NAME, 2 * total);
    MPI_File_seek_shared(file, -2 * total, MPI_SEEK_END);
    MPI_Status status;
    MPI_File_read_ordered_begin(file, values, me, MPI_INT);
    MPI_File_read_ordered_end(file, values, &status);
    CHECK(count_of(&status, MPI_INT) == me && (me == 0 || values[0] == first));
    MPI_File_close(&file);
    free(values);
}

static void a_sequential_view_begins_at_the_shared_pointer(void)
{
    MPI_File file = open_file(NAME, MPI_MODE_CREATE | MPI_MODE_WRONLY | MPI_MODE_SEQUENTIAL |
                                        MPI_MODE_DELETE_ON_CLOSE);
    MPI_File_write_ordered(file, &me, 1, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_set_view(file, MPI_DISPLACEMENT_CURRENT, MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
    MPI_File_write_ordered(file, &(int){ranks + me}, 1, MPI_INT, MPI_STATUS_IGNORE);
    check_indexes(NAME, 2 * ranks);
    MPI_File_close(&file);
}

static void counts_and_offsets_may_be_large(void)
{
    const MPI_Count large = (MPI_Count)UINT_MAX + 6;
    MPI_Count count;
    MPI_Status status;
    void *untouched = mmap(NULL, (size_t)large, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(untouched != MAP_FAILED);
    MPI_File file = open_file("/dev/null", MPI_MODE_WRONLY);
    MPI_File_write_at_all_c(file, me * large, untouched, large, MPI_BYTE, &status);
    MPI_Get_count_c(&status, MPI_BYTE, &count);
    CHECK(count == large);
    MPI_File_sync(file);
    MPI_File_close(&file);
    munmap(untouched, (size_t)large);

    int value = -1;
    file = open_file(NAME, TEMPORARY);
    view_in_turn(file);
    MPI_File_write_at_all(file, large, &me, 1, MPI_INT, &status);
    MPI_File_read_at(file, large, &value, 1, MPI_INT, &status);
    CHECK(value == me && size_on_disk(NAME) == (large + 1) * ranks * (long)sizeof(int));
    MPI_File_close(&file);
}

static bool has_hint(MPI_File file, const char *key, const char *expected)
{
    MPI_Info info;
    char value[MPI_MAX_INFO_VAL + 1] = "";
    int found;
    MPI_File_get_info(file, &info);
    MPI_Info_get(info, key, MPI_MAX_INFO_VAL, value, &found);
    MPI_Info_free(&info);
    return strcmp(value, expected) == 0;
}

static void hints_are_taken_from_the_first_rank(void)
{
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "cb_buffer_size", me == 0 ? " 4096\r\n" : "8192");
    MPI_Info_set(info, "romio_cb_write", "Disable");
    MPI_Info_set(info, "file_perm", "0600");
    MPI_Info_set(info, "unheard_of", "yes");
    MPI_File file;
    MPI_File_open(WORLD, NAME, TEMPORARY, info, &file);
    struct stat status;
    CHECK(stat(NAME, &status) == 0 && (status.st_mode & 0777) == 0600);
    CHECK(has_hint(file, "romio_cb_write", "disable") && has_hint(file, "unheard_of", ""));

    MPI_Info_set(info, "cb_buffer_size", "-1");
    MPI_Info_set(info, "cb_nodes", "1");
    MPI_File_set_info(file, info);
    CHECK(has_hint(file, "cb_buffer_size", "4096") && has_hint(file, "cb_nodes", "1"));
    MPI_File_close(&file);
    MPI_Info_free(&info);
}

/* The type is freed. */
static MPI_Aint extent_in(MPI_File file, MPI_Datatype type)
{
    MPI_Aint extent = -1;
    MPI_File_get_type_extent(file, type, &extent);
    MPI_Type_free(&type);
    return extent;
}

/* A long has four bytes there. Distances in items shrink with it, and those in bytes do not. */
static void external32_has_its_own_extents(void)
{
    MPI_File file = open_file(NAME, TEMPORARY);
    MPI_File_set_view(file, 0, MPI_BYTE, MPI_BYTE, "external32", MPI_INFO_NULL);
    MPI_Datatype type;
    MPI_Type_vector(2, 1, 3, MPI_LONG, &type);
    CHECK(extent_in(file, type) == 16);
    MPI_Type_create_hvector_c(2, 1, 24, MPI_LONG, &type);
    CHECK(extent_in(file, type) == 28);
    MPI_Type_indexed(2, (int[]){1, 2}, (int[]){0, 5}, MPI_LONG, &type);
    CHECK(extent_in(file, type) == 28);
    MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, 8},
                           (MPI_Datatype[]){MPI_DOUBLE, MPI_CHAR}, &type);
    CHECK(extent_in(file, type) == 9);
    MPI_Type_create_subarray_c(2, (MPI_Count[]){3, 5}, (MPI_Count[]){1, 2}, (MPI_Count[]){1, 1},
                               MPI_ORDER_C, MPI_LONG, &type);
    CHECK(extent_in(file, type) == 60);

    MPI_Type_create_darray(ranks, me, 1, (int[]){2 * ranks}, (int[]){MPI_DISTRIBUTE_CYCLIC},
                           (int[]){1}, &ranks, MPI_ORDER_C, MPI_LONG, &type);
    MPI_File_set_view(file, 0, MPI_LONG, committed(type), "external32", MPI_INFO_NULL);
    MPI_Type_free(&type);
    long values[] = {-me, -ranks - me}, back[2];
    MPI_File_write_all(file, values, 2, MPI_LONG, MPI_STATUS_IGNORE);
    uint32_t *words = contents(NAME, 2 * (size_t)ranks * sizeof *words);
    for (int i = 0; i < 2 * ranks; i++)
        CHECK((int32_t)be32toh(words[i]) == -i);
    MPI_File_read_at_all(file, 0, back, 2, MPI_LONG, MPI_STATUS_IGNORE);
    CHECK(memcmp(back, values, sizeof back) == 0);
    MPI_File_close(&file);
    free(words);
}

/* A representation in which an int is one digit. */

static int extent_of_digit(MPI_Datatype type, MPI_Aint *extent, void *zero)
{
    *extent = 1;
    return type == MPI_INT && zero ? MPI_SUCCESS : MPI_ERR_TYPE;
}

static int to_digits(void *values, MPI_Datatype type, int count, void *digits, MPI_Offset position,
                     void *zero)
{
    for (int i = 0; i < count; i++) {
        int value = ((int *)values)[position + i];
        if (value > 9 || type != MPI_INT)
            return MPI_ERR_ARG;
        ((char *)digits)[i] = (char)(*(char *)zero + value);
    }
    return MPI_SUCCESS;
}

static int from_digits(void *values, MPI_Datatype type, MPI_Count count, void *digits,
                       MPI_Offset position, void *zero)
{
    for (int i = 0; i < count; i++)
        ((int *)values)[position + i] = ((char *)digits)[i] - *(char *)zero;
    return type == MPI_INT ? MPI_SUCCESS : MPI_ERR_TYPE;
}

static void the_program_may_bring_a_representation(void)
{
    MPI_Register_datarep("out", MPI_CONVERSION_FN_NULL, to_digits, extent_of_digit, "0");
    MPI_Register_datarep_c("in", from_digits, MPI_CONVERSION_FN_NULL_C, extent_of_digit, "0");
    MPI_File file = open_file(NAME, TEMPORARY);
    MPI_File_set_errhandler(file, MPI_ERRORS_RETURN);
    CHECK(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "out", MPI_INFO_NULL) == MPI_SUCCESS);
    MPI_File_write_ordered(file, (int[]){me, 7}, 2, MPI_INT, MPI_STATUS_IGNORE);
    char *text = contents(NAME, 6);
    CHECK(strcmp(text, "071727") == 0);
    CHECK_FAILS(MPI_ERR_CONVERSION, MPI_File_write_at_all(file, 6 + me, &(int){10 * me}, 1, MPI_INT,
                                                          MPI_STATUS_IGNORE));

    int values[4] = {0, 0, 0, -1};
    MPI_Request request;
    MPI_Status status;
    MPI_File_set_view(file, 4, MPI_INT, MPI_INT, "in", MPI_INFO_NULL);
    MPI_File_iread_all(file, values, 4, MPI_INT, &request);
    CHECK(MPI_Wait(&request, &status) == MPI_SUCCESS && count_of(&status, MPI_INT) == 3);
    CHECK(memcmp(values, (int[]){2, 7, 0, -1}, sizeof values) == 0);
    CHECK_FAILS(MPI_ERR_CONVERSION, MPI_File_write(file, values, 1, MPI_INT, &status));
    MPI_File_close(&file);
    free(text);
}

int main(void)
{
    start_in_directory(MPI_THREAD_SINGLE);
    a_file_is_described_and_resized();
    the_own_pointer_counts_etypes_of_the_view();
    the_view_is_given_back();
    ordered_calls_go_by_rank();
    a_sequential_view_begins_at_the_shared_pointer();
    counts_and_offsets_may_be_large();
    hints_are_taken_from_the_first_rank();
    external32_has_its_own_extents();
    the_program_may_bring_a_representation();
    return finish_in_directory();
}
