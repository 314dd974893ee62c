/* Bad arguments and truncation give the standard's class, through the right error handler.
 * Ranks: 2 */
#include "job.h"

static struct {
    MPI_Comm comm;
    int code;
} heard;

static void hear(MPI_Comm *comm, int *code, ...)
{
    heard.comm = *comm;
    heard.code = *code;
}

static bool says(int code, const char *expected)
{
    char text[MPI_MAX_ERROR_STRING];
    int length;
    MPI_Error_string(code, text, &length);
    return length == (int)strlen(text) && strstr(text, expected);
}

static void bad_sends_and_receives(void)
{
    int value = 0;
    MPI_Request request;
    MPI_Message message = MPI_MESSAGE_NULL;
    MPI_Datatype uncommitted;
    MPI_Type_contiguous(1, MPI_INT, &uncommitted);
    CHECK_FAILS(MPI_ERR_BUFFER, MPI_Send(NULL, 1, MPI_INT, 0, 0, WORLD));
    CHECK_FAILS(MPI_ERR_BUFFER, MPI_Send(MPI_IN_PLACE, 1, MPI_INT, 0, 0, WORLD));
    CHECK_FAILS(MPI_ERR_BUFFER, MPI_Bsend(&value, 1, MPI_INT, 0, 0, WORLD));
    CHECK_FAILS(MPI_ERR_COUNT, MPI_Send(&value, -1, MPI_INT, 0, 0, WORLD));
    CHECK_FAILS(MPI_ERR_COUNT, MPI_Send_c(&value, 1L << 62, MPI_INT, 0, 0, WORLD));
    CHECK_FAILS(MPI_ERR_TYPE, MPI_Send(&value, 1, MPI_DATATYPE_NULL, 0, 0, WORLD));
    CHECK_FAILS(MPI_ERR_TYPE, MPI_Send(&value, 1, (MPI_Datatype)WORLD, 0, 0, WORLD));
    CHECK_FAILS(MPI_ERR_TYPE, MPI_Send(&value, 1, uncommitted, 0, 0, WORLD));
    CHECK_FAILS(MPI_ERR_RANK, MPI_Send(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD));
    CHECK_FAILS(MPI_ERR_TAG, MPI_Send(&value, 1, MPI_INT, 0, MPI_ANY_TAG, WORLD));
    CHECK_FAILS(MPI_ERR_COMM, MPI_Send(&value, 1, MPI_INT, 0, 0, MPI_COMM_NULL));
    CHECK_FAILS(MPI_ERR_RANK, MPI_Irecv(&value, 1, MPI_INT, ranks, 0, WORLD, &request));
    CHECK_FAILS(MPI_ERR_TAG, MPI_Irecv(&value, 1, MPI_INT, 0, -7, WORLD, &request));
    CHECK_FAILS(MPI_ERR_ARG, MPI_Irecv(&value, 1, MPI_INT, 0, 0, WORLD, NULL));
    if (MPI_STATUS_IGNORE != NULL)
        CHECK_FAILS(MPI_ERR_ARG, MPI_Recv(&value, 1, MPI_INT, 0, 0, WORLD, NULL));
    CHECK_FAILS(MPI_ERR_REQUEST, MPI_Mrecv(&value, 1, MPI_INT, &message, MPI_STATUS_IGNORE));
    MPI_Type_free(&uncommitted);

    int code = MPI_Ssend(&value, 1, MPI_INT, 99, 0, WORLD);
    CHECK(says(code, "MPI_Ssend: ") && says(code, "dest is 99"));
}

