/* PMI-1's requests for spawning and for names. */
#include "base/clock.h"
#include "boot/hex.h"
#include "boot/pmi_client.h"

#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    REQUEST_SYNTAX_BYTES = 48, /* A line, apart from what the caller gives. */
    TEXT_ROOM_BYTES = PORTABLE_LINE_BYTES - REQUEST_SYNTAX_BYTES,
};

int pmi_number(struct launcher *launcher, enum launcher_number which)
{
    const char *name = which == NUMBER_OF_PROGRAM ? "appnum" : "universe_size";
    const char *field = which == NUMBER_OF_PROGRAM ? "appnum" : "size";
    struct pmi_message reply;
    struct error ignored;
    int number = -1;
    if (pmi_ask(launcher, name, &reply, &ignored, "cmd=get_%s\n", name))
        pmi_parse_integer(pmi_field(&reply, field), 0, INT_MAX, &number);
    return number;
}

/* Slurm complains of a hint that it does not know. */
static void write_part(FILE *out, const struct launcher *launcher,
                       const struct spawn_request *request, int index)
{
    const struct spawn_part *part = &request->parts[index];
    const char *const hints[][2] = {{PMI_WATCHED_HINT, launcher->is_slurms ? "" : "1"},
                                    {"host", part->hosts},
                                    {"hostfile", part->hostfile}};
    int hint_count = 0;
    for (size_t i = 0; i < COUNT_OF(hints); i++)
        hint_count += *hints[i][1] != '\0';
    fprintf(out,
            "mcmd=spawn\nnprocs=%d\nexecname=%s\ntotspawns=%d\nspawnssofar=%d\n"
            "arg1=usher\narg2=%s\narg3=%d\nargcnt=3\npreput_num=0\ninfo_num=%d\n",
            part->size, request->tool, request->count, index + 1, request->port, index, hint_count);
    for (size_t i = 0, given = 0; i < COUNT_OF(hints); i++) {
        if (!*hints[i][1])
            continue;
        fprintf(out, "info_key_%zu=%s\ninfo_val_%zu=%s\n", given, hints[i][0], given, hints[i][1]);
        given++;
    }
    fputs("endcmd\n", out);
}

static bool check_field(const char *text, struct error *error)
{
    return (strlen(text) <= TEXT_ROOM_BYTES && !strpbrk(text, "\r\n")) ||
           error_set(error, "the launcher takes one line of up to %d bytes, and not \"%.100s\"",
                     TEXT_ROOM_BYTES, text);
}

/* Slurm answers once a new step has started, which in a full allocation is never. */
static bool await_slurm(struct launcher *launcher, uint64_t patience_ns, struct error *error)
{
    struct pollfd reply = {.fd = launcher->fd, .events = POLLIN};
    uint64_t start_ns = clock_now_ns();
    for (uint64_t spent_ns = 0; spent_ns < patience_ns; spent_ns = clock_now_ns() - start_ns) {
        struct timespec left = clock_timespec(patience_ns - spent_ns);
        if (ppoll(&reply, 1, &left, NULL) > 0)
            return true;
    }
    return error_set(error, "Slurm has found no free CPUs within SINEW_CONNECT_TIMEOUT; start the "
                            "job with SLURM_OVERLAP=1 to let it share them");
}

bool pmi_spawn(struct launcher *launcher, const struct spawn_request *request, struct error *error)
{
    if (!check_field(request->tool, error))
        return false;
    for (int i = 0; i < request->count; i++)
        if (!check_field(request->parts[i].hosts, error) ||
            !check_field(request->parts[i].hostfile, error))
            return false;
    char *lines;
    size_t bytes;
    FILE *out = open_memstream(&lines, &bytes);
    if (!out)
        return error_set_errno(error, "cannot write a request");
    for (int i = 0; i < request->count; i++)
        write_part(out, launcher, request, i);
    fclose(out);
    bool is_sent = pmi_send(launcher->fd, lines, error);
    free(lines);
    struct pmi_message reply;
    return is_sent &&
           (!launcher->is_slurms || await_slurm(launcher, request->patience_ns, error)) &&
           pmi_receive(launcher, "spawn_result", &reply, error);
}

/* Appends " KEY=TEXT". The text is escaped as in a URL, and ends with a dot so that it is never
 * empty. */
static bool append_field(char fields[TEXT_ROOM_BYTES], const char *key, const char *text)
{
    char *end = fields + strlen(fields);
    const char *limit = fields + TEXT_ROOM_BYTES - sizeof "%00.";
    if (end + strlen(key) + strlen(" =") > limit)
        return false;
    end = stpcpy(stpcpy(stpcpy(end, " "), key), "=");
    for (const uint8_t *byte = (const uint8_t *)text; *byte; byte++) {
        if (end > limit)
            return false;
        if (*byte > ' ' && *byte < '~' && !strchr("%=;", *byte)) {
            *end++ = (char)*byte;
        } else {
            *end = '%';
            hex_encode(end + 1, byte, 1);
            end += strlen("%00");
        }
    }
    stpcpy(end, ".");
    return true;
}

static bool unescape(char *value, size_t value_bytes, const char *text, struct error *error)
{
    if (!text || !*text) /* So says Hydra's name server. */
        return error_set(error, "it is not published");
    size_t length = 0;
    for (; text[0] && text[1] && length + 1 < value_bytes; length++) {
        value[length] = *text++;
        if (value[length] == '%' && hex_decode((uint8_t *)&value[length], text, 1))
            text += 2;
    }
    value[length] = '\0';
    return strcmp(text, ".") == 0 || error_set(error, "the launcher has garbled it");
}

/* `given` may be NULL, and so may `found`. */
static bool ask_about_name(struct launcher *launcher, const char *verb, const char *name,
                           const char *given, char *found, size_t found_bytes, struct error *error)
{
    char fields[TEXT_ROOM_BYTES] = "";
    if (!append_field(fields, "service", name) || (given && !append_field(fields, "port", given)))
        return error_set(error, "it is too long for the launcher");
    char result[32];
    snprintf(result, sizeof result, "%s_result", verb);
    struct pmi_message reply;
    return pmi_ask(launcher, result, &reply, error, "cmd=%s_name%s\n", verb, fields) &&
           (!found || unescape(found, found_bytes, pmi_field(&reply, "port"), error));
}

bool pmi_publish(struct launcher *launcher, const char *name, const char *value,
                 struct error *error)
{
    return ask_about_name(launcher, "publish", name, value, NULL, 0, error);
}

bool pmi_unpublish(struct launcher *launcher, const char *name, struct error *error)
{
    return ask_about_name(launcher, "unpublish", name, NULL, NULL, 0, error);
}

bool pmi_look_up(struct launcher *launcher, const char *name, char *value, size_t value_bytes,
                 struct error *error)
{
    return ask_about_name(launcher, "lookup", name, NULL, value, value_bytes, error);
}
