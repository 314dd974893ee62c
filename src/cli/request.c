/* A command line has a part for each program, between colons; or a file has a line for each. */
#include "cli/request.h"

#include "boot/launcher.h"
#include "cli/lines.h"

#include <getopt.h>
#include <paths.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* What is read so far of one program's part. */
struct part {
    struct request *request;
    struct plan *plan;
    struct program program;
    struct host_list listed; /* In this part's hostfiles. */
    bool is_in_file;
};

PRINTF_LIKE(2) static const char *keep(struct request *request, const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&text, format, arguments) < 0)
        fatal(NULL, "out of memory for the command line");
    va_end(arguments);
    word_list_add(&request->texts, "%s", text);
    free(text);
    return request->texts.words[request->texts.count - 1];
}

static void request_ignore(struct request *request, const char *name)
{
    for (size_t i = 0; i < request->ignored.count; i++)
        if (strcmp(request->ignored.words[i], name) == 0)
            return;
    word_list_add(&request->ignored, "%s", name);
}

/* `name` may be NAME=VALUE. With no value at all, the variable keeps the one that it has here. */
static bool add_variable(struct word_list *variables, const char *name, const char *value,
                         struct error *error)
{
    if (*name == '\0' || *name == '=')
        return error_set(error, "\"%.60s\" is not the name of a variable", name);
    if (strchr(name, '='))
        word_list_add(variables, "%s", name);
    else if (value || (value = getenv(name)))
        word_list_add(variables, "%s=%s", name, value);
    return true;
}

static bool forward_list(struct plan *plan, const char *names, struct error *error)
{
    char *copy = allocate_text(names, strlen(names));
    bool is_good = true;
    for (char *rest = copy, *name; is_good && (name = strtok_r(rest, ", ", &rest));)
        is_good = add_variable(&plan->variables, name, NULL, error);
    free(copy);
    return is_good;
}

static void take_parameter(struct request *request, const char *flag, const char *name,
                           const char *value)
{
    static const char *const agents[] = {"plm_rsh_agent", "plm_ssh_agent", "orte_rsh_agent"};
    for (size_t i = 0; i < COUNT_OF(agents); i++) {
        if (strcmp(name, agents[i]) == 0) {
            request->values[OPTION_SSH] = value;
            return;
        }
    }
    request_ignore(request, keep(request, "%s %s", flag, name));
}

static bool take_count(const char *flag, const char *text, int most, int *count,
                       struct error *error)
{
    return pmi_parse_integer(text, 1, most, count) ||
           error_set(error, "%s is \"%.60s\"; it takes a number of ranks from 1 to %d", flag, text,
                     most);
}

static void take_display(struct request *request, const char *list)
{
    char *copy = allocate_text(list, strlen(list));
    for (char *rest = copy, *item; (item = strtok_r(rest, ",", &rest));) {
        if (strcasecmp(item, "map") == 0)
            request->values[OPTION_DISPLAY_MAP] = "";
        else if (strncasecmp(item, "bind", strlen("bind")) == 0)
            request->values[OPTION_REPORT_BINDINGS] = "";
        else
            request_ignore(request, keep(request, "--display %s", item));
    }
    free(copy);
}

static void take_map(struct request *request, const char *map)
{
    static const char by_file[] = "rankfile:file=";
    if (strncasecmp(map, by_file, strlen(by_file)) == 0) {
        request->values[OPTION_RANKFILE] = map + strlen(by_file);
        request->values[OPTION_MAP_BY] = "slot";
    }
}

