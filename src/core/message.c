/* Sends and receives: matching them, eager messages, and the credit that bounds those. */
#include "core/message.h"

#include "base/copy.h"
#include "base/pool.h"
#include "core/engine.h"
#include "core/message_handles.h"
#include "core/message_path.h"
#include "core/message_transfer.h"
#include "core/paged.h"
#include "core/wait.h"

#include <string.h>

/* Credit is counted in the bytes that a message would hold here. Each rank may use an equal share
 * of the budget, within limits; a neighbour's share is no more than a ring holds. */
#define CREDIT_BUDGET_BYTES (32 * MIB)
#define LEAST_CREDIT_BYTES (32 * KIB)
#define MOST_CREDIT_BYTES MIB
#define MOST_NEIGHBOUR_CREDIT_BYTES (256 * KIB)
#define GUEST_CREDIT_BYTES (256 * KIB) /* Both ends must agree, whatever their jobs' sizes. */
#define CREDIT_RETURN_DIVISOR 4

/* Arrivals come from pools whose payloads are powers of two, up to MESSAGE_EAGER_BYTES. */
#define SMALLEST_PAYLOAD_BITS 6
#define SIZE_CLASSES 8

struct message_arrival {
    struct match_message match;
    size_t bytes;
    struct moment *moment; /* While profiling: when it came. Otherwise NULL. */
    bool is_offer;
    _Alignas(8) char payload[]; /* The message, or its struct packet_offer. */
};

/* All that is kept for a rank that is not a neighbour. */
struct credit {
    uint32_t spent; /* On messages to it, and not yet returned. */
    uint32_t owed;  /* To it, for messages that have been received. */
};

static struct {
    struct lock lock; /* Guards what follows, the paths and the transfers. */
    struct matcher matcher;
    struct pool arrivals[SIZE_CLASSES];
    struct credit *credits;
    uint32_t credit_bytes;
    _Atomic uint64_t sent; /* These two are also read without the lock. */
    _Atomic uint64_t bytes_sent;
} messages;

ALWAYS_INLINE void add_under_lock(_Atomic uint64_t *counter, uint64_t amount)
{
    atomic_store_explicit(counter, atomic_load_explicit(counter, memory_order_relaxed) + amount,
                          memory_order_relaxed);
}

ALWAYS_INLINE void count_send(size_t bytes)
{
    add_under_lock(&messages.sent, 1);
    add_under_lock(&messages.bytes_sent, bytes);
}

struct message_counters message_counters(void)
{
    return (struct message_counters){messages.sent, messages.bytes_sent};
}

struct lock *message_lock(void)
{
    return &messages.lock;
}

struct message_queues message_queues(void)
{
    struct message_queues queues = {0};
    if (!messages.credits)
        return queues;
    lock_acquire(&messages.lock);
    for (int pattern = 0; pattern < MATCH_PATTERNS; pattern++)
        queues.receives += messages.matcher.posted[pattern];
    LIST_EACH (struct match_message, message, &messages.matcher.arrivals, arrival)
        queues.arrivals++;
    lock_release(&messages.lock);
    return queues;
}

static unsigned size_class(size_t bytes)
{
    size_t largest_offset = (bytes - (bytes > 0)) | ((1U << SMALLEST_PAYLOAD_BITS) - 1);
    return (unsigned)(64 - __builtin_clzll(largest_offset)) - SMALLEST_PAYLOAD_BITS;
}

static uint32_t price_of(size_t bytes)
{
    return (uint32_t)messages.arrivals[size_class(bytes)].block_bytes;
}

static uint32_t credit_limit(int rank)
{
    if (engine.neighbour_index[rank] >= 0)
        return MIN(messages.credit_bytes, (uint32_t)MOST_NEIGHBOUR_CREDIT_BYTES);
    return engine_is_guest(rank) ? (uint32_t)GUEST_CREDIT_BYTES : messages.credit_bytes;
}

ALWAYS_INLINE bool can_afford(int rank, size_t bytes)
{
    return messages.credits[rank].spent + price_of(bytes) <= credit_limit(rank);
}

ALWAYS_INLINE void return_credit(int rank, size_t bytes)
{
    struct credit *credit = &messages.credits[rank];
    credit->owed += price_of(bytes);
    if (LIKELY(credit->owed < credit_limit(rank) / CREDIT_RETURN_DIVISOR))
        return;
    struct packet_control packet = {.kind = PACKET_CREDIT, .bytes = credit->owed};
    credit->owed = 0;
    path_send(rank, &packet, sizeof packet, NULL, 0, false);
}

/* A message as it is matched, whether it is still in its packet or has been kept. */
struct incoming {
    struct match_key key;
    size_t bytes;
    bool is_offer;
    const void *payload;
};

ALWAYS_INLINE bool is_recorded(unsigned flags)
{
    return UNLIKELY(profile.is_on) && !(flags & MESSAGE_UNRECORDED);
}

