/* Cuts text at LF, CRLF or CR. */
#include "cli/lines.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char byte_order_mark[] = "\xef\xbb\xbf";

bool lines_of_text(const char *name, const char *text, size_t bytes, line_reader *take,
                   void *argument, struct error *error)
{
    char *copy = allocate_text(text, bytes);
    struct error cause;
    bool is_good = true;
    int number = 0;
    for (char *line = copy, *end; is_good && line < copy + bytes; line = end + 1) {
        number++;
        if (strncmp(line, byte_order_mark, strlen(byte_order_mark)) == 0)
            line += strlen(byte_order_mark); /* On any line, since files get joined. */
        end = line + strcspn(line, "\r\n");
        if (*end == '\0' && end < copy + bytes) {
            is_good = error_set(&cause, "this is not plain text; save it as UTF-8, not UTF-16");
            break;
        }
        if (end[0] == '\r' && end[1] == '\n')
            *end++ = '\0';
        *end = '\0';
        is_good = take(argument, line, &cause);
    }
    free(copy);
    return is_good || error_set(error, "%.200s:%d: %.290s", name, number, cause.text);
}

bool lines_of_file(const char *kind, const char *path, line_reader *take, void *argument,
                   struct error *error)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return error_set_errno(error, "cannot read the %s %.300s", kind, path);
    char *text = allocate(LINES_MAX_FILE_BYTES + 1, 1);
    size_t bytes = fread(text, 1, LINES_MAX_FILE_BYTES + 1, file);
    bool is_good;
    if (ferror(file))
        is_good = error_set_errno(error, "cannot read the %s %.300s", kind, path);
    else if (bytes > LINES_MAX_FILE_BYTES)
        is_good = error_set(error, "the %s %.300s is larger than the limit of %zu MiB", kind, path,
                            LINES_MAX_FILE_BYTES / MIB);
    else
        is_good = lines_of_text(path, text, bytes, take, argument, error);
    free(text);
    fclose(file);
    return is_good;
}
