/* How the keeper runs a rank on another host.
 *
 * The other launcher logs in, starts `sinew escort` for each rank, and serves it PMI or PMIx. It is
 * trusted with no more, since each treats arguments, signals, output and statuses in its own way.
 * An escort makes several lines to the keeper's port, and opens each with a struct greeting. Those
 * for the rank's streams carry just their bytes. That for control carries:
 *
 *   to the escort   a struct order and its strings; then struct signal_order, of which the first
 *                   has the number 0 and starts the rank
 *   to the keeper   lines in the format of PMI-1. The rank sends init, finalize and abort, as
 *                   boot/escort.h describes. The escort sends `failed status=N cause=HEX` or
 *                   `exited how=N`, and `idle` once nothing below it is left.
 *
 * When the line hangs up, the escort kills what is left, and exits. */
#pragma once

#include "cli/plan.h"

#include <stdint.h>

/* Holds the name of the keeper's port. Other users could read it on a command line. */
#define KEEPER_VARIABLE "_SINEW_KEEPER"

/* The streams' values are their descriptors in the rank. */
enum purpose {
    PURPOSE_STDIN,
    PURPOSE_STDOUT,
    PURPOSE_STDERR,
    PURPOSE_CONTROL,
    PURPOSE_COMPLAINT, /* From `sinew login`. */
};

/* The same in every release. */
struct greeting {
    char release[64];
    int32_t purpose;
    int32_t rank;
    struct error complaint;
};

struct order {
    int32_t size;
    int32_t program_number;
    int32_t universe_size;
    int32_t place; /* Among the host's ranks. */
    int32_t ranks_on_host;
    bool has_input;
    bool reports_bindings;
    struct placement_rules rules;
    uint32_t string_bytes;
};

/* The strings that follow an order. */
enum order_string {
    ORDER_LAUNCH_DIRECTORY,
    ORDER_PROGRAM_DIRECTORY, /* These two may be empty. */
    ORDER_CORES,
    ORDER_STRINGS,
    /* Then any number of NAME=VALUE, an empty string, the command, and its arguments. */
};

struct signal_order {
    int32_t number;
    int32_t is_for_all; /* For whatever the rank has started, too. */
};

/* Returns a line on which the greeting has gone, or -1. The line blocks. */
int order_call_keeper(enum purpose purpose, int rank, const struct error *complaint,
                      struct error *error);

/* For either end. A port's line would not block, and would be probed every second. */
void order_tune_line(int line, enum purpose purpose);
