/* How a parent starts a program, whatever the launcher.
 *
 * The launcher is asked to start only `sinew usher PORT INDEX`, which is always there and takes
 * plain arguments. Each usher connects to the parent's port, and its line then carries:
 *
 *   to the parent   INDEX, as a uint32_t
 *   to the usher    a uint32_t of size, then that many bytes of strings: the order
 *   to the parent   a struct error. The usher sends one if it cannot become the program. Otherwise
 *                   the program inherits the line, and sends an empty one when it starts MPI.
 *   to the program  a byte, once every process has got that far. If the line hangs up instead, the
 *                   program exits, and the launcher has seen no failure.
 *   to the parent   the rank, as an int32_t. Rank 0 then speaks for its job.
 *
 * An usher that cannot connect publishes the cause through the launcher instead, under a name that
 * the parent looks up while it waits. */
#pragma once

/* Holds the line's descriptor, for the program. */
#define USHER_LINE_VARIABLE "SINEW_PARENT_FD"

/* That name, from the port's. It keeps the port's key. */
#define USHER_EXCUSE_FORMAT "excuse-%.22s"
enum {
    USHER_EXCUSE_NAME_BYTES = 32
};

/* An order's strings. The first three may be empty. */
enum order_field {
    ORDER_PARENT_DIRECTORY,
    ORDER_DIRECTORY,
    ORDER_PATH, /* Directories, between colons. */
    ORDER_FIELDS,
    /* Then any number of NAME=VALUE, an empty string, the command, and its arguments. */
};
