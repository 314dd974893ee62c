/* `chess bench`: time to depth, nodes, wasted nodes and the delay of cut-offs. */
#pragma once

#include <stdbool.h>

enum {
    DEFAULT_BENCH_DEPTH = 7
};

/* False if a result is wrong. */
bool bench(int depth);
