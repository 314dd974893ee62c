/* Bytes as lowercase hexadecimal text, and back. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Writes two characters a byte, and no terminator. */
static inline void hex_encode(char *text, const uint8_t *bytes, size_t count)
{
    static const char digits[] = "0123456789abcdef";
    for (size_t i = 0; i < count; i++) {
        text[2 * i] = digits[bytes[i] >> 4];
        text[2 * i + 1] = digits[bytes[i] & 0xf];
    }
}

/* Reads `count` bytes. Fails at the first character that is no digit, a terminator included. */
static inline bool hex_decode(uint8_t *bytes, const char *text, size_t count)
{
    unsigned value = 0;
    for (size_t i = 0; i < 2 * count; i++) {
        if (text[i] >= '0' && text[i] <= '9')
            value = value << 4 | (unsigned)(text[i] - '0');
        else if (text[i] >= 'a' && text[i] <= 'f')
            value = value << 4 | (unsigned)(text[i] - 'a' + 10);
        else
            return false;
        bytes[i / 2] = (uint8_t)value;
    }
    return true;
}
