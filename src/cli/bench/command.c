/* The command lines of `sinew bench` and `sinew bench report`. */
#include "base/clock.h"
#include "cli/bench/report.h"
#include "cli/bench/result.h"
#include "cli/bench/surroundings.h"
#include "cli/bench/survey.h"
#include "cli/bench/trial.h"
#include "cli/commands.h"
#include "cli/run.h"
#include "cli/substitute.h"

#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum {
    MAX_COMPARED = 16
};

enum {
    OPTION_OUT = PLACEMENT_OPTION_IDS,
    OPTION_QUICK,
    OPTION_PEER,
    OPTION_ONLY,
    OPTION_FORCE,
    OPTION_HELP,
    OPTION_IDS
};

static const struct command_option survey_options[] = {
    {"out", OPTION_OUT, "DIR", "Write DIR/result.json and DIR/report.html"},
    {"o", OPTION_OUT, "DIR", "The same"},
    {"quick", OPTION_QUICK, NULL, "Take fewer samples, in under 30 seconds"},
    {"peer", OPTION_PEER, "NAME,...", "Measure " LIBRARY_PEERS " too"},
    {"only", OPTION_ONLY, "PART,...", "Measure the curve and these parts"},
    {"force", OPTION_FORCE, NULL, "Replace files that exist"},
    PLACEMENT_OPTIONS("Start N ranks; 2 by default"),
    {"help", OPTION_HELP, NULL, "Print this help"},
    {0},
};

static const struct command_option report_options[] = {
    {"o", OPTION_OUT, "FILE", "The page to write"},
    {"out", OPTION_OUT, "FILE", "The same"},
    {"force", OPTION_FORCE, NULL, "Replace it if it exists"},
    {"help", OPTION_HELP, NULL, "Print this help"},
    {0},
};

static const struct command_syntax survey_syntax = {
    "bench",
    survey_options,
    .usage = "sinew bench --out DIR [OPTION...]\n"
             "mpiexec.hydra -hosts a,b sinew bench --out DIR [OPTION...]",
    .about = "Measures the path between two ranks: on this host, or where a launcher puts them.\n"
             "The parts: " SURVEY_PARTS ".",
    .seniors = "help peer",
};

static const struct command_syntax report_syntax = {
    "bench report",
    report_options,
    .usage = "sinew bench report RESULT... -o FILE",
    .about = "Compares stored results. Each is a result.json, or its directory.",
};

struct request {
    const char *values[OPTION_IDS];
    bool has_library[LIBRARY_KINDS];
    unsigned parts;
    struct word_list placement; /* The options for `sinew run`. */
    struct word_list own;       /* The others. */
    char result_path[PATH_MAX];
    char page_path[PATH_MAX];
};

static int print_help(void)
{
    options_print_help(&survey_syntax);
    putchar('\n');
    options_print_help(&report_syntax);
    return EXIT_SUCCESS;
}

static bool take_peer(struct request *request, const char *name, struct error *error)
{
    enum library_kind kind = library_named(name);
    request->has_library[kind] = true;
    return kind != LIBRARY_SINEW ||
           error_set(error, "--peer is \"%.60s\"; it takes " LIBRARY_PEERS, name);
}

static bool take_part(struct request *request, const char *name, struct error *error)
{
    char word[32] = "";
    snprintf(word, sizeof word, "%s", name + strspn(name, " \t"));
    for (size_t end = strlen(word); end > 0 && strchr(" \t\r\n", word[end - 1]); end--)
        word[end - 1] = '\0';
    request->parts |= survey_part(word);
    return survey_part(word) ||
           error_set(error, "--only is \"%.60s\"; it takes any of " SURVEY_PARTS, name);
}

static bool take_list(struct request *request, const char *list,
                      bool (*take)(struct request *request, const char *name, struct error *error),
                      struct error *error)
{
    char *copy = strdup(list);
    bool is_good = true;
    for (char *rest = copy; is_good && rest;)
        is_good = take(request, strsep(&rest, ","), error);
    free(copy);
    return is_good;
}

static bool take_option(struct request *request, const struct command_option *option,
                        struct error *error)
{
    struct word_list *list =
        option->id < PLACEMENT_OPTION_IDS ? &request->placement : &request->own;
    word_list_add(list, "%s%s", strlen(option->name) > 2 ? "--" : "-", option->name);
    if (option->value)
        word_list_add(list, "%s", optarg);
    request->values[option->id] = optarg;
    return (option->id != OPTION_PEER || take_list(request, optarg, take_peer, error)) &&
           (option->id != OPTION_ONLY || take_list(request, optarg, take_part, error));
}

