/* What the cache asks of the kernel, through userfaultfd. A failure that no caller could mend ends
 * the job. Nothing here wakes a thread that waits for a page, except userfault_wake. */
#pragma once

#include "base/error.h"

enum {
    FAULTS_AT_ONCE = 16
};

struct fault {
    char *page;
    bool is_write;
};

bool userfault_open(struct error *error);

/* Replaces a range that no thread is using with absent pages. */
bool userfault_cover(char *start, size_t bytes);

/* The same in one step, for a range in use. It returns only once another thread has been in
 * userfault_read, and meanwhile none may install or protect pages. */
void userfault_cover_at_once(char *start, size_t bytes);

/* Waits for something to happen. Returns how many faults that was, which may be none. */
int userfault_read(struct fault faults[FAULTS_AT_ONCE]);

/* The threads that wait for the page try again. */
void userfault_wake(char *page);

/* Fills absent pages, and protects them from writes. */
void userfault_install(char *start, const char *source, size_t bytes);
void userfault_protect(char *start, size_t bytes, bool is_protected);
void userfault_discard(char *start, size_t bytes);
