/* The classic tc filters on an interface's ingress, through rtnetlink. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct filter {
    unsigned interface;
    uint32_t handle;
    uint16_t priority;
};

/* These fail with errno set. */

/* Gives the interface a clsact qdisc unless it has one, or an ingress qdisc. */
bool filters_prepare(unsigned interface);

/* Adds a BPF filter for all protocols, whose result is its action. It replaces none. */
bool filters_add(struct filter filter, int program, const char *name);

bool filters_remove(struct filter filter);

/* Finds the BPF filters of that name, up to `capacity` of them, and returns how many; or -1. */
int filters_find(unsigned interface, const char *name, struct filter *found, int capacity);
