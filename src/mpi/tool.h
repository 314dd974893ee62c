/* What the parts of the tool interface, MPI_T, share. */
#pragma once

#include "base/list.h"

#include <mpi.h>

/* Guards every list of handles, and what is in them. No callback runs under it. */
void tool_lock(void);
void tool_unlock(void);

/* A handle is the address of a struct that begins with its link in such a list. Needs the lock. */
bool tool_has_handle(const struct list *handles, const void *handle);

/* Returns a string by the interface's convention. Either pointer may be NULL. */
void tool_return_text(const char *text, char *buffer, int *length);

/* Stores a result that the caller may have declined. */
#define TOOL_RETURN(pointer, value)                                                                \
    do {                                                                                           \
        if (pointer)                                                                               \
            *(pointer) = (value);                                                                  \
    } while (0)

static inline int tool_check_index(int index, int count)
{
    return index >= 0 && index < count ? MPI_SUCCESS : MPI_T_ERR_INVALID_INDEX;
}

int tool_find_name(const char *name, const char *(*name_of)(int index), int count, int *index);

/* At the process's first MPI_T_init_thread. */
void controls_start(void);

/* At each last MPI_T_finalize, these free what the tools have left. */
void controls_stop(void);
void measurements_stop(void);
void events_stop(void);
