/* The life of the message layer, and its share of each round of progress. */
#include "core/engine.h"
#include "core/message/path.h"
#include "core/message/state.h"
#include "core/message/transfer.h"
#include "core/wait.h"

struct messages messages;

struct message_counters message_counters(void)
{
    return (struct message_counters){messages.sent, messages.bytes_sent};
}

struct lock *message_lock(void)
{
    return &messages.lock;
}

void request_refuse_paged(const void *buffer)
{
    fatal(NULL, "the buffer at %p " PAGED_REFUSAL, buffer);
}

static bool make_progress(void)
{
    if (!path_has_work() && !transfers_have_work())
        return false;
    lock_acquire(&messages.lock);
    bool moved = path_progress(receiving_deliver);
    if (transfers_have_work())
        moved |= transfers_progress(&messages.lock);
    lock_release(&messages.lock);
    return moved;
}

void messages_start(const char *call)
{
    if (messages.peers)
        return;
    credit_start();
    receiving_start();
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
        while (is_to_self && !message_is_done(request) && path_progress(receiving_deliver))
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
