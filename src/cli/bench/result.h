/* Reads what `sinew bench` stored. docs/bench.md describes the format. */
#pragma once

#include "cli/bench/fit.h"
#include "cli/document.h"

#include <limits.h>

#define RESULT_FORMAT "sinew-bench"
#define RESULT_VERSION 1

/* A network as one library found it. Times are one way. */
struct measured_network {
    double latency_seconds;  /* Of an empty message. */
    double bytes_per_second; /* Of the largest message measured. */
    struct fit fit;          /* fit_seconds gives the time for any size. */
};

/* Returns NULL unless the file is a whole result of this or an earlier version. */
json_t *result_load(const char *path, struct error *error);

/* The network as the file's first library, which is Sinew, measured it. */
bool result_load_network(const char *path, struct measured_network *network, struct error *error);

/* The same for an element of "libraries". */
bool result_network(json_t *library, struct measured_network *network, struct error *error);

/* A result may be named by its directory. Returns `name`, or the path that it left in `inside`. */
const char *result_locate(const char *name, char inside[PATH_MAX]);
