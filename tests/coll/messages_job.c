/* The message layer among real processes. Rank 0 sends to the last rank, or all send to rank 0.
 * With the argument "no-attach" cross-memory attach is forbidden, as in many containers, and with
 * "no-write" half of it. With "huge" there is only one message, of more than 4 GiB. */
#include "coll/job.h"
#include "coll/trial.h"
#include "core/message/state.h"
#include "core/rma.h"
#include "forbid.h"

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#define LARGE_BYTES (3 * MIB + 5)

enum {
    CONTEXT = 1,
    THREADS = 4,
};

static bool sends;
static bool receives;

static struct match_key key(int rank, int tag)
{
    return (struct match_key){CONTEXT, rank, tag};
}

static struct match_key to_last(int tag)
{
    return key(engine.size - 1, tag);
}

static struct message_status finish(struct message_request *request)
{
    WAIT_UNTIL(message_is_done(request), NULL, 0);
    return request->status;
}

static void send_now(struct match_key to, const void *buffer, size_t bytes)
{
    struct message_request request;
    message_send(&request, to, buffer, bytes, MESSAGE_ATTENDED);
    finish(&request);
}

static struct message_status receive_now(struct match_key from, void *buffer, size_t capacity)
{
    struct message_request request;
    message_receive(&request, from, buffer, capacity, MESSAGE_ATTENDED);
    return finish(&request);
}

static char *fill(char *buffer, size_t bytes, uint64_t seed)
{
    trial_fill(&(struct trial){.seed = seed, .count = bytes}, 0, 0, buffer);
    return buffer;
}

static bool holds(const char *buffer, size_t bytes, uint64_t seed)
{
    char *expected = fill(allocate(1, bytes + 1), bytes, seed);
    bool same = memcmp(buffer, expected, bytes) == 0;
    free(expected);
    return same;
}

/* Lets the sender learn that a message has arrived without calling the library. */
static uint32_t carried;
static _Atomic uint32_t acknowledged;

static void acknowledge(void)
{
    struct remote counter;
    CHECK(symmetric_find((void *)&acknowledged, sizeof acknowledged, 0, &counter));
    rma_atomic(&rma_default_context, counter, (struct atomic){ATOMIC_ADD, sizeof carried, 1, 0},
               NULL, RMA_REUSABLE);
    rma_quiet(&rma_default_context, 0);
}

static void carry(char *source, size_t bytes, size_t capacity, bool receive_is_first)
{
    struct message_request send;
    struct message_request receive;
    char *target = memset(allocate(1, capacity + 1), UNTOUCHED, capacity + 1);
    if (receives && receive_is_first)
        message_receive(&receive, key(0, 5), target, capacity, 0);
    coll_barrier(&coll_world);
    if (sends)
        message_send(&send, to_last(5), fill(source, bytes, bytes), bytes, 0);
    coll_barrier(&coll_world);
    if (receives && !receive_is_first)
        message_receive(&receive, key(0, 5), target, capacity, 0);

    carried++;
    if (receives) {
        if (bytes > MESSAGE_MOST_LONG_BYTES)
            COMPUTE_UNTIL(message_is_done(&receive));
        struct message_status status = finish(&receive);
        CHECK(status.rank == 0 && status.tag == 5 && status.bytes == bytes && !status.cancelled);
        CHECK(holds(target, MIN(bytes, capacity), bytes));
        CHECK(target[MIN(bytes, capacity)] == (char)UNTOUCHED);
        acknowledge();
    }
    if (sends) {
        COMPUTE_UNTIL(atomic_load(&acknowledged) == carried);
        finish(&send);
    }
    free(target);
}

static void messages_arrive_whole_or_truncated_while_both_sides_compute(void)
{
    static const size_t sizes[] = {0, 1, 3, 17, 32, 33, 37, 8192, 8193, 70000, 200000, LARGE_BYTES};
    char *private = allocate(1, LARGE_BYTES);
    for (size_t i = 0; i < 4 * COUNT_OF(sizes); i++) {
        char *source = i % 2 ? private : job_heap();
        size_t bytes = sizes[i / 4];
        carry(source, bytes, bytes + 9, i / 2 % 2);
        carry(source, bytes, bytes / 2, i / 2 % 2);
    }
    carry(private, LARGE_BYTES, 0, true);
    free(private);
}

