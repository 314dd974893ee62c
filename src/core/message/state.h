/* What the message layer's files share: its state, and the credit that bounds eager messages. */
#pragma once

#include "base/pool.h"
#include "core/message.h"
#include "core/paged.h"

/* The longest message that is sent before its receive is known. */
#define MESSAGE_MOST_LONG_BYTES (256 * KIB)

/* Long messages have an account of their own, so they never keep a short one from being eager. */
enum account_kind {
    ACCOUNT_SHORT,
    ACCOUNT_LONG,
    ACCOUNTS
};

/* Credit is counted in units of about what a message would hold at its receiver. */
struct account {
    uint16_t spent; /* On messages to the peer, and not yet returned. */
    uint16_t owed;  /* To it, for messages that have been received. */
};

/* All that is kept for an idle rank that is not a neighbour. */
struct message_peer {
    struct account accounts[ACCOUNTS];
};

struct messages {
    struct lock lock; /* Guards what follows, the paths and the transfers. */
    struct matcher matcher;
    struct message_peer *peers;
    unsigned least_limit;  /* No account has a lower one. */
    _Atomic uint64_t sent; /* These two are also read without the lock. */
    _Atomic uint64_t bytes_sent;
};

extern INTERNAL struct messages messages;

/* receive.c */
void receiving_start(void);

/* Acts on a packet. Returns whether anything here is still waiting for another. */
bool receiving_deliver(int rank, const void *packet, size_t bytes);

/* credit.c */
void credit_start(void);

/* Returns false, doing nothing, if there is too little. */
bool credit_spend(int rank, enum account_kind kind, size_t bytes);
void credit_settle(int rank, enum account_kind kind);
void credit_take_back(int rank, uint64_t kind, uint64_t units);

enum {
    CREDIT_UNIT_BYTES = 64,
    CREDIT_OVERHEAD_UNITS = 4,
    CREDIT_RETURN_DIVISOR = 4
};

ALWAYS_INLINE unsigned credit_price(size_t bytes)
{
    return (unsigned)(bytes / CREDIT_UNIT_BYTES) + CREDIT_OVERHEAD_UNITS;
}

ALWAYS_INLINE bool credit_spend_up_to(unsigned limit, int rank, enum account_kind kind,
                                      size_t bytes)
{
    struct account *account = &messages.peers[rank].accounts[kind];
    unsigned spent = account->spent + credit_price(bytes);
    if (UNLIKELY(spent > limit))
        return false;
    account->spent = (uint16_t)spent;
    return true;
}

/* For an eager message that has been received. */
ALWAYS_INLINE void credit_return(int rank, size_t bytes)
{
    enum account_kind kind = bytes > MESSAGE_EAGER_BYTES ? ACCOUNT_LONG : ACCOUNT_SHORT;
    struct account *account = &messages.peers[rank].accounts[kind];
    account->owed = (uint16_t)(account->owed + credit_price(bytes));
    if (UNLIKELY(account->owed >= messages.least_limit / CREDIT_RETURN_DIVISOR))
        credit_settle(rank, kind);
}

ALWAYS_INLINE bool is_recorded(unsigned flags)
{
    return UNLIKELY(profile.is_on) && !(flags & MESSAGE_UNRECORDED);
}

COLD _Noreturn void request_refuse_paged(const void *buffer);

ALWAYS_INLINE void request_begin(struct message_request *request, const void *buffer,
                                 size_t capacity, unsigned flags)
{
    if (is_paged(buffer) && capacity > 0)
        request_refuse_paged(buffer);
    atomic_store_explicit(&request->done, false, memory_order_relaxed);
    request->flags = flags;
    request->status.cancelled = false;
    request->buffer = (char *)buffer;
    request->capacity = capacity;
    request->moment = NULL;
    request->match.order = 0;
    request->transfer.stage = 0;
}
