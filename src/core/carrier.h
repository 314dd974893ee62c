/* What the message layer needs from the network, for ranks that are not neighbours: small
 * messages in order, and streams into private buffers. None of these calls waits, so a progress
 * hook may make them; what cannot leave yet is queued, and the caller's credit must bound it. */
#pragma once

#include "ofi/transfers.h"
#include "wire/wire.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CARRIER_MAX_MESSAGE_BYTES (8192 + 128)
#define CARRIER_MAX_STREAM_BYTES ((size_t)1 << 32)

/* Names the function that receives each message whole, once, and in its sender's order. It runs
 * inside a round of progress, before the hooks, with the urgent lane locked: it may copy and queue,
 * but must leave sending to a hook. So no lock that it takes may be held around a call below.
 * `bytes` is 8-byte aligned. Call this while the engine starts. */
void carrier_set_receiver(void (*receive)(int rank, const void *bytes, size_t length));

/* Gives that function the messages of a network that has started later. */
void carrier_connect(void);

/* Sends a copy of `head` followed by `body`. A prompt message wakes the target's progress thread
 * if the program there is computing. */
void carrier_send(int rank, const void *head, size_t head_length, const void *body,
                  size_t body_length, bool prompt);

/* Whether a message longer than that could leave at once, and would be out of the way of urgent
 * ones as soon as a burst of bulk is. That depends on the rate that streams have shown. */
bool carrier_has_room(int rank, size_t bytes);

/* Like carrier_send, for such a message. The receiver gets it as a run of messages, of which the
 * first holds the whole head. */
void carrier_send_in_pieces(int rank, const void *head, size_t head_length, const void *body,
                            size_t body_length, bool prompt);

/* Queues a message to share the frame of the next operation on `ledger` (NULL for a message). If
 * none follows, it leaves with the next round of progress. */
void carrier_send_ahead(int rank, struct ledger *ledger, const void *bytes, size_t length);

/* Opens a buffer to one stream from `rank` of exactly `length` (not 0) bytes, and gives the name to
 * send it to. Returns false while too many are open; try again in a later round. */
bool carrier_open_landing(int rank, void *buffer, size_t length, struct completion *landed,
                          struct ofi_landing *landing);

/* Streams to a landing on the bulk lane. It moves whether or not either program calls in. */
void carrier_stream(int rank, const struct ofi_landing *landing, const void *source, size_t length,
                    struct completion *delivered);

/* Relays, for collectives: see wire/relay.h, and the functions of these names in wire/wire.h. */
void carrier_begin_relay(struct relay *relay, struct relay_name name,
                         const struct relay_program *program, const void *input, void *output);
void carrier_spread(struct relay_name name, const void *value, size_t bytes,
                    const struct relay_hop *hops, size_t hop_count);
void carrier_catch_spread(struct relay *relay, struct relay_name name, void *output, size_t bytes);