ALWAYS_INLINE void fulfil(struct message_request *receive, struct incoming message,
                          const struct moment *moment)
{
    int rank = message.key.rank;
    if (UNLIKELY(moment) && is_recorded(receive->flags))
        profile_match(receive, moment, rank, message.bytes,
                      message.is_offer ? message.payload : NULL);
    receive->status = (struct message_status){rank, message.key.tag, message.bytes, false};
    if (message.is_offer) {
        transfer_accept(receive, rank, message.payload);
        return;
    }
    copy_short(receive->buffer, message.payload, MIN(message.bytes, receive->capacity));
    request_finish(receive);
    return_credit(rank, message.bytes);
}

static size_t payload_bytes(bool is_offer, size_t bytes)
{
    return is_offer ? sizeof(struct packet_offer) : bytes;
}

ALWAYS_INLINE void arrive(struct incoming message)
{
    struct match_receive *posted = match_take_receive(&messages.matcher, message.key);
    const struct moment *moment = NULL;
    if (UNLIKELY(profile.is_on))
        moment = profile_arrive(message.key.rank, message.is_offer ? 0 : message.bytes);
    if (posted) {
        fulfil(CONTAINER_OF(posted, struct message_request, match), message, moment);
        return;
    }
    size_t bytes = payload_bytes(message.is_offer, message.bytes);
    struct message_arrival *arrival = pool_take(&messages.arrivals[size_class(bytes)]);
    arrival->bytes = message.bytes;
    arrival->is_offer = message.is_offer;
    arrival->moment = UNLIKELY(moment) ? profile_keep(moment) : NULL;
    memcpy(arrival->payload, message.payload, bytes);
    match_add_message(&messages.matcher, &arrival->match, message.key);
}

