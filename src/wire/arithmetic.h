/* The reductions that the reflex can do, in integer code, since BPF has no floating point. The
 * results have the bits of IEEE 754 arithmetic rounding to nearest, with one rule for NaNs: any NaN
 * result is the positive quiet NaN with no payload, and a NaN operand of min or max gives it too.
 * Min and max put -0 below +0. */
#pragma once

#include "wire/types.h"

enum arithmetic_operator {
    ARITHMETIC_SUM,
    ARITHMETIC_MIN,
    ARITHMETIC_MAX,
    ARITHMETIC_AND, /* These three are for integers only. */
    ARITHMETIC_OR,
    ARITHMETIC_XOR,
};

enum arithmetic_class {
    ARITHMETIC_UNSIGNED,
    ARITHMETIC_SIGNED,
    ARITHMETIC_REAL, /* Of 32 or 64 bits. */
};

struct arithmetic {
    uint8_t operation;    /* An enum arithmetic_operator. */
    uint8_t number_class; /* An enum arithmetic_class. */
    uint8_t bits;         /* 8, 16, 32 or 64. */
};

enum {
    FLOAT_FRACTION_BITS = 23,
    DOUBLE_FRACTION_BITS = 52,
    ROUNDING_BITS = 3, /* Guard, round and sticky. */
};

struct real_format {
    uint64_t fraction_bits;
    uint64_t sign;
    uint64_t infinity;
    uint64_t nan;
};

SHARED_INLINE struct real_format real_format_of(uint32_t bits)
{
    uint64_t fraction_bits = bits == 32 ? FLOAT_FRACTION_BITS : DOUBLE_FRACTION_BITS;
    uint64_t sign = (uint64_t)1 << (bits - 1);
    uint64_t infinity = sign - ((uint64_t)1 << fraction_bits);
    return (struct real_format){fraction_bits, sign, infinity,
                                infinity | (uint64_t)1 << (fraction_bits - 1)};
}

/* The number of bits up to the highest that is set. It has no branches for the verifier to walk. */
SHARED_INLINE uint64_t bit_length(uint64_t value)
{
    for (uint32_t shift = 1; shift < 64; shift *= 2)
        value |= value >> shift;
    return (uint64_t)__builtin_popcountll(value);
}

/* A finite magnitude as significand * 2^exponent. A subnormal has the least normal's exponent. */
struct unpacked {
    uint64_t significand;
    uint64_t exponent;
};

SHARED_INLINE struct unpacked real_unpack(uint64_t magnitude, struct real_format format)
{
    uint64_t exponent = magnitude >> format.fraction_bits;
    exponent += exponent == 0;
    return (struct unpacked){
        (magnitude - ((exponent - 1) << format.fraction_bits)) << ROUNDING_BITS, exponent};
}

/* Bits that are shifted out leave their trace in the lowest. */
SHARED_INLINE uint64_t shift_right_sticky(uint64_t value, uint64_t shift)
{
    shift = shift < 63 ? shift : 63;
    return value >> shift | (value >> shift << shift != value);
}

/* The magnitude of the sum, or the difference, of two finite magnitudes. */
SHARED_INLINE uint64_t real_add_finite(uint64_t larger, uint64_t smaller, bool subtracts,
                                       struct real_format format)
{
    struct unpacked sum = real_unpack(larger, format);
    struct unpacked other = real_unpack(smaller, format);
    uint64_t aligned = shift_right_sticky(other.significand, sum.exponent - other.exponent);
    sum.significand = subtracts ? sum.significand - aligned : sum.significand + aligned;

    uint64_t normal_length = format.fraction_bits + 1 + ROUNDING_BITS;
    uint64_t length = bit_length(sum.significand);
    if (length > normal_length) {
        sum.significand = sum.significand >> 1 | (sum.significand & 1);
        sum.exponent++;
    } else {
        uint64_t shift = normal_length - length;
        shift = shift < sum.exponent - 1 ? shift : sum.exponent - 1;
        sum.significand <<= shift;
        sum.exponent -= shift;
    }

    /* Ties go to even. The leading bit, and any carry of the rounding, add into the exponent. */
    uint64_t below_half = (1 << (ROUNDING_BITS - 1)) - 1;
    uint64_t is_odd = sum.significand >> ROUNDING_BITS & 1;
    uint64_t magnitude = ((sum.exponent - 1) << format.fraction_bits) +
                         ((sum.significand + below_half + is_odd) >> ROUNDING_BITS);
    return magnitude < format.infinity ? magnitude : format.infinity;
}

/* Neither operand is a NaN. */
SHARED_INLINE uint64_t real_add(uint64_t a, uint64_t b, struct real_format format)
{
    bool a_is_larger = (a & ~format.sign) >= (b & ~format.sign);
    uint64_t sign = (a_is_larger ? a : b) & format.sign;
    uint64_t larger = (a_is_larger ? a : b) & ~format.sign;
    uint64_t smaller = (a_is_larger ? b : a) & ~format.sign;
    bool subtracts = (a ^ b) & format.sign;
    if (subtracts && larger == smaller)
        return larger == format.infinity ? format.nan : 0;
    if (larger == format.infinity)
        return sign | larger;
    return sign | real_add_finite(larger, smaller, subtracts, format);
}

/* Maps numbers to unsigned ones in the same order. */
SHARED_INLINE uint64_t arithmetic_rank(struct arithmetic arithmetic, uint64_t number)
{
    uint64_t sign = (uint64_t)1 << (arithmetic.bits - 1);
    if (arithmetic.number_class == ARITHMETIC_UNSIGNED)
        return number;
    bool is_reversed = arithmetic.number_class == ARITHMETIC_REAL && number & sign;
    return number ^ (is_reversed ? 2 * sign - 1 : sign);
}

/* Operands are in the low bits, with zeros above. Only the low bits of the result count. */
SHARED_INLINE uint64_t arithmetic_apply(struct arithmetic arithmetic, uint64_t a, uint64_t b)
{
    if (arithmetic.number_class == ARITHMETIC_REAL) {
        struct real_format format = real_format_of(arithmetic.bits);
        if ((a & ~format.sign) > format.infinity || (b & ~format.sign) > format.infinity)
            return format.nan;
        if (arithmetic.operation == ARITHMETIC_SUM)
            return real_add(a, b, format);
    }
    switch (arithmetic.operation) {
    case ARITHMETIC_SUM:
        return a + b;
    case ARITHMETIC_AND:
        return a & b;
    case ARITHMETIC_OR:
        return a | b;
    case ARITHMETIC_XOR:
        return a ^ b;
    default: {
        bool a_is_less = arithmetic_rank(arithmetic, a) < arithmetic_rank(arithmetic, b);
        return a_is_less == (arithmetic.operation == ARITHMETIC_MIN) ? a : b;
    }
    }
}
