/* The sets of types that OpenSHMEM's typed functions come in. Include shmem.h, not this.
 *
 * A set calls X(type, stem, ...) for each member. The stem is an underscore and the standard's
 * TYPENAME, which keeps it clear of a program's own macros. A _DISTINCT set leaves out the
 * members that are another's typedef, for _Generic and for overloading. */
#ifndef SINEW_SHMEM_TYPES_H
#define SINEW_SHMEM_TYPES_H

#ifdef __GNUC__
#define SINEW_EXTENSION __extension__
#define SINEW_NORETURN __attribute__((__noreturn__))
#else
#define SINEW_EXTENSION
#define SINEW_NORETURN
#endif

SINEW_EXTENSION typedef float _Complex sinew_float_complex;
SINEW_EXTENSION typedef double _Complex sinew_double_complex;

/* clang-format off */

/* The parts from which the sets are made. */

#define SINEW_SIGNED_WORDS(X, ...) \
    X(int, _int, __VA_ARGS__) \
    X(long, _long, __VA_ARGS__) \
    X(long long, _longlong, __VA_ARGS__)
#define SINEW_UNSIGNED_WORDS(X, ...) \
    X(unsigned int, _uint, __VA_ARGS__) \
    X(unsigned long, _ulong, __VA_ARGS__) \
    X(unsigned long long, _ulonglong, __VA_ARGS__)
#define SINEW_EXACT_SIGNED_WORDS(X, ...) \
    X(int32_t, _int32, __VA_ARGS__) \
    X(int64_t, _int64, __VA_ARGS__)
#define SINEW_EXACT_UNSIGNED_WORDS(X, ...) \
    X(uint32_t, _uint32, __VA_ARGS__) \
    X(uint64_t, _uint64, __VA_ARGS__)
#define SINEW_UNSIGNED_NARROW(X, ...) \
    X(unsigned char, _uchar, __VA_ARGS__) \
    X(unsigned short, _ushort, __VA_ARGS__)
#define SINEW_EXACT_SIGNED_NARROW(X, ...) \
    X(int8_t, _int8, __VA_ARGS__) \
    X(int16_t, _int16, __VA_ARGS__)
#define SINEW_EXACT_UNSIGNED_NARROW(X, ...) \
    X(uint8_t, _uint8, __VA_ARGS__) \
    X(uint16_t, _uint16, __VA_ARGS__)
#define SINEW_REAL_WORDS(X, ...) \
    X(float, _float, __VA_ARGS__) \
    X(double, _double, __VA_ARGS__)
#define SINEW_COMPLEX(X, ...) \
    X(sinew_float_complex, _complexf, __VA_ARGS__) \
    X(sinew_double_complex, _complexd, __VA_ARGS__)

/* Standard atomics, waits and tests. */
#define SINEW_AMO_DISTINCT(X, ...) \
    SINEW_SIGNED_WORDS(X, __VA_ARGS__) \
    SINEW_UNSIGNED_WORDS(X, __VA_ARGS__)
#define SINEW_AMO_TYPEDEFS(X, ...) \
    SINEW_EXACT_SIGNED_WORDS(X, __VA_ARGS__) \
    SINEW_EXACT_UNSIGNED_WORDS(X, __VA_ARGS__) \
    X(size_t, _size, __VA_ARGS__) \
    X(ptrdiff_t, _ptrdiff, __VA_ARGS__)
#define SINEW_AMO_TYPES(X, ...) \
    SINEW_AMO_DISTINCT(X, __VA_ARGS__) \
    SINEW_AMO_TYPEDEFS(X, __VA_ARGS__)

/* Atomic fetch, set and swap. */
#define SINEW_EXTENDED_AMO_DISTINCT(X, ...) \
    SINEW_AMO_DISTINCT(X, __VA_ARGS__) \
    SINEW_REAL_WORDS(X, __VA_ARGS__)
#define SINEW_EXTENDED_AMO_TYPES(X, ...) \
    SINEW_EXTENDED_AMO_DISTINCT(X, __VA_ARGS__) \
    SINEW_AMO_TYPEDEFS(X, __VA_ARGS__)

