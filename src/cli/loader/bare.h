/* System calls and text, for the auditor, which has no C library. */
#pragma once

#include <linux/limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/syscall.h>

/* Returns a negated errno on failure. */
static inline long system_call(long number, long first, long second, long third, long fourth)
{
#if defined(__x86_64__)
    register long r10 __asm__("r10") = fourth;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(first), "S"(second), "d"(third), "r"(r10)
                     : "rcx", "r11", "memory");
    return number;
#elif defined(__aarch64__)
    register long x8 __asm__("x8") = number;
    register long x0 __asm__("x0") = first;
    register long x1 __asm__("x1") = second;
    register long x2 __asm__("x2") = third;
    register long x3 __asm__("x3") = fourth;
    __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3) : "memory");
    return x0;
#else
#error "The auditor needs this architecture's way to make a system call"
#endif
}

/* What follows `prefix`, or NULL if the string does not begin with it. */
static inline const char *after_prefix(const char *string, const char *prefix)
{
    while (*prefix)
        if (*string++ != *prefix++)
            return NULL;
    return string;
}

static inline const char *find_text(const char *string, const char *wanted)
{
    for (; *string; string++)
        if (after_prefix(string, wanted))
            return string;
    return NULL;
}

/* What does not fit is dropped. */
struct text {
    size_t length;
    char bytes[2 * PATH_MAX];
};

static inline bool text_is_full(const struct text *text)
{
    return text->length + 1 == sizeof text->bytes;
}

static inline void text_add_bytes(struct text *text, const char *bytes, size_t most)
{
    for (size_t i = 0; i < most && bytes[i] && !text_is_full(text); i++)
        text->bytes[text->length++] = bytes[i];
    text->bytes[text->length] = '\0';
}

static inline void text_add(struct text *text, const char *string)
{
    text_add_bytes(text, string, sizeof text->bytes);
}

static inline void text_add_number(struct text *text, size_t number)
{
    if (number >= 10)
        text_add_number(text, number / 10);
    text_add_bytes(text, &"0123456789"[number % 10], 1);
}
