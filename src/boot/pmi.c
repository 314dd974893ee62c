/* Parses PMI-1 lines, as Flux's RFC 13 describes them. */
#include "boot/pmi.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>

char *pmi_reader_space(struct pmi_reader *reader, size_t *room)
{
    reader->end -= reader->start;
    memmove(reader->bytes, reader->bytes + reader->start, reader->end);
    reader->start = 0;
    *room = sizeof reader->bytes - reader->end;
    return reader->bytes + reader->end;
}

/* Ends the value that starts at `text` and returns the next field. A value may hold spaces, so it
 * runs up to the next word that has an equals sign. */
static char *end_value(char *text)
{
    for (;;) {
        char *end = text + strcspn(text, " ");
        text = end + strspn(end, " ");
        if (*text == '\0' || text[strcspn(text, " =")] == '=') {
            *end = '\0';
            return text;
        }
    }
}

static bool parse_line(char *line, size_t length, struct pmi_message *message, struct error *error)
{
    static const char opening[] = "cmd=";
    for (size_t i = 0; i < length; i++)
        if ((unsigned char)line[i] < ' ')
            return error_set(error, "a PMI line holds the control character %#04x", line[i]);
    if (strncmp(line, opening, strlen(opening)) != 0)
        return error_set(error, "the PMI line \"%.60s\" does not begin with %s", line, opening);

    message->command = line + strlen(opening);
    message->field_count = 0;
    for (char *key = end_value(line); *key;) {
        char *value = strchr(key, '=');
        *value++ = '\0';
        if (*key == '\0' || pmi_field(message, key))
            return error_set(error, "a PMI line has an empty or repeated key \"%.60s\"", key);
        if (message->field_count == PMI_MAX_FIELDS)
            return error_set(error, "a PMI line has more than %d fields", PMI_MAX_FIELDS);
        message->fields[message->field_count].key = key;
        message->fields[message->field_count++].value = value;
        key = end_value(value);
    }
    return true;
}

static bool parse_block_line(struct pmi_reader *reader, char *line, struct pmi_message *message,
                             struct error *error)
{
    reader->is_in_block = strcmp(line, "endcmd") != 0;
    message->command = reader->is_in_block ? PMI_BLOCK_COMMAND : line;
    message->field_count = reader->is_in_block;
    message->fields->key = strsep(&line, "=");
    message->fields->value = line;
    return line || !reader->is_in_block ||
           error_set(error, "the PMI line \"%.60s\" has no value", message->fields->key);
}

enum pmi_status pmi_reader_next(struct pmi_reader *reader, struct pmi_message *message,
                                struct error *error)
{
    char *line = reader->bytes + reader->start;
    size_t available = reader->end - reader->start;
    char *newline = memchr(line, '\n', available);
    if (!newline && available < sizeof reader->bytes)
        return PMI_INCOMPLETE;
    if (!newline) {
        error_set(error, "a PMI line is longer than %d bytes", PMI_LINE_BYTES);
        return PMI_MALFORMED;
    }
    size_t length = (size_t)(newline - line);
    *newline = '\0';
    reader->start += length + 1;
    bool is_good = reader->is_in_block || strcmp(line, "mcmd=spawn") == 0
                       ? parse_block_line(reader, line, message, error)
                       : parse_line(line, length, message, error);
    return is_good ? PMI_MESSAGE : PMI_MALFORMED;
}

const char *pmi_field(const struct pmi_message *message, const char *key)
{
    for (size_t i = 0; i < message->field_count; i++)
        if (strcmp(message->fields[i].key, key) == 0)
            return message->fields[i].value;
    return NULL;
}

bool pmi_parse_integer(const char *text, int least, int most, int *value)
{
    if (!text)
        return false;
    char *end;
    long long number = strtoll(text, &end, 10);
    if (end == text || *end != '\0' || number < least || number > most)
        return false;
    *value = (int)number;
    return true;
}

int pmi_default_universe(int size)
{
    cpu_set_t allowed;
    int cpus = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 0;
    return MAX(cpus, size + 1);
}
