/* The packet format, and the checks that a packet must pass before anything is done with it. The
 * host and the reflex both compile this source. docs/protocol.md gives the rules. */
#pragma once

#include "wire/address.h"
#include "wire/atomic.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "fields are used as they lie");

enum {
    URGENT_FLOW = 0,
    FIRST_BULK_FLOW = 1,
    BULK_FLOWS = 4,
    FLOWS = FIRST_BULK_FLOW + BULK_FLOWS,

    WIRE_WORD_BYTES = 8,
    WIRE_MAX_PACKET_BYTES = 8968, /* The UDP payload of an IPv4 jumbo frame, in whole words. */
    WIRE_WINDOW_FRAMES = 4096,    /* How far ahead of the first missing frame one may be. */
    WIRE_REPLY_SLOTS = 8,         /* Fetching atomics that one peer may have unanswered. */
    WIRE_MAX_MESSAGE_BYTES = 8192 + 128,
};

enum packet_type {
    PACKET_FRAME, /* Numbered operations. */
    PACKET_POLL,  /* Asks for an ACK. Without CONTROL_ASKS it probes a path, padded to a size. */
    PACKET_ACK,   /* Its body is a bitmap of the frames received past the first missing one. */
    PACKET_REPLY, /* Its body is the results of one frame's gets and fetching atomics. */
};

enum {
    CONTROL_TYPE_MASK = 0x03,
    CONTROL_FLOW_SHIFT = 2,
    CONTROL_FLOW_MASK = 0x07,
    CONTROL_ASKS = 0x20,    /* Answer, echoing the stamp. In an answer: the stamp is an echo. */
    CONTROL_ORDERED = 0x40, /* Apply only after every earlier frame of the flow. */
    CONTROL_APPLIED = 0x80, /* Set by the reflex on a frame that goes up only to wake the rank. */
};

struct wire_header {
    uint64_t key; /* wire_key of the job and the target; between jobs, of their keys' sum. */
    /* FRAME: its number. POLL: the number of the next frame. REPLY: that of the frame answered.
     * ACK: wire_grant. */
    uint32_t sequence;
    uint32_t acknowledged; /* Every earlier frame of this flow from the target has been applied. */
    uint32_t source;
    uint16_t length; /* Of the packet, this header included. */
    uint8_t stamp;   /* Counts the flow's polls; in a probe, names the path. */
    uint8_t control;
};

enum {
    WIRE_HEADER_BYTES = sizeof(struct wire_header)
};
_Static_assert(WIRE_HEADER_BYTES == 24, "an IPv4 fetch-add fits an Ethernet frame of 88 bytes");

/* Differs for each target, so that a packet is good at one rank only. */
SHARED_INLINE uint64_t wire_key(uint64_t job_key, uint32_t target)
{
    return job_key + target;
}

SHARED_INLINE uint8_t wire_control(uint32_t type, uint32_t flow)
{
    return (uint8_t)(type | flow << CONTROL_FLOW_SHIFT);
}

SHARED_INLINE uint32_t header_type(const struct wire_header *header)
{
    return header->control & CONTROL_TYPE_MASK;
}

SHARED_INLINE uint32_t header_flow(const struct wire_header *header)
{
    return header->control >> CONTROL_FLOW_SHIFT & CONTROL_FLOW_MASK;
}

/* What an ACK grants and reports. The remark on a probe is its size; on any other question, how
 * many microseconds it waited in the host. */
SHARED_INLINE uint32_t wire_grant(uint32_t credit_kib, uint32_t remark)
{
    return credit_kib << 16 | remark;
}

SHARED_INLINE uint32_t grant_credit_kib(uint32_t grant)
{
    return grant >> 16;
}

SHARED_INLINE uint32_t grant_remark(uint32_t grant)
{
    return grant & 0xffff;
}

/* How far `sequence` is ahead of `reference`; negative if behind. Safe across wrapping. */
SHARED_INLINE int32_t sequence_distance(uint32_t sequence, uint32_t reference)
{
    return (int32_t)(sequence - reference);
}

