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
    int transport; /* An enum transport. */
    int reflex;    /* An enum reflex_mode. */
    bool rdma;
    const char *interface; /* Empty for all. */
    struct port_range ports;
    const char *launcher; /* Empty lets `sinew run` choose. */
    uint64_t reflex_memory_bytes;
    const char *reflex_helper;
    uint64_t dsm_cache_bytes;
    uint64_t peer_timeout_ns;
    uint64_t connect_timeout_ns;
    uint64_t spin_ns;
    bool busy_poll;
    bool reproducible;
    bool stats;
    const char *profile; /* Empty for none. */
    bool profile_replace;
};

/* Reads the environment. A setting that is unset or blank has its default. */
bool settings_load(struct settings *settings, struct error *error);

/* These read a size or a time as a setting is read. */
bool settings_parse_size(const char *text, uint64_t *bytes);
bool settings_parse_time(const char *text, uint64_t *time_ns);

/* Prints a notice for each SINEW_* variable that is not a setting, as it is likely misspelt. */
void settings_notice_unknown(void);

/* Prints every setting with its values, default and purpose, as a Markdown table. */
void settings_describe(FILE *out);

/* The rest is for tools that go through the settings one by one, by their place in the table. */

enum setting_type {
    SETTING_CHOICE, /* Among the words of `accepts`. A flag is one too. */
    SETTING_SIZE,
    SETTING_TIME,
    SETTING_TEXT,
};

struct setting_facts {
    const char *name;
    const char *accepts;
    const char *help;
    enum setting_type type;
    bool is_live; /* One word, which may change while the engine runs. */
};

int settings_count(void);
struct setting_facts setting_facts(int index);

/* What a load would read: the override, or else the environment, or else the default. */
const char *setting_text(int index);

/* Both return false if the text is malformed. An override is copied, and counts in later loads. */
bool setting_load(int index, struct settings *settings);
bool setting_override(int index, const char *text);

/* A loaded setting that is not text: its word's place, its bytes or its nanoseconds. */
uint64_t setting_number(int index, const struct settings *settings);
