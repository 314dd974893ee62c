/* What launcher.c and services.c need from the client of a protocol. */
#pragma once

#include "boot/services.h"

enum {
    GREETING_BYTES = 256, /* At most. See launcher.c. */
    CONTRIBUTION_BYTES = GREETING_BYTES + LAUNCHER_MAX_EXCHANGE_BYTES,
};

enum launcher_number {
    NUMBER_OF_PROGRAM,
    NUMBER_IN_UNIVERSE
};

/* A job of `sinew usher PORT INDEX`. */
struct spawn_request {
    const char *tool;
    const char *port;
    const struct spawn_part *parts;
    int count;
    uint64_t patience_ns;
};

struct launcher_client {
    /* Collective. Makes this rank's contribution to the present exchange readable by all. */
    bool (*contribute)(struct launcher *launcher, const void *bytes, size_t length,
                       struct error *error);
    /* Reads a rank's, which takes at most CONTRIBUTION_BYTES. */
    bool (*fetch)(struct launcher *launcher, int rank, void *bytes, size_t *length,
                  struct error *error);
    bool (*barrier)(struct launcher *launcher, struct error *error);
    void (*finalize)(struct launcher *launcher);
    void (*abort)(struct launcher *launcher, int status);

    /* As in services.h, one at a time. */
    int (*number)(struct launcher *launcher, enum launcher_number which);
    bool (*spawn)(struct launcher *launcher, const struct spawn_request *request,
                  struct error *error);
    bool (*publish)(struct launcher *launcher, const char *name, const char *value,
                    struct error *error);
    bool (*unpublish)(struct launcher *launcher, const char *name, struct error *error);
    bool (*look_up)(struct launcher *launcher, const char *name, char *value, size_t value_bytes,
                    struct error *error);
};

/* Each of these fills in `client` and `fd`, and the first three `rank` and `size`. */
bool pmi_open_socket(struct launcher *launcher, const char *number, struct error *error);
bool pmi_open_port(struct launcher *launcher, const char *address, struct error *error);
bool pmix_open(struct launcher *launcher, struct error *error);
bool pmi_greet(struct launcher *launcher, int fd, struct error *error);

bool pmi_is_socket(const char *number);