static bool take_option(struct part *part, const struct command_option *option, const char *value,
                        const char *second, struct error *error)
{
    struct request *request = part->request;
    struct program *program = &part->program;
    char flag[32];
    struct error cause;
    snprintf(flag, sizeof flag, "%s%s", strlen(option->name) > 2 ? "--" : "-", option->name);
    request->values[option->id] = value;
    switch (option->id) {
    case OPTION_RANKS:
        return take_count(flag, value, LAUNCHER_MAX_RANKS, &program->size, error);
    case OPTION_HOSTS:
        return host_list_parse(&program->hosts, value, &cause) ||
               error_set(error, "%s: %.450s", flag, cause.text);
    case OPTION_HOSTFILE:
        return host_list_read(&part->listed, value, error);
    case OPTION_RANKS_PER_HOST:
        return take_count(flag, value, MAX_RANKS, &request->ranks_per_host, error);
    case OPTION_MAP_BY:
        take_map(request, value);
        break;
    case OPTION_CORES_PER_RANK:
        return pmi_parse_integer(value, 1, MAX_RANKS, &(int){0}) ||
               error_set(error, "%s is \"%.60s\"; it takes a number of cores", flag, value);
    case OPTION_RANKS_PER_SOCKET:
        request->values[OPTION_MAP_BY] = keep(request, "ppr:%s:socket", value);
        return take_count(flag, value, MAX_RANKS, &(int){0}, error);
    case OPTION_DIRECTORY:
        program->directory = value;
        break;
    case OPTION_SEARCH_PATH:
        word_list_add(&program->variables, "PATH=%s:%s", value,
                      getenv("PATH") ? getenv("PATH") : _PATH_DEFPATH);
        break;
    case OPTION_EXPORT: /* Scripts give it once, before the first program, or else for each. */
        return add_variable(part->plan->program_count ? &program->variables
                                                      : &part->plan->variables,
                            value, NULL, error);
    case OPTION_JOB_VARIABLE:
        return add_variable(&part->plan->variables, value, second, error);
    case OPTION_PROGRAM_VARIABLE:
        return add_variable(&program->variables, value, second, error);
    case OPTION_INTERFACE:
        return add_variable(&part->plan->variables, "SINEW_INTERFACE", value, error);
    case OPTION_FORWARD_ALL:
    case OPTION_FORWARD_NONE:
    case OPTION_FORWARD_LIST:
        request->limits_environment = option->id != OPTION_FORWARD_ALL;
        return forward_list(part->plan, value, error);
    case OPTION_OUTPUT:
        request->values[OPTION_LABEL] = TAG_LABEL;
        return strcasecmp(value, "tag") == 0 ||
               error_set(error, "--output is \"%.60s\"; it takes only tag", value);
    case OPTION_DISPLAY:
        take_display(request, value);
        break;
    case OPTION_PARAMETER:
        take_parameter(request, flag, value, second);
        break;
    case OPTION_FOREIGN:
    case OPTION_VERBOSE:
        request_ignore(request, flag);
        break;
    case OPTION_PROGRAMS_FILE:
        return !part->is_in_file || error_set(error, "%s cannot stand in such a file", flag);
    }
    return true;
}

/* Leaves optind at the program. `arguments[0]` is not read. */
static bool take_options(struct part *part, int count, char **arguments, bool *has_end_mark,
                         struct error *error)
{
    optind = 0;
    for (const struct command_option *option;;) {
        int before = MAX(optind, 1);
        if (!flags_next(count, arguments, part->request->values[OPTION_PROFILE], &option, error))
            return false;
        if (!option) {
            *has_end_mark = optind > before;
            return true;
        }
        const char *value = keep(part->request, "%s", optarg), *second = NULL;
        bool takes_two = option->value && strchr(option->value, ' ');
        if (takes_two && (option->id == OPTION_PARAMETER || !strchr(value, '='))) {
            if (optind == count)
                return error_set(error, "-%s needs a name and a value", option->name);
            second = keep(part->request, "%s", arguments[optind++]);
        }
        if (!take_option(part, option, value, second, error))
            return false;
    }
}

/* Gives a host that -H names what a hostfile says of it. Returns false if that says nothing. */
static bool complete_host(struct host *host, const struct host_list *listed)
{
    int place = host_list_find(listed, host->name);
    if (place < 0)
        return false;
    const struct host *entry = &listed->hosts[place];
    host->slots = host->has_count ? host->slots : entry->slots;
    host->max_slots = entry->max_slots;
    if (!host->user && entry->user)
        host->user = allocate_text(entry->user, strlen(entry->user));
    return true;
}

/* As in Open MPI, -H chooses among the hosts of a hostfile, and the first program's hostfile is the
 * whole job's. */
