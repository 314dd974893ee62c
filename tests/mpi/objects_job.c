/* Attributes, names, info objects, and what the library says of itself.
 * Ranks: 2 */
#include "job.h"

#include <stdint.h>
#include <unistd.h>

static char deletions[16]; /* The values, as they are deleted. */

static int note_deletion(MPI_Comm comm, int key, void *value, void *result)
{
    (void)comm;
    (void)key;
    if (result)
        return *(int *)result;
    int is_finalized;
    MPI_Finalized(&is_finalized);
    CHECK(!is_finalized);
    strncat(deletions, value, 1);
    return MPI_SUCCESS;
}

static bool were_deleted(const char *values)
{
    bool are_equal = strcmp(deletions, values) == 0;
    deletions[0] = '\0';
    return are_equal;
}

static int refuse_copy(MPI_Comm comm, int key, void *state, void *in, void *out, int *flag)
{
    (void)comm;
    (void)key;
    (void)state;
    *(void **)out = in;
    *flag = 1;
    return MPI_ERR_OTHER;
}

static void *attribute(MPI_Comm comm, int key)
{
    void *value;
    int flag;
    MPI_Comm_get_attr(comm, key, &value, &flag);
    return flag ? value : NULL;
}

static void attributes_are_copied_and_deleted(void)
{
    int copied, private;
    MPI_Comm first, second;
    MPI_Comm_create_keyval(MPI_COMM_DUP_FN, note_deletion, &copied, NULL);
    MPI_Keyval_create(MPI_NULL_COPY_FN, note_deletion, &private, NULL);
    MPI_Comm_dup(WORLD, &first);
    MPI_Comm_set_attr(first, copied, "a");
    MPI_Comm_set_attr(first, copied, "b");
    MPI_Attr_put(first, private, "c");
    CHECK(were_deleted("a"));
    MPI_Comm_dup(first, &second);
    CHECK(*(char *)attribute(second, copied) == 'b' && !attribute(second, private));
    MPI_Comm_delete_attr(second, copied);
    CHECK(were_deleted("b") && !attribute(second, copied));
    MPI_Comm_free_keyval(&copied);
    MPI_Keyval_free(&private);
    CHECK(copied == MPI_KEYVAL_INVALID);
    MPI_Comm_free(&second);
    MPI_Comm_free(&first);
    CHECK(were_deleted("cb"));
}

