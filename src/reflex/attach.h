/* Attaches a loaded program to the ingress of interfaces: by tcx, or where the kernel lacks that
 * (before Linux 6.6) by classic tc. */
#pragma once

#include "reflex/reflex.h"

/* The program runs for as long as any process holds these, and is freed when none does. They give
 * their holder no other power, so they may go to an unprivileged process. */
struct attachment {
    int token; /* Given: a map that is to last while anything is attached; or -1. */
    int descriptor_count;
    int descriptors[REFLEX_MAX_INTERFACES];
};

/* Attaches to all of the interfaces, or to none. Their indices need not be trusted. */
bool attach_program(struct attachment *attachment, int program, const unsigned *interfaces,
                    unsigned interface_count, struct error *error);

/* Closes an attachment's descriptors; a link goes a moment later. Classic tc leaves an inert filter
 * once all holders have, and this removes it. Returns false if that was not permitted: attach_sweep
 * is then due, in a process with CAP_NET_ADMIN. */
bool attach_release(const int *descriptors, int descriptor_count);

/* Removes the filters of all jobs that have ended, in this network namespace, and touches nothing
 * else; so anyone may ask for it. Returns false if that was not permitted. */
bool attach_sweep(void);
