/* The tool interface: settings, counters, categories and events. Ranks: 2 */
#include "job.h"

#include <stdbool.h>
#include <string.h>
#include <unistd.h>

#define OK(call) CHECK((call) == MPI_SUCCESS)

enum {
    TEXT_BYTES = 1024
};

static int access_control(const char *name, void *value, bool writes)
{
    int index;
    int count;
    MPI_T_cvar_handle handle;
    OK(MPI_T_cvar_get_index(name, &index));
    OK(MPI_T_cvar_handle_alloc(index, NULL, &handle, &count));
    CHECK(count == 1 || count == TEXT_BYTES);
    int code = writes ? MPI_T_cvar_write(handle, value) : MPI_T_cvar_read(handle, value);
    MPI_T_cvar_handle stale = handle;
    OK(MPI_T_cvar_handle_free(&handle));
    CHECK(MPI_T_cvar_read(stale, value) == MPI_T_ERR_INVALID_HANDLE);
    return code;
}

static int choice_named(const char *control, const char *word)
{
    int index;
    int count;
    MPI_Datatype type;
    MPI_T_enum choices;
    OK(MPI_T_cvar_get_index(control, &index));
    OK(MPI_T_cvar_get_info(index, NULL, NULL, NULL, &type, &choices, NULL, NULL, NULL, NULL));
    CHECK(type == MPI_INT);
    OK(MPI_T_enum_get_info(choices, &count, NULL, NULL));
    CHECK(MPI_T_enum_get_item(choices, count, NULL, NULL, NULL) == MPI_T_ERR_INVALID_INDEX);
    for (int i = 0;; i++) {
        char name[TEXT_BYTES];
        int value;
        OK(MPI_T_enum_get_item(choices, i, &value, name, &(int){sizeof name}));
        if (strcmp(name, word) == 0)
            return value;
    }
}

/* Whatever the environment says, the job then runs on UDP, as the counters will show. */
static void test_settings_are_read_and_written_before_init(void)
{
    setenv("SINEW_REFLEX_MEMORY", "3M", true);
    unsigned long long bytes = 0;
    OK(access_control("SINEW_REFLEX_MEMORY", &bytes, false));
    CHECK(bytes == 3 * MIB);
    OK(access_control("SINEW_REFLEX_MEMORY", &(unsigned long long){8 * MIB}, true));
    OK(access_control("SINEW_TRANSPORT", &(int){choice_named("SINEW_TRANSPORT", "udp")}, true));
    OK(access_control("SINEW_PEER_TIMEOUT", &(double){62.5}, true));
    OK(access_control("SINEW_PORTS", "ANY", true));

    CHECK(access_control("SINEW_TRANSPORT", &(int){99}, true) == MPI_T_ERR_INVALID);
    CHECK(access_control("SINEW_TRANSPORT", &(int){-1}, true) == MPI_T_ERR_INVALID);
    CHECK(access_control("SINEW_PEER_TIMEOUT", &(double){0.5}, true) == MPI_T_ERR_INVALID);
    CHECK(access_control("SINEW_SPIN", &(double){-1}, true) == MPI_T_ERR_INVALID);
    CHECK(access_control("SINEW_PORTS", "few", true) == MPI_T_ERR_INVALID);
}

static void test_only_the_spin_changes_afterwards(void)
{
    unsigned long long bytes = 0;
    double seconds = 0;
    char text[TEXT_BYTES];
    OK(access_control("SINEW_REFLEX_MEMORY", &bytes, false));
    OK(access_control("SINEW_PEER_TIMEOUT", &seconds, false));
    OK(access_control("SINEW_PORTS", text, false));
    CHECK(bytes == 8 * MIB && seconds == 62.5 && strcmp(text, "ANY") == 0);
    CHECK(access_control("SINEW_PEER_TIMEOUT", &seconds, true) == MPI_T_ERR_CVAR_SET_NEVER);
    OK(access_control("SINEW_SPIN", &(double){50e-6}, true));
    OK(access_control("SINEW_SPIN", &seconds, false));
    CHECK(seconds > 49e-6 && seconds < 51e-6);
}

