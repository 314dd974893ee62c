/* The lines of a text file that a user wrote, on whatever system. */
#pragma once

#include "base/error.h"

#define LINES_MAX_FILE_BYTES (16 * MIB)

/* It may change the line, which has no ending. */
typedef bool line_reader(void *argument, char *line, struct error *error);

/* Gives each line to `take`, until that fails. The error then begins "NAME:NUMBER: ". */
bool lines_of_text(const char *name, const char *text, size_t bytes, line_reader *take,
                   void *argument, struct error *error);

/* `kind` is what to call the file, such as "hostfile". */
bool lines_of_file(const char *kind, const char *path, line_reader *take, void *argument,
                   struct error *error);
