/* Attaches a loaded program to the ingress of interfaces. */
#pragma once

#include "reflex/reflex.h"

/* The program runs for as long as any process holds these. They give their holder no other power,
 * so they may go to an unprivileged process. */
struct attachment {
    int descriptor_count;
    int descriptors[REFLEX_MAX_INTERFACES];
};

/* Attaches to all of the interfaces, or to none. Their indices need not be trusted. */
bool attach_program(struct attachment *attachment, int program, const unsigned *interfaces,
                    unsigned interface_count, struct error *error);
