/* Every kind of send and receive delivers its bytes, in order, with the right status.
 * Ranks: 1 2 5 */
#include "job.h"

static const int sizes[] = {0, 1, 100, 8192, 8193, 70000, 600000};

typedef int blocking_send(const void *, int, MPI_Datatype, int, int, MPI_Comm);
typedef int requesting_send(const void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request *);

static void check_arrival(const MPI_Status *status, const char *in, int bytes, int tag)
{
    CHECK(status->MPI_SOURCE == left && status->MPI_TAG == tag);
    CHECK(count_of(status, MPI_BYTE) == bytes);
    CHECK(is_filled(in, (size_t)bytes, (size_t)left) && in[bytes] == 0);
}

static void every_mode_delivers(int bytes)
{
    blocking_send *const blocking[] = {MPI_Send, MPI_Ssend, MPI_Bsend, MPI_Rsend};
    requesting_send *const immediate[] = {MPI_Isend, MPI_Issend, MPI_Ibsend, MPI_Irsend};
    requesting_send *const persistent[] = {MPI_Send_init, MPI_Ssend_init, MPI_Bsend_init,
                                           MPI_Rsend_init};
    char *out = patterned((size_t)bytes, me);
    for (int tag = 0; tag < 12; tag++) {
        char *in = zeros((size_t)bytes);
        MPI_Request receive, send = MPI_REQUEST_NULL;
        MPI_Status status;
        MPI_Irecv(in, bytes + 1, MPI_BYTE, tag % 2 ? left : MPI_ANY_SOURCE, tag, WORLD, &receive);
        meet();
        if (tag < 4)
            blocking[tag](out, bytes, MPI_BYTE, right, tag, WORLD);
        else
            (tag < 8 ? immediate : persistent)[tag % 4](out, bytes, MPI_BYTE, right, tag, WORLD,
                                                        &send);
        if (tag >= 8)
            MPI_Start(&send);
        MPI_Wait(&send, MPI_STATUS_IGNORE);
        CHECK((send != MPI_REQUEST_NULL) == (tag >= 8));
        if (tag >= 8)
            MPI_Request_free(&send);
        MPI_Wait(&receive, &status);
        check_arrival(&status, in, bytes, tag);
        free(in);
    }
    free(out);
}

static void exchanges_deliver(int bytes)
{
    for (int tag = 0; tag < 4; tag++) {
        char *out = patterned((size_t)bytes, me);
        char *in = zeros((size_t)bytes);
        MPI_Request request;
        MPI_Status status;
        if (tag == 0)
            MPI_Sendrecv(out, bytes, MPI_BYTE, right, tag, in, bytes, MPI_BYTE, left, tag, WORLD,
                         &status);
        else if (tag == 1)
            MPI_Isendrecv(out, bytes, MPI_BYTE, right, tag, in, bytes, MPI_BYTE, left, tag, WORLD,
                          &request);
        else if (tag == 2)
            MPI_Sendrecv_replace(out, bytes, MPI_BYTE, right, tag, left, tag, WORLD, &status);
        else
            MPI_Isendrecv_replace(out, bytes, MPI_BYTE, right, tag, left, tag, WORLD, &request);
        if (tag % 2)
            MPI_Wait(&request, &status);
        check_arrival(&status, tag < 2 ? in : out, bytes, tag);
        free(in);
        free(out);
    }
}

