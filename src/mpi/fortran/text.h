/* Fortran's strings, which have a length and are padded with blanks, to and from C's. */
#pragma once

#include "mpi/fortran/scratch.h"

#include <stdbool.h>

enum {
    TEXT_MAX_BYTES = MPI_MAX_LIBRARY_VERSION_STRING /* No call returns more. */
};

/* Without its trailing blanks, and without those at either end. */
char *text_trimmed(struct scratch **scratch, const char *text, size_t length);
char *text_stripped(struct scratch **scratch, const char *text, size_t length);

/* Pads or truncates. */
void text_store(char *text, size_t length, const char *value);

/* What C is told, when the program has room for this many characters. */
int text_room(int characters);

/* The arrays of a spawn. Only the root's need be well formed. */
bool is_root(int root, MPI_Comm comm);
char **text_commands(struct scratch **scratch, const char *words, size_t length, int count);
char **text_arguments(struct scratch **scratch, const char *words, size_t length);
char ***text_argument_lists(struct scratch **scratch, const char *words, size_t length, int count);
