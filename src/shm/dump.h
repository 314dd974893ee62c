/* Gets the reflex's memory into core files. The kernel never dumps a mapping of a BPF array. */
#pragma once

#include <stddef.h>

/* A range of whole pages, which may grow. It must outlive the process. */
struct dumped_range {
    struct dumped_range *next;
    char *start;
    _Atomic size_t bytes;
};

/* Sets the range. If a signal whose action is still the default is about to dump core, the range is
 * first replaced by a private copy. */
void dump_include(struct dumped_range *range, char *start, size_t bytes);