/* Atomic and, or and xor. */
#define SINEW_BITWISE_AMO_DISTINCT(X, ...) \
    SINEW_UNSIGNED_WORDS(X, __VA_ARGS__) \
    SINEW_EXACT_SIGNED_WORDS(X, __VA_ARGS__)
#define SINEW_BITWISE_AMO_TYPES(X, ...) \
    SINEW_BITWISE_AMO_DISTINCT(X, __VA_ARGS__) \
    SINEW_EXACT_UNSIGNED_WORDS(X, __VA_ARGS__)

/* Puts, gets, collectives that move data, and the max and min reductions. */
#define SINEW_RMA_DISTINCT(X, ...) \
    SINEW_EXTENDED_AMO_DISTINCT(X, __VA_ARGS__) \
    SINEW_UNSIGNED_NARROW(X, __VA_ARGS__) \
    X(char, _char, __VA_ARGS__) \
    X(signed char, _schar, __VA_ARGS__) \
    X(short, _short, __VA_ARGS__) \
    X(long double, _longdouble, __VA_ARGS__)
#define SINEW_RMA_TYPES(X, ...) \
    SINEW_RMA_DISTINCT(X, __VA_ARGS__) \
    SINEW_AMO_TYPEDEFS(X, __VA_ARGS__) \
    SINEW_EXACT_SIGNED_NARROW(X, __VA_ARGS__) \
    SINEW_EXACT_UNSIGNED_NARROW(X, __VA_ARGS__)

/* The and, or and xor reductions. */
#define SINEW_BITWISE_DISTINCT(X, ...) \
    SINEW_BITWISE_AMO_DISTINCT(X, __VA_ARGS__) \
    SINEW_UNSIGNED_NARROW(X, __VA_ARGS__) \
    SINEW_EXACT_SIGNED_NARROW(X, __VA_ARGS__)
#define SINEW_BITWISE_TYPES(X, ...) \
    SINEW_BITWISE_DISTINCT(X, __VA_ARGS__) \
    SINEW_EXACT_UNSIGNED_WORDS(X, __VA_ARGS__) \
    SINEW_EXACT_UNSIGNED_NARROW(X, __VA_ARGS__) \
    X(size_t, _size, __VA_ARGS__)

/* Sums, products and scans. */
#define SINEW_ARITHMETIC_DISTINCT(X, ...) \
    SINEW_RMA_DISTINCT(X, __VA_ARGS__) \
    SINEW_COMPLEX(X, __VA_ARGS__)
#define SINEW_ARITHMETIC_TYPES(X, ...) \
    SINEW_RMA_TYPES(X, __VA_ARGS__) \
    SINEW_COMPLEX(X, __VA_ARGS__)

/* The sets of the deprecated functions, whose members are all distinct. */

#define SINEW_SHORTS(X, ...) \
    X(short, _short, __VA_ARGS__) \
    X(unsigned short, _ushort, __VA_ARGS__)
#define SINEW_OLD_INTEGER_TYPES(X, ...) \
    X(short, _short, __VA_ARGS__) \
    SINEW_SIGNED_WORDS(X, __VA_ARGS__)
#define SINEW_OLD_ORDERED_TYPES(X, ...) \
    SINEW_OLD_INTEGER_TYPES(X, __VA_ARGS__) \
    SINEW_REAL_WORDS(X, __VA_ARGS__) \
    X(long double, _longdouble, __VA_ARGS__)
#define SINEW_OLD_ARITHMETIC_TYPES(X, ...) \
    SINEW_OLD_ORDERED_TYPES(X, __VA_ARGS__) \
    SINEW_COMPLEX(X, __VA_ARGS__)
#define SINEW_WAIT_DISTINCT(X, ...) \
    SINEW_AMO_DISTINCT(X, __VA_ARGS__) \
    SINEW_SHORTS(X, __VA_ARGS__)

/* The SIZE of shmem_putSIZE and its kin, as X(void, no stem, bits, ...). */
#define SINEW_SIZES(X, ...) \
    X(void, , 8, __VA_ARGS__) \
    X(void, , 16, __VA_ARGS__) \
    X(void, , 32, __VA_ARGS__) \
    X(void, , 64, __VA_ARGS__) \
    X(void, , 128, __VA_ARGS__)

/* clang-format on */

#endif
