/* Memos: what one rank's library tells another's. No receive matches one, and it takes no credit.
 * It keeps its place among its sender's messages, and goes to its topic's reader as it arrives. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum memo_topic {
    MEMO_PROFILE,
    MEMO_COLLECTIVES,
    MEMO_TOPICS
};

/* Any thread may run it, with the message layer's lock. `body` may be misaligned. It returns false
 * if the memo is malformed. */
typedef bool memo_reader(int rank, const void *body, size_t bytes);

/* Call it before any rank can send on the topic. */
void memo_listen(enum memo_topic topic, memo_reader *reader);

/* Needs the message layer's lock. The body has from 4 to MESSAGE_EAGER_BYTES bytes. A prompt memo
 * wakes the progress thread of a rank that computes. */
void memo_send(int rank, enum memo_topic topic, const void *body, size_t bytes, bool prompt);

/* For the message layer. */
void memo_deliver(int rank, const void *packet, size_t bytes);
