/* How the message layer's packets reach a rank, whole and in order: through a neighbour's ring,
 * or by the carrier. Unless it says otherwise, each call needs the message layer's lock. */
#pragma once

#include "core/message/match.h"
#include "core/message/payload.h"
#include "shm/cross_memory.h"

#include <stdbool.h>
#include <stddef.h>

/* The longest body of a packet to a neighbour. */
#define PATH_PIECE_BYTES (16 * KIB)

/* Collective among neighbours. Needs no lock. */
void path_start(const char *call);

/* The bytes of a body that may be sent eagerly, as one run. That lasts until the next call. */
const void *path_gather(struct payload body);

/* Sends `head` followed by `body`, keeping a copy if it cannot leave yet. */
void path_send(int rank, const void *head, size_t head_bytes, const void *body, size_t body_bytes,
               bool prompt);

/* The same for an EAGER packet that is not prompt. */
void path_send_short(struct match_key to, const void *body, size_t body_bytes);

/* Like path_send, but returns false instead of keeping a copy. */
bool path_try_send(int rank, const void *head, size_t head_bytes, struct payload body, bool prompt);

/* Like path_send, for a packet that may wait to share a frame with this rank's next. */
void path_send_at_leisure(int rank, const void *packet, size_t bytes);

/* Whether so many bytes could leave now, without holding up later packets for long. */
bool path_has_room(int rank, size_t bytes);

/* Like path_send, for a body of any length. It arrives as a run of packets, cut where that suits
 * the path; the first holds the whole head. */
void path_send_in_pieces(int rank, const void *head, size_t head_bytes, struct payload body,
                         bool prompt);

/* Whether path_progress may have something to do. Needs no lock. */
bool path_has_work(void);

/* Whether copies are still waiting to leave. Needs no lock. */
bool path_has_backlog(void);

/* Whether the carrier has brought packets that path_progress has yet to deliver. */
bool path_has_arrivals(void);

/* Sends what was kept, and gives arrivals to `deliver`, which returns whether anything here is
 * still waiting for a packet. Returns whether anything moved. */
bool path_progress(bool (*deliver)(int rank, const void *packet, size_t bytes));

/* What is needed to read a neighbour's memory, or NULL if that is forbidden. */
const struct cross_memory_card *path_cross_memory(int rank);