static bool parse(struct request *request, int count, char **arguments, struct error *error)
{
    const struct command_option *option;
    do {
        if (!options_next(&survey_syntax, count, arguments, &option, error) ||
            (option && !take_option(request, option, error)))
            return false;
    } while (option);
    if (request->values[OPTION_HELP])
        return true;

    const char *directory = request->values[OPTION_OUT], *ranks = request->values[OPTION_RANKS];
    if (optind < count)
        return error_set(error, "bench takes no argument, but got \"%.100s\"", arguments[optind]);
    if (!directory || !*directory)
        return error_set(error, "bench needs a directory for its results: sinew bench --out DIR");
    if (ranks && !pmi_parse_integer(ranks, 2, CREW_MAX_MEMBERS, &(int){0}))
        return error_set(error, "-n is \"%.60s\"; bench takes a number of ranks from 2 to %d",
                         ranks, CREW_MAX_MEMBERS);
    const char *slash = directory[strlen(directory) - 1] == '/' ? "" : "/";
    snprintf(request->page_path, PATH_MAX, "%s%sreport.html", directory, slash);
    return snprintf(request->result_path, PATH_MAX, "%s%sresult.json", directory, slash) <
               PATH_MAX ||
           error_set(error, "the name given to --out is too long");
}

static bool prepare_directory(const struct request *request, struct error *error)
{
    char path[PATH_MAX];
    memcpy(path, request->result_path, sizeof path);
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        struct stat status;
        *slash = '\0';
        if (stat(path, &status) == 0 && !S_ISDIR(status.st_mode))
            return error_set(error, "%.300s is not a directory", path);
        if (mkdir(path, ACCESSPERMS) != 0 && errno != EEXIST)
            return error_set_errno(error, "cannot make the directory %.300s", path);
    }
    bool force = request->values[OPTION_FORCE];
    return document_may_write(request->result_path, force, error) &&
           document_may_write(request->page_path, force, error);
}

/* With no launcher, this becomes one. */
static int start_crew(const struct request *request)
{
    char self[PATH_MAX];
    struct error error;
    if (!realpath("/proc/self/exe", self))
        return complain(EXIT_FAILURE, "cannot find this program: %s", strerror(errno));
    if (!prepare_directory(request, &error))
        return complain(EXIT_FAILURE, "%s", error.text);
    struct word_list command = {0};
    word_list_add(&command, "%s", self);
    word_list_add(&command, "run");
    word_list_add(&command, "--own-mpi");
    word_list_add(&command, "-n2");
    for (size_t i = 0; i < request->placement.count; i++)
        word_list_add(&command, "%s", request->placement.words[i]);
    word_list_add(&command, "--");
    word_list_add(&command, "%s", self);
    word_list_add(&command, "bench");
    for (size_t i = 0; i < request->own.count; i++)
        word_list_add(&command, "%s", request->own.words[i]);
    int status = become_program(command.words, &error);
    word_list_free(&command);
    return complain(status, "%s", error.text);
}

/* The summary comes first, so that a full disk does not lose everything. */
static bool publish(const struct request *request, json_t *result, struct error *error)
{
    bool force = request->values[OPTION_FORCE];
    report_summarize(result, stdout);
    json_t *results = json_pack("[{ss sO}]", "file", "result.json", "result", result);
    bool is_written = document_write_json(request->result_path, force, result, error) &&
                      report_write(request->page_path, force, results, error);
    json_decref(results);
    if (is_written)
        printf("\nWrote %s and %s\n", request->result_path, request->page_path);
    return is_written;
}

static int lead(struct crew *crew, const struct request *request, const struct survey_plan *plan,
                json_t *measured)
{
    json_t *result = document_create(RESULT_FORMAT, RESULT_VERSION);
    json_object_set(result, "measured", measured);
    uint64_t began_ns = clock_now_ns();
    enum survey_outcome outcome = survey_run(crew, plan, result);
    trial_dismiss(crew);
    json_object_set_new(measured, "quick", json_boolean(plan->is_quick));
    json_object_set_new(measured, "seconds",
                        json_real((double)(clock_now_ns() - began_ns) / SECOND_NS));
    struct error error;
    int status = outcome == SURVEY_COMPLETE ? EXIT_SUCCESS : EXIT_FAILURE;
    if (outcome != SURVEY_FAILED && !publish(request, result, &error))
        status = complain(EXIT_FAILURE, "%s", error.text);
    json_decref(result);
    fflush(stdout);
    return status;
}