static void bad_requests(void)
{
    MPI_Request request;
    MPI_Irecv(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, WORLD, &request);
    CHECK_FAILS(MPI_ERR_REQUEST, MPI_Start(&request));
    CHECK_FAILS(MPI_ERR_REQUEST, MPI_Grequest_complete(request));
    MPI_Request stale = request;
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK_FAILS(MPI_ERR_REQUEST, MPI_Wait(&stale, MPI_STATUS_IGNORE));
    CHECK_FAILS(MPI_ERR_REQUEST, MPI_Waitall(1, &stale, MPI_STATUSES_IGNORE));
    CHECK_FAILS(MPI_ERR_REQUEST, MPI_Request_free(&request));
    CHECK_FAILS(MPI_ERR_COUNT, MPI_Waitall(-1, &request, MPI_STATUSES_IGNORE));
    CHECK_FAILS(MPI_ERR_ARG, MPI_Waitall(1, NULL, MPI_STATUSES_IGNORE));

    MPI_Send_init(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, WORLD, &request);
    CHECK_FAILS(MPI_ERR_REQUEST, MPI_Cancel(&request));
    MPI_Start(&request);
    CHECK_FAILS(MPI_ERR_REQUEST, MPI_Startall(1, &request));
    MPI_Request_free(&request);
}

static void bad_objects(void)
{
    int value, key = MPI_TAG_UB;
    MPI_Comm comm = WORLD;
    MPI_Group group, made;
    MPI_Comm_group(WORLD, &group);
    CHECK_FAILS(MPI_ERR_COMM, MPI_Comm_free(&comm));
    CHECK_FAILS(MPI_ERR_COMM, MPI_Comm_remote_size(WORLD, &value));
    CHECK_FAILS(MPI_ERR_COMM, MPI_Comm_size((MPI_Comm)-1, &value));
    CHECK_FAILS(MPI_ERR_ARG, MPI_Comm_split(WORLD, -5, 0, &comm));
    CHECK_FAILS(MPI_ERR_GROUP, MPI_Comm_create(MPI_COMM_SELF, group, &comm));
    CHECK(MPI_Intercomm_create(WORLD, 0, WORLD, ranks, 0, &comm) != MPI_SUCCESS);
    CHECK_FAILS(MPI_ERR_RANK, MPI_Group_incl(group, 2, (int[]){0, 0}, &made));
    CHECK_FAILS(MPI_ERR_RANK, MPI_Group_excl(group, 1, &ranks, &made));
    CHECK_FAILS(MPI_ERR_ARG, MPI_Group_range_incl(group, 1, (int[][3]){{0, 1, 0}}, &made));
    CHECK_FAILS(MPI_ERR_KEYVAL, MPI_Comm_set_attr(WORLD, key, NULL));
    CHECK_FAILS(MPI_ERR_KEYVAL, MPI_Comm_free_keyval(&key));
    MPI_Type_create_keyval(NULL, NULL, &key, NULL);
    CHECK_FAILS(MPI_ERR_KEYVAL, MPI_Comm_set_attr(WORLD, key, NULL));
    MPI_Type_free_keyval(&key);
    CHECK_FAILS(MPI_ERR_INFO, MPI_Info_set(MPI_INFO_NULL, "a", "b"));
    CHECK_FAILS(MPI_ERR_INFO_KEY, MPI_Info_set(MPI_INFO_ENV, "", "b"));
    CHECK_FAILS(MPI_ERR_INFO_NOKEY, MPI_Info_delete(MPI_INFO_ENV, "absent"));
    CHECK_FAILS(MPI_ERR_OTHER, MPI_Init(NULL, NULL));
    MPI_Group_free(&group);
}