static bool settle_hosts(struct part *part, struct error *error)
{
    struct host_list *named = &part->program.hosts, *shared = &part->plan->offered;
    if (part->listed.ignored_key)
        request_ignore(part->request,
                       keep(part->request, "%s= in the hostfile", part->listed.ignored_key));
    bool has_file = part->listed.count > 0;
    for (struct host *host = named->hosts; host && host < named->hosts + named->count; host++)
        if (!complete_host(host, has_file ? &part->listed : shared) && has_file)
            return error_set(error, "-H names %.100s, which the hostfile does not", host->name);
    struct host_list *given = has_file ? &part->listed : named;
    struct host_list *taker = part->plan->program_count == 0 ? shared : named;
    if (taker->count == 0 && taker != given) {
        *taker = *given;
        *given = (struct host_list){0};
    }
    return true;
}

/* The next part starts afresh. */
static bool add_program(struct part *part, struct error *error)
{
    struct plan *plan = part->plan;
    size_t count = (size_t)plan->program_count;
    if (count == LAUNCHER_MAX_RANKS)
        return error_set(error, "the job has more ranks than the limit of %d", LAUNCHER_MAX_RANKS);
    if (!settle_hosts(part, error))
        return false;
    if ((count & (count - 1)) == 0)
        plan->programs = reallocarray(plan->programs, MAX(2 * count, 1), sizeof *plan->programs);
    if (!plan->programs)
        fatal(NULL, "out of memory for the programs");
    plan->programs[plan->program_count++] = part->program;
    part->program = (struct program){0};
    host_list_free(&part->listed);
    return true;
}

/* Options with no program after them stay in `part`, for the next one. */
static bool take_parts(struct part *part, int count, char **arguments, struct error *error)
{
    for (bool follows_colon = false;; follows_colon = true) {
        bool is_last = false;
        if (!take_options(part, count, arguments, &is_last, error))
            return false;
        int end = optind;
        for (; end < count && (is_last || strcmp(arguments[end], ":") != 0); end++)
            word_list_add(&part->program.arguments, "%s", arguments[end]);
        if (end > optind && !add_program(part, error))
            return false;
        if (end == count)
            return end > optind || !follows_colon ||
                   error_set(error, "no program follows \":\"; put -- before the first program if "
                                    "that is its argument");
        arguments += end;
        count -= end;
    }
}

static bool take_line(void *part, char *line, struct error *error)
{
    struct word_list words = {0};
    word_list_add(&words, "run");
    bool is_good = word_list_split(&words, line) || error_set(error, "a quote is left open");
    /* Hydra's files may part their programs with colons as well as with lines. */
    bool has_last_colon = strcmp(words.words[words.count - 1], ":") == 0;
    is_good = is_good && take_parts(part, (int)words.count - has_last_colon, words.words, error);
    word_list_free(&words);
    return is_good;
}

bool request_parse(struct request *request, struct plan *plan, int count, char **arguments,
                   struct error *error)
{
    *request = (struct request){.values = {[OPTION_BIND_TO] = "share", [OPTION_MAP_BY] = "slot"}};
    struct part part = {.request = request, .plan = plan};
    bool is_good = take_parts(&part, count, arguments, error);
    const char *file = request->values[OPTION_PROGRAMS_FILE];
    if (is_good && file && plan->program_count > 0)
        is_good = error_set(error, "%.300s names the programs, so the command line cannot", file);
    part.is_in_file = true;
    if (is_good && file)
        is_good = lines_of_file("file of programs", file, take_line, &part, error);
    if (request->values[OPTION_VERBOSE] && plan->program_count == 0)
        request->values[OPTION_VERSION] = "";
    /* Seeing the placement needs no program. */
    if (is_good && plan->program_count == 0 && request->values[OPTION_DRY_RUN])
        is_good = add_program(&part, error);
    word_list_free(&part.program.arguments);
    word_list_free(&part.program.variables);
    host_list_free(&part.program.hosts);
    host_list_free(&part.listed);
    return is_good;
}

void request_free(struct request *request)
{
    word_list_free(&request->ignored);
    word_list_free(&request->texts);
}
