/* The keeper's port. Threads of its own receive the callers and give out the orders, so that a slow
 * caller never holds up the watch over the job. */
#pragma once

#include "cli/order.h"

/* The greeting's rank and purpose fit the plan. One of another release has become a complaint. */
struct arrival {
    int line;
    struct greeting greeting;
};

struct reception;

struct reception *reception_open(const struct plan *plan, struct error *error);

const char *reception_port_name(const struct reception *reception);

/* Is readable while reception_next has something. */
int reception_descriptor(const struct reception *reception);

bool reception_next(struct reception *reception, struct arrival *arrival);

/* Turns away whoever else comes, and frees it. */
void reception_close(struct reception *reception);