static void truncation_writes_no_further(int bytes)
{
    char *out = patterned((size_t)bytes, me);
    char *in = zeros((size_t)bytes);
    size_t half = (size_t)bytes / 2;
    MPI_Request requests[3];
    MPI_Status statuses[3];
    MPI_Isend(out, bytes, MPI_BYTE, right, 0, WORLD, &requests[0]);
    MPI_Isend(out, bytes, MPI_BYTE, right, 0, WORLD, &requests[2]);
    CHECK_FAILS(MPI_ERR_TRUNCATE, MPI_Recv(in, bytes / 2, MPI_BYTE, left, 0, WORLD, statuses));
    CHECK(statuses[0].MPI_SOURCE == left && is_filled(in, half, (size_t)left));

    MPI_Irecv(in, bytes / 2, MPI_BYTE, left, 0, WORLD, &requests[1]);
    memset(statuses, 1, sizeof statuses);
    CHECK_FAILS(MPI_ERR_IN_STATUS, MPI_Waitall(3, requests, statuses));
    CHECK_FAILS(MPI_ERR_TRUNCATE, statuses[1].MPI_ERROR);
    CHECK(statuses[0].MPI_ERROR == MPI_SUCCESS && statuses[2].MPI_ERROR == MPI_SUCCESS);
    CHECK(requests[1] == MPI_REQUEST_NULL && is_zero(in + half, half));
    free(in);
    free(out);
}

static void a_message_must_not_end_inside_a_scattered_element(void)
{
    int out[2] = {1, 2};
    int in[3];
    MPI_Datatype scattered;
    MPI_Type_vector(2, 1, 2, MPI_INT, &scattered);
    MPI_Type_commit(&scattered);
    MPI_Send(out, sizeof(int) + 1, MPI_BYTE, right, 0, WORLD);
    MPI_Send(out, 1, MPI_INT, right, 0, WORLD);
    CHECK_FAILS(MPI_ERR_TYPE, MPI_Recv(in, 1, scattered, left, 0, WORLD, MPI_STATUS_IGNORE));
    MPI_Request request;
    MPI_Status status = {.MPI_ERROR = MPI_ERR_OTHER};
    MPI_Irecv(in, 1, scattered, left, 0, WORLD, &request);
    CHECK(MPI_Waitall(1, &request, &status) == MPI_SUCCESS && status.MPI_ERROR == MPI_SUCCESS);
    MPI_Type_free(&scattered);
}

static void handlers_are_inherited_and_hear_of_requests(void)
{
    MPI_Errhandler handler;
    MPI_Comm parent, child;
    MPI_Request request;
    MPI_Comm_create_errhandler(hear, &handler);
    MPI_Comm_dup(WORLD, &parent);
    MPI_Comm_set_errhandler(parent, handler);
    MPI_Errhandler_free(&handler);
    MPI_Comm_split(parent, 0, 0, &child);
    MPI_Comm_free(&parent);

    MPI_Irecv(NULL, 0, MPI_INT, left, 0, child, &request);
    MPI_Send(&me, 1, MPI_INT, right, 0, child);
    int code = MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(heard.comm == child && heard.code == code && class_of(code) == MPI_ERR_TRUNCATE);
    CHECK(MPI_Comm_call_errhandler(child, MPI_ERR_IO) == MPI_SUCCESS && heard.code == MPI_ERR_IO);

    MPI_Comm_get_errhandler(child, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, handler);
    MPI_Errhandler_free(&handler);
    MPI_Comm_free(&child);
    MPI_Group_size(MPI_GROUP_NULL, &code);
    CHECK(heard.comm == MPI_COMM_SELF && class_of(heard.code) == MPI_ERR_GROUP);
}

static void programs_add_codes(void)
{
    int error_class, code, flag, *last;
    MPI_Add_error_class(&error_class);
    MPI_Add_error_code(error_class, &code);
    MPI_Add_error_string(code, "out of cheese");
    CHECK(class_of(code) == error_class && says(code, "out of cheese"));
    MPI_Comm_get_attr(WORLD, MPI_LASTUSEDCODE, &last, &flag);
    CHECK(flag && *last == error_class && error_class > MPI_ERR_LASTCODE);
    CHECK_FAILS(MPI_ERR_ARG, MPI_Add_error_string(MPI_ERR_IO, "mine"));
}

int main(void)
{
    start();
    handlers_are_inherited_and_hear_of_requests();
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    bad_sends_and_receives();
    bad_requests();
    bad_objects();
    truncation_writes_no_further(100);
    truncation_writes_no_further(200000);
    a_message_must_not_end_inside_a_scattered_element();
    programs_add_codes();
    return finish();
}
