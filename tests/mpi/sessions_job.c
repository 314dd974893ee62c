/* Sessions before, beside and after MPI_Init, and from several threads. Ranks: 1 4 */
#include "job.h"

#include <pthread.h>
#include <string.h>

enum {
    THREADS = 3
};

static int handler_calls;

static void count_call(MPI_Session *session, int *code, ...)
{
    (void)session;
    CHECK(*code != MPI_SUCCESS);
    handler_calls++;
}

static MPI_Session open_session(void)
{
    MPI_Session session;
    CHECK(MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session) == MPI_SUCCESS);
    return session;
}

static MPI_Comm comm_of(MPI_Session session, const char *set, const char *tag)
{
    MPI_Group group;
    MPI_Comm comm;
    CHECK(MPI_Group_from_session_pset(session, set, &group) == MPI_SUCCESS);
    MPI_Comm_create_from_group(group, tag, MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Group_free(&group);
    return comm;
}

/* Sums the tag's first letter over the set, so that a mix-up between threads shows. */
static void use_a_session(const char *set, const char *tag)
{
    MPI_Session session = open_session();
    MPI_Comm comm = comm_of(session, set, tag);
    int size, found, *highest_tag;
    int sum = (unsigned char)tag[0];
    MPI_Comm_size(comm, &size);
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm);
    CHECK(size == (strcmp(set, "mpi://SELF") == 0 ? 1 : ranks) && sum == size * tag[0]);
    MPI_Comm_get_attr(comm, MPI_TAG_UB, &highest_tag, &found);
    CHECK(found && *highest_tag >= 32767);
    MPI_Comm_free(&comm);
    MPI_Session_finalize(&session);
    CHECK(session == MPI_SESSION_NULL);
}

static void the_sets_are_listed(void)
{
    MPI_Session session = open_session();
    char text[32];
    int count, found, length = 0;
    MPI_Session_get_num_psets(session, MPI_INFO_NULL, &count);
    MPI_Session_get_nth_pset(session, MPI_INFO_NULL, 0, &length, NULL);
    CHECK(count == 2 && length == sizeof "mpi://WORLD");
    length = 4;
    MPI_Session_get_nth_pset(session, MPI_INFO_NULL, 0, &length, text);
    CHECK(strcmp(text, "mpi") == 0);
    CHECK_FAILS(MPI_ERR_ARG, MPI_Session_get_nth_pset(session, MPI_INFO_NULL, 2, &length, text));

    MPI_Info info;
    CHECK_FAILS(MPI_ERR_ARG, MPI_Session_get_pset_info(session, "mpi://none", &info));
    MPI_Session_get_pset_info(session, "mpi://WORLD", &info);
    MPI_Info_get(info, "mpi_size", sizeof text - 1, text, &found);
    MPI_Info_free(&info);
    MPI_Comm comm = comm_of(session, "mpi://WORLD", "listed");
    MPI_Comm_rank(comm, &me);
    MPI_Comm_size(comm, &ranks);
    CHECK(found && strtol(text, NULL, 10) == ranks);
    MPI_Comm_disconnect(&comm);
    MPI_Session_finalize(&session);
}

static void failures_reach_the_given_handler(void)
{
    MPI_Errhandler handler;
    MPI_Session session;
    MPI_Group group;
    MPI_Info info;
    MPI_Session_create_errhandler(count_call, &handler);
    MPI_Info_create(&info);
    MPI_Info_set(info, "thread_level", "many");
    CHECK_FAILS(MPI_ERR_INFO_VALUE, MPI_Session_init(info, handler, &session));
    MPI_Info_set(info, "thread_level", "MPI_THREAD_FUNNELED");
    MPI_Session_init(info, handler, &session);
    MPI_Info_free(&info);
    CHECK_FAILS(MPI_ERR_ARG, MPI_Group_from_session_pset(session, "", &group));
    MPI_Session_call_errhandler(session, MPI_ERR_OTHER);
    CHECK(handler_calls == 3);

    char level[32];
    int found;
    MPI_Session_get_info(session, &info);
    MPI_Info_get(info, "thread_level", sizeof level - 1, level, &found);
    CHECK(found && strcmp(level, "MPI_THREAD_FUNNELED") == 0);
    MPI_Info_free(&info);
    MPI_Errhandler_free(&handler);
    MPI_Session_finalize(&session);
}

static void *use_sessions(void *tag)
{
    for (int round = 0; round < 5; round++)
        use_a_session("mpi://WORLD", tag);
    return NULL;
}

static void threads_have_their_own_sessions(void)
{
    static char tags[THREADS][2] = {"a", "b", "c"};
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, use_sessions, tags[i]);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

static void check_world(int is_initialized, int is_finalized)
{
    int initialized, finalized;
    MPI_Initialized(&initialized);
    MPI_Finalized(&finalized);
    CHECK(initialized == is_initialized && finalized == is_finalized);
}

int main(void)
{
    failures_reach_the_given_handler();
    the_sets_are_listed();
    for (int extra = 0; extra < me; extra++)
        use_a_session("mpi://SELF", "alone");
    threads_have_their_own_sessions();
    check_world(0, 0);

    start();
    use_a_session("mpi://WORLD", "beside");
    MPI_Session session = open_session();
    MPI_Comm comm = comm_of(session, "mpi://WORLD", "outlives");
    finish();
    check_world(1, 1);
    MPI_Barrier(comm);
    MPI_Comm_free(&comm);
    MPI_Session_finalize(&session);

    use_a_session("mpi://WORLD", "after");
    return EXIT_SUCCESS;
}
