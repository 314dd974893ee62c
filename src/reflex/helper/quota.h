/* Counts what a user has pinned and attached, over all of that user's jobs.
 *
 * The kernel's own list of maps is the only record. Each map that a user is given bears the user's
 * number in its name, so it counts for exactly as long as it exists, however it is held.
 *
 * There is no lock, which a user could hold by stopping a helper. A helper first makes a claim, a
 * tiny map that stands for what it is about to create, and then counts. Of two that run at once, at
 * least one sees the other's claim, or else the later maps that have replaced it. */
#pragma once

#include "base/error.h"

#include <linux/bpf.h>
#include <stdint.h>

enum holding {
    HOLDING_MEMORY = 'm',
    HOLDING_CLAIM = 'c',
    HOLDING_PROGRAM = 'p', /* A claim that is bound to a program, for its private memory. */
};

struct usage {
    uint64_t bytes;
    uint64_t programs;
    uint64_t programs_of_all; /* Users. */
};

/* For a map of this process's user. */
void quota_name(char name[BPF_OBJ_NAME_LEN], enum holding holding);

/* What is counted for a map, or a claim, of that size. */
uint64_t quota_charge(uint64_t bytes);

/* A descriptor, or -1. The claim stands until it is closed. */
int quota_claim(enum holding holding, uint64_t bytes);

/* Takes CAPABILITIES_TO_COUNT. No user counts among all for more than `most_programs`, since the
 * claims past those are about to be refused. */
bool quota_count(struct usage *usage, uint64_t most_programs, struct error *error);
