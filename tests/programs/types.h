/* The distinct C types of the standard's tables. Each set calls X(type, word, argument). */
#pragma once

/* clang-format off */
#define UNSIGNED_WORD_TYPES(X, A) \
    X(unsigned, _uint, A) X(unsigned long, _ulong, A) X(unsigned long long, _ulonglong, A)
#define AMO_TYPES(X, A) \
    UNSIGNED_WORD_TYPES(X, A) X(int, _int, A) X(long, _long, A) X(long long, _longlong, A)
#define EXTENDED_AMO_TYPES(X, A) \
    AMO_TYPES(X, A) X(float, _float, A) X(double, _double, A)
#define BITWISE_AMO_TYPES(X, A) \
    UNSIGNED_WORD_TYPES(X, A) X(int32_t, _int32, A) X(int64_t, _int64, A)
#define WAIT_TYPES(X, A) \
    AMO_TYPES(X, A) X(short, _short, A) X(unsigned short, _ushort, A)
#define RMA_TYPES(X, A) \
    WAIT_TYPES(X, A) X(float, _float, A) X(double, _double, A) X(long double, _longdouble, A) \
    X(char, _char, A) X(signed char, _schar, A) X(unsigned char, _uchar, A)
#define ARITHMETIC_TYPES(X, A) \
    RMA_TYPES(X, A) X(float _Complex, _complexf, A) X(double _Complex, _complexd, A)
#define BITWISE_TYPES(X, A) \
    BITWISE_AMO_TYPES(X, A) X(int8_t, _int8, A) X(int16_t, _int16, A) \
    X(unsigned char, _uchar, A) X(unsigned short, _ushort, A)
/* clang-format on */