static void probes_describe_and_claim(int bytes)
{
    char *out = patterned((size_t)bytes, me);
    char *in = zeros((size_t)bytes);
    MPI_Request sends[2], receive;
    MPI_Message messages[2];
    MPI_Status status;
    int flag;
    MPI_Isend(out, bytes, MPI_BYTE, right, 1, WORLD, &sends[0]);
    MPI_Isend(out, bytes / 2, MPI_BYTE, right, 1, WORLD, &sends[1]);
    MPI_Probe(MPI_ANY_SOURCE, 1, WORLD, &status);
    CHECK(status.MPI_SOURCE == left && count_of(&status, MPI_BYTE) == bytes);
    MPI_Mprobe(left, MPI_ANY_TAG, WORLD, &messages[0], &status);
    CHECK(status.MPI_TAG == 1 && count_of(&status, MPI_BYTE) == bytes);
    do
        MPI_Improbe(MPI_ANY_SOURCE, 1, WORLD, &flag, &messages[1], &status);
    while (!flag);
    MPI_Iprobe(left, 1, WORLD, &flag, MPI_STATUS_IGNORE);
    CHECK(!flag);

    MPI_Mrecv(in, bytes, MPI_BYTE, &messages[1], &status);
    check_arrival(&status, in, bytes / 2, 1);
    MPI_Imrecv(in, bytes, MPI_BYTE, &messages[0], &receive);
    MPI_Wait(&receive, &status);
    check_arrival(&status, in, bytes, 1);
    CHECK(messages[0] == MPI_MESSAGE_NULL && messages[1] == MPI_MESSAGE_NULL);
    MPI_Waitall(2, sends, MPI_STATUSES_IGNORE);
    meet();
    free(in);
    free(out);
}

static void check_nobody(MPI_Status *status)
{
    CHECK(status->MPI_SOURCE == MPI_PROC_NULL && status->MPI_TAG == MPI_ANY_TAG);
    CHECK(count_of(status, MPI_INT) == 0);
    memset(status, 1, sizeof *status);
}

static void the_null_process_answers_at_once(void)
{
    int value = 7;
    MPI_Status status;
    MPI_Request request;
    MPI_Message message;
    MPI_Ssend(&value, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD);
    MPI_Recv(&value, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &status);
    check_nobody(&status);
    MPI_Irecv(&value, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &request);
    MPI_Wait(&request, &status);
    check_nobody(&status);
    MPI_Mprobe(MPI_PROC_NULL, 0, WORLD, &message, &status);
    check_nobody(&status);
    CHECK(message == MPI_MESSAGE_NO_PROC);
    MPI_Mrecv(&value, 1, MPI_INT, &message, &status);
    check_nobody(&status);
    MPI_Sendrecv_replace(&value, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_PROC_NULL, 0, WORLD, &status);
    check_nobody(&status);
    CHECK(value == 7);
}

static void the_attached_buffer_is_a_circular_queue(void)
{
    enum {
        UNIT = 10000
    };
    static const int steps[] = {40, 40, 0, 30, 9, 0, 60, 0, 0, 0}; /* 0 receives the oldest. */
    static char data[60 * UNIT], pool[100 * UNIT + 4 * MPI_BSEND_OVERHEAD];
    MPI_Buffer_attach(pool, sizeof pool);
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        CHECK(steps[i]
                  ? !MPI_Bsend(data, steps[i] * UNIT, MPI_CHAR, 0, 0, MPI_COMM_SELF)
                  : !MPI_Recv(data, sizeof data, MPI_CHAR, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE));
    MPI_Buffer_detach(&(void *){NULL}, &(int){0});
}

static void no_items_need_no_datatype(void)
{
    MPI_Status status;
    MPI_Sendrecv(NULL, 0, MPI_DATATYPE_NULL, right, 5, NULL, 0, MPI_DATATYPE_NULL, left, 5, WORLD,
                 &status);
    CHECK(status.MPI_SOURCE == left && count_of(&status, MPI_INT) == 0);
    CHECK(MPI_Bcast(NULL, 0, MPI_DATATYPE_NULL, 0, WORLD) == MPI_SUCCESS);
}

/* There are more than credit allows, and no send waits for the receiver. */
static void a_flood_keeps_its_order(void)
{
    enum {
        MESSAGES = 6000,
        LARGE = 3000
    };
    static MPI_Request sends[MESSAGES];
    static int numbers[MESSAGES + LARGE], in[LARGE];
    for (int i = 0; i < MESSAGES; i++) {
        numbers[i] = i;
        MPI_Isend(&numbers[i], i % 500 ? 1 : LARGE, MPI_INT, right, i % 3, WORLD, &sends[i]);
    }
    for (int i = 0; i < MESSAGES; i++) {
        MPI_Status status;
        MPI_Recv(in, LARGE, MPI_INT, left, MPI_ANY_TAG, WORLD, &status);
        CHECK(in[0] == i && status.MPI_TAG == i % 3);
    }
    MPI_Waitall(MESSAGES, sends, MPI_STATUSES_IGNORE);
}

