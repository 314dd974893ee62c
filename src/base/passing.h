/* Messages that carry descriptors over a Unix socket of sequenced packets. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

enum {
    PASSING_MAX_DESCRIPTORS = 32
};

/* Fails with errno set. */
bool passing_send(int link, const void *bytes, size_t length, const int *descriptors, int count);

/* Returns the message's length, which is 0 once the other end has closed. Or returns -1, holding no
 * descriptor, with errno EMSGSIZE for a message past `capacity` and EMFILE if descriptors were
 * lost. */
ssize_t passing_receive(int link, void *bytes, size_t capacity,
                        int descriptors[PASSING_MAX_DESCRIPTORS], int *count);

void passing_close(const int *descriptors, int *count);
