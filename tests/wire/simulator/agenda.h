/* Simulated time, and the events still to come. Those due at one time fire in the order added. */
#pragma once

#include "base/clock.h"

#include <stdbool.h>
#include <stddef.h>

struct event {
    uint64_t time_ns;
    uint64_t number;
    void (*fire)(void *argument);
    void *argument;
};

struct agenda {
    uint64_t now_ns;
    uint64_t added;
    struct event *heap;
    size_t count;
    size_t capacity;
};

void agenda_add(struct agenda *agenda, uint64_t time_ns, void (*fire)(void *), void *argument);

/* Moves the time to the next event and fires it. Returns false if there is none. */
bool agenda_step(struct agenda *agenda);

void agenda_destroy(struct agenda *agenda);
