/* Relays: small collectives that whoever receives a packet carries forward, be that the reflex or
 * the host. Both compile this source. A relay's packets are ordinary frames of the urgent flow.
 *
 * A barrier or a reduction is a short program in a cell. A value that arrives is put in the cell,
 * and the program runs on, combining and sending, until it needs one that has not.
 *
 * A broadcast carries its route, so a rank passes it on even before it has entered the call. */
#pragma once

#include "wire/arithmetic.h"
#include "wire/format.h"

enum {
    RELAY_CELLS = 4, /* That the reflex can see. The host runs any more by itself. */
    RELAY_VALUES = 32,
    RELAY_VALUE_WORDS = 8,
    RELAY_VALUE_BYTES = RELAY_VALUE_WORDS * WIRE_WORD_BYTES,
    RELAY_INPUTS = 16,
    RELAY_STEPS = 32,
    RELAY_MAX_ARGUMENT_BYTES = 1200, /* With its headers, it fits an MTU of 1280. */
    RELAY_OWN_VALUE = 0,             /* Input i is value i + 1. */
};

/* Tells one collective call from every other. */
struct relay_name {
    uint64_t context;
    uint32_t tag;
} __attribute__((packed, aligned(4)));

/* The arguments of OPERATION_RELAY: this, a value padded to whole words, and the route. */
struct relay_header {
    struct relay_name name;
    uint16_t value_bytes;
    uint16_t hop_count;
};

/* A route lists a tree in preorder: a rank to send to, then that many hops for it to take on. */
struct relay_hop {
    uint16_t rank;
    uint16_t hops_beyond;
};

enum relay_step_kind {
    RELAY_SEND,    /* Sends value `left` to `rank`. */
    RELAY_COMBINE, /* to = left OP right. */
    RELAY_WAIT,
};

struct relay_step {
    uint8_t kind; /* An enum relay_step_kind. */
    uint8_t to;
    uint8_t left;
    uint8_t right;
    uint16_t rank;
    uint16_t needs; /* A bit for each input that must have arrived first. */
};

struct relay_program {
    struct arithmetic arithmetic;
    uint8_t value_bytes;
    uint8_t input_count;
    uint8_t step_count;
    uint8_t result;                 /* The value that is the output. */
    uint16_t sources[RELAY_INPUTS]; /* The rank that each input comes from. They all differ. */
    struct relay_step steps[RELAY_STEPS];
};

struct relay_cell {
    uint32_t is_owned; /* Guards the rest, as a flow's ownership does. */
    uint32_t is_armed;
    struct relay_name name;
    uint16_t arrived; /* A bit for each input. */
    uint16_t next_step;
    struct relay_program program;
    uint64_t values[RELAY_VALUES][RELAY_VALUE_WORDS];
};

SHARED_INLINE bool relay_names_equal(struct relay_name a, struct relay_name b)
{
    return a.context == b.context && a.tag == b.tag;
}

SHARED_INLINE uint32_t relay_argument_bytes(uint32_t value_bytes, uint32_t hop_count)
{
    return (uint32_t)sizeof(struct relay_header) + wire_padded(value_bytes) +
           hop_count * (uint32_t)sizeof(struct relay_hop);
}

SHARED_INLINE bool relay_is_well_formed(const struct relay_header *header, uint32_t argument_bytes)
{
    return argument_bytes <= RELAY_MAX_ARGUMENT_BYTES &&
           argument_bytes == relay_argument_bytes(header->value_bytes, header->hop_count);
}

/* Whether hop number `index` names a rank, and keeps its part within the route. */
SHARED_INLINE bool relay_hop_is_good(struct relay_hop hop, uint32_t index, uint32_t hop_count,
                                     uint32_t peer_count)
{
    return hop.rank < peer_count && index + hop.hops_beyond < hop_count;
}

SHARED_INLINE bool relay_cell_claim(struct relay_cell *cell)
{
    return __sync_val_compare_and_swap(&cell->is_owned, 0, 1) == 0;
}

SHARED_INLINE void relay_cell_release(struct relay_cell *cell)
{
    SHARED_EXCHANGE(&cell->is_owned, 0);
}

/* Indices are masked, as the reflex cannot trust memory that a rank writes. */
SHARED_INLINE uint64_t *relay_value(struct relay_cell *cell, uint32_t index)
{
    return cell->values[index & (RELAY_VALUES - 1)];
}

SHARED_INLINE void relay_copy_value(uint64_t *to, const uint64_t *from)
{
    for (uint32_t word = 0; word < RELAY_VALUE_WORDS; word++)
        to[word] = from[word];
}

/* Takes a value, padded to RELAY_VALUE_BYTES, as an input. It may be given twice. */
SHARED_INLINE void relay_deposit(struct relay_cell *cell, uint32_t input, const uint64_t *value)
{
    relay_copy_value(relay_value(cell, input + 1), value);
    cell->arrived |= (uint16_t)(1U << input);
}

SHARED_INLINE bool relay_is_finished(const struct relay_cell *cell)
{
    return cell->next_step >= cell->program.step_count;
}

/* The next step, if it can be taken now. */
SHARED_INLINE const struct relay_step *relay_ready_step(const struct relay_cell *cell)
{
    const struct relay_step *step = &cell->program.steps[cell->next_step & (RELAY_STEPS - 1)];
    return relay_is_finished(cell) || step->needs & ~cell->arrived ? NULL : step;
}

SHARED_INLINE uint32_t relay_element_count(const struct relay_program *program)
{
    return program->arithmetic.bits ? program->value_bytes * 8U / program->arithmetic.bits : 0;
}

/* One element of a RELAY_COMBINE. `apply` is arithmetic_apply, which the reflex keeps out of line.
 */
SHARED_INLINE void relay_combine_element(struct relay_cell *cell, const struct relay_step *step,
                                         uint32_t element,
                                         uint64_t (*apply)(struct arithmetic, uint64_t, uint64_t))
{
    struct arithmetic arithmetic = cell->program.arithmetic;
    uint32_t word = element * arithmetic.bits / 64 & (RELAY_VALUE_WORDS - 1);
    uint32_t shift = element * arithmetic.bits % 64;
    uint64_t mask = ~(uint64_t)0 >> (-(uint32_t)arithmetic.bits & 63);
    uint64_t result = apply(arithmetic, relay_value(cell, step->left)[word] >> shift & mask,
                            relay_value(cell, step->right)[word] >> shift & mask);
    uint64_t *to = &relay_value(cell, step->to)[word];
    *to = (*to & ~(mask << shift)) | (result & mask) << shift;
}
