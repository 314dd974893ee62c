/* A stored profile, checked. docs/worth.md describes the format. */
#pragma once

#include "cli/document.h"

enum {
    MOST_FACTORS = 16,
    MOST_CALL_KINDS = 16,
    SIZE_CLASSES = 64,
};

struct link {
    double latency_seconds;
    double bytes_per_second;
};

/* Whether a file's figures are fit to divide by. */
bool link_is_possible(struct link link);

struct recorded_rank {
    int host;
    const char *host_name;
    double elapsed_seconds;
    double computing_seconds;
};

struct recorded_calls {
    const char *name;
    struct recorded_size {
        double count;
        double bytes;
    } by_size[SIZE_CLASSES]; /* Class 0 is empty calls; class N begins at 2^(N-1) bytes. */
};

struct recorded_pair {
    int from;
    int to; /* -1 for all the ranks that `from` does not list. */
    double count;
    double bytes;
};

/* Its strings belong to the document. */
struct recording {
    json_t *document;
    const char *command;
    const char *state;
    int aborting_rank; /* -1 for none. */
    int abort_signal;
    const char *network_kind;
    struct link link;

    double elapsed_seconds; /* Of the rank that took longest, as are the shadows. */
    size_t factor_count;
    double factors[MOST_FACTORS];                      /* Rising from 0. One of them is 1. */
    double shadow_seconds[MOST_FACTORS][MOST_FACTORS]; /* By latency, and by time for a byte. */

    int rank_count;
    int host_count;
    struct recorded_rank *ranks;
    size_t call_kinds;
    struct recorded_calls calls[MOST_CALL_KINDS]; /* Of all ranks together. */
    size_t pair_count;
    struct recorded_pair *pairs; /* By falling bytes. */
};

/* Destroy the recording whether or not this succeeds. */
bool recording_load(struct recording *recording, const char *path, struct error *error);
void recording_destroy(struct recording *recording);
