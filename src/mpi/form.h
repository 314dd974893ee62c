/* Which of its three forms a collective was called in. */
#pragma once

#include <stdbool.h>

struct form {
    struct request **request; /* NULL in the blocking form. */
    bool persists;
};
