/* A PMI-1 request to spawn, put together from its lines. It has a block for each program. */
#pragma once

#include "boot/pmi.h"

/* Lists of strings are as in argz(3). */
struct pmi_program {
    int size;
    char *arguments; /* The command, then its arguments. */
    size_t arguments_bytes;
    char *directory; /* These three may be NULL. */
    char *path;
    char *hosts;
};

/* A zeroed one is empty. */
struct pmi_spawn {
    struct pmi_program *programs;
    int program_count;
    int announced_count;
    int size;
    char *presets; /* Keys and values by turns, for the new job's store. */
    size_t presets_bytes;
    bool is_watched; /* See PMI_WATCHED_HINT. */

    size_t bytes;
    char *key; /* That the next value belongs to. */
};

/* Both fail if the request breaks the protocol. */
bool pmi_spawn_add(struct pmi_spawn *spawn, const char *field, const char *value,
                   struct error *error);
bool pmi_spawn_end_block(struct pmi_spawn *spawn, struct error *error);

static inline bool pmi_spawn_is_whole(const struct pmi_spawn *spawn)
{
    return spawn->program_count >= spawn->announced_count;
}

/* Leaves it empty. */
void pmi_spawn_clear(struct pmi_spawn *spawn);
