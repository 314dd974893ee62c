/* An ordinary user's calls on the helper. Each starts it as a child, and waits for it to end. */
#pragma once

#include "reflex/reflex.h"
#include "reflex/request.h"

bool client_finds_other_version(const char *helper, struct error *how);

/* The detail is the user's limits, or the cause of a refusal. */
enum helper_verdict client_probe(const char *helper, struct error *detail);

bool client_load(const char *helper, struct reflex *reflex, const struct reflex_plan *plan,
                 struct error *error);

/* Returns how many it was given. */
int client_create_chunks(const char *helper, int *chunks, int count);

void client_sweep(const char *helper);