static void free_arrival(struct message_arrival *arrival)
{
    size_t bytes = payload_bytes(arrival->is_offer, arrival->bytes);
    if (UNLIKELY(arrival->moment))
        profile_forget(arrival->moment);
    pool_give(&messages.arrivals[size_class(bytes)], arrival);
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

static void deliver_eager(int rank, const struct packet_eager *eager, size_t bytes)
{
    if (UNLIKELY(bytes - sizeof *eager > MESSAGE_EAGER_BYTES))
        packet_reject(rank);
    struct match_key key = {eager->context, rank, eager->tag};
    arrive((struct incoming){key, bytes - sizeof *eager, false, eager + 1});
}

static void deliver_offer(int rank, const struct packet_offer *offer, size_t bytes)
{
    if (bytes != sizeof *offer || offer->tag < 0)
        packet_reject(rank);
    struct match_key key = {offer->context, rank, offer->tag};
    if (offer->kind == PACKET_OFFER)
        arrive((struct incoming){key, offer->bytes, true, offer});
    else
        drop_offer(key, offer->handle);
}

static void deliver_control(int rank, const struct packet_control *packet, size_t bytes)
{
    if (bytes < sizeof *packet)
        packet_reject(rank);
    if (packet->kind != PACKET_CREDIT)
        transfer_deliver(rank, packet, bytes);
    else if (packet->bytes <= messages.credits[rank].spent)
        messages.credits[rank].spent -= (uint32_t)packet->bytes;
    else
        packet_reject(rank);
}

static bool deliver(int rank, const void *packet, size_t bytes)
{
    if (UNLIKELY(bytes < sizeof(struct packet_eager)))
        packet_reject(rank);
    int32_t kind = *(const int32_t *)packet;
    if (kind >= PACKET_EAGER)
        deliver_eager(rank, packet, bytes);
    else if (kind == PACKET_OFFER || kind == PACKET_CANCEL)
        deliver_offer(rank, packet, bytes);
    else if (kind == PACKET_STAMP)
        profile_deliver_stamp(rank, packet, bytes);
    else if (kind == PACKET_REPORT)
        profile_deliver_report(rank, packet, bytes);
    else
        deliver_control(rank, packet, bytes);
    return match_has_receives(&messages.matcher) || handles_are_open() || kind == PACKET_STAMP;
}

static bool make_progress(void)
{
    if (!path_has_work() && !transfers_have_work())
        return false;
    lock_acquire(&messages.lock);
    bool moved = path_progress(deliver);
    if (transfers_have_work())
        moved |= transfers_progress(&messages.lock);
    lock_release(&messages.lock);
    return moved;
}

void messages_start(const char *call)
{
    if (messages.credits)
        return;
    messages.credits = engine_table_by_peer(sizeof *messages.credits);
    messages.credit_bytes = (uint32_t)CLAMP(CREDIT_BUDGET_BYTES / (size_t)engine.size,
                                            LEAST_CREDIT_BYTES, MOST_CREDIT_BYTES);
    for (unsigned i = 0; i < SIZE_CLASSES; i++)
        messages.arrivals[i].block_bytes =
            sizeof(struct message_arrival) + ((size_t)1 << (SMALLEST_PAYLOAD_BITS + i));
    matcher_init(&messages.matcher);
    transfers_start();
    path_start(call);
    progress_add_hook(make_progress);
    progress_poll(); /* A neighbour may have called while there was no hook to answer. */
}

void messages_drain(void)
{
    WAIT_FOR(!path_has_backlog(), NULL, 0, hang_say("ranks of this host to read its messages"));
}

static bool owes_guests(void)
{
    lock_acquire(&messages.lock);
    bool owes = transfers_involve_guests();
    lock_release(&messages.lock);
    return owes;
}

void messages_await_guests(void)
{
    if (engine_has_guests())
        WAIT_FOR(!owes_guests(), NULL, 0, hang_say_sends());
}

static void begin_request(struct message_request *request, const void *buffer, size_t capacity,
                          unsigned flags)
{
    if (is_paged(buffer) && capacity > 0)
        fatal(NULL, "the buffer at %p " PAGED_REFUSAL, buffer);
    atomic_store_explicit(&request->done, false, memory_order_relaxed);
    request->flags = flags;
    request->status.cancelled = false;
    request->buffer = (char *)buffer;
    request->capacity = capacity;
    request->moment = NULL;
    request->match.order = 0;
    request->transfer.stage = 0;
}

bool message_has_credit(int rank, size_t bytes)
{
    lock_acquire(&messages.lock);
    bool has_credit = bytes <= MESSAGE_EAGER_BYTES && can_afford(rank, bytes);
    lock_release(&messages.lock);
    return has_credit;
}

ALWAYS_INLINE bool send_eagerly(struct match_key to, const void *buffer, size_t bytes,
                                unsigned flags)
{
    if (UNLIKELY(!can_afford(to.rank, bytes)))
        return false;
    messages.credits[to.rank].spent += price_of(bytes);
    struct packet_eager eager = {to.tag, to.context};
    if (is_recorded(flags))
        profile_begin_send(to.rank, bytes, NULL);
    path_send(to.rank, &eager, sizeof eager, buffer, bytes, flags & MESSAGE_WAKING);
    if (is_recorded(flags))
        profile_end_send(to.rank, bytes, bytes, flags);
    count_send(bytes);
    return true;
}

bool message_try_send(struct match_key to, const void *buffer, size_t bytes)
{
    /* The last try follows a round in which nothing moved, for another thread may have been first.
     */
    for (bool is_last = false;; is_last = !progress_poll()) {
        lock_acquire(&messages.lock);
        bool sent = send_eagerly(to, buffer, bytes, 0);
        lock_release(&messages.lock);
        if (LIKELY(sent) || is_last)
            return sent;
    }
}

void message_send(struct message_request *request, struct match_key to, const void *buffer,
                  size_t bytes, unsigned flags)
{
    begin_request(request, buffer, bytes, flags);
    lock_acquire(&messages.lock);
    if (bytes <= MESSAGE_EAGER_BYTES && !(flags & MESSAGE_SYNCHRONOUS) &&
        send_eagerly(to, buffer, bytes, flags)) {
        request_finish(request);
    } else {
        if (is_recorded(flags))
            profile_begin_send(to.rank, bytes, request);
        transfer_offer(request, to);
        if (is_recorded(flags))
            profile_end_send(to.rank, 0, bytes, flags);
        count_send(bytes);
    }
    lock_release(&messages.lock);
}

static void receive_arrival(struct message_request *request, struct message_arrival *arrival)
{
    fulfil(request,
           (struct incoming){arrival->match.links[0].key, arrival->bytes, arrival->is_offer,
                             arrival->payload},
           arrival->moment);
    free_arrival(arrival);
}

void message_receive(struct message_request *request, struct match_key from, void *buffer,
                     size_t capacity, unsigned flags)
{
    begin_request(request, buffer, capacity, flags);
    lock_acquire(&messages.lock);
    if (is_recorded(flags))
        profile_begin_receive(request);
    struct match_message *match = match_find_message(&messages.matcher, from);
    if (match) {
        match_remove_message(&messages.matcher, match);
        receive_arrival(request, arrival_of(match));
    } else {
        match_add_receive(&messages.matcher, &request->match, from);
    }
    if (is_recorded(flags))
        profile_end_receive();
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
    begin_request(request, buffer, capacity, flags);
    lock_acquire(&messages.lock);
    if (is_recorded(flags))
        profile_begin_receive(request);
    receive_arrival(request, claimed);
    if (is_recorded(flags))
        profile_end_receive();
    lock_release(&messages.lock);
}

void message_cancel(struct message_request *request)
{
    lock_acquire(&messages.lock);
    if (request->match.order != 0) {
        match_remove_receive(&messages.matcher, &request->match);
        request->status = (struct message_status){MATCH_ANY, MATCH_ANY, 0, true};
        if (UNLIKELY(request->moment)) /* A service does not wait for its listener. */
            profile_forget(request->moment);
        request->moment = NULL;
        request_finish(request);
    } else {
        bool is_to_self = transfer_withdraw(request) && request->transfer.peer == engine.rank;
        while (is_to_self && !message_is_done(request) && path_progress(deliver))
            continue;
    }
    lock_release(&messages.lock);
    wait_wake_threads();
}

const struct cross_memory_card *message_cross_memory(int rank)
{
    lock_acquire(&messages.lock);
    const struct cross_memory_card *card = path_cross_memory(rank);
    lock_release(&messages.lock);
    return card;
}