static void failing_callbacks_fail_the_call(void)
{
    int key, result = MPI_ERR_OTHER;
    MPI_Comm comm, copy;
    MPI_Comm_dup(WORLD, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    MPI_Comm_create_keyval(refuse_copy, note_deletion, &key, &result);
    MPI_Comm_set_attr(comm, key, "a");
    CHECK_FAILS(MPI_ERR_OTHER, MPI_Comm_dup(comm, &copy));
    CHECK(copy == MPI_COMM_NULL);
    CHECK_FAILS(MPI_ERR_OTHER, MPI_Comm_free(&comm));
    CHECK(attribute(comm, key));
    result = MPI_SUCCESS;
    CHECK(MPI_Comm_free(&comm) == MPI_SUCCESS);
    MPI_Comm_free_keyval(&key);
}

static void the_highest_tag_works(void)
{
    const int *tag = attribute(WORLD, MPI_TAG_UB);
    CHECK(tag && *tag >= 32767);
    MPI_Status status;
    MPI_Sendrecv_replace(NULL, 0, MPI_INT, right, *tag, left, MPI_ANY_TAG, WORLD, &status);
    CHECK(status.MPI_TAG == *tag);
}

static void names_are_kept(void)
{
    char name[MPI_MAX_OBJECT_NAME], overlong[2 * MPI_MAX_OBJECT_NAME] = "";
    int length;
    MPI_Type_get_name(MPI_DATATYPE_NULL, name, &length);
    CHECK(strcmp(name, "MPI_DATATYPE_NULL") == 0);
    MPI_Comm_get_name(WORLD, name, &length);
    CHECK(strcmp(name, "MPI_COMM_WORLD") == 0 && length == 14);
    MPI_Comm_set_name(WORLD, " all  ");
    MPI_Comm_get_name(WORLD, name, &length);
    CHECK(strcmp(name, " all") == 0);
    MPI_Comm_set_name(WORLD, memset(overlong, 'x', sizeof overlong - 1));
    MPI_Comm_get_name(WORLD, name, &length);
    CHECK(length == MPI_MAX_OBJECT_NAME - 1);
}

static void info_keeps_its_order(void)
{
    char text[MPI_MAX_INFO_KEY + 1];
    int count, flag, length = 3;
    MPI_Info info, copy;
    MPI_Info_create(&info);
    MPI_Info_set(info, "z", "old");
    MPI_Info_set(info, "gone", "");
    MPI_Info_set(info, "a", "2");
    MPI_Info_set(info, "z", "value");
    MPI_Info_delete(info, "gone");
    MPI_Info_dup(info, &copy);
    MPI_Info_free(&info);
    MPI_Info_get_nkeys(copy, &count);
    MPI_Info_get_nthkey(copy, 1, text);
    CHECK(count == 2 && strcmp(text, "a") == 0);
    MPI_Info_get(copy, "z", 3, text, &flag);
    CHECK(flag && strcmp(text, "val") == 0);
    MPI_Info_get_string(copy, "z", &length, text, &flag);
    CHECK(flag && length == 6 && strcmp(text, "va") == 0);
    MPI_Info_get_valuelen(copy, "gone", &length, &flag);
    CHECK(!flag && length == 6);
    MPI_Info_free(&copy);
}

static void hints_are_taken(void)
{
    MPI_Info info, used;
    MPI_Comm comm;
    int count;
    void *memory;
    MPI_Info_create(&info);
    MPI_Info_set(info, "mpi_assert_no_any_tag", "true");
    MPI_Info_set(info, "mpi_minimum_memory_alignment", "4096");
    MPI_Comm_dup_with_info(WORLD, info, &comm);
    MPI_Comm_get_info(comm, &used);
    MPI_Info_get_nkeys(used, &count);
    CHECK(count == 2); /* The other tells the kinds of memory. */
    MPI_Alloc_mem(10, info, &memory);
    CHECK((uintptr_t)memory % 4096 == 0);
    MPI_Free_mem(memory);
    MPI_Info_free(&used);
    MPI_Info_free(&info);
    MPI_Comm_free(&comm);
}

static void the_surroundings_are_described(void)
{
    char name[MPI_MAX_PROCESSOR_NAME], host[MPI_MAX_PROCESSOR_NAME];
    int length, flag;
    MPI_Type_get_name(MPI_C_FLOAT_COMPLEX, name, &length);
    CHECK(strcmp(name, "MPI_C_COMPLEX") == 0);
    MPI_Get_processor_name(name, &length);
    gethostname(host, sizeof host);
    CHECK(strcmp(name, host) == 0 && length == (int)strlen(host));
    MPI_Info_get(MPI_INFO_ENV, "maxprocs", sizeof name - 1, name, &flag);
    CHECK(flag && strtol(name, NULL, 10) == ranks);
    double began = MPI_Wtime();
    usleep(2000);
    CHECK(MPI_Wtime() - began >= 0.002 && MPI_Wtick() > 0);
}

static void check_stage(int initialized, int finalized)
{
    int flags[2];
    MPI_Initialized(&flags[0]);
    MPI_Finalized(&flags[1]);
    CHECK(flags[0] == initialized && flags[1] == finalized);
    info_keeps_its_order();
}

static int size_in_environment(void)
{
    char text[16] = "";
    MPI_Info info;
    MPI_Info_create_env(0, NULL, &info);
    MPI_Info_get(info, "maxprocs", sizeof text - 1, text, &(int){0});
    MPI_Info_free(&info);
    return (int)strtol(text, NULL, 10);
}

int main(void)
{
    check_stage(false, false);
    int early = size_in_environment();
    start();
    CHECK(early == ranks && size_in_environment() == ranks);
    check_stage(true, false);
    attributes_are_copied_and_deleted();
    failing_callbacks_fail_the_call();
    the_highest_tag_works();
    names_are_kept();
    hints_are_taken();
    the_surroundings_are_described();

    for (int i = 0, key; i < 3; i++) {
        MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, note_deletion, &key, NULL);
        MPI_Comm_set_attr(MPI_COMM_SELF, key, &"xyz"[i]);
        MPI_Comm_free_keyval(&key);
    }
    finish();
    CHECK(were_deleted("zyx"));
    check_stage(true, true);
    return EXIT_SUCCESS;
}
