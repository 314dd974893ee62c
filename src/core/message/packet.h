/* The packets of the message layer, which are the same between neighbours and over the network.
 *
 * A small message is one EAGER packet, paid for with credit that CREDIT returns once it has been
 * received. One of middling size is a LONG packet and the pieces that follow it, paid for likewise,
 * if its path has room. Any other is an OFFER. When that is matched, the receiver either reads the
 * bytes itself and says TAKEN, or asks the sender for FRAGMENT packets, or for streams into
 * landings. One that reads may also WANT_HELP with the end of the message, to which the answer is
 * HELPED or DECLINED.
 */
#pragma once

#include "ofi/transfers.h"

#include <stdint.h>

/* Packets of the first kind begin with their message's tag, which is never negative, so that the
 * commonest header is short. */
enum packet_kind {
    PACKET_EAGER = 0,
    PACKET_OFFER = -1,
    PACKET_CREDIT = -2,
    PACKET_TAKEN = -3,
    PACKET_WANT_FRAGMENTS = -4,
    PACKET_FRAGMENT = -5,
    PACKET_WANT_STREAM = -6,
    PACKET_CANCEL = -7,
    PACKET_CANCELLED = -8,
    PACKET_WANT_HELP = -9,
    PACKET_HELPED = -10,
    PACKET_DECLINED = -11,
    PACKET_LONG = -14,
    /* These two have forms of their own: see core/profile.h and core/memo.h. */
    PACKET_STAMP = -12,
    PACKET_MEMO = -13,
};

/* The message's bytes follow. */
struct __attribute__((packed, aligned(4))) packet_eager {
    int32_t tag;
    uint64_t context;
};

/* The message's bytes follow, here and in its sender's next packets, which have no header. */
struct packet_long {
    int32_t kind;
    int32_t tag;
    uint64_t context;
    uint64_t bytes;
};

#define PACKET_NOT_SYMMETRIC UINT64_MAX

/* How a neighbour finds a buffer. */
struct packet_buffer {
    uint64_t address;           /* In its owner's address space. */
    uint64_t symmetric_address; /* Its name on the wire, or PACKET_NOT_SYMMETRIC. */
};

/* Also the form of CANCEL, which repeats the key and handle of the offer that it withdraws. */
struct packet_offer {
    int32_t kind;
    int32_t tag;
    uint64_t context;
    uint64_t bytes;
    uint32_t handle;
    uint16_t attended;
    uint16_t is_scattered; /* Then it has no buffer, and streams only short segments. */
    struct packet_buffer buffer;
};

/* Every other kind. Each uses the fields that it needs. The bytes of a FRAGMENT follow. */
struct packet_control {
    int32_t kind;
    uint32_t handle;       /* The request at the rank that gets this packet. */
    uint32_t reply_handle; /* The one that the answer is for. */
    uint8_t attended;
    uint8_t is_last; /* Of a message's streams. */
    uint16_t unused;
    uint64_t offset;
    uint64_t bytes;
    union {
        struct ofi_landing landing;
        struct packet_buffer buffer;
    };
};
