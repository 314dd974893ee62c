/* The executable's globals and statics, moved in place into memory that can be shared. */
#pragma once

#include "base/error.h"

struct globals {
    char *start; /* Whole pages. */
    size_t bytes;
    size_t file_bytes; /* The leading part that came from the file; the rest started as zeros. */

    /* Once shared: a memory file holds all but the leading `overlaid_bytes`. */
    int descriptor;
    size_t overlaid_bytes;
};

void globals_find(struct globals *globals);

/* Moves the globals into a memory file, with the pieces of mapping_overlay over its start. No
 * other thread may write them meanwhile. From then on a forked child gets a private copy. Only
 * one call is allowed, and `globals` must outlive the process. */
bool globals_share(struct globals *globals, const int *pieces, int piece_count, size_t piece_bytes,
                   struct error *error);

/* Whether a range lies in the part of the executable that is never written. */
bool globals_is_constant(const struct globals *globals, const void *address, size_t length);
