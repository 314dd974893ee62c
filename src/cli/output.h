/* Forwards the ranks' output by whole lines. It has its own thread, so a reader that stalls holds
 * up only the ranks that write, and never the launcher's watch over the job. */
#pragma once

#include "base/error.h"

/* A longer line is forwarded in pieces. */
#define OUTPUT_MAX_LINE_BYTES (16 * MIB)

struct output;

struct output *output_create(struct error *error);

/* Takes over the reading end of a pipe or socket that carries a rank's `stream`, 1 or 2; and the
 * label for its lines, which may be NULL. One thread may add, before forwarding starts and after.
 */
bool output_add(struct output *output, int stream, int pipe, char *label, struct error *error);

bool output_start(struct output *output, struct error *error);

/* Asks for what is left in the pipes, and all that the sockets bring, to be forwarded, and then
 * `last_words` to go to stderr, if there are any. Returns a descriptor that becomes readable when
 * that is done. */
int output_finish(struct output *output, const char *last_words);

/* Once finished or if never started. Returns false if output was lost, other than to a reader
 * that stopped listening. */
bool output_destroy(struct output *output);
