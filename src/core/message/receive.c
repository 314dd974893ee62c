/* Receives, and the packets that arrive: each message goes to its receive, or is kept for one. */
#include "base/shelf.h"
#include "core/memo.h"
#include "core/message/handles.h"
#include "core/message/path.h"
#include "core/message/state.h"
#include "core/message/transfer.h"

#include <string.h>

struct message_arrival {
    struct match_message match;
    size_t bytes;
    struct moment *moment; /* While profiling: when it came. Otherwise NULL. */
    bool is_offer;
    _Alignas(8) char payload[]; /* The message, or its struct packet_offer. */
};

/* A message as it is matched, whether it is still in its packet or has been kept. */
struct incoming {
    struct match_key key;
    size_t bytes;
    bool is_offer;
    const void *payload;
};

/* A long message whose pieces are coming in: for a receive, or else for an arrival. */
struct inflow {
    struct list link;
    struct message_request *receive;
    struct message_arrival *arrival;
    struct match_key key;
    struct payload room;
    size_t bytes;
    size_t filled;
};

_Static_assert(MESSAGE_MOST_LONG_BYTES <= SHELF_LARGEST_BYTES, "any eager message can be kept");

static struct shelf arrivals;
static struct list open_inflows = {&open_inflows, &open_inflows};
static struct pool inflows = {.block_bytes = sizeof(struct inflow)};

void receiving_start(void)
{
    shelf_init(&arrivals, sizeof(struct message_arrival));
    matcher_init(&messages.matcher);
}

/* Arrivals */

static size_t payload_bytes(bool is_offer, size_t bytes)
{
    return is_offer ? sizeof(struct packet_offer) : bytes;
}

/* With room for the payload. */
static struct message_arrival *new_arrival(const struct incoming *message,
                                           const struct moment *moment)
{
    size_t bytes = payload_bytes(message->is_offer, message->bytes);
    struct message_arrival *arrival = pool_take(shelf_pool(&arrivals, bytes));
    arrival->match.links[0].key = message->key;
    arrival->bytes = message->bytes;
    arrival->is_offer = message->is_offer;
    arrival->moment = UNLIKELY(moment) ? profile_keep(moment) : NULL;
    return arrival;
}

static void free_arrival(struct message_arrival *arrival)
{
    size_t bytes = payload_bytes(arrival->is_offer, arrival->bytes);
    if (UNLIKELY(arrival->moment))
        profile_forget(arrival->moment);
    pool_give(shelf_pool(&arrivals, bytes), arrival);
}

static struct message_arrival *arrival_of(struct match_message *match)
{
    return CONTAINER_OF(match, struct message_arrival, match);
}

void message_each_arrival(void (*visit)(void *argument, struct match_key key, size_t bytes),
                          void *argument)
{
    if (messages.matcher.arrivals.next)
        LIST_EACH (struct match_message, match, &messages.matcher.arrivals, arrival)
            visit(argument, match->links[0].key, arrival_of(match)->bytes);
}

struct message_queues message_queues(void)
{
    struct message_queues queues = {0};
    if (!messages.peers)
        return queues;
    lock_acquire(&messages.lock);
    queues.receives = match_count_receives(&messages.matcher);
    LIST_EACH (struct match_message, message, &messages.matcher.arrivals, arrival)
        queues.arrivals++;
    lock_release(&messages.lock);
    return queues;
}

/* Matching */

ALWAYS_INLINE struct message_request *take_receive(struct match_key key)
{
    struct match_receive *posted = match_take_receive(&messages.matcher, key);
    return posted ? CONTAINER_OF(posted, struct message_request, match) : NULL;
}

ALWAYS_INLINE const struct moment *moment_of(const struct incoming *message)
{
    if (LIKELY(!profile.is_on))
        return NULL;
    return profile_arrive(message->key.rank, message->is_offer ? 0 : message->bytes);
}

ALWAYS_INLINE void note_match(struct message_request *receive, const struct incoming *message,
                              const struct moment *moment)
{
    int rank = message->key.rank;
    if (UNLIKELY(moment) && is_recorded(receive->flags))
        profile_match(receive, moment, rank, message->bytes,
                      message->is_offer ? message->payload : NULL);
    receive->status.rank = rank;
    receive->status.tag = message->key.tag;
    receive->status.bytes = message->bytes;
}

ALWAYS_INLINE void fulfil(struct message_request *receive, const struct incoming *message,
                          const struct moment *moment)
{
    note_match(receive, message, moment);
    if (message->is_offer) {
        transfer_accept(receive, message->key.rank, message->payload);
        return;
    }
    payload_fill(request_payload(receive, 0, MIN(message->bytes, receive->capacity)),
                 message->payload);
    request_finish(receive);
    credit_return(message->key.rank, message->bytes);
}

