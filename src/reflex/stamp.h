/* The stamp in the helper's file: its version, which can be read without running it, and the limits
 * that the enabling command writes into its copy. So the helper reads no file of settings. Every
 * version keeps this layout. */
#pragma once

#include "base/error.h"

#include <stdint.h>

#define STAMP_MARKER "\x7fsinew's helper"

enum {
    STAMP_VERSION_BYTES = 48,

    /* An interface takes 63 programs, and ordinary users must leave some for the administrator. */
    STAMP_MOST_PROGRAMS = 48,
    STAMP_DEFAULT_PROGRAMS = 8,
    STAMP_DEFAULT_MEMORY_DIVISOR = 4,
};

/* For each user. */
struct helper_limits {
    uint64_t memory_bytes; /* Or 0 for the default part of the host's memory. */
    uint64_t programs;
};

struct stamp {
    char marker[sizeof STAMP_MARKER];
    char version[STAMP_VERSION_BYTES];
    struct helper_limits limits;
};

/* A helper's file, as a private copy in memory. */
struct helper_image {
    char *bytes;
    size_t length;
    struct stamp *stamp; /* Within the bytes. */
};

/* Fails with errno set, to ENOEXEC for a file without a stamp. */
bool helper_image_open(struct helper_image *image, const char *path);
void helper_image_close(struct helper_image *image);
