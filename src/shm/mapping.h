/* Shareable memory and its mappings. */
#pragma once

#include "base/error.h"

/* A descriptor for `bytes` of zeroed memory that is committed only as it is touched; or -1. */
int mapping_create(const char *name, size_t bytes, struct error *error);

/* Maps a descriptor at a new address; or returns NULL. */
char *mapping_open(int descriptor, size_t bytes, struct error *error);

/* Replaces the `bytes` at `address` with those of a descriptor from `offset` on. */
bool mapping_place(char *address, size_t bytes, int descriptor, size_t offset, struct error *error);

/* Replaces the `bytes` at `address` with equal pieces, one from each descriptor. Stops at
 * whichever ends first. */
bool mapping_overlay(char *address, size_t bytes, const int *descriptors, int count,
                     size_t piece_bytes, struct error *error);

/* Copies whole words into zeroed memory, without touching what would stay zero. */
void mapping_copy_nonzero(char *destination, const char *source, size_t bytes);