OUT_OF_LINE void receive_arrival(struct message_request *receive, struct message_arrival *arrival)
{
    struct incoming message = {arrival->match.links[0].key, arrival->bytes, arrival->is_offer,
                               arrival->payload};
    fulfil(receive, &message, arrival->moment);
    free_arrival(arrival);
}

static void arrive(const struct incoming *message)
{
    struct message_request *receive = take_receive(message->key);
    const struct moment *moment = moment_of(message);
    if (receive) {
        fulfil(receive, message, moment);
        return;
    }
    struct message_arrival *arrival = new_arrival(message, moment);
    memcpy(arrival->payload, message->payload, payload_bytes(message->is_offer, message->bytes));
    match_add_message(&messages.matcher, &arrival->match, message->key);
}

/* Long messages */

/* Pieces come in runs, so the one that is found moves to the front. */
static struct inflow *find_inflow(int rank)
{
    LIST_EACH (struct inflow, inflow, &open_inflows, link) {
        if (inflow->key.rank != rank)
            continue;
        list_remove(&inflow->link);
        list_append(open_inflows.next, &inflow->link);
        return inflow;
    }
    return NULL;
}

/* Nothing else comes from its sender meanwhile, so one that had no receive can be matched now. */
static void end_inflow(struct inflow *inflow)
{
    list_remove(&inflow->link);
    if (inflow->receive) {
        request_finish(inflow->receive);
        credit_return(inflow->key.rank, inflow->bytes);
    } else {
        struct message_request *receive = take_receive(inflow->key);
        if (receive)
            receive_arrival(receive, inflow->arrival);
        else
            match_add_message(&messages.matcher, &inflow->arrival->match, inflow->key);
    }
    pool_give(&inflows, inflow);
}

static void deliver_piece(struct inflow *inflow, const void *piece, size_t bytes)
{
    if (bytes > inflow->bytes - inflow->filled)
        packet_reject(inflow->key.rank);
    if (inflow->filled < inflow->room.bytes) {
        size_t fitting = MIN(bytes, inflow->room.bytes - inflow->filled);
        payload_fill(payload_part(inflow->room, inflow->filled, fitting), piece);
    }
    inflow->filled += bytes;
    if (inflow->filled == inflow->bytes)
        end_inflow(inflow);
}

static void deliver_long(int rank, const struct packet_long *head, size_t bytes)
{
    if (bytes < sizeof *head || head->tag < 0 || head->bytes <= MESSAGE_EAGER_BYTES ||
        head->bytes > MESSAGE_MOST_LONG_BYTES)
        packet_reject(rank);
    struct incoming message = {{head->context, rank, head->tag}, head->bytes, false, NULL};
    struct inflow *inflow = pool_take(&inflows);
    *inflow = (struct inflow){
        .receive = take_receive(message.key), .key = message.key, .bytes = head->bytes};
    list_append(open_inflows.next, &inflow->link);
    if (inflow->receive) {
        note_match(inflow->receive, &message, moment_of(&message));
        inflow->receive->transfer.peer = rank; /* For a hang's report. */
        inflow->room = request_payload(inflow->receive, 0, inflow->receive->capacity);
    } else {
        inflow->arrival = new_arrival(&message, moment_of(&message));
        inflow->room = payload_in_run(inflow->arrival->payload, message.bytes);
    }
    deliver_piece(inflow, head + 1, bytes - sizeof *head);
}

/* Packets */

static void drop_offer(struct match_key key, uint32_t handle)
{
    for (struct match_message *match = match_find_message(&messages.matcher, key); match;
         match = match_next_message(&messages.matcher, match)) {
        struct message_arrival *arrival = arrival_of(match);
        const struct packet_offer *offer = (const void *)arrival->payload;
        if (!arrival->is_offer || offer->handle != handle)
            continue;
        match_remove_message(&messages.matcher, match);
        free_arrival(arrival);
        struct packet_control packet = {.kind = PACKET_CANCELLED, .handle = handle};
        path_send(key.rank, &packet, sizeof packet, NULL, 0, false);
        return;
    }
}

ALWAYS_INLINE struct incoming eager_message(int rank, const struct packet_eager *head, size_t bytes)
{
    return (struct incoming){
        {head->context, rank, head->tag}, bytes - sizeof *head, false, head + 1};
}

static void deliver_eager(int rank, const struct packet_eager *head, size_t bytes)
{
    struct incoming message = eager_message(rank, head, bytes);
    if (message.bytes > MESSAGE_EAGER_BYTES)
        packet_reject(rank);
    arrive(&message);
}