enum header_fault {
    HEADER_GOOD,
    HEADER_SHORT,
    HEADER_WRONG_KEY,
    HEADER_MALFORMED
};

SHARED_INLINE enum header_fault header_check(const struct wire_header *header, uint32_t length,
                                             uint64_t key, uint32_t peer_count)
{
    if (header->key != key)
        return HEADER_WRONG_KEY;
    if (header->length > length)
        return HEADER_SHORT;
    if (header->length != length || length > WIRE_MAX_PACKET_BYTES ||
        header->source >= peer_count || header_flow(header) >= FLOWS)
        return HEADER_MALFORMED;
    return HEADER_GOOD;
}

/* The header of the answer that `rank` gives to `question`: a REPLY with a body of that many
 * bytes, or an ACK with one. */
SHARED_INLINE struct wire_header header_answer(const struct wire_header *question, uint32_t type,
                                               uint32_t body_bytes, uint64_t job_key, uint32_t rank,
                                               uint32_t acknowledged, uint32_t credit_kib,
                                               uint16_t waited_us)
{
    uint32_t remark = question->control & CONTROL_ASKS ? waited_us : question->length;
    return (struct wire_header){
        .key = wire_key(job_key, question->source),
        .sequence = type == PACKET_REPLY ? question->sequence : wire_grant(credit_kib, remark),
        .acknowledged = acknowledged,
        .source = rank,
        .length = (uint16_t)(WIRE_HEADER_BYTES + body_bytes),
        .stamp = question->stamp,
        .control = wire_control(type, header_flow(question)) | (question->control & CONTROL_ASKS),
    };
}

/* A frame's body is operations. Each is a word (kind, 14 bits of detail, address) and then its
 * arguments, padded to whole words unless it is the last. */
enum operation_kind {
    OPERATION_PADDING,
    OPERATION_PUT,     /* Detail: a length. That many bytes follow. */
    OPERATION_GET,     /* Detail: a length. */
    OPERATION_ATOMIC,  /* Detail: atomic_detail. The operand follows, then any expected value. */
    OPERATION_MESSAGE, /* Detail: a length; address: MESSAGE_ flags. That many bytes follow. */
    OPERATION_STREAM,  /* Asks for a stream from the address. Its length and landing follow. */
    OPERATION_EXIT,    /* Address: an exit status. Detail: EXIT_ALONE, or 0. */
    OPERATION_RELAY,   /* Detail: a length. That many bytes follow: see wire/relay.h. */
};

enum {
    MESSAGE_CONTINUES = 1, /* The next message operation holds more of the same message. */
    MESSAGE_PROMPT = 2,    /* The reflex leaves it to the host, whose thread then wakes. */
    MESSAGE_LONG = 4,      /* Likewise while the host is reading, as it makes fewer copies. */
};

enum {
    EXIT_ALONE = 1 /* The sender leaves in good order, and the target goes on. */
};

enum {
    OPERATION_DETAIL_BITS = 14,
    ATOMIC_DETAIL_KIND_MASK = 0x07,
    ATOMIC_DETAIL_WIDE = 0x08,
    ATOMIC_DETAIL_FETCHES = 0x10,
    ATOMIC_DETAIL_SLOT_SHIFT = 5,
};

struct operation {
    uint32_t kind;
    uint32_t detail;
    uint64_t address;
    uint32_t argument_bytes; /* After its word, without padding. */
    uint32_t memory_bytes;   /* What a put, get or atomic touches at the address. */
    uint32_t reply_bytes;    /* With padding. */
};

SHARED_INLINE uint32_t wire_padded(uint32_t bytes)
{
    return (bytes + WIRE_WORD_BYTES - 1) & ~(uint32_t)(WIRE_WORD_BYTES - 1);
}

SHARED_INLINE uint64_t operation_word(uint32_t kind, uint32_t detail, uint64_t address)
{
    return ((uint64_t)kind << OPERATION_DETAIL_BITS | detail) << ADDRESS_BITS | address;
}

