/* Reading or writing a neighbour's private memory in one copy, where the kernel allows it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What a process publishes in shared memory so that others can read it. */
struct cross_memory_card {
    int64_t pid;
    uint64_t secret;
    uint64_t secret_address; /* In the process's private memory. */
};

/* Fills in this process's card, and lets the other children of its parent read it. */
void cross_memory_offer(struct cross_memory_card *card);

/* Whether the card's owner can be read. Its pid may name another process in this namespace. */
bool cross_memory_works(const struct cross_memory_card *card);

/* Both may fail for some mappings. Part of the destination may then have been written. */
bool cross_memory_read(const struct cross_memory_card *card, void *destination, uint64_t source,
                       size_t bytes);
bool cross_memory_write(const struct cross_memory_card *card, uint64_t destination,
                        const void *source, size_t bytes);
