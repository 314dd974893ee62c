/* What the loader learns from the kernel instead of believing a plan. */
#pragma once

#include "reflex/plan.h"

/* Whether it is a bound UDP socket of this process's user and network namespace. Gives its port, in
 * network order. */
bool proof_check_socket(int descriptor, uint16_t *port, struct error *error);

/* Finds the addresses of the shape's interfaces. Each must have one, and carry Ethernet frames. */
bool proof_find_addresses(const struct reflex_shape *shape, struct reflex_addresses *own,
                          struct error *error);
