/* This rank's connection to whatever started the job: a PMI-1 or PMIx server, or nothing, for a
 * job of one rank. */
#pragma once

#include "base/error.h"
#include "boot/pmi.h"

#include <stddef.h>

/* The most ranks that a job may have. */
#define LAUNCHER_MAX_RANKS 65536

/* The most that one rank may contribute to an exchange. */
#define LAUNCHER_MAX_EXCHANGE_BYTES (64 * KIB)

struct launcher {
    int rank;
    int size;
    int fd;             /* A socket that hangs up when the launcher dies; or -1. */
    unsigned exchanges; /* Keeps each exchange's keys distinct. */
    const struct launcher_client *client;

    /* For PMI-1, which is spoken over `fd`. */
    char store_name[PMI_NAME_BYTES];
    bool is_slurms;             /* That server lets the other ranks run on when one dies. */
    _Atomic bool is_finalizing; /* A server takes any later request for a fault. */
    size_t value_limit;         /* The longest value that the server carries, in characters. */
    struct pmi_reader replies;
};

/* What the environment says before any connection; 0 where it does not say. */
struct launcher_hints {
    int rank;
    int size;
    int ranks_on_host;
    bool may_be_several; /* Not every launcher tells the size. */
};

struct launcher_hints launcher_hints(void);

/* A process connects once, since launchers hang up after launcher_close. Programs that it starts
 * afterwards are not part of the job: each runs as one rank. */
bool launcher_open(struct launcher *launcher, struct error *error);

/* Collective. Gives every rank's bytes to `receive`, in rank order. Lengths may differ. The
 * first exchange fails unless all ranks run one release. */
bool launcher_exchange(struct launcher *launcher, const void *bytes, size_t length,
                       void (*receive)(void *argument, int rank, const void *bytes, size_t length),
                       void *argument, struct error *error);

/* The same for a later exchange, in which only the ranks that `speaks` picks are heard. Fetching a
 * rank's bytes takes a round trip to the launcher. */
bool launcher_exchange_among(struct launcher *launcher, bool (*speaks)(void *argument, int rank),
                             const void *bytes, size_t length,
                             void (*receive)(void *argument, int rank, const void *bytes,
                                             size_t length),
                             void *argument, struct error *error);

/* Collective. Blocks without using the CPU. */
bool launcher_barrier(struct launcher *launcher, struct error *error);

/* Says that this rank ends in good order, and closes the connection. Not collective. */
void launcher_close(struct launcher *launcher);

/* Asks the launcher to end every rank with `status`, first giving it a moment to collect what
 * this rank has printed. Any thread may call it, even while another is inside a call above. */
void launcher_abort(struct launcher *launcher, int status);
