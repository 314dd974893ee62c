/* Names for addresses: the library's call that a stack is in, who made it, and the program's
 * variables. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum {
    PLACE_NAME_BYTES = 96
};

struct symbol {
    char name[PLACE_NAME_BYTES];
    size_t offset;
};

/* Looks in the executable's own symbol table, which unlike dladdr knows more than what is exported.
 * It takes no lock. */
bool place_find_in_program(const void *address, struct symbol *symbol);

/* Each text is empty if it is not known. */
struct call_site {
    char call[PLACE_NAME_BYTES];
    char caller[3 * PLACE_NAME_BYTES]; /* Such as "main (./program+0x11c9)", for addr2line. */
};

/* Takes what backtrace() gave inside the library. It needs the dynamic linker's lock. */
void place_find_call(void *const *frames, int count, struct call_site *site);