static void deliver_offer(int rank, const struct packet_offer *offer, size_t bytes)
{
    if (bytes != sizeof *offer || offer->tag < 0)
        packet_reject(rank);
    struct match_key key = {offer->context, rank, offer->tag};
    if (offer->kind == PACKET_OFFER)
        arrive(&(struct incoming){key, offer->bytes, true, offer});
    else
        drop_offer(key, offer->handle);
}

static void deliver_control(int rank, const struct packet_control *packet, size_t bytes)
{
    if (bytes < sizeof *packet)
        packet_reject(rank);
    if (packet->kind == PACKET_CREDIT)
        credit_take_back(rank, packet->offset, packet->bytes);
    else
        transfer_deliver(rank, packet, bytes);
}

ALWAYS_INLINE bool awaits_packet(void)
{
    return match_has_receives(&messages.matcher) || handles_are_open() || inflows.taken > 0;
}

OUT_OF_LINE bool deliver_any(int rank, const void *packet, size_t bytes)
{
    struct inflow *inflow = find_inflow(rank);
    if (inflow) {
        deliver_piece(inflow, packet, bytes);
        return awaits_packet();
    }
    if (bytes < sizeof(struct packet_eager))
        packet_reject(rank);
    int32_t kind = *(const int32_t *)packet;
    if (kind >= PACKET_EAGER)
        deliver_eager(rank, packet, bytes);
    else if (kind == PACKET_LONG)
        deliver_long(rank, packet, bytes);
    else if (kind == PACKET_OFFER || kind == PACKET_CANCEL)
        deliver_offer(rank, packet, bytes);
    else if (kind == PACKET_STAMP)
        profile_deliver_stamp(rank, packet, bytes);
    else if (kind == PACKET_MEMO)
        memo_deliver(rank, packet, bytes);
    else
        deliver_control(rank, packet, bytes);
    return awaits_packet() || kind == PACKET_STAMP;
}

/* The usual packet is a short message for the oldest receive. */
bool receiving_deliver(int rank, const void *packet, size_t bytes)
{
    const struct packet_eager *head = packet;
    if (UNLIKELY(inflows.taken > 0 || profile.is_on || bytes - sizeof *head > MESSAGE_EAGER_BYTES ||
                 head->tag < PACKET_EAGER))
        return deliver_any(rank, packet, bytes);
    struct incoming message = eager_message(rank, head, bytes);
    struct match_receive *posted = match_take_oldest_receive(&messages.matcher, message.key);
    if (UNLIKELY(!posted))
        return deliver_any(rank, packet, bytes);
    fulfil(CONTAINER_OF(posted, struct message_request, match), &message, NULL);
    return awaits_packet();
}

/* The calls */

OUT_OF_LINE void find_or_post(struct message_request *request, struct match_key from)
{
    bool records = is_recorded(request->flags);
    if (records)
        profile_begin_receive(request);
    struct match_message *match = match_find_message(&messages.matcher, from);
    if (match) {
        match_remove_message(&messages.matcher, match);
        receive_arrival(request, arrival_of(match));
    } else {
        match_add_receive(&messages.matcher, &request->match, from);
    }
    if (records)
        profile_end_receive();
}

void message_receive(struct message_request *request, struct match_key from, void *buffer,
                     size_t capacity, unsigned flags)
{
    request_begin(request, buffer, capacity, flags);
    lock_acquire(&messages.lock);
    if (LIKELY(list_is_empty(&messages.matcher.arrivals) && !profile.is_on))
        match_add_receive(&messages.matcher, &request->match, from);
    else
        find_or_post(request, from);
    lock_release(&messages.lock);
}

bool message_probe(struct match_key from, struct message_status *status,
                   struct message_arrival **claimed)
{
    lock_acquire(&messages.lock);
    struct match_message *match = match_find_message(&messages.matcher, from);
    if (match) {
        struct match_key key = match->links[0].key;
        *status = (struct message_status){key.rank, key.tag, arrival_of(match)->bytes, false};
        if (UNLIKELY(arrival_of(match)->moment))
            profile_reach(arrival_of(match)->moment);
        if (claimed) {
            match_remove_message(&messages.matcher, match);
            *claimed = arrival_of(match);
        }
    }
    lock_release(&messages.lock);
    return match;
}

void message_receive_claimed(struct message_request *request, struct message_arrival *claimed,
                             void *buffer, size_t capacity, unsigned flags)
{
    request_begin(request, buffer, capacity, flags);
    lock_acquire(&messages.lock);
    if (is_recorded(flags))
        profile_begin_receive(request);
    receive_arrival(request, claimed);
    if (is_recorded(flags))
        profile_end_receive();
    lock_release(&messages.lock);
}
