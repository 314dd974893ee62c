/* The events that tools may ask to hear of. */
#pragma once

enum event_type {
    EVENT_COMMUNICATOR_CREATED,
    EVENT_COMMUNICATOR_DESTROYED,
    EVENT_ERROR_RAISED,
    EVENT_TYPES
};

/* Every event has this many elements, each an int. */
enum {
    EVENT_ELEMENTS = 3
};

/* Runs the tools' callbacks. The caller is one of the program's threads, and holds no lock. */
void event_raise(enum event_type type, const int elements[EVENT_ELEMENTS]);
