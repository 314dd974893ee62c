/* Where and how a result was measured. */
#pragma once

#include "cli/bench/crew.h"
#include "cli/document.h"

/* Collective. Returns the result's "measured". `arguments` are those of `sinew bench`. */
json_t *surroundings_describe(struct crew *crew, char **arguments);