static MPI_T_pvar_handle watch(MPI_T_pvar_session session, const char *name, int class)
{
    int index;
    int count;
    MPI_T_pvar_handle handle;
    CHECK(MPI_T_pvar_get_index(name, MPI_T_PVAR_CLASS_TIMER, &index) == MPI_T_ERR_INVALID_NAME);
    OK(MPI_T_pvar_get_index(name, class, &index));
    OK(MPI_T_pvar_handle_alloc(session, index, NULL, &handle, &count));
    return handle;
}

static unsigned long long value_of(MPI_T_pvar_session session, MPI_T_pvar_handle handle)
{
    unsigned long long value;
    OK(MPI_T_pvar_read(session, handle, &value));
    return value;
}

static void pass_ints(int messages)
{
    int in;
    for (int i = 0; i < messages; i++)
        MPI_Sendrecv(&i, 1, MPI_INT, right, 0, &in, 1, MPI_INT, left, 0, WORLD, MPI_STATUS_IGNORE);
}

static void test_each_handle_counts_for_itself(void)
{
    MPI_T_pvar_session session;
    MPI_T_pvar_session other;
    OK(MPI_T_pvar_session_create(&session));
    OK(MPI_T_pvar_session_create(&other));
    MPI_T_pvar_handle sent = watch(session, "messages_sent", MPI_T_PVAR_CLASS_COUNTER);
    MPI_T_pvar_handle frames = watch(session, "frames_sent", MPI_T_PVAR_CLASS_COUNTER);
    MPI_T_pvar_handle bytes = watch(other, "message_bytes", MPI_T_PVAR_CLASS_AGGREGATE);
    OK(MPI_T_pvar_start(other, bytes));
    pass_ints(2);
    CHECK(value_of(session, sent) == 0);
    OK(MPI_T_pvar_start(session, MPI_T_PVAR_ALL_HANDLES));
    pass_ints(3);
    OK(MPI_T_pvar_stop(session, sent));
    pass_ints(4);
    CHECK(value_of(session, sent) == 3 && value_of(session, frames) > 0);

    unsigned long long value;
    OK(MPI_T_pvar_readreset(other, bytes, &value));
    CHECK(value == 9 * sizeof(int));
    OK(MPI_T_pvar_write(session, sent, &(unsigned long long){100}));
    OK(MPI_T_pvar_start(session, sent));
    pass_ints(1);
    CHECK(value_of(session, sent) == 101 && value_of(other, bytes) == sizeof(int));
    OK(MPI_T_pvar_reset(session, MPI_T_PVAR_ALL_HANDLES));
    CHECK(value_of(session, sent) == 0);

    CHECK(MPI_T_pvar_read(other, sent, &value) == MPI_T_ERR_INVALID_HANDLE);
    CHECK(MPI_T_pvar_read(other, MPI_T_PVAR_ALL_HANDLES, &value) == MPI_T_ERR_INVALID_HANDLE);
    CHECK(MPI_T_pvar_read(other, bytes, NULL) == MPI_T_ERR_INVALID);
    OK(MPI_T_pvar_handle_free(session, &sent));
    OK(MPI_T_pvar_session_free(&session));
    CHECK(MPI_T_pvar_start(session, frames) == MPI_T_ERR_INVALID_SESSION);
}

/* The other rank must send nothing meanwhile. */
static void test_levels_show_the_queues(void)
{
    MPI_T_pvar_session session;
    OK(MPI_T_pvar_session_create(&session));
    MPI_T_pvar_handle posted = watch(session, "posted_receives", MPI_T_PVAR_CLASS_LEVEL);
    MPI_T_pvar_handle unexpected = watch(session, "unexpected_messages", MPI_T_PVAR_CLASS_LEVEL);
    CHECK(MPI_T_pvar_stop(session, posted) == MPI_T_ERR_PVAR_NO_STARTSTOP);
    CHECK(MPI_T_pvar_reset(session, posted) == MPI_T_ERR_PVAR_NO_WRITE);
    MPI_Request requests[3];
    MPI_Irecv(NULL, 0, MPI_BYTE, me, 1, WORLD, &requests[0]);
    MPI_Isend(NULL, 0, MPI_BYTE, me, 2, WORLD, &requests[1]);
    MPI_Probe(me, 2, WORLD, MPI_STATUS_IGNORE);
    CHECK(value_of(session, posted) == 1 && value_of(session, unexpected) == 1);
    MPI_Isend(NULL, 0, MPI_BYTE, me, 1, WORLD, &requests[2]);
    MPI_Recv(NULL, 0, MPI_BYTE, me, 2, WORLD, MPI_STATUS_IGNORE);
    MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
    CHECK(value_of(session, posted) == 0 && value_of(session, unexpected) == 0);
}