/* A fetching atomic's result is saved in `slot`, in case its frame comes again. */
SHARED_INLINE uint32_t atomic_detail(const struct atomic *atomic, bool fetches, uint32_t slot)
{
    return atomic->kind | (atomic->width == sizeof(uint64_t) ? ATOMIC_DETAIL_WIDE : 0) |
           (fetches ? ATOMIC_DETAIL_FETCHES : 0) | slot << ATOMIC_DETAIL_SLOT_SHIFT;
}

SHARED_INLINE uint32_t atomic_argument_bytes(uint32_t kind)
{
    return kind == ATOMIC_COMPARE_SWAP ? 2 * WIRE_WORD_BYTES : WIRE_WORD_BYTES;
}

SHARED_INLINE uint32_t operation_slot(const struct operation *operation)
{
    return operation->detail >> ATOMIC_DETAIL_SLOT_SHIFT & (WIRE_REPLY_SLOTS - 1);
}

SHARED_INLINE bool operation_decode_atomic(struct operation *operation)
{
    uint32_t kind = operation->detail & ATOMIC_DETAIL_KIND_MASK;
    operation->argument_bytes = atomic_argument_bytes(kind);
    operation->memory_bytes = operation->detail & ATOMIC_DETAIL_WIDE ? 8 : 4;
    operation->reply_bytes = operation->detail & ATOMIC_DETAIL_FETCHES ? WIRE_WORD_BYTES : 0;
    return kind < ATOMIC_KINDS && (operation->address & (operation->memory_bytes - 1)) == 0;
}

SHARED_INLINE void operation_split(uint64_t word, struct operation *operation)
{
    *operation = (struct operation){
        .kind = (uint32_t)(word >> (ADDRESS_BITS + OPERATION_DETAIL_BITS)),
        .detail = (uint32_t)(word >> ADDRESS_BITS) & ((1U << OPERATION_DETAIL_BITS) - 1),
        .address = word & (((uint64_t)1 << ADDRESS_BITS) - 1),
    };
}

/* Decodes an operation whose word has `available` bytes of the frame after it. Returns whether it
 * is well formed; its address is for the receiver to check. */
SHARED_INLINE bool operation_decode(uint64_t word, uint32_t available, struct operation *operation)
{
    operation_split(word, operation);
    switch (operation->kind) {
    case OPERATION_PUT:
        operation->argument_bytes = operation->memory_bytes = operation->detail;
        break;
    case OPERATION_GET:
        operation->memory_bytes = operation->detail;
        operation->reply_bytes = wire_padded(operation->detail);
        break;
    case OPERATION_ATOMIC:
        if (!operation_decode_atomic(operation))
            return false;
        break;
    case OPERATION_MESSAGE:
    case OPERATION_RELAY:
        operation->argument_bytes = operation->detail;
        break;
    case OPERATION_STREAM:
        operation->argument_bytes = 2 * WIRE_WORD_BYTES;
        break;
    case OPERATION_PADDING:
    case OPERATION_EXIT:
        break;
    default:
        return false;
    }
    return operation->argument_bytes <= available;
}

/* From this operation's word to the next one's. */
SHARED_INLINE uint32_t operation_bytes(const struct operation *operation)
{
    return WIRE_WORD_BYTES + wire_padded(operation->argument_bytes);
}

/* Whether `bytes` at the address lie in a region of that size. Offsets are too short to wrap. */
SHARED_INLINE bool address_fits(uint64_t address, uint64_t bytes, uint64_t region_bytes)
{
    return bytes <= region_bytes && address_offset(address) <= region_bytes - bytes;
}

SHARED_INLINE struct atomic operation_atomic(const struct operation *operation, uint64_t operand,
                                             uint64_t expected)
{
    return (struct atomic){operation->detail & ATOMIC_DETAIL_KIND_MASK, operation->memory_bytes,
                           operand, expected};
}