/* The sender may then copy part of it, to and from either kind of memory. */
static void large_messages_arrive_whole_while_both_sides_wait(void)
{
    char *private = allocate(1, LARGE_BYTES + 1);
    for (size_t i = 0; i < 16 && sends != receives; i++) {
        char *buffer = (sends ? i : i / 2) % 2 ? private : job_heap();
        size_t capacity = LARGE_BYTES - i / 4 * (700 * KIB + 1);
        if (sends) {
            send_now(to_last(6), fill(buffer, LARGE_BYTES, i), LARGE_BYTES);
            continue;
        }
        memset(buffer, UNTOUCHED, capacity + 1);
        CHECK(receive_now(key(0, 6), buffer, capacity).bytes == LARGE_BYTES);
        CHECK(holds(buffer, capacity, i) && buffer[capacity] == (char)UNTOUCHED);
    }
    free(private);
}

/* Between hosts they are eager only once streams have shown the link's rate, hence the rounds. */
static void long_messages_of_all_senders_keep_their_order_among_short_ones(void)
{
    enum {
        ROUNDS = 12,
        EACH = 6,
        LONGEST = 150000
    };
    static const size_t sizes[EACH] = {9000, 5, LONGEST, 33000, 0, 16384};
    static char out[EACH][LONGEST];
    static char in[LONGEST + 1];
    for (uint64_t round = 0; round < ROUNDS; round++) {
        struct message_request requests[EACH];
        for (int i = 0; i < EACH; i++)
            message_send(&requests[i], key(0, i), fill(out[i], sizes[i], round + (uint64_t)i),
                         sizes[i], 0);
        if (round % 3 == 0)
            coll_barrier(&coll_world); /* So they have all come before their receives. */
        for (int turn = 0; engine.rank == 0 && turn < EACH * engine.size; turn++) {
            int i = turn / engine.size;
            size_t capacity = round % 2 ? LONGEST : sizes[i] / 3;
            size_t kept = MIN(capacity, sizes[i]);
            in[kept] = (char)UNTOUCHED;
            struct message_status status =
                receive_now(key(turn % engine.size, MATCH_ANY), in, capacity);
            CHECK(status.tag == i && status.bytes == sizes[i]);
            CHECK(holds(in, kept, round + (uint64_t)i) && in[kept] == (char)UNTOUCHED);
        }
        for (int i = 0; i < EACH; i++)
            finish(&requests[i]);
    }
}

static void wildcards_keep_each_senders_order(void)
{
    enum {
        EACH = 200
    };
    static char buffers[EACH][2 * MESSAGE_EAGER_BYTES];
    static struct message_request requests[EACH];
    for (int i = 0; i < EACH; i++)
        message_send(&requests[i], key(0, i), buffers[i], i % 5 ? 8 : sizeof buffers[i], 0);
    int *next = allocate((size_t)engine.size, sizeof *next);
    for (int i = 0; engine.rank == 0 && i < EACH * engine.size; i++) {
        char buffer[sizeof buffers[0]];
        struct message_status status =
            receive_now(key(MATCH_ANY, MATCH_ANY), buffer, sizeof buffer);
        CHECK(status.tag == next[status.rank]++);
    }
    for (int i = 0; i < EACH; i++)
        finish(&requests[i]);
    free(next);
}

static void a_synchronous_send_waits_for_its_receive(size_t bytes)
{
    struct message_request send;
    char buffer[8] = "abcdefg";
    if (sends)
        message_send(&send, to_last(1), buffer, bytes, MESSAGE_SYNCHRONOUS);
    coll_barrier(&coll_world);
    coll_barrier(&coll_world);
    CHECK(!sends || !message_is_done(&send));
    coll_barrier(&coll_world);
    char copy[8] = "";
    if (receives)
        CHECK(receive_now(key(0, 1), copy, sizeof copy).bytes == bytes &&
              memcmp(copy, buffer, bytes) == 0);
    if (sends)
        finish(&send);
}