static void test_the_categories_hold_everything_once(void)
{
    int root;
    int count;
    int children[16];
    OK(MPI_T_category_get_index("sinew", &root));
    OK(MPI_T_category_get_info(root, NULL, NULL, NULL, NULL, NULL, NULL, &count));
    OK(MPI_T_category_get_categories(root, COUNT_OF(children), children));
    int controls;
    int measurements;
    int events;
    OK(MPI_T_cvar_get_num(&controls));
    OK(MPI_T_pvar_get_num(&measurements));
    OK(MPI_T_event_get_num(&events));
    for (int i = 0; i < count; i++) {
        int own[3];
        OK(MPI_T_category_get_info(children[i], NULL, NULL, NULL, NULL, &own[0], &own[1], NULL));
        OK(MPI_T_category_get_num_events(children[i], &own[2]));
        controls -= own[0];
        measurements -= own[1];
        events -= own[2];
    }
    CHECK(controls == 0 && measurements == 0 && events == 0);

    int indices[2] = {-1, -1};
    char name[] = "........";
    int length = 4;
    OK(MPI_T_category_get_index("reflex", &root));
    OK(MPI_T_category_get_pvars(root, 1, indices));
    OK(MPI_T_pvar_get_info(indices[0], name, &length, NULL, NULL, NULL, NULL, NULL, NULL, NULL,
                           NULL, NULL, NULL));
    CHECK(indices[1] == -1 && memcmp(name, "ref\0.", 5) == 0 && length == sizeof "reflex_frames");
}

struct log {
    int calls;
    int elements[3];
    MPI_Count time;
    MPI_Count drops;
    bool is_freed;
};

static void note_event(MPI_T_event_instance event, MPI_T_event_registration registration,
                       MPI_T_cb_safety safety, void *data)
{
    (void)registration, (void)safety;
    struct log *log = data;
    int second;
    log->calls++;
    OK(MPI_T_event_copy(event, log->elements));
    OK(MPI_T_event_read(event, 1, &second));
    CHECK(second == log->elements[1]);
    OK(MPI_T_event_get_timestamp(event, &log->time));
}

static void note_drops(MPI_Count count, MPI_T_event_registration registration, int source,
                       MPI_T_cb_safety safety, void *data)
{
    (void)registration, (void)source, (void)safety;
    ((struct log *)data)->drops += count;
}

static void note_free(MPI_T_event_registration registration, MPI_T_cb_safety safety, void *data)
{
    (void)registration, (void)safety;
    ((struct log *)data)->is_freed = true;
}

static void note_event_and_leave(MPI_T_event_instance event, MPI_T_event_registration registration,
                                 MPI_T_cb_safety safety, void *data)
{
    note_event(event, registration, safety, data);
    OK(MPI_T_event_handle_free(registration, data, note_free));
    CHECK(!((struct log *)data)->is_freed);
}

static MPI_T_event_registration listen_for(const char *name, MPI_T_cb_safety safety,
                                           MPI_T_event_cb_function callback, struct log *log)
{
    int index;
    MPI_T_event_registration registration;
    OK(MPI_T_event_get_index(name, &index));
    OK(MPI_T_event_handle_alloc(index, NULL, MPI_INFO_NULL, &registration));
    OK(MPI_T_event_register_callback(registration, safety, MPI_INFO_NULL, log, callback));
    OK(MPI_T_event_set_dropped_handler(registration, note_drops));
    return registration;
}

