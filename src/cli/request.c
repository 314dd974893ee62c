/* A command line has a part for each program, between colons; or a file has a line for each. */
#include "cli/request.h"

#include "boot/launcher.h"
#include "cli/lines.h"

#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FOREIGN_HELP "Another library's tuning: ignored, with a notice"

static const struct command_option options[] = {
    {"c", OPTION_RANKS, "N", "The same as -n"},
    PLACEMENT_OPTIONS("Start N ranks; by default one for each slot, or 1"),
    {"f", OPTION_HOSTFILE, "FILE", "The same as --hostfile"},
    {"N", OPTION_RANKS_PER_HOST, "N", "The same as --ppn"},
    {"npernode", OPTION_RANKS_PER_HOST, "N", "The same"},
    {"perhost", OPTION_RANKS_PER_HOST, "N", "The same"},
    {"pernode", OPTION_ONE_PER_HOST, NULL, "Give every host one slot"},
    {"npersocket", OPTION_RANKS_PER_SOCKET, "N", "Give every socket N slots"},
    {"map-by", OPTION_MAP_BY, "UNIT", PLACEMENT_MAPS},
    {"dry-run", OPTION_DRY_RUN, NULL, "Print each rank and its host, and start nothing"},
    {"display-map", OPTION_DISPLAY_MAP, NULL, "Print that to stderr, and go on"},
    {"configfile", OPTION_PROGRAMS_FILE, "FILE",
     "Read a program, with its options, from each line"},
    {"app", OPTION_PROGRAMS_FILE, "FILE", "The same"},
    {"wdir", OPTION_DIRECTORY, "DIR", "Run this program there"},
    {"wd", OPTION_DIRECTORY, "DIR", "The same"},
    {"genv", OPTION_JOB_VARIABLE, "NAME VALUE", "Set a variable"},
    {"env", OPTION_PROGRAM_VARIABLE, "NAME VALUE", "Set a variable for this program"},
    {"x", OPTION_EXPORT, "NAME[=VALUE]", "Set a variable, or pass it on"},
    {"genvall", OPTION_FORWARD_ALL, NULL, "Pass the environment to other hosts; the default"},
    {"envall", OPTION_FORWARD_ALL, NULL, "The same"},
    {"genvnone", OPTION_FORWARD_NONE, NULL, "Pass them only Sinew's settings"},
    {"envnone", OPTION_FORWARD_NONE, NULL, "The same"},
    {"genvlist", OPTION_FORWARD_LIST, "NAME,...", "Pass them only those, and these variables"},
    {"envlist", OPTION_FORWARD_LIST, "NAME,...", "The same"},
    {"l", OPTION_LABEL_RANK, NULL, "Begin each line of output with [RANK]"},
    {"prepend-rank", OPTION_LABEL_RANK, NULL, "The same"},
    {"tag-output", OPTION_LABEL_TAG, NULL, "Begin it with [1,RANK]<STREAM>:"},
    {"prepend-pattern", OPTION_LABEL, "TEXT", "Begin it with TEXT: %r is the rank, %h its host"},
    {"stdin", OPTION_INPUT, "RANK", "Who reads the input: 0, the default, or none"},
    {"timeout", OPTION_TIMEOUT, "SECONDS", "Then make each rank say what it waits for, and end"},
    {"iface", OPTION_INTERFACE, "NAME", "Set SINEW_INTERFACE"},
    {"bootstrap", OPTION_LAUNCHER, "NAME", "The same as --launcher"},
    {"launcher-exec", OPTION_SSH, "COMMAND", "Log in with this instead of ssh"},
    {"bootstrap-exec", OPTION_SSH, "COMMAND", "The same"},
    {"own-mpi", OPTION_OWN_MPI, NULL, "Let programs load the MPI that they were built for"},
    {"usize", OPTION_UNIVERSE_SIZE, "N", "Give MPI_UNIVERSE_SIZE the value N"},
    {"profile", OPTION_PROFILE, "FILE", "Record the run, for `sinew worth`"},
    {"force", OPTION_FORCE, NULL, "Let the profile replace a file that exists"},
    {"use-hwthread-cpus", OPTION_IGNORED, NULL, "No effect: ranks always get hardware threads"},
    {"quiet", OPTION_IGNORED, NULL, "No effect"},
    {"q", OPTION_IGNORED, NULL, "The same"},
    {"mca", OPTION_PARAMETER, "NAME VALUE", FOREIGN_HELP},
    {"gmca", OPTION_PARAMETER, "NAME VALUE", "The same"},
    {"prtemca", OPTION_PARAMETER, "NAME VALUE", "The same"},
    {"pmixmca", OPTION_PARAMETER, "NAME VALUE", "The same"},
    {"tune", OPTION_FOREIGN, "FILE", FOREIGN_HELP},
    {"prefix", OPTION_FOREIGN, "DIR", FOREIGN_HELP},
    {"rank-by", OPTION_FOREIGN, "UNIT", FOREIGN_HELP},
    {"membind", OPTION_FOREIGN, "POLICY", FOREIGN_HELP},
    {"binding", OPTION_FOREIGN, "POLICY", FOREIGN_HELP},
    {"rmk", OPTION_FOREIGN, "NAME", FOREIGN_HELP},
    {"demux", OPTION_FOREIGN, "NAME", FOREIGN_HELP},
    {"localhost", OPTION_FOREIGN, "NAME", FOREIGN_HELP},
    {"display-allocation", OPTION_FOREIGN, NULL, FOREIGN_HELP},
    {"get-stack-traces", OPTION_FOREIGN, NULL, FOREIGN_HELP},
    {"report-state-on-timeout", OPTION_FOREIGN, NULL, FOREIGN_HELP},
    {"print-all-exitcodes", OPTION_FOREIGN, NULL, FOREIGN_HELP},
    {"disable-auto-cleanup", OPTION_FOREIGN, NULL, FOREIGN_HELP},
    {"verbose", OPTION_FOREIGN, NULL, FOREIGN_HELP},
    {"v", OPTION_FOREIGN, NULL, "The same"},
    {"help", OPTION_HELP, NULL, "Print this help"},
    {"h", OPTION_HELP, NULL, "The same"},
    {"version", OPTION_VERSION, NULL, "Print the version"},
    {"V", OPTION_VERSION, NULL, "The same"},
    {0},
};

