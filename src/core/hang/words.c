/* Builds the sentences of a hang's report. */
#include "core/hang/words.h"

#include "base/clock.h"
#include "core/guests.h"
#include "core/hang/places.h"
#include "core/symmetric.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_RUNS = 8,
    MOST_GLOSSARIES = 4,
    LOCK_TRIES = 100,
};

static const uint64_t lock_pause_ns = MILLISECOND_NS;

static THREAD_LOCAL char *sentence;
static THREAD_LOCAL bool *gathered; /* By peer; or NULL if the set is empty. */

static _Atomic(const struct hang_glossary *) glossaries[MOST_GLOSSARIES];

void hang_speak_into(char text[HANG_SENTENCE_BYTES])
{
    sentence = text;
    if (text)
        *text = '\0';
}

void hang_say(const char *format, ...)
{
    static const char cut[] = "...";
    size_t length = strlen(sentence);
    size_t room = HANG_SENTENCE_BYTES - length;
    va_list arguments;
    va_start(arguments, format);
    if ((size_t)vsnprintf(sentence + length, room, format, arguments) >= room)
        memcpy(sentence + HANG_SENTENCE_BYTES - sizeof cut, cut, sizeof cut);
    va_end(arguments);
    for (char *next = sentence + length; *next; next++) /* The program chooses the names. */
        if ((unsigned char)*next < ' ')
            *next = '?';
}

void hang_say_rank(int rank)
{
    if (engine_is_guest(rank))
        hang_say("rank %d of a connected job (%s)", peer_rank_in_job(rank), peer_host_name(rank));
    else if (job.host_count > 1)
        hang_say("rank %d (%s)", rank, job_host_name(rank));
    else
        hang_say("rank %d", rank);
}

void hang_gather_rank(int rank)
{
    if (!gathered)
        gathered = allocate((size_t)engine.size + ENGINE_MAX_GUESTS, sizeof *gathered);
    gathered[rank] = true;
}

static int count_gathered(int first, int end)
{
    int count = 0;
    for (int rank = first; rank < end; rank++)
        count += gathered[rank];
    return count;
}

static void say_runs(int first)
{
    int rank = first;
    for (int runs = 0; rank < engine.size && runs < MOST_RUNS; rank++) {
        if (!gathered[rank])
            continue;
        int start = rank;
        while (rank + 1 < engine.size && gathered[rank + 1])
            rank++;
        hang_say("%s%d", runs++ ? ", " : "ranks ", start);
        if (rank > start)
            hang_say("-%d", rank);
    }
    int more = count_gathered(rank, engine.size);
    int guests = count_gathered(engine.size, engine.peer_count);
    if (more)
        hang_say(" and %d more", more);
    if (guests)
        hang_say("%s%d ranks of connected jobs", first < engine.size ? " and " : "", guests);
}

bool hang_say_ranks(const char *preface)
{
    if (!gathered)
        return false;
    int first = 0;
    while (!gathered[first])
        first++;
    hang_say("%s", preface);
    if (count_gathered(first, engine.peer_count) == 1)
        hang_say_rank(first);
    else
        say_runs(first);
    free(gathered);
    gathered = NULL;
    return true;
}

void hang_say_address(const void *address)
{
    const struct symmetric_region *heap = &symmetric.regions[REGION_HEAP];
    size_t offset = (uintptr_t)address - (uintptr_t)heap->base;
    struct symbol symbol;
    hang_say("%p", address);
    if (offset < heap->bytes)
        hang_say(" (heap+%zu)", offset);
    else if (place_find_in_program(address, &symbol))
        hang_say(symbol.offset ? " (%s+%zu)" : " (%s)", symbol.name, symbol.offset);
}

bool hang_list_item(size_t *count)
{
    if (++*count > HANG_MOST_ITEMS)
        return false;
    if (*count > 1)
        hang_say("; for ");
    return true;
}

void hang_list_end(size_t count)
{
    if (count > HANG_MOST_ITEMS)
        hang_say("; and for %zu more", count - HANG_MOST_ITEMS);
    if (count == 0)
        hang_say("what has just come");
}

bool hang_try_lock(struct lock *lock)
{
    struct timespec pause = clock_timespec(lock_pause_ns);
    for (int tries = 0; tries < LOCK_TRIES; tries++) {
        if (lock_try(lock))
            return true;
        nanosleep(&pause, NULL);
    }
    return false;
}

void hang_add_glossary(const struct hang_glossary *glossary)
{
    for (int i = 0; i < MOST_GLOSSARIES; i++) {
        const struct hang_glossary *present = NULL;
        if (atomic_compare_exchange_strong(&glossaries[i], &present, glossary) ||
            present == glossary)
            return;
    }
}

bool hang_say_context(const char *preface, uint64_t context, int peer)
{
    size_t length = strlen(sentence);
    hang_say("%s", preface);
    for (int i = 0; i < MOST_GLOSSARIES && glossaries[i]; i++)
        if (glossaries[i]->name_context(context, peer))
            return true;
    sentence[length] = '\0';
    return false;
}

bool hang_is_for_program(uint64_t context)
{
    for (int i = 0; i < MOST_GLOSSARIES && glossaries[i]; i++)
        if (glossaries[i]->is_for_program && glossaries[i]->is_for_program(context))
            return true;
    return false;
}

void hang_say_window(const struct window *window)
{
    for (int i = 0; i < MOST_GLOSSARIES && glossaries[i]; i++)
        if (glossaries[i]->name_window)
            glossaries[i]->name_window(window);
}
