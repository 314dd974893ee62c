/* Reads Slurm's variables, or the file of nodes that another batch system names. */
#include "cli/allocation.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_DIGITS = 9,
    MAX_STEPS = 4 * MAX_HOSTS,
};

struct expansion {
    struct host_list *list;
    char name[HOST_MAX_NAME_LENGTH + 1];
    int steps_left; /* Bounds the work, even for a list that repeats itself. */
    struct error *error;
};

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

/* Returns how many digits it has passed. */
static int read_number(const char **text, int *number)
{
    int digits = 0;
    for (*number = 0; digits < MAX_DIGITS && isdigit((unsigned char)**text); digits++)
        *number = *number * 10 + *(*text)++ - '0';
    return digits;
}

/* Adds each name that has the first `length` characters so far, and then matches `pattern`. */
static bool expand(struct expansion *expansion, size_t length, const char *pattern)
{
    size_t plain = strcspn(pattern, ",[");
    if (expansion->steps_left-- == 0)
        return error_set(expansion->error, "the list is too long");
    if (length + plain > HOST_MAX_NAME_LENGTH)
        return error_set(expansion->error, "a name is too long");
    memcpy(expansion->name + length, pattern, plain);
    expansion->name[length += plain] = '\0';
    if (pattern[plain] != '[') {
        struct host host = {.name = expansion->name, .slots = 1};
        return host_list_add(expansion->list, &host, expansion->error) >= 0;
    }

    const char *range = pattern + plain, *end = strchr(range, ']');
    do {
        int first, last;
        range++;
        int width = read_number(&range, &first);
        last = first;
        if (*range == '-') {
            range++;
            width *= read_number(&range, &last) > 0;
        }
        if (!end || width == 0 || last < first || (*range != ',' && range != end))
            return error_set(expansion->error, "a range is malformed");
        for (int number = first; number <= last; number++) {
            int added = snprintf(expansion->name + length, sizeof expansion->name - length, "%0*d",
                                 width, number);
            if (!expand(expansion, length + (size_t)added, end + 1))
                return false;
        }
    } while (range != end);
    return true;
}

bool allocation_parse_nodes(struct host_list *list, const char *nodes, struct error *error)
{
    struct expansion expansion = {.list = list, .steps_left = MAX_STEPS, .error = error};
    for (;; nodes++) {
        if (!expand(&expansion, 0, nodes))
            return false;
        while (*(nodes += strcspn(nodes, ",[")) == '[')
            nodes += strcspn(nodes, "]");
        if (*nodes == '\0')
            return true;
    }
}

static bool give_counts(struct host_list *list, const char *counts)
{
    for (int given = 0;; counts++) {
        int slots, repeats = 1;
        if (!read_number(&counts, &slots) || slots > MAX_SLOTS)
            return false;
        if (strncmp(counts, "(x", strlen("(x")) == 0) {
            counts += strlen("(x");
            if (!read_number(&counts, &repeats) || *counts++ != ')')
                return false;
        }
        if (repeats > list->count - given)
            return false;
        while (repeats-- > 0)
            list->hosts[given++].slots = slots;
        if (*counts != ',')
            return *counts == '\0' && given == list->count;
    }
}

bool allocation_parse_counts(struct host_list *list, const char *counts)
{
    if (counts && give_counts(list, counts))
        return true;
    for (int i = 0; i < list->count; i++)
        list->hosts[i].slots = 1;
    return false;
}

bool allocation_is_slurms(void)
{
    return variable("SLURM_JOB_ID") && variable("SLURM_JOB_NODELIST");
}

static bool read_slurms(struct host_list *list, struct error *error)
{
    const char *nodes = variable("SLURM_JOB_NODELIST");
    struct error cause;
    if (!allocation_parse_nodes(list, nodes, &cause))
        return error_set(error, "SLURM_JOB_NODELIST is \"%.100s\": %.300s", nodes, cause.text);
    /* Inside a step, the tasks are that step's, and may cover fewer nodes. */
    if (!allocation_parse_counts(list, variable("SLURM_TASKS_PER_NODE")))
        allocation_parse_counts(list, variable("SLURM_JOB_CPUS_PER_NODE"));
    return true;
}

/* A batch system may give a domain to this host, whose own name has none. */
static bool take_node(void *list, char *line, struct error *error)
{
    char *dot = line + strcspn(line, ". \t");
    if (*dot == '.') {
        *dot = '\0';
        bool is_here = host_is_here(line);
        *dot = '.';
        const char *rest = dot + strcspn(dot, ": \t");
        if (is_here)
            memmove(dot, rest, strlen(rest) + 1);
    }
    return host_list_take_line(list, line, error);
}

/* Grid Engine's lines are HOST SLOTS QUEUE CPUS. */
static bool take_grid_engines_node(void *list, char *line, struct error *error)
{
    char *blank = strchr(line, ' ');
    if (blank) {
        *blank = ':';
        *strchrnul(blank, ' ') = '\0';
    }
    return take_node(list, line, error);
}

bool allocation_read(struct host_list *list, struct error *error)
{
    static const struct {
        const char *name;
        line_reader *take;
    } files[] = {{"PBS_NODEFILE", take_node},
                 {"LSB_DJOB_HOSTFILE", take_node},
                 {"PE_HOSTFILE", take_grid_engines_node},
                 {"HYDRA_HOST_FILE", host_list_take_line}};
    if (allocation_is_slurms())
        return read_slurms(list, error);
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        struct error cause;
        const char *path = variable(files[i].name);
        if (path)
            return host_list_read_with(list, path, files[i].take, &cause) ||
                   error_set(error, "%s: %.480s", files[i].name, cause.text);
    }
    return true;
}
