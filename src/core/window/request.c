/* The origin's side of an access that the target must serve: sends the request, and keeps it until
 * its messages have left and its reply has come. */
#include "core/window/parts.h"

#include "base/lock.h"

#include <stdlib.h>

/* An origin waits rather than have more than this under way, which also bounds what it makes its
 * targets hold. */
#define MOST_HELD_BYTES (8 * MIB)
#define MOST_REQUESTS 128

enum {
    MESSAGE_OF_PACKET = PARTS,
    MESSAGE_OF_REPLY,
    MESSAGES
};

struct request {
    struct list link;
    struct window *window;
    int member;
    uint64_t serial;
    size_t held_bytes;
    uint64_t confirms; /* For a flush: the member's writes before it. */

    struct message_request messages[MESSAGES];
    unsigned open_messages; /* A bit for each. */
    char *copies[PARTS];

    size_t reply_bytes; /* 0 if there is none. */
    struct runs result; /* If it is scattered: a copy, in front of `fetched`. */
    char *fetched;
    char flush_reply;

    struct window_packet packet; /* The rest of its message follows. */
};

static struct {
    struct lock lock; /* Guards the list, and makes the order of serials that of sending. */
    struct list open;
    _Atomic uint64_t next_serial;
    _Atomic size_t count;
    _Atomic size_t held_bytes;
} requests = {.open = {&requests.open, &requests.open}};

static bool is_over(struct request *request)
{
    for (int i = 0; i < MESSAGES; i++)
        if (request->open_messages >> i & 1 && !message_is_done(&request->messages[i]))
            return false;
    return true;
}

static void discard(struct request *request)
{
    for (int part = 0; part < PARTS; part++)
        free(request->copies[part]);
    free((void *)request->result.items);
    free(request);
}

static void finish(struct request *request)
{
    struct window *window = request->window;
    struct window_member *member = &window->members[request->member];
    if (request->reply_bytes &&
        request->messages[MESSAGE_OF_REPLY].status.bytes != request->reply_bytes) {
        window_note_stray(window, request->member);
    } else if (request->result.count) {
        struct run_cursor result = run_cursor_open(request->result, 0);
        run_cursor_scatter(&result, request->fetched, request->reply_bytes);
    }
    if (request->confirms > member->writes_confirmed)
        member->writes_confirmed = request->confirms;
    list_remove(&request->link);
    requests.count--;
    requests.held_bytes -= request->held_bytes;
    discard(request);
    member->unfinished--;
    window->unfinished--; /* The window may be closed from here on. */
}

bool window_requests_progress(void)
{
    if (atomic_load_explicit(&requests.count, memory_order_relaxed) == 0)
        return false;
    bool moved = false;
    lock_acquire(&requests.lock);
    LIST_EACH (struct request, request, &requests.open, link) {
        if (is_over(request)) {
            finish(request);
            moved = true;
        }
    }
    lock_release(&requests.lock);
    return moved;
}

static struct message_request *open_message(struct request *request, int index)
{
    request->open_messages |= 1U << index;
    return &request->messages[index];
}

static struct request *make_request(struct window *window, int member, struct window_packet packet)
{
    if (UNLIKELY(requests.count >= MOST_REQUESTS || requests.held_bytes > MOST_HELD_BYTES))
        WAIT_UNTIL(requests.count < MOST_REQUESTS / 2 && requests.held_bytes <= MOST_HELD_BYTES,
                   NULL, 0);
    struct request *request = allocate(1, sizeof *request + window_parts_of(&packet).message_bytes);
    request->window = window;
    request->member = member;
    request->packet = packet;
    request->packet.window_id = window->members[member].card.id;
    request->packet.origin = window->me;
    return request;
}

