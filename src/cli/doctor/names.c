/* Folds names that differ only in a last number into ranges, as Slurm writes them. */
#include "cli/doctor/names.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_RUNS = 8,
    MOST_DIGITS = 9,
};

struct name {
    const char *text;
    int stem_length;
    const char *digits; /* Empty if there are none. */
};

static struct name split(const char *text)
{
    const char *end = text + strlen(text);
    const char *digits = end;
    while (digits > text && end - digits < MOST_DIGITS && isdigit((unsigned char)digits[-1]))
        digits--;
    return (struct name){text, (int)(digits - text), digits};
}

static bool share_stem(struct name one, struct name other)
{
    return *one.digits && *other.digits && one.stem_length == other.stem_length &&
           strncmp(one.text, other.text, (size_t)one.stem_length) == 0;
}

static bool is_next(struct name one, struct name other)
{
    long number = strtol(one.digits, NULL, 10) + 1;
    return share_stem(one, other) &&
           strcmp(phrase("%0*ld", (int)strlen(one.digits), number).text, other.digits) == 0;
}

/* Writes the names from `first` on that share its stem, and returns the place after them. */
static int add_family(struct phrase *list, const struct name *names, int count, int first,
                      int *runs)
{
    struct phrase ranges = {""};
    int next = first;
    do {
        int start = next++;
        while (next < count && is_next(names[next - 1], names[next]))
            next++;
        phrase_join(&ranges, ",", names[start].digits);
        if (next - start > 1)
            phrase_add(&ranges, "-%s", names[next - 1].digits);
    } while (++*runs < MOST_RUNS && next < count && share_stem(names[first], names[next]));
    if (next - first == 1)
        phrase_join(list, ", ", names[first].text);
    else
        phrase_join(
            list, ", ",
            phrase("%.*s[%s]", names[first].stem_length, names[first].text, ranges.text).text);
    return next;
}

struct phrase names_of(const struct host_list *hosts, const bool *is_member)
{
    struct name *names = allocate((size_t)hosts->count, sizeof *names);
    int count = 0;
    for (int i = 0; i < hosts->count; i++)
        if (is_member[i])
            names[count++] = split(hosts->hosts[i].name);
    struct phrase list = {""};
    int next = 0;
    for (int runs = 0; next < count && runs < MOST_RUNS;)
        next = add_family(&list, names, count, next, &runs);
    if (next < count)
        phrase_add(&list, " and %d more", count - next);
    free(names);
    return list;
}
