/* Carries letters between ranks. A letter is one nonblocking put into a slot of the receiver's
 * mailbox. The put also rings the receiver's bell, which is the one word that a search watches. */
#pragma once

#include "letters.h"

#include <stddef.h>

extern uint64_t *mail_bell;

/* Collective. False if there is no memory. */
bool mail_open(void);

/* Symmetric: `mailbox_of(me)` is where my letters go, on any rank. */
struct mailbox *mailbox_of(int sender);

void mail_send(int receiver, void *slot, const void *letter, size_t bytes);

/* A load, and no call of the library. */
static inline bool mail_has_come(void)
{
    return __atomic_load_n(mail_bell, __ATOMIC_RELAXED) != 0;
}

/* Call before looking at the slots, so that a letter that comes meanwhile rings again. */
void mail_silence_bell(void);
void mail_ring_own_bell(void);

/* Copies the slot's letter, if it is whole and has not been taken before. */
bool mail_take(const void *slot, void *letter, size_t bytes);

/* Returns when the bell rings. Meanwhile it keeps calling `watch`, unless that is NULL, and returns
 * early if that gives true. */
void mail_wait(bool (*watch)(void));

/* Throws all mail away. None may be under way. */
void mail_discard(void);
