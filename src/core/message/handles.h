/* Handles: the numbers by which a peer names the requests here that wait for its packets. Each call
 * needs the message layer's lock. */
#pragma once

#include "core/message.h"

uint32_t handle_open(struct message_request *request);
void handle_close(uint32_t handle);

/* Takes any number. Returns NULL unless it is open. */
struct message_request *handle_find(uint32_t handle);

extern INTERNAL uint32_t open_handle_count;

ALWAYS_INLINE bool handles_are_open(void)
{
    return open_handle_count > 0;
}

/* Whether the request of any open handle passes the test. */
bool handles_hold_any(bool (*test)(const struct message_request *request));
