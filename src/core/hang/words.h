/* The words in which a wait is explained. Each call adds to the calling thread's sentence, and what
 * does not fit is cut off. Ranks are the job's, so that a reader can follow one report to the next.
 */
#pragma once

#include "base/lock.h"

enum {
    HANG_SENTENCE_BYTES = 640,
    HANG_MOST_ITEMS = 4, /* That a sentence lists, of requests or words. */
};

/* From here until the next call, this thread's words go to `text`. NULL ends the last sentence. */
void hang_speak_into(char text[HANG_SENTENCE_BYTES]);

PRINTF_LIKE(1) void hang_say(const char *format, ...);

/* Takes any peer. */
void hang_say_rank(int rank);

/* The first gathers a set. The second empties it, and unless it was empty says the preface and then
 * "rank 2" or "ranks 0-3, 7", and returns true. */
void hang_gather_rank(int rank);
bool hang_say_ranks(const char *preface);

/* An address, with its variable's name or its offset in the symmetric heap. */
void hang_say_address(const void *address);

/* For lists: counts an item, says the separator, and returns whether to say the item. Then the end
 * says how many were left out. */
bool hang_list_item(size_t *count);
void hang_list_end(size_t count);

/* Takes a lock, unless its holder seems to be stuck too. */
bool hang_try_lock(struct lock *lock);

struct window;

/* How a front end names what is its own. Each function says nothing, and returns false, of what is
 * not. Any but the first may be NULL. */
struct hang_glossary {
    /* The team or communicator that has a context. Unless `peer` is negative, its place there. */
    bool (*name_context)(uint64_t context, int peer);
    /* Whether the program itself sends and receives in a context. It says nothing. */
    bool (*is_for_program)(uint64_t context);
    void (*name_window)(const struct window *window);
};

/* Adding the same again does nothing. */
void hang_add_glossary(const struct hang_glossary *glossary);

/* Says the preface and the name, or nothing if there is no name. */
bool hang_say_context(const char *preface, uint64_t context, int peer);
bool hang_is_for_program(uint64_t context);
void hang_say_window(const struct window *window);
