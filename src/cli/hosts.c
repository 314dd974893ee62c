/* One grammar covers every dialect: [USER@]HOST[:SLOTS] [KEY=VALUE...] [#COMMENT] */
#include "cli/hosts.h"

#include "boot/pmi.h"

#include <ctype.h>
#include <limits.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#define BLANKS " \t\f\v"

enum {
    SHOWN_LENGTH = 60
};

enum meaning {
    KEY_SLOTS,
    KEY_MAX_SLOTS,
    KEY_USER,
    KEY_IGNORED,
};

static const struct key {
    const char *name;
    enum meaning meaning;
} keys[] = {
    {"slots", KEY_SLOTS},         {"cpu", KEY_SLOTS},           {"count", KEY_SLOTS},
    {"max_slots", KEY_MAX_SLOTS}, {"max-slots", KEY_MAX_SLOTS}, {"user", KEY_USER},
    {"username", KEY_USER},       {"binding", KEY_IGNORED},     {"ifhn", KEY_IGNORED},
    {"prefix", KEY_IGNORED},
};

struct listing {
    const char *name; /* The host's own, or "" for this host. */
    int place;
};

struct excerpt {
    char text[SHOWN_LENGTH + 1];
};

/* A file's control characters must not reach the terminal. */
static struct excerpt excerpt(const char *text)
{
    struct excerpt shown = {""};
    for (size_t i = 0; i < SHOWN_LENGTH && text[i]; i++)
        shown.text[i] = iscntrl((unsigned char)text[i]) ? '?' : text[i];
    return shown;
}

static bool check_word(const char *kind, const char *word, struct error *error)
{
    size_t length = 0;
    while (isalnum((unsigned char)word[length]) || (word[length] && strchr("._-", word[length])))
        length++;
    if (length > 0 && length <= HOST_MAX_NAME_LENGTH && !word[length] && !strchr(".-", *word))
        return true;
    return error_set(error,
                     "\"%s\" is not a %s name, which has 1 to %d letters, digits, dots, "
                     "underscores and hyphens, and begins with no dot or hyphen",
                     excerpt(word).text, kind, HOST_MAX_NAME_LENGTH);
}

bool host_check_name(const char *name, struct error *error)
{
    return check_word("host", name, error);
}

bool host_is_here(const char *name)
{
    static char own[HOST_NAME_MAX + 1];
    if (!*own)
        gethostname(own, sizeof own - 1);
    size_t length = strlen(name);
    return (strncasecmp(name, own, length) == 0 && (own[length] == '\0' || own[length] == '.')) ||
           strcasecmp(name, "localhost") == 0 || strcmp(name, "127.0.0.1") == 0;
}

static int compare_listings(const void *one, const void *other)
{
    return strcasecmp(((const struct listing *)one)->name, ((const struct listing *)other)->name);
}

int host_list_find(const struct host_list *list, const char *name)
{
    struct listing wanted = {host_is_here(name) ? "" : name, 0};
    struct listing **found = tfind(&wanted, &list->index, compare_listings);
    return found ? (*found)->place : -1;
}

static char *copy_of(const char *text)
{
    return text ? allocate_text(text, strlen(text)) : NULL;
}

static int append(struct host_list *list, const struct host *host)
{
    size_t count = (size_t)list->count;
    if ((count & (count - 1)) == 0)
        list->hosts = reallocarray(list->hosts, MAX(2 * count, 1), sizeof *list->hosts);
    if (!list->hosts)
        fatal(NULL, "out of memory for the hosts");
    struct host *added = &list->hosts[count];
    *added = *host;
    added->name = copy_of(host->name);
    added->user = copy_of(host->user);
    added->is_here = host_is_here(host->name);

    struct listing *entry = allocate(1, sizeof *entry);
    *entry = (struct listing){added->is_here ? "" : added->name, list->count};
    if (!tsearch(entry, &list->index, compare_listings))
        fatal(NULL, "out of memory for the hosts");
    return list->count++;
}

static bool merge(struct host *known, const struct host *host, struct error *error)
{
    if (known->user && host->user && strcmp(known->user, host->user) != 0)
        return error_set(error, "%.100s already has the user %.100s", known->name, known->user);
    if (!known->user)
        known->user = copy_of(host->user);
    known->slots = MIN(known->slots + host->slots, MAX_SLOTS);
    known->max_slots = known->max_slots && host->max_slots
                           ? MIN(known->max_slots + host->max_slots, MAX_SLOTS)
                           : 0;
    known->has_count = true;
    return true;
}

int host_list_add(struct host_list *list, const struct host *host, struct error *error)
{
    if (!host_check_name(host->name, error) ||
        (host->user && !check_word("user", host->user, error)))
        return -1;
    int place = host_list_find(list, host->name);
    if (place >= 0)
        return merge(&list->hosts[place], host, error) ? place : -1;
    if (list->count < MAX_HOSTS)
        return append(list, host);
    error_set(error, "there are more hosts than the limit of %d", MAX_HOSTS);
    return -1;
}

