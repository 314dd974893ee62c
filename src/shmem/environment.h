/* The variables that the OpenSHMEM standard defines. Each SHMEM_ name has a deprecated SMA_ one. */
#pragma once

#include "base/error.h"

struct environment {
    bool version;
    bool info;
    bool debug;
    size_t symmetric_bytes; /* 0 leaves the choice to the engine. */
};

bool environment_load(struct environment *environment, struct error *error);

/* Prints what SHMEM_VERSION and SHMEM_INFO ask for. */
void environment_report(const struct environment *environment, size_t heap_bytes);