/* Collective. Everything that can be refused is refused here, before any measuring. */
static bool prepare(struct crew *crew, const struct request *request, struct library *libraries,
                    int *library_count, struct error *error)
{
    if (!crew_form(crew, error))
        return false;
    bool is_good = substitute_mpi(false, error);
    for (int kind = 0; is_good && kind < LIBRARY_KINDS; kind++)
        if (request->has_library[kind])
            is_good = library_find(&libraries[(*library_count)++], kind, crew, error);
    is_good = is_good && (crew->launcher.rank > 0 || prepare_directory(request, error));
    return crew_agree(crew, is_good, error) &&
           (*library_count == 1 || crew_make_scratch(crew, error));
}

static int join_crew(struct crew *crew, const struct request *request, char **arguments)
{
    struct library libraries[LIBRARY_KINDS];
    struct survey_plan plan = {request->values[OPTION_QUICK], request->parts, libraries, 0};
    struct error error;
    int status = EXIT_FAILURE;
    if (request->placement.count > 0) {
        status = STATUS_USAGE;
        error_set(&error, "%s does not apply under a launcher, which places the ranks itself",
                  request->placement.words[0]);
    } else if (prepare(crew, request, libraries, &plan.library_count, &error)) {
        json_t *measured = surroundings_describe(crew, arguments);
        if (crew->launcher.rank > 0)
            trial_serve(crew, libraries);
        status = crew->launcher.rank > 0 ? EXIT_SUCCESS : lead(crew, request, &plan, measured);
        json_decref(measured);
        return status;
    }
    return crew->launcher.rank > 0 ? EXIT_SUCCESS : complain(status, "%s", error.text);
}

static int survey(struct request *request, int count, char **arguments)
{
    struct error error;
    if (!parse(request, count, arguments, &error))
        return complain(STATUS_USAGE, "%s", error.text);
    if (request->values[OPTION_HELP])
        return print_help();
    struct crew crew = {.janitor = -1};
    if (!launcher_open(&crew.launcher, &error))
        return complain(EXIT_FAILURE, "%s", error.text);
    if (crew.launcher.size == 1 && crew.launcher.fd < 0)
        return start_crew(request);
    int status = join_crew(&crew, request, arguments);
    crew_dissolve(&crew);
    return status;
}

static bool load_results(json_t *results, char **paths, const char *page, struct error *error)
{
    for (; *paths; paths++) {
        char inside[PATH_MAX];
        const char *path = result_locate(*paths, inside);
        if (document_is_same_file(path, page))
            return error_set(error, "%.300s is a result to compare; name another file with -o",
                             page);
        json_t *result = result_load(path, error);
        if (!result)
            return false;
        json_array_append_new(
            results, json_pack("{so so}", "file", document_string(*paths), "result", result));
    }
    return true;
}

static int compare(int count, char **arguments)
{
    const char *values[OPTION_IDS] = {0};
    struct error error;
    if (!options_parse(&report_syntax, count, arguments, values, &error))
        return complain(STATUS_USAGE, "%s", error.text);
    if (values[OPTION_HELP])
        return print_help();
    const char *page = values[OPTION_OUT];
    if (optind == count || count - optind > MAX_COMPARED || !page)
        return complain(STATUS_USAGE,
                        "a report takes 1 to %d results and a file to write: "
                        "sinew bench report A.json B.json -o FILE",
                        MAX_COMPARED);
    json_t *results = json_array();
    bool is_written = load_results(results, arguments + optind, page, &error) &&
                      report_write(page, values[OPTION_FORCE], results, &error);
    json_decref(results);
    if (!is_written)
        return complain(EXIT_FAILURE, "%s", error.text);
    printf("Wrote %s\n", page);
    return EXIT_SUCCESS;
}

int command_bench(int count, char **arguments)
{
    if (count > 1 && strcmp(arguments[1], "report") == 0)
        return compare(count - 1, arguments + 1);
    struct request request = {.has_library[LIBRARY_SINEW] = true};
    int status = survey(&request, count, arguments);
    word_list_free(&request.placement);
    word_list_free(&request.own);
    return status;
}
