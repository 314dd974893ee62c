/* The reflex's maps, and the state that it keeps while it handles one datagram. */
#pragma once

#include "reflex/layout.h"

#include <linux/bpf.h>
#include <linux/if_ether.h>
#include <linux/ip.h>
#include <linux/ipv6.h>
#include <linux/udp.h>

#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>

/* Makes the compiler use the very register that was checked, as the verifier needs. */
#define KEEP_BOUNDS(variable) __asm__ volatile("" : "+r"(variable))

enum {
    LOOP_CONTINUE,
    LOOP_STOP
};

/* Laid out as in the frame, from `ethernet` on. */
struct headers {
    uint16_t is_ipv6; /* Also aligns the IP header. */
    struct ethhdr ethernet;
    union {
        struct {
            struct iphdr ip;
            struct udphdr udp;
        } v4;
        struct {
            struct ipv6hdr ip;
            struct udphdr udp;
        } v6;
    };
};

/* Whatever a loop changes lives here rather than on the stack: the verifier then knows nothing of
 * its values, and checks each loop's body once instead of once for each count. */
struct scratch {
    /* The datagram. Offsets count from the start of the Ethernet frame. */
    struct headers arrived;
    struct reflex_port port;
    uint32_t offset; /* Of the packet being handled. */
    uint32_t end;
    uint32_t segment_bytes;
    uint32_t goes_up;
    uint32_t wakes;

    /* The frame. */
    uint32_t cursor;
    uint32_t is_served;
    uint32_t has_messages;
    uint32_t reply_bytes;
    uint64_t written_start; /* The hull of the addresses that it changes. */
    uint64_t written_end;
    uint64_t sum;

    /* A relay. */
    uint32_t has_relay;
    uint32_t relays;      /* The datagram is just one relay operation, which the reflex will run. */
    uint32_t relay_waits; /* Its cell has nothing for the host to do yet. */
    uint32_t hops_taken;
    uint32_t is_rewritten;
    uint32_t cell;
    uint64_t record_position;
    struct headers headers; /* To send with. */
    struct {
        struct wire_header header;
        uint8_t body[2 * RELAY_MAX_ARGUMENT_BYTES + 512];
    } forward;

    uint32_t answer_bytes; /* 0 for no answer. */
    struct {
        struct wire_header header;
        uint8_t body[WIRE_MAX_PACKET_BYTES + 1024];
    } packet;
    struct {
        struct wire_header header;
        uint8_t body[2 * WIRE_MAX_PACKET_BYTES + WIRE_WORD_BYTES];
    } answer;
};

/* Pointers for the length of one run. */
struct visit {
    struct __sk_buff *skb;
    struct scratch *scratch;
    struct reflex_rank *rank;
    struct reflex_counters *counters;
};

/* The verifier follows every call of a static function, and each loop several times over, which
 * every job would wait for as it starts. A global function it checks once, by itself. So this
 * defines NAME(visit, number) as one, with the body that follows. */
#define VERIFIED_ONCE(name, number)                                                                \
    SHARED_INLINE int name##_body(struct visit *visit, uint32_t number);                           \
    __attribute__((noinline)) int sinew_##name(struct __sk_buff *skb, struct scratch *scratch,     \
                                               struct reflex_rank *rank,                           \
                                               struct reflex_counters *counters, uint32_t number)  \
    {                                                                                              \
        KEEP_BOUNDS(number); /* Callers would not set an argument that is never used. */           \
        if (!scratch || !rank || !counters)                                                        \
            return false;                                                                          \
        return name##_body(&(struct visit){skb, scratch, rank, counters}, number);                 \
    }                                                                                              \
    SHARED_INLINE bool name(struct visit *visit, uint32_t number)                                  \
    {                                                                                              \
        return sinew_##name(visit->skb, visit->scratch, visit->rank, visit->counters, number);     \
    }                                                                                              \
    SHARED_INLINE int name##_body(struct visit *visit, __attribute__((unused)) uint32_t number)

/* The same for the body of a loop, which returns whether to go on. REPEAT runs it. */
#define LOOP_BODY(name, index)                                                                     \
    SHARED_INLINE bool name(struct visit *visit, uint32_t index);                                  \
    static long name##_step(uint32_t index, void *visit)                                           \
    {                                                                                              \
        return name(visit, index) ? LOOP_CONTINUE : LOOP_STOP;                                     \
    }                                                                                              \
    VERIFIED_ONCE(name, index)

