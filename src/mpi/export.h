/* Further names for a function of a library. */
#pragma once

/* The name need not be free in C: it may be a macro, or be declared with another type. */
#define EXPORT(function, name) EXPORT_NUMBERED(function, #name, __COUNTER__)

#define EXPORT_NUMBERED(function, text, number) EXPORT_ALIAS(function, text, number)
#define EXPORT_ALIAS(function, text, number)                                                       \
    extern __typeof__(function) exported_##number __asm__(text)                                    \
        __attribute__((weak, alias(#function), visibility("default")))
