/* The SINEW_* settings. Each is one row of one table, from which parsing and help both come. */
#pragma once

#include "base/error.h"

#include <stdint.h>
#include <stdio.h>

enum transport {
    TRANSPORT_AUTO,
    TRANSPORT_UDP,
    TRANSPORT_OFI
};
enum reflex_mode {
    REFLEX_AUTO,
    REFLEX_ON,
    REFLEX_OFF
};

/* Both ends are included. 0 to 0 lets the kernel choose. */
struct port_range {
    uint16_t first;
    uint16_t last;
};

struct settings {
    int transport;         /* An enum transport. */
    int reflex;            /* An enum reflex_mode. */
    const char *interface; /* Empty for all. */
    struct port_range ports;
    uint64_t reflex_memory_bytes;
    uint64_t peer_timeout_ns;
    uint64_t spin_ns;
    bool reproducible;
    bool stats;
    const char *profile; /* Empty for none. */
    bool profile_replace;
};

/* Reads the environment. A setting that is unset or blank has its default. */
bool settings_load(struct settings *settings, struct error *error);

/* Prints a notice for each SINEW_* variable that is not a setting, as it is likely misspelt. */
void settings_notice_unknown(void);

/* Prints every setting with its values, default and purpose, as a Markdown table. */
void settings_describe(FILE *out);
