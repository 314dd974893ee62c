/* Sends: eagerly if credit and the path allow, and otherwise as an offer. */
#include "core/message/path.h"
#include "core/message/state.h"
#include "core/message/transfer.h"
#include "core/progress.h"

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

static bool pay_for(int rank, size_t bytes)
{
    if (bytes <= MESSAGE_EAGER_BYTES)
        return credit_spend(rank, ACCOUNT_SHORT, bytes);
    return bytes <= MESSAGE_MOST_LONG_BYTES && path_has_room(rank, bytes) &&
           credit_spend(rank, ACCOUNT_LONG, bytes);
}

OUT_OF_LINE bool send_any_eagerly(struct match_key to, const void *buffer, size_t bytes,
                                  unsigned flags)
{
    if (!pay_for(to.rank, bytes))
        return false;
    count_send(bytes);
    if (is_recorded(flags))
        profile_begin_send(to.rank, bytes, NULL);
    struct payload body = message_payload(buffer, bytes, flags);
    if (bytes <= MESSAGE_EAGER_BYTES) {
        struct packet_eager head = {to.tag, to.context};
        path_send(to.rank, &head, sizeof head, path_gather(body), bytes, flags & MESSAGE_WAKING);
    } else {
        struct packet_long head = {PACKET_LONG, to.tag, to.context, bytes};
        path_send_in_pieces(to.rank, &head, sizeof head, body, flags & MESSAGE_WAKING);
    }
    if (is_recorded(flags))
        profile_end_send(to.rank, bytes, bytes, flags);
    return true;
}

ALWAYS_INLINE bool send_eagerly(struct match_key to, const void *buffer, size_t bytes,
                                unsigned flags)
{
    if (UNLIKELY(bytes > MESSAGE_EAGER_BYTES || flags & (MESSAGE_WAKING | MESSAGE_SCATTERED) ||
                 profile.is_on ||
                 !credit_spend_up_to(messages.least_limit, to.rank, ACCOUNT_SHORT, bytes)))
        return send_any_eagerly(to, buffer, bytes, flags);
    count_send(bytes);
    path_send_short(to, buffer, bytes);
    return true;
}

static bool lock_and_send_eagerly(struct match_key to, const void *buffer, size_t bytes,
                                  unsigned flags)
{
    lock_acquire(&messages.lock);
    bool sent = send_any_eagerly(to, buffer, bytes, flags);
    lock_release(&messages.lock);
    return sent;
}

/* Credit comes back only in a round of progress. A short message's last try follows a round in
 * which nothing moved, for another thread may have been first. */
COLD static bool poll_and_try_again(struct match_key to, const void *buffer, size_t bytes,
                                    unsigned flags)
{
    for (bool is_last = bytes > MESSAGE_MOST_LONG_BYTES; !is_last;) {
        is_last = !progress_poll() || bytes > MESSAGE_EAGER_BYTES;
        if (lock_and_send_eagerly(to, buffer, bytes, flags))
            return true;
    }
    return false;
}

bool message_try_send(struct match_key to, const void *buffer, size_t bytes)
{
    lock_acquire(&messages.lock);
    bool sent = send_eagerly(to, buffer, bytes, 0);
    lock_release(&messages.lock);
    return LIKELY(sent) || poll_and_try_again(to, buffer, bytes, 0);
}

bool message_try_send_scattered(struct match_key to, const struct packer *packer, size_t bytes)
{
    return lock_and_send_eagerly(to, packer, bytes, MESSAGE_SCATTERED) ||
           poll_and_try_again(to, packer, bytes, MESSAGE_SCATTERED);
}

OUT_OF_LINE void offer(struct message_request *request, struct match_key to)
{
    size_t bytes = request->capacity;
    if (is_recorded(request->flags))
        profile_begin_send(to.rank, bytes, request);
    transfer_offer(request, to);
    if (is_recorded(request->flags))
        profile_end_send(to.rank, 0, bytes, request->flags);
    count_send(bytes);
}

void message_send(struct message_request *request, struct match_key to, const void *buffer,
                  size_t bytes, unsigned flags)
{
    request_begin(request, buffer, bytes, flags);
    lock_acquire(&messages.lock);
    if (!(flags & MESSAGE_SYNCHRONOUS) && send_eagerly(to, buffer, bytes, flags))
        request_finish(request);
    else
        offer(request, to);
    lock_release(&messages.lock);
}
