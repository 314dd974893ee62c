/* A ledger lists one user's unfinished work on one lane, so that a fence or a quiet waits for that
 * work and no other. The lane's lock guards it, except where a function says otherwise. */
#pragma once

#include "base/list.h"
#include "wire/completion.h"

#include <stdint.h>

struct ledger {
    struct list entries;     /* In order of ticket. */
    _Atomic uint64_t issued; /* The next ticket. */
    _Atomic uint64_t oldest; /* Every earlier ticket is complete. */

    /* Tells a lone operation from a run of them. */
    uint64_t last_operation_ns;
    bool is_unanswered; /* The owner knows that the program has seen no answer since then. */
    uint32_t run_length;
    uint32_t last_run_length;
    uint32_t repeats; /* How many runs before the last had its length too. */
};

struct ledger_entry {
    struct list link;
    struct ledger *ledger;         /* May be NULL. */
    struct completion *completion; /* May be NULL. */
    uint64_t ticket;
    uint32_t peer;
    bool writes; /* It changes the peer's memory, so a fence orders it. */
};

static inline void ledger_init(struct ledger *ledger)
{
    *ledger = (struct ledger){0};
    list_init(&ledger->entries);
}

/* A ticket that stands for all work entered so far. Needs no lock. */
static inline uint64_t ledger_mark(struct ledger *ledger)
{
    return atomic_load_explicit(&ledger->issued, memory_order_relaxed);
}

/* Whether all work before the mark is complete. Needs no lock. */
static inline bool ledger_has_reached(struct ledger *ledger, uint64_t mark)
{
    /* Pairs with the release store in ledger_settle. */
    return atomic_load_explicit(&ledger->oldest, memory_order_acquire) >= mark;
}

/* Whether work on `peer` from before the mark is unfinished. */
static inline bool ledger_owes(struct ledger *ledger, uint64_t mark, uint32_t peer,
                               bool only_writes)
{
    LIST_EACH (struct ledger_entry, entry, &ledger->entries, link) {
        if (entry->ticket >= mark)
            break;
        if (entry->peer == peer && (entry->writes || !only_writes))
            return true;
    }
    return false;
}

static inline void ledger_enter(struct ledger *ledger, struct ledger_entry *entry, uint32_t peer,
                                struct completion *completion)
{
    *entry = (struct ledger_entry){.ledger = ledger, .completion = completion, .peer = peer};
    if (completion)
        completion_expect(completion);
    if (!ledger)
        return;
    entry->ticket = ledger_mark(ledger);
    atomic_store_explicit(&ledger->issued, entry->ticket + 1, memory_order_relaxed);
    list_append(&ledger->entries, &entry->link);
}

static inline void ledger_settle(struct ledger_entry *entry)
{
    struct ledger *ledger = entry->ledger;
    if (ledger) {
        list_remove(&entry->link);
        struct ledger_entry *first = LIST_FIRST_OF(&ledger->entries, struct ledger_entry, link);
        atomic_store_explicit(&ledger->oldest, first ? first->ticket : ledger_mark(ledger),
                              memory_order_release);
    }
    if (entry->completion)
        completion_signal(entry->completion);
}
