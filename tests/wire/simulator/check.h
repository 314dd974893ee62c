/* How a run fails: it says what was wrong and how to replay it, and exits with status 1. */
#pragma once

#include "base/compiler.h"

#include <stdint.h>

#define CHECK(condition, ...) (LIKELY(condition) ? (void)0 : check_fail(__VA_ARGS__))

PRINTF_LIKE(1) COLD _Noreturn void check_fail(const char *format, ...);

/* Names the run that follows, for failures and crashes. */
void check_begin(const char *program, const char *scenario, uint64_t seed);
