/* The PMI-1 line format, for client and server: "cmd=NAME key=value ...\n". It does no I/O. */
#pragma once

#include "base/error.h"

/* Sizes count the terminator. Those of name, key and value are the ones that Hydra announces. */
enum {
    PMI_NAME_BYTES = 256,
    PMI_KEY_BYTES = 64,
    PMI_VALUE_BYTES = 1024,
    PMI_LINE_BYTES = 2048,
    PMI_MAX_FIELDS = 16,
};

/* Among a spawn's hints: the parents notice by themselves if the new job fails. */
#define PMI_WATCHED_HINT "sinew_watched"

/* A spawn takes many lines. Each from "mcmd=spawn" on is a message with this command and one field,
 * until "endcmd", which is a command too. */
#define PMI_BLOCK_COMMAND "mcmd"

/* Its strings live in the reader that produced it, until that reader's next pmi_reader_space. */
struct pmi_message {
    const char *command;
    size_t field_count;
    struct {
        const char *key;
        const char *value;
    } fields[PMI_MAX_FIELDS];
};

/* Cuts a stream into messages. A zeroed reader is empty. */
struct pmi_reader {
    size_t start; /* Of the first line not yet returned. */
    size_t end;   /* Whoever fills the space advances this. */
    bool is_in_block;
    char bytes[PMI_LINE_BYTES];
};

enum pmi_status {
    PMI_MESSAGE,
    PMI_INCOMPLETE,
    PMI_MALFORMED,
};

/* Where the next bytes of the stream go. After PMI_INCOMPLETE there is room for at least one. */
char *pmi_reader_space(struct pmi_reader *reader, size_t *room);

enum pmi_status pmi_reader_next(struct pmi_reader *reader, struct pmi_message *message,
                                struct error *error);

/* A field's value, or NULL. */
const char *pmi_field(const struct pmi_message *message, const char *key);

/* Whether `text`, which may be NULL, is a decimal integer from `least` to `most` and no more. */
bool pmi_parse_integer(const char *text, int least, int most, int *value);

/* How many processes are worth running on this host: one for each CPU that this one may use, and
 * always more than the `size` that run already. */
int pmi_default_universe(int size);