static void a_claimed_message_is_hidden_from_other_receives(void)
{
    static char large[20000];
    struct message_request send;
    if (sends) {
        message_send(&send, to_last(7), fill(job_heap(), sizeof large, 7), sizeof large, 0);
        send_now(to_last(7), "second", 7);
    }
    if (receives) {
        struct message_status status;
        struct message_arrival *claimed;
        WAIT_UNTIL(message_probe(key(MATCH_ANY, 7), &status, NULL), NULL, 0);
        CHECK(status.bytes == sizeof large && !message_probe(key(0, 8), &status, NULL));
        CHECK(message_probe(key(0, MATCH_ANY), &status, &claimed) && status.tag == 7);
        CHECK(receive_now(key(0, 7), large, sizeof large).bytes == 7);

        struct message_request receive;
        message_receive_claimed(&receive, claimed, large, sizeof large, 0);
        CHECK(finish(&receive).bytes == sizeof large && holds(large, sizeof large, 7));
    }
    if (sends)
        finish(&send);
}

static void unmatched_requests_can_be_cancelled(void)
{
    struct message_request kept;
    struct message_request request;
    char letter = 0;
    message_receive(&request, key(MATCH_ANY, 9), &letter, 1, 0);
    message_cancel(&request);
    CHECK(message_is_done(&request) && request.status.cancelled);
    coll_barrier(&coll_world);

    if (sends) {
        message_send(&kept, to_last(9), "k", 1, MESSAGE_SYNCHRONOUS);
        message_send(&request, to_last(9), "c", 1, MESSAGE_SYNCHRONOUS);
        message_cancel(&request);
        CHECK(finish(&request).cancelled);
        message_send(&request, to_last(9), "e", 1, 0);
        message_cancel(&request);
        CHECK(!finish(&request).cancelled);
    }
    coll_barrier(&coll_world);
    for (const char *expected = "ke"; receives && *expected; expected++)
        CHECK(receive_now(key(0, 9), &letter, 1).bytes == 1 && letter == *expected);
    CHECK(!sends || !finish(&kept).cancelled);
}

/* Everybody floods rank 0, which computes meanwhile and then receives the last message first. */
static void a_flood_is_bounded_and_does_not_deadlock(void)
{
    enum {
        COUNT = 3000,
        BYTES = 1000
    };
    struct message_request *requests = allocate(COUNT, sizeof *requests);
    char *buffers = allocate(COUNT, BYTES);
    coll_barrier(&coll_world);
    int buffered = 0;
    for (int i = 0; i < COUNT; i++) {
        char *buffer = fill(buffers + i * BYTES, BYTES, (uint64_t)i);
        message_send(&requests[i], key(0, i), buffer, BYTES, 0);
        buffered += message_is_done(&requests[i]);
    }
    CHECK(buffered >= 16 && (size_t)buffered * BYTES <= MIB);
    coll_barrier(&coll_world);

    for (int i = COUNT * engine.size - 1; engine.rank == 0 && i >= 0; i--) {
        char buffer[BYTES];
        receive_now(key(i / COUNT, i % COUNT), buffer, BYTES);
        CHECK(holds(buffer, BYTES, (uint64_t)i % COUNT));
    }
    for (int i = 0; i < COUNT; i++)
        finish(&requests[i]);

    /* The credit has come back. */
    WAIT_UNTIL(message_try_send(key(0, COUNT), buffers, MESSAGE_EAGER_BYTES), NULL, 0);
    for (int rank = 0; engine.rank == 0 && rank < engine.size; rank++)
        receive_now(key(rank, COUNT), buffers, MESSAGE_EAGER_BYTES);
    free(requests);
    free(buffers);
}