/* Far more than one allowance of credit passes, so it must come back. */
static void small_sends_need_no_receive(void)
{
    static char out[8192], in[8192];
    for (int i = 0; i < 300; i++) {
        MPI_Send(out, sizeof out, MPI_BYTE, right, 0, WORLD);
        MPI_Recv(in, sizeof in, MPI_BYTE, left, 0, WORLD, MPI_STATUS_IGNORE);
    }
}

static void a_synchronous_send_waits_for_its_receive(void)
{
    MPI_Request send;
    int flag, value;
    MPI_Issend(&me, 1, MPI_INT, right, 0, WORLD, &send);
    meet();
    MPI_Test(&send, &flag, MPI_STATUS_IGNORE);
    CHECK(!flag);
    meet();
    MPI_Recv(&value, 1, MPI_INT, left, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Wait(&send, MPI_STATUS_IGNORE);
    CHECK(value == left);
}

static void the_attached_buffer_is_reused(void)
{
    enum {
        BYTES = 20000,
        ROOM = 3 * (BYTES + MPI_BSEND_OVERHEAD)
    };
    static char room[ROOM], data[BYTES];
    MPI_Buffer_attach(room, ROOM);
    for (int tag = 0; tag < 3; tag++) {
        fill(data, BYTES, (size_t)tag);
        MPI_Bsend(data, BYTES, MPI_BYTE, me, tag, WORLD);
    }
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    CHECK_FAILS(MPI_ERR_BUFFER, MPI_Bsend(data, BYTES, MPI_BYTE, me, 3, WORLD));
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);

    const int order[] = {1, 0, 3, 2};
    for (int i = 0; i < 4; i++) {
        MPI_Recv(data, BYTES, MPI_BYTE, me, order[i], WORLD, MPI_STATUS_IGNORE);
        CHECK(is_filled(data, BYTES, (size_t)order[i]));
        fill(data, BYTES, 3);
        if (i == 0)
            MPI_Bsend(data, BYTES, MPI_BYTE, me, 3, WORLD);
    }
    void *memory;
    int bytes;
    MPI_Buffer_detach(&memory, &bytes);
    CHECK(memory == room && bytes == ROOM);
}

/* The datatypes are freed while their messages are on the way. */
static void scattered_data_is_packed(int count)
{
    int *out = zeros(2 * sizeof(int) * (size_t)count);
    int *in = zeros(3 * sizeof(int) * (size_t)count);
    for (int i = 0; i < count; i++)
        out[2 * i] = me + i + 1;
    MPI_Datatype types[2];
    for (int i = 0; i < 2; i++) {
        MPI_Type_vector(count - 1 + i, 1, 2 + i, MPI_INT, &types[i]);
        MPI_Type_commit(&types[i]);
    }
    MPI_Request requests[2];
    MPI_Isend(out, 1, types[0], right, 0, WORLD, &requests[0]);
    MPI_Recv_init(in, 1, types[1], left, 0, WORLD, &requests[1]);
    MPI_Type_free(&types[0]);
    MPI_Type_free(&types[1]);
    MPI_Start(&requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Request_free(&requests[1]);
    for (int i = 0; i < 3 * count; i++)
        CHECK(in[i] == (i % 3 || i / 3 == count - 1 ? 0 : left + i / 3 + 1));
    free(in);
    free(out);
}

int main(void)
{
    start();
    int room = 4 * MIB;
    void *buffer = zeros((size_t)room);
    MPI_Buffer_attach(buffer, room);
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        every_mode_delivers(sizes[i]);
        exchanges_deliver(sizes[i]);
        probes_describe_and_claim(sizes[i]);
    }
    MPI_Buffer_detach(&buffer, &room);
    free(buffer);

    the_null_process_answers_at_once();
    no_items_need_no_datatype();
    the_attached_buffer_is_a_circular_queue();
    small_sends_need_no_receive();
    a_flood_keeps_its_order();
    a_synchronous_send_waits_for_its_receive();
    the_attached_buffer_is_reused();
    scattered_data_is_packed(10);
    scattered_data_is_packed(50000);
    return finish();
}
