/* Transfers: moving the bytes of a message that was offered instead of sent. Unless it says
 * otherwise, each call needs the message layer's lock. */
#pragma once

#include "base/lock.h"
#include "core/message.h"
#include "core/message/packet.h"

/* The last touch of a request. */
static inline void request_finish(struct message_request *request)
{
    atomic_store_explicit(&request->done, true, memory_order_release);
}

/* The first `bytes` of a buffer that was given with these flags. */
ALWAYS_INLINE struct payload message_payload(const void *buffer, size_t bytes, unsigned flags)
{
    if (UNLIKELY(flags & MESSAGE_SCATTERED))
        return (struct payload){.packer = buffer, .bytes = bytes};
    return payload_in_run(buffer, bytes);
}

ALWAYS_INLINE struct payload request_payload(const struct message_request *request, size_t offset,
                                             size_t bytes)
{
    return payload_part(message_payload(request->buffer, request->capacity, request->flags), offset,
                        bytes);
}

/* Ends the job. Packets carry the job's key, so this means a fault and not an intruder. */
COLD _Noreturn void packet_reject(int rank);

void transfers_start(void);

void transfer_offer(struct message_request *send, struct match_key to);

/* Starts to fetch the message of an offer that `receive` has matched. */
void transfer_accept(struct message_request *receive, int rank, const struct packet_offer *offer);

/* The request that a packet from `rank` names. Rejects a handle that names none. */
struct message_request *transfer_find(int rank, uint32_t handle);

/* Whether it is a send that no receive is known to have matched. */
bool transfer_is_offered(const struct message_request *request);

/* Asks for a send's offer back. Does nothing to any other request, and returns false. */
bool transfer_withdraw(struct message_request *request);

/* Acts on a packet that names a transfer by its handle. */
void transfer_deliver(int rank, const struct packet_control *packet, size_t bytes);

/* Whether any is unfinished whose peer is a guest that has not left. */
bool transfers_involve_guests(void);

/* Whether transfers_progress may have something to do. Needs no lock. */
bool transfers_have_work(void);

/* Does a bounded amount of work, releasing the lock around a long copy. */
bool transfers_progress(struct lock *lock);
