/* What the files of transfers share. Each call needs the message layer's lock. */
#pragma once

#include "core/engine.h"
#include "core/message/transfer.h"

/* The most that a transfer copies before the rings are read again. */
#define TRANSFER_TURN_BYTES (256 * KIB)

/* The most of a scattered message that is packed or unpacked through one spare buffer. It is just
 * under four bursts, so that no stream ends with a burst of a few frames. */
#define TRANSFER_PACKED_BYTES (240 * KIB)

enum transfer_stage {
    STAGE_NONE,
    /* These wait for a packet, and hold a handle. */
    STAGE_OFFERED,
    STAGE_COLLECTING,
    STAGE_AWAITING_HELP,
    /* An offer that was asked back from a guest, which may leave instead of answering. It holds a
     * handle and is in the queue. */
    STAGE_WITHDRAWN,
    /* These are in the queue. The first two hold a handle while help is being given, and the third
     * until its last stream has been asked for. */
    STAGE_PULLING,
    STAGE_HELPING,
    STAGE_STREAMING,
    STAGE_ENDING_STREAMS,
    STAGE_LANDING,
    STAGE_PUSHING,
};

static inline bool is_attended(const struct message_request *request)
{
    return request->flags & MESSAGE_ATTENDED;
}

static inline bool is_scattered(const struct message_request *request)
{
    return request->flags & MESSAGE_SCATTERED;
}

/* transfer.c */
void transfer_open_handle(struct message_request *request, enum transfer_stage stage);
void transfer_enqueue(struct message_request *request, enum transfer_stage stage);

/* The transfer that joined the queue last, or NULL. */
const struct message_transfer *transfer_last_in_queue(void);

/* Whether this rank has lately sent to neighbours and received from them at the same time. */
bool transfers_go_both_ways(void);

/* For work that no packet will prompt. The thread that is here now may be about to compute. */
void transfer_ask_for_round(const struct message_request *request);

/* A buffer of up to TRANSFER_PACKED_BYTES. It is given back with the same size. */
char *transfer_take_spare(size_t bytes);
void transfer_give_spare(char *buffer, size_t bytes);

void transfer_reply(struct message_request *request, struct packet_control packet);
void transfer_ask_for_fragments(struct message_request *receive);

/* Ends a receive that needs nothing more of its sender. */
void transfer_finish_taking(struct message_request *receive);

/* transfer_copy.c */
void copies_start(void);
struct packet_buffer copy_describe_buffer(const struct message_request *request);
void copy_accept(struct message_request *receive, const struct packet_offer *offer);
void copy_consider_helping(struct message_request *send, struct packet_buffer theirs);
void copy_take_help(int rank, const struct packet_control *answer);

/* For a request that has been taken from the queue. Releases the lock while it copies. */
void copy_take_turn(struct message_request *request, struct lock *lock);

/* transfer_stream.c */
void stream_accept(struct message_request *receive);
void stream_answer(struct message_request *send, const struct packet_control *want);

/* Both return whether anything moved, and finish the request if that was the last of it. */
bool stream_advance_send(struct message_request *send);
bool stream_advance_receive(struct message_request *receive);