#define REPEAT(name, visit, most) bpf_loop(most, name##_step, visit, 0)

struct chunk {
    uint8_t bytes[REFLEX_CHUNK_BYTES + REFLEX_SLACK_BYTES];
};

const volatile struct reflex_config config;

/* The loader sets each size that is 1 here but for the ports and the scratch. */

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_RDONLY_PROG);
    __uint(max_entries, 1);
    __type(key, uint32_t);
    __type(value, struct reflex_ports);
} ports SEC(".maps");

/* A tag on each of the job's sockets, which ends with the socket. The map is frozen. */
struct {
    __uint(type, BPF_MAP_TYPE_SK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, uint32_t);
} sockets SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_RDONLY_PROG);
    __uint(max_entries, 1);
    __type(key, uint32_t);
    __type(value, struct reflex_peer);
} peers SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(uint32_t));
    __uint(value_size, sizeof(struct reflex_rank));
} ranks SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_MMAPABLE);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(uint32_t));
    __uint(value_size, sizeof(struct intake));
} intakes SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, uint32_t);
    __type(value, struct reflex_counters);
} counters SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(uint32_t));
    __array(
        values, struct {
            __uint(type, BPF_MAP_TYPE_ARRAY);
            __uint(map_flags, BPF_F_MMAPABLE);
            __uint(max_entries, 1);
            __uint(key_size, sizeof(uint32_t));
            __uint(value_size, sizeof(struct chunk));
        });
} chunks SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, uint32_t);
    __type(value, struct scratch);
} scratches SEC(".maps");

/* The index if it is below `count`, and otherwise 0, without a branch. The kernel trusts this
 * program and does not guard its look-ups against speculation, but users choose these indices. */
SHARED_INLINE uint32_t confined(uint32_t index, uint32_t count)
{
    int64_t excess = (int64_t)index - count;
    KEEP_BOUNDS(excess);
    return index & (uint32_t)(excess >> 63);
}

SHARED_INLINE const struct reflex_peer *peer_address(uint32_t peer)
{
    uint32_t number = confined(peer, config.peer_count);
    return bpf_map_lookup_elem(&peers, &number);
}

SHARED_INLINE struct intake *intake_from(const struct visit *visit, uint32_t peer)
{
    uint32_t number =
        visit->scratch->port.index * config.peer_count + confined(peer, config.peer_count);
    return bpf_map_lookup_elem(&intakes, &number);
}

/* bpf_skb_load_bytes, for a length that the verifier cannot see is that of part of a packet.
 * That of Linux 6.1 learns nothing from a comparison with 0. */
SHARED_INLINE bool load_bytes(struct __sk_buff *skb, uint32_t offset, void *to, uint64_t length)
{
    uint64_t last = length - 1;
    KEEP_BOUNDS(last);
    if (last >= WIRE_MAX_PACKET_BYTES)
        return false;
    return bpf_skb_load_bytes(skb, offset, to, last + 1) == 0;
}

struct copying {
    uint8_t *to;
    const uint8_t *from;
};

SHARED_INLINE long copy_word(uint32_t index, struct copying *copying, uint32_t most_bytes)
{
    uint64_t offset = (uint64_t)index * WIRE_WORD_BYTES;
    KEEP_BOUNDS(offset);
    if (offset >= most_bytes)
        return LOOP_STOP;
    *(uint64_t *)(copying->to + offset) = SHARED_LOAD((const uint64_t *)(copying->from + offset));
    return LOOP_CONTINUE;
}

/* Steps of bpf_loop. The verifier needs room for the most that each could copy. */
static long copy_word_of_packet(uint32_t index, void *copying)
{
    return copy_word(index, copying, WIRE_MAX_PACKET_BYTES);
}

static long copy_word_of_relay(uint32_t index, void *copying)
{
    return copy_word(index, copying,
                     WIRE_HEADER_BYTES + WIRE_WORD_BYTES + RELAY_MAX_ARGUMENT_BYTES);
}

/* Copies whole words, so up to seven bytes too many. */
SHARED_INLINE void copy_words(long (*step)(uint32_t, void *), void *to, const void *from,
                              uint32_t bytes)
{
    struct copying copying = {to, from};
    bpf_loop(wire_padded(bytes) / WIRE_WORD_BYTES, step, &copying, 0);
}
