/* All senders share the bell, so a rank may look at a slot while a put is filling it. The seal, a
 * hash of the letter, shows that; the rank leaves the slot, and that put's own ring brings it back.
 */
#include "mail.h"

#include "basics.h"
#include "portable.h"

#include <stdlib.h>
#include <string.h>

enum {
    OUTGOING_WORDS = 32 * 1024
};

uint64_t *mail_bell;

static struct mailbox *mailboxes;
static size_t mailboxes_bytes;
static uint64_t *taken_seals; /* At the same offsets as the seals in `mailboxes`. */

/* A nonblocking put's source must stay as it is until the next quiet. */
static uint64_t *outgoing;
static size_t outgoing_used;

bool mail_open(void)
{
    mailboxes_bytes = (size_t)shmem_n_pes() * sizeof *mailboxes;
    mailboxes = shmem_calloc(1, mailboxes_bytes);
    mail_bell = shmem_calloc(1, sizeof *mail_bell);
    taken_seals = calloc(1, mailboxes_bytes);
    outgoing = calloc(OUTGOING_WORDS, sizeof *outgoing);
    return mailboxes && mail_bell && taken_seals && outgoing;
}

struct mailbox *mailbox_of(int sender)
{
    return &mailboxes[sender];
}

/* Never 0, which an empty slot holds. */
static uint64_t seal_of(const void *letter, size_t bytes)
{
    uint64_t seal = 0, word;
    for (size_t at = sizeof seal; at < bytes; at += sizeof word) {
        memcpy(&word, (const char *)letter + at, sizeof word);
        seal += scramble(word ^ scramble(at));
    }
    return seal | 1;
}

void mail_send(int receiver, void *slot, const void *letter, size_t bytes)
{
    size_t words = bytes / sizeof *outgoing;
    if (outgoing_used + words > OUTGOING_WORDS) {
        shmem_quiet();
        outgoing_used = 0;
    }
    uint64_t *copy = memcpy(&outgoing[outgoing_used], letter, bytes);
    outgoing_used += words;
    copy[0] = seal_of(copy, bytes);

    shmem_fence(); /* An older letter must not land on this one. */
    put_and_signal(slot, copy, bytes, mail_bell, receiver);

    /* Sinew holds a quick run of puts for more, until the program waits or tests. */
    shmem_uint64_test(mail_bell, SHMEM_CMP_GE, 0);
}

void mail_silence_bell(void)
{
    __atomic_store_n(mail_bell, 0, __ATOMIC_RELAXED);
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
}

void mail_ring_own_bell(void)
{
    __atomic_store_n(mail_bell, 1, __ATOMIC_RELAXED);
}

bool mail_take(const void *slot, void *letter, size_t bytes)
{
    const uint64_t *seal_in_slot = slot;
    uint64_t *taken = &taken_seals[seal_in_slot - (const uint64_t *)mailboxes];
    uint64_t seal = __atomic_load_n(seal_in_slot, __ATOMIC_ACQUIRE);
    if (seal == *taken || seal != seal_of(memcpy(letter, slot, bytes), bytes))
        return false;
    *taken = seal;
    return true;
}

void mail_wait(bool (*watch)(void))
{
    if (!watch) {
        shmem_uint64_wait_until(mail_bell, SHMEM_CMP_NE, 0);
        return;
    }
    while (!shmem_uint64_test(mail_bell, SHMEM_CMP_NE, 0) && !watch())
        let_library_progress();
}

void mail_discard(void)
{
    memset(mailboxes, 0, mailboxes_bytes);
    memset(taken_seals, 0, mailboxes_bytes);
    mail_silence_bell();
}