static void *pass_round_the_ring(void *argument)
{
    int tag = *(int *)argument;
    char *out = allocate(2, 100000);
    char *in = out + 100000;
    for (uint64_t i = 0; i < 150; i++) {
        size_t bytes = i % 10 ? i : 100000;
        struct message_request send;
        message_send(&send, key((engine.rank + 1) % engine.size, tag),
                     fill(out, bytes, i + (uint64_t)tag), bytes, 0);
        CHECK(receive_now(key(MATCH_ANY, tag), in, bytes).bytes == bytes);
        CHECK(holds(in, bytes, i + (uint64_t)tag));
        finish(&send);
    }
    free(out);
    return NULL;
}

static void threads_send_and_receive_at_once(void)
{
    pthread_t threads[THREADS];
    int tags[THREADS];
    for (int i = 0; i < THREADS; i++) {
        tags[i] = i;
        CHECK(pthread_create(&threads[i], NULL, pass_round_the_ring, &tags[i]) == 0);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

/* Address space in which one small file repeats, so that it needs little memory. */
static char *map_repeating(size_t bytes, size_t period)
{
    int file = memfd_create("repeating", MFD_CLOEXEC);
    CHECK(file >= 0 && ftruncate(file, (off_t)period) == 0);
    char *memory = mmap(NULL, bytes + period, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(memory != MAP_FAILED);
    for (size_t offset = 0; offset < bytes; offset += period)
        CHECK(mmap(memory + offset, period, PROT_READ | PROT_WRITE,
                   MAP_FIXED | (offset + period < bytes ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS),
                   file, 0) != MAP_FAILED);
    close(file);
    return memory;
}

static void a_small_message_passes_one_of_over_4_gib(void)
{
    size_t tail = 4 * GIB;
    size_t bytes = tail + MIB;
    char *buffer = map_repeating(bytes, 2 * MIB);
    struct message_request large;
    if (sends) {
        fill(buffer, 2 * MIB, 1);
        fill(buffer + tail, MIB, 2);
        message_send(&large, to_last(1), buffer, bytes, MESSAGE_ATTENDED);
        receive_now(to_last(2), NULL, 0);
        send_now(to_last(2), NULL, 0);
        finish(&large);
    } else if (receives) {
        struct message_status status;
        WAIT_UNTIL(message_probe(key(0, 1), &status, NULL), NULL, 0);
        message_receive(&large, key(0, 1), buffer, bytes, MESSAGE_ATTENDED);
        send_now(key(0, 2), NULL, 0);
        receive_now(key(0, 2), NULL, 0);
        CHECK(!message_is_done(&large));
        CHECK(finish(&large).bytes == bytes);
        CHECK(holds(buffer, 2 * MIB, 1) && holds(buffer + tail, MIB, 2));
    }
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    if (strcmp(mode, "no-attach") == 0)
        CHECK(forbid(SYS_process_vm_readv));
    if (strcmp(mode, "no-write") == 0)
        CHECK(forbid(SYS_process_vm_writev));
    job_join(4 * MIB);
    sends = engine.rank == 0;
    receives = engine.rank == engine.size - 1;
    if (strcmp(mode, "huge") == 0) {
        a_small_message_passes_one_of_over_4_gib();
        job_leave();
        return 0;
    }
    a_synchronous_send_waits_for_its_receive(0);
    a_synchronous_send_waits_for_its_receive(8);
    void (*const tests[])(void) = {
        messages_arrive_whole_or_truncated_while_both_sides_compute,
        large_messages_arrive_whole_while_both_sides_wait,
        long_messages_of_all_senders_keep_their_order_among_short_ones,
        wildcards_keep_each_senders_order,
        a_claimed_message_is_hidden_from_other_receives,
        unmatched_requests_can_be_cancelled,
        a_flood_is_bounded_and_does_not_deadlock,
        threads_send_and_receive_at_once,
    };
    for (size_t i = 0; i < COUNT_OF(tests); i++) {
        coll_barrier(&coll_world);
        tests[i]();
    }
    job_leave();
    return 0;
}