/* Cuts the next word off, at a blank or at `sign`. Tells whether that sign comes next, and then
 * passes it. */
static char *cut_word(char **rest, char sign, bool *has_sign)
{
    char *word = *rest + strspn(*rest, BLANKS);
    char *end = word;
    while (*end && *end != sign && !strchr(BLANKS, *end))
        end++;
    *rest = end + strspn(end, BLANKS);
    *has_sign = sign && **rest == sign;
    *rest += *has_sign;
    *end = '\0';
    return word;
}

static char *cut_value(char **rest)
{
    return cut_word(rest, '\0', &(bool){false});
}

static bool read_count(const char *text, int least, int *count, struct error *error)
{
    return pmi_parse_integer(text, least, MAX_SLOTS, count) ||
           error_set(error, "\"%s\" is not a number of slots from %d to %d", excerpt(text).text,
                     least, MAX_SLOTS);
}

static bool read_slots(struct host *host, const char *text, struct error *error)
{
    if (host->has_count)
        return error_set(error, "the number of slots is given twice");
    host->has_count = true;
    return read_count(text, 0, &host->slots, error);
}

static bool read_head(struct host *host, char **rest, struct error *error)
{
    bool has_colon;
    *host = (struct host){.name = cut_word(rest, ':', &has_colon), .slots = 1};
    char *at = strchr(host->name, '@');
    if (at) {
        *at = '\0';
        host->user = host->name;
        host->name = at + 1;
    }
    const char *count = has_colon ? cut_value(rest) : "";
    if (strchr(count, ':'))
        return error_set(error, "a host has one colon, before its slots; launchers take a name or "
                                "an IPv4 address, but not an IPv6 one");
    return host_check_name(host->name, error) && (!has_colon || read_slots(host, count, error));
}

static bool read_key(struct host_list *list, struct host *host, char **rest, struct error *error)
{
    bool has_value;
    const char *name = cut_word(rest, '=', &has_value);
    const struct key *key = keys;
    while (!has_value || strcasecmp(key->name, name) != 0)
        if (++key == keys + COUNT_OF(keys))
            return error_set(error,
                             "\"%s\" is not slots=N, max_slots=N, cpu=N or user=NAME; "
                             "a line has one host",
                             excerpt(name).text);
    char *value = cut_value(rest);
    if (key->meaning == KEY_SLOTS)
        return read_slots(host, value, error);
    if (key->meaning == KEY_MAX_SLOTS)
        return read_count(value, 1, &host->max_slots, error);
    if (key->meaning == KEY_USER)
        host->user = value;
    else
        list->ignored_key = key->name;
    return true;
}

bool host_list_take_line(void *list, char *line, struct error *error)
{
    line[strcspn(line, "#")] = '\0';
    if (line[strspn(line, BLANKS)] == '\0')
        return true;
    struct host host;
    if (!read_head(&host, &line, error))
        return false;
    while (*line)
        if (!read_key(list, &host, &line, error))
            return false;
    if (host.max_slots && !host.has_count)
        host.slots = host.max_slots;
    if (host.max_slots && host.slots > host.max_slots)
        return error_set(error, "%d slots are more than max_slots=%d", host.slots, host.max_slots);
    return host_list_add(list, &host, error) >= 0;
}

/* Scripts make such lists with `tr`, or not at all, so lines and blanks part hosts as commas do. */
bool host_list_parse(struct host_list *list, const char *text, struct error *error)
{
    char *copy = copy_of(text);
    bool is_good = true, is_empty = true;
    for (char *rest = copy, *item; is_good && (item = strtok_r(rest, ",\r\n" BLANKS, &rest));) {
        struct host host;
        is_empty = false;
        is_good = read_head(&host, &item, error) && host_list_add(list, &host, error) >= 0;
    }
    free(copy);
    return is_empty ? error_set(error, "no host is named") : is_good;
}

bool host_list_read_with(struct host_list *list, const char *path, line_reader *take,
                         struct error *error)
{
    return lines_of_file("hostfile", path, take, list, error) &&
           (list->count > 0 || error_set(error, "the hostfile %.300s names no host", path));
}

bool host_list_read(struct host_list *list, const char *path, struct error *error)
{
    return host_list_read_with(list, path, host_list_take_line, error);
}

void host_list_free(struct host_list *list)
{
    tdestroy(list->index, free);
    for (int i = 0; i < list->count; i++) {
        free(list->hosts[i].name);
        free(list->hosts[i].user);
    }
    free(list->hosts);
    *list = (struct host_list){0};
}
