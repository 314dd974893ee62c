/* The readers of hostfiles, of -H, of Slurm's lists and of files of programs, on the same input.
 * What they accept names each host once, by a word that no shell or option parser would mind. */
#include "cli/allocation.h"
#include "cli/lines.h"
#include "cli/words.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static bool is_plain(const char *word)
{
    static const char letters[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";
    return *word && *word != '-' && word[strspn(word, letters)] == '\0';
}

static void check_and_free(struct host_list *list)
{
    for (int i = 0; i < list->count; i++) {
        const struct host *host = &list->hosts[i];
        if (!is_plain(host->name) || (host->user && !is_plain(host->user)) ||
            host_list_find(list, host->name) != i || host->slots < 0 || host->slots > MAX_SLOTS ||
            (host->max_slots && host->slots > host->max_slots))
            abort();
    }
    host_list_free(list);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct host_list list = {0};
    struct error error;
    if (!lines_of_text("file", (const char *)data, size, host_list_take_line, &list, &error) &&
        (strncmp(error.text, "file:", strlen("file:")) != 0 || strpbrk(error.text, "\n\r\033")))
        abort();
    check_and_free(&list);

    char *text = allocate_text((const char *)data, size);
    host_list_parse(&list, text, &error);
    check_and_free(&list);

    char *counts = text, *nodes = strsep(&counts, "\n");
    allocation_parse_nodes(&list, nodes, &error);
    allocation_parse_counts(&list, counts);
    check_and_free(&list);

    struct word_list words = {0};
    word_list_split(&words, nodes);
    word_list_free(&words);
    free(text);
    return 0;
}
