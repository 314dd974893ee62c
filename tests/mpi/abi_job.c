/* What the library says of its ABI, and the constants that differ between the two. Ranks: 2 */
#include "job.h"

#include <stdbool.h>
#include <string.h>

static bool holds(MPI_Info info, const char *key, const char *expected)
{
    char value[32];
    int room = sizeof value, flag = 0;
    MPI_Info_get_string(info, key, &room, value, &flag);
    return flag && strcmp(value, expected) == 0;
}

static void the_abi_is_described(void)
{
    int major = 0, minor = 0, yes = 0, no = 1, is_set = 0;
    MPI_Abi_get_version(&major, &minor);
#ifdef MPI_ABI_VERSION
    CHECK(major == MPI_ABI_VERSION && minor == MPI_ABI_SUBVERSION);
#else
    CHECK(major == -1 && minor == -1);
#endif
    MPI_Info info;
    MPI_Abi_get_info(&info);
    CHECK(holds(info, "mpi_count_size", "8"));
    MPI_Info_free(&info);
    MPI_Abi_get_fortran_info(&info);
    CHECK(holds(info, "mpi_integer_size", "4") && holds(info, "mpi_real8_supported", "true"));
    CHECK_FAILS(MPI_ERR_ABI, MPI_Abi_set_fortran_info(info));
    MPI_Info_free(&info);
    MPI_Abi_get_fortran_booleans(sizeof yes, &yes, &no, &is_set);
    CHECK(is_set && yes == 1 && no == 0);
    CHECK_FAILS(MPI_ERR_ABI, MPI_Abi_set_fortran_booleans(sizeof yes, &yes, &no));
}

static void windows_take_and_give_constants(void)
{
    int *memory, *flavor, *model, flag, one = 1, earlier = -1;
    MPI_Win window;
    MPI_Win_allocate(sizeof(int), sizeof(int), MPI_INFO_NULL, WORLD, &memory, &window);
    MPI_Win_get_attr(window, MPI_WIN_CREATE_FLAVOR, &flavor, &flag);
    MPI_Win_get_attr(window, MPI_WIN_MODEL, &model, &flag);
    CHECK(*flavor == MPI_WIN_FLAVOR_ALLOCATE && *model == MPI_WIN_UNIFIED);
    *memory = me;
    MPI_Win_fence(MPI_MODE_NOPRECEDE, window);
    MPI_Put(&one, 1, MPI_INT, MPI_PROC_NULL, 0, 1, MPI_INT, window);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
    MPI_Win_lock(MPI_LOCK_SHARED, right, 0, window);
    MPI_Fetch_and_op(&one, &earlier, MPI_INT, right, 0, MPI_SUM, window);
    MPI_Win_unlock(right, window);
    CHECK(earlier == right);
    MPI_Win_free(&window);
    CHECK(window == MPI_WIN_NULL);
}

static void contents_hold_constants(void)
{
    int size = 8, processes = 2, integers[8];
    int distribution = MPI_DISTRIBUTE_CYCLIC, argument = MPI_DISTRIBUTE_DFLT_DARG;
    MPI_Datatype type, inner;
    MPI_Type_create_darray(2, 0, 1, &size, &distribution, &argument, &processes, MPI_ORDER_FORTRAN,
                           MPI_SHORT, &type);
    MPI_Type_get_contents(type, 8, 0, 1, integers, NULL, &inner);
    CHECK(integers[4] == distribution && integers[5] == argument);
    CHECK(integers[7] == MPI_ORDER_FORTRAN && inner == MPI_SHORT);
    CHECK(MPI_Type_fromint(MPI_Type_toint(type)) == type);
    MPI_Type_free(&type);
}

static void long_arrays_of_requests_complete(void)
{
    enum {
        COUNT = 200
    };
    MPI_Request requests[COUNT];
    MPI_Status statuses[COUNT];
    for (int i = 0; i < COUNT; i++)
        MPI_Irecv(NULL, 0, MPI_INT, MPI_PROC_NULL, i, WORLD, &requests[i]);
    MPI_Waitall(COUNT, requests, statuses);
    for (int i = 0; i < COUNT; i++)
        CHECK(requests[i] == MPI_REQUEST_NULL && statuses[i].MPI_SOURCE == MPI_PROC_NULL &&
              statuses[i].MPI_TAG == MPI_ANY_TAG);
}

static void string_tags_fill_their_limit(void)
{
    char tag[1025] = "";
    MPI_Group all, sides[2];
    MPI_Comm comm;
    MPI_Comm_group(WORLD, &all);
    MPI_Group_incl(all, 1, &me, &sides[0]);
    MPI_Group_excl(all, 1, &me, &sides[1]);
    memset(tag, 't', MPI_MAX_STRINGTAG_LEN - 1);
    CHECK(MPI_Comm_create_from_group(all, tag, MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm) ==
          MPI_SUCCESS);
    MPI_Comm_free(&comm);
    CHECK(MPI_Intercomm_create_from_groups(sides[0], 0, sides[1], 0, tag, MPI_INFO_NULL,
                                           MPI_ERRORS_RETURN, &comm) == MPI_SUCCESS);
    MPI_Comm_free(&comm);
    memset(tag, 't', sizeof tag - 1);
    CHECK_FAILS(MPI_ERR_ARG,
                MPI_Comm_create_from_group(all, tag, MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm));
    MPI_Group_free(&all);
    MPI_Group_free(&sides[0]);
    MPI_Group_free(&sides[1]);
}

int main(void)
{
    start();
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    the_abi_is_described();
    windows_take_and_give_constants();
    contents_hold_constants();
    long_arrays_of_requests_complete();
    string_tags_fill_their_limit();
    return finish();
}