/* `bodies` has the parts that need messages of their own. */
static void send_request(struct request *request, const void *const bodies[PARTS])
{
    struct window_member *member = &request->window->members[request->member];
    struct window_parts parts = window_parts_of(&request->packet);
    int rank = member->card.rank;

    lock_acquire(&requests.lock);
    /* A round that completes one of the messages below must not pass this list by. */
    requests.count++;
    request->serial = requests.next_serial++;
    int tag = request->packet.tag = (int)(request->serial * 2 & INT32_MAX);
    if (request->packet.run_count == 0)
        request->confirms = member->writes_sent;
    else if (request->reply_bytes == 0)
        member->writes_sent++;
    if (request->reply_bytes)
        message_receive(open_message(request, MESSAGE_OF_REPLY),
                        (struct match_key){WINDOW_BODY_CONTEXT, rank, tag + 1}, request->fetched,
                        request->reply_bytes, MESSAGE_UNRECORDED);
    /* A write may lie until its flush, which saves waking the target for each. */
    message_send(open_message(request, MESSAGE_OF_PACKET),
                 (struct match_key){WINDOW_PACKET_CONTEXT, rank, 0}, &request->packet,
                 parts.message_bytes,
                 MESSAGE_UNRECORDED | (request->reply_bytes ? MESSAGE_WAKING : 0));
    for (int part = 0; part < PARTS; part++)
        if (bodies[part])
            message_send(open_message(request, part),
                         (struct match_key){WINDOW_BODY_CONTEXT, rank, tag}, bodies[part],
                         parts.bytes[part], MESSAGE_UNRECORDED | MESSAGE_WAKING);

    if (request->reply_bytes == 0 && is_over(request)) {
        requests.count--;
        discard(request);
    } else {
        list_append(&requests.open, &request->link);
        requests.held_bytes += request->held_bytes;
        member->unfinished++;
        request->window->unfinished++;
    }
    lock_release(&requests.lock);
}

static void prepare_reply(struct request *request, const struct window_access *access)
{
    request->reply_bytes = access->bytes;
    if (runs_are_one_block(access->result)) {
        request->fetched = (char *)access->result.items->start;
        return;
    }
    size_t runs_bytes = access->result.count * sizeof(struct run);
    char *space = allocate(runs_bytes + access->bytes, 1);
    request->result =
        (struct runs){memcpy(space, access->result.items, runs_bytes), access->result.count};
    request->fetched = space + runs_bytes;
    request->held_bytes += runs_bytes;
}

void window_request(struct window *window, const struct window_access *access)
{
    struct request *request =
        make_request(window, access->member,
                     (struct window_packet){.has_source = access->source != NULL,
                                            .fetches = access->result.count > 0,
                                            .bytes = access->bytes,
                                            .run_count = (uint32_t)access->target.count,
                                            .operation = access->operation});
    struct window_parts parts = window_parts_of(&request->packet);
    request->held_bytes = parts.bytes[PART_RUNS] + MIN(access->bytes, WINDOW_PIECE_BYTES);
    if (access->result.count > 0)
        prepare_reply(request, access);

    const void *bodies[PARTS] = {access->target.items, access->source};
    for (int part = 0; part < PARTS; part++) {
        size_t bytes = parts.bytes[part];
        if (!bodies[part])
            continue;
        if (parts.inline_offset[part]) {
            memcpy((char *)&request->packet + parts.inline_offset[part], bodies[part], bytes);
            bodies[part] = NULL;
        } else if (part == PART_RUNS || access->source_is_transient) {
            request->copies[part] = allocate(bytes, 1);
            bodies[part] = memcpy(request->copies[part], bodies[part], bytes);
        }
    }
    send_request(request, bodies);
}

void window_request_flush(struct window *window, int member)
{
    struct request *request = make_request(window, member, (struct window_packet){0});
    request->fetched = &request->flush_reply;
    request->reply_bytes = sizeof request->flush_reply;
    send_request(request, (const void *[PARTS]){NULL});
}

uint64_t window_requests_mark(void)
{
    return requests.next_serial;
}

bool window_requests_have_reached(struct window *window, int member, uint64_t mark)
{
    bool is_owed = false;
    lock_acquire(&requests.lock);
    LIST_EACH (struct request, request, &requests.open, link) {
        if (is_owed || request->serial >= mark)
            break;
        is_owed = request->window == window &&
                  (member == WINDOW_ALL_MEMBERS || request->member == member);
    }
    lock_release(&requests.lock);
    return !is_owed;
}
