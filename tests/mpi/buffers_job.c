/* Buffers of the process, of sessions and of communicators; automatic ones; flushes. Ranks: 2 */
#include "job.h"

#include <string.h>

/* Such a message stays in its buffer until it is received. */
enum {
    BYTES = 300000
};

static char spaces[3][BYTES + MPI_BSEND_OVERHEAD];

static int send_buffered(MPI_Comm comm, int tag)
{
    char *message = patterned(BYTES, me + tag);
    int code = MPI_Bsend(message, BYTES, MPI_BYTE, right, tag, comm);
    memset(message, 0, BYTES);
    free(message);
    return code;
}

static void receive(MPI_Comm comm, int tag)
{
    static char message[BYTES];
    MPI_Recv(message, BYTES, MPI_BYTE, left, tag, comm, MPI_STATUS_IGNORE);
    CHECK(is_filled(message, BYTES, (size_t)(left + tag)));
}

/* A buffer has room for one message, so a second fails if it goes to the same one. */
static void test_the_nearest_buffer_is_used(void)
{
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "buffers", MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm);
    MPI_Group_free(&group);

    CHECK_FAILS(MPI_ERR_BUFFER, send_buffered(comm, 0));
    MPI_Buffer_attach(spaces[0], sizeof spaces[0]);
    CHECK(send_buffered(comm, 0) == MPI_SUCCESS);
    CHECK_FAILS(MPI_ERR_BUFFER, send_buffered(comm, 1));
    MPI_Session_attach_buffer(session, spaces[1], sizeof spaces[1]);
    CHECK(send_buffered(comm, 1) == MPI_SUCCESS);
    CHECK_FAILS(MPI_ERR_BUFFER, send_buffered(comm, 2));
    MPI_Comm_attach_buffer(comm, spaces[2], sizeof spaces[2]);
    CHECK(send_buffered(comm, 2) == MPI_SUCCESS);
    CHECK_FAILS(MPI_ERR_BUFFER, MPI_Comm_attach_buffer(comm, spaces[0], 1));
    meet();

    void *memory;
    int size;
    receive(comm, 1);
    MPI_Session_detach_buffer(session, &memory, &size);
    CHECK(memory == spaces[1] && size == sizeof spaces[1]);
    receive(comm, 0);
    MPI_Buffer_detach(&memory, &size);
    CHECK(memory == spaces[0]);
    receive(comm, 2);
    MPI_Comm_free(&comm);
    memset(spaces, 0, sizeof spaces);
    MPI_Session_finalize(&session);
}

static void test_a_buffer_ends_with_its_communicator(void)
{
    for (int i = 0; i < 2; i++) {
        MPI_Comm comm;
        MPI_Comm_dup(WORLD, &comm);
        CHECK(MPI_Comm_attach_buffer(comm, spaces[0], sizeof spaces[0]) == MPI_SUCCESS);
        MPI_Comm_free(&comm);
    }
}

static void test_a_flush_waits_only_for_earlier_messages(void)
{
    MPI_Comm_attach_buffer(WORLD, MPI_BUFFER_AUTOMATIC, -1);
    for (int tag = 0; tag < 20; tag++)
        CHECK(send_buffered(WORLD, tag) == MPI_SUCCESS);
    MPI_Request flush;
    MPI_Comm_iflush_buffer(WORLD, &flush);
    CHECK(send_buffered(WORLD, 20) == MPI_SUCCESS);
    for (int tag = 19; tag > 0; tag--)
        receive(WORLD, tag);
    int is_done;
    MPI_Test(&flush, &is_done, MPI_STATUS_IGNORE);
    CHECK(!is_done);
    MPI_Buffer_flush(); /* The process has no buffer. */
    meet();
    receive(WORLD, 0);
    MPI_Wait(&flush, MPI_STATUS_IGNORE);
    meet();
    receive(WORLD, 20);

    void *memory;
    MPI_Count size;
    MPI_Comm_detach_buffer_c(WORLD, &memory, &size);
    CHECK(memory == MPI_BUFFER_AUTOMATIC);
}

static void test_a_flush_makes_room(void)
{
    MPI_Buffer_attach(spaces[0], sizeof spaces[0]);
    for (int tag = 0; tag < 3; tag++) {
        CHECK(send_buffered(WORLD, tag) == MPI_SUCCESS);
        receive(WORLD, tag);
        MPI_Buffer_flush();
    }
}

int main(void)
{
    start();
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    test_the_nearest_buffer_is_used();
    test_a_buffer_ends_with_its_communicator();
    test_a_flush_waits_only_for_earlier_messages();
    test_a_flush_makes_room();
    return finish();
}
