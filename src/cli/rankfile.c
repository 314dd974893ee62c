/* Only the rank's host can tell whether it has the cores, so they stay text. */
#include "cli/rankfile.h"

#include "boot/launcher.h"
#include "cli/lines.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char separators[] = " \t=";
static const char relative[] = "+n";

struct rankfile_entry {
    char *host;   /* NULL if the rank has no line. */
    int position; /* Among the job's hosts; or -1. */
    char *cores;
};

static bool is_word(const char *text, const char *word)
{
    return text && strcasecmp(text, word) == 0;
}

static bool read_entry(struct rankfile_entry *entry, const char *host, const char *cores,
                       struct error *error)
{
    entry->position = -1;
    if ((strncasecmp(host, relative, strlen(relative)) != 0 ||
         !pmi_parse_integer(host + strlen(relative), 0, MAX_HOSTS, &entry->position)) &&
        !host_check_name(host, error))
        return false;
    if (cores && cores[strspn(cores, "0123456789*,-:;")])
        return error_set(error, "slot takes cores such as 0-3, or 1:0-3 for those of socket 1");
    entry->host = allocate_text(host, strlen(host));
    entry->cores = cores ? allocate_text(cores, strlen(cores)) : NULL;
    return true;
}

static bool take_line(void *argument, char *line, struct error *error)
{
    enum {
        KEYWORD,
        RANK,
        HOST,
        KEY,
        CORES,
        EXCESS,
        WORDS
    };
    struct rankfile *file = argument;
    const char *words[WORDS];
    line[strcspn(line, "#")] = '\0';
    for (int i = 0; i < WORDS; i++)
        words[i] = strtok_r(line, separators, &line);
    if (!words[KEYWORD])
        return true;
    int rank;
    bool has_slot = is_word(words[KEY], "slot") || is_word(words[KEY], "slots");
    if (!is_word(words[KEYWORD], "rank") ||
        !pmi_parse_integer(words[RANK], 0, LAUNCHER_MAX_RANKS - 1, &rank) || !words[HOST] ||
        (words[KEY] && (!has_slot || !words[CORES] || words[EXCESS])))
        return error_set(error, "a line is rank N=HOST slot=CORES, with N below %d",
                         LAUNCHER_MAX_RANKS);
    if (file->entries[rank].host)
        return error_set(error, "rank %d has a line already", rank);
    file->count = MAX(file->count, rank + 1);
    return read_entry(&file->entries[rank], words[HOST], words[CORES], error);
}

bool rankfile_read(struct rankfile *file, const char *path, struct error *error)
{
    *file = (struct rankfile){allocate(LAUNCHER_MAX_RANKS, sizeof *file->entries), 0};
    return lines_of_file("rankfile", path, take_line, file, error) &&
           (file->count > 0 || error_set(error, "the rankfile %.300s names no rank", path));
}

bool rankfile_find(const struct rankfile *file, int rank, const struct host_list *hosts,
                   struct host *host, const char **cores, struct error *error)
{
    if (rank >= file->count || !file->entries[rank].host)
        return error_set(error, "the rankfile has no line for rank %d", rank);
    const struct rankfile_entry *entry = &file->entries[rank];
    if (entry->position >= hosts->count)
        return error_set(error, "the rankfile names %.20s, but the job's hosts end at +n%d",
                         entry->host, hosts->count - 1);
    int place = entry->position >= 0 ? entry->position : host_list_find(hosts, entry->host);
    *host = place >= 0 ? hosts->hosts[place] : (struct host){.name = entry->host};
    *cores = entry->cores;
    return true;
}

void rankfile_free(struct rankfile *file)
{
    for (int rank = 0; rank < file->count; rank++) {
        free(file->entries[rank].host);
        free(file->entries[rank].cores);
    }
    free(file->entries);
}