static const struct command_syntax syntax = {
    "run",
    options,
    .ends_at_operand = true,
    .usage = "sinew run [OPTION...] PROGRAM [ARGUMENT...] [: [OPTION...] PROGRAM [ARGUMENT...]]...",
    .about = "Runs a job on this host, on the hosts given, or on those of a batch allocation.\n"
             "An option may have one dash or two. After --, a colon is an argument like any other.",
};

/* What is read so far of one program's part. */
struct part {
    struct request *request;
    struct plan *plan;
    struct program program;
    struct host_list listed; /* In hostfiles. */
    bool is_in_file;
};

void request_print_help(void)
{
    options_print_help(&syntax);
}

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

void request_ignore(struct request *request, const char *name)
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
    case OPTION_ONE_PER_HOST:
        request->ranks_per_host = 1;
        break;
    case OPTION_RANKS_PER_SOCKET:
        request->values[OPTION_MAP_BY] = keep(request, "ppr:%s:socket", value);
        return take_count(flag, value, MAX_RANKS, &(int){0}, error);
    case OPTION_DIRECTORY:
        program->directory = value;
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
    case OPTION_LABEL_RANK:
        request->values[OPTION_LABEL] = "[%r] ";
        break;
    case OPTION_LABEL_TAG:
        request->values[OPTION_LABEL] = "[1,%r]<%s>:";
        break;
    case OPTION_PARAMETER:
        take_parameter(request, flag, value, second);
        break;
    case OPTION_FOREIGN:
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
        if (!options_next(&syntax, count, arguments, &option, error))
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

/* As in Open MPI, -H chooses among the hosts of a hostfile. */
static bool settle_hosts(struct part *part, struct error *error)
{
    struct host_list *named = &part->program.hosts;
    if (part->listed.ignored_key)
        request_ignore(part->request,
                       keep(part->request, "%s= in the hostfile", part->listed.ignored_key));
    if (named->count == 0) {
        *named = part->listed;
        part->listed = (struct host_list){0};
    }
    for (int i = 0; part->listed.count > 0 && i < named->count; i++) {
        struct host *host = &named->hosts[i];
        int place = host_list_find(&part->listed, host->name);
        if (place < 0)
            return error_set(error, "-H names %.100s, which the hostfile does not", host->name);
        struct host *listed = &part->listed.hosts[place];
        host->slots = host->has_count ? host->slots : listed->slots;
        host->max_slots = listed->max_slots;
        if (!host->user && listed->user)
            host->user = allocate_text(listed->user, strlen(listed->user));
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