static void test_events_reach_callbacks_that_are_safe_enough(void)
{
    static struct log created, destroyed, unsafe, errors;
    listen_for("communicator_created", MPI_T_CB_REQUIRE_MPI_RESTRICTED, note_event_and_leave,
               &created);
    MPI_T_event_registration deaf =
        listen_for("communicator_created", MPI_T_CB_REQUIRE_NONE, note_event, &unsafe);
    listen_for("communicator_destroyed", MPI_T_CB_REQUIRE_THREAD_SAFE, note_event, &destroyed);
    listen_for("error_raised", MPI_T_CB_REQUIRE_ASYNC_SIGNAL_SAFE, note_event, &errors);

    MPI_Count before;
    MPI_Count after;
    MPI_Comm comms[2];
    OK(MPI_T_source_get_timestamp(0, &before));
    MPI_Comm_dup(WORLD, &comms[0]);
    OK(MPI_T_source_get_timestamp(0, &after));
    MPI_Comm_dup(MPI_COMM_SELF, &comms[1]);
    CHECK(created.calls == 1 && created.is_freed && before <= created.time &&
          created.time <= after);
    CHECK(created.elements[0] == MPI_Comm_toint(comms[0]) && created.elements[1] == ranks &&
          created.elements[2] == me);

    MPI_Comm_set_errhandler(comms[1], MPI_ERRORS_RETURN);
    int code = MPI_Send(NULL, 0, MPI_BYTE, 1, 0, comms[1]);
    CHECK(errors.calls == 1 && errors.elements[0] == code && errors.elements[1] == MPI_ERR_RANK);
    MPI_Comm_free(&comms[0]);
    MPI_Comm_free(&comms[1]);
    CHECK(destroyed.calls == 2 && destroyed.elements[1] == 1);
    OK(MPI_T_event_handle_free(deaf, &unsafe, note_free));
    CHECK(unsafe.calls == 0 && unsafe.drops == 2 && unsafe.is_freed);
    CHECK(MPI_T_event_handle_free(deaf, NULL, NULL) == MPI_T_ERR_INVALID_HANDLE);
}

static int late_value;

static void note_event_after_wait(MPI_T_event_instance event, MPI_T_event_registration registration,
                                  MPI_T_cb_safety safety, void *data)
{
    CHECK(late_value == 1);
    note_event_and_leave(event, registration, safety, data);
}

/* A receive holds the last reference to its communicator, and ends long before the wait does. */
static void test_no_callback_runs_inside_a_wait(void)
{
    static struct log destroyed;
    MPI_Comm comm;
    MPI_Comm_dup(WORLD, &comm);
    if (me == 1) {
        MPI_Send(NULL, 0, MPI_BYTE, 0, 0, comm);
        usleep(20000);
        MPI_Send(&me, 1, MPI_INT, 0, 0, WORLD);
    }
    if (me != 0) {
        MPI_Comm_free(&comm);
        return;
    }
    MPI_Request requests[2];
    listen_for("communicator_destroyed", MPI_T_CB_REQUIRE_THREAD_SAFE, note_event_after_wait,
               &destroyed);
    MPI_Irecv(NULL, 0, MPI_BYTE, 1, 0, comm, &requests[0]);
    MPI_Irecv(&late_value, 1, MPI_INT, 1, 0, WORLD, &requests[1]);
    MPI_Comm_free(&comm);
    MPI_Status statuses[2];
    MPI_Waitall(2, requests, statuses);
    CHECK(destroyed.calls == 1 && statuses[0].MPI_SOURCE == 1);
}

int main(void)
{
    int count;
    CHECK(MPI_T_cvar_get_num(&count) == MPI_T_ERR_NOT_INITIALIZED);
    OK(MPI_T_init_thread(MPI_THREAD_SINGLE, &count));
    OK(MPI_T_init_thread(MPI_THREAD_SINGLE, &count));
    test_settings_are_read_and_written_before_init();
    OK(MPI_T_finalize());

    start();
    test_only_the_spin_changes_afterwards();
    test_each_handle_counts_for_itself();
    if (me == 0) {
        test_levels_show_the_queues();
        MPI_Send(NULL, 0, MPI_BYTE, 1, 0, WORLD);
    } else {
        MPI_Recv(NULL, 0, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
    }
    test_events_reach_callbacks_that_are_safe_enough();
    test_no_callback_runs_inside_a_wait();
    finish();

    test_the_categories_hold_everything_once();
    OK(MPI_T_finalize());
    CHECK(MPI_T_finalize() == MPI_T_ERR_NOT_INITIALIZED);
    return 0;
}
