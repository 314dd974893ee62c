/* The curve comes first, and then sizes the other measurements to suit the link. Each measurement
 * is made with every library in turn, so that they meet the same conditions. */
#include "cli/bench/survey.h"

#include "base/clock.h"
#include "cli/bench/findings.h"
#include "cli/bench/result.h"
#include "cli/bench/trial.h"
#include "cli/commands.h"

#include <string.h>
#include <strings.h>

extern const char standards_json[];

enum {
    LARGEST_BYTES = 16 * MIB,
    LARGEST_OVERLAP_BYTES = 8 * MIB,
    LARGEST_COLLECTIVE_BYTES = 256 * KIB,
    LEAST_LARGE_BYTES = 16 * KIB,
    FEW_HOSTS = 8,
};

/* A trial's time limit is far beyond what it needs, since it is only there to end a hang. */
static const double limit_base_seconds = 60;
static const double limit_seconds_per_rank = 1;
static const double limit_factor = 10;

/* For the first passes over the sizes, of all libraries together. */
static const double quick_curves_seconds = 9;

struct survey {
    struct crew *crew;
    const struct survey_plan *plan;
    json_t *result;
    json_t *libraries;
    int library; /* The one being measured. */
};

struct measurement {
    const char *part;
    const char *title;
    const char *program;
    const char *name; /* Of its case. NULL if it is no parallel program. */
    enum trial_scope scope;
    double quick_seconds, full_seconds;
    void (*adapt)(const struct survey *survey, struct trial_order *order);
    bool (*store)(const struct survey *survey, const struct child_output *output,
                  struct error *error);
};

static json_t *own_entry(const struct survey *survey)
{
    return json_array_get(survey->libraries, (size_t)survey->library);
}

static double transfer_seconds(json_t *entry, size_t bytes)
{
    struct measured_network network;
    struct error error;
    if (!result_network(entry, &network, &error))
        fatal("bench", "%s", error.text);
    return fit_seconds(&network.fit, (double)bytes);
}

/* The largest size that Sinew moves in that time. The peers get the same. */
static size_t size_within(const struct survey *survey, double seconds, size_t least, size_t most)
{
    while (most > least && transfer_seconds(json_array_get(survey->libraries, 0), most) > seconds)
        most /= 2;
    return most;
}

static void adapt_curve(const struct survey *survey, struct trial_order *order)
{
    if (survey->plan->is_quick)
        order->seconds = MIN(order->seconds, quick_curves_seconds / survey->plan->library_count);
}

/* The order's seconds come as the longest transfer, and leave as the work that equals it. */
static void adapt_overlap(const struct survey *survey, struct trial_order *order)
{
    order->bytes = size_within(survey, order->seconds, LEAST_LARGE_BYTES, LARGEST_OVERLAP_BYTES);
    order->seconds = transfer_seconds(own_entry(survey), order->bytes);
    json_object_set_new(own_entry(survey), "overlap_bytes", json_integer((json_int_t)order->bytes));
}

static void adapt_behind(const struct survey *survey, struct trial_order *order)
{
    order->bytes = size_within(survey, order->seconds / 2, LEAST_LARGE_BYTES, LARGEST_BYTES);
    json_object_set_new(own_entry(survey), "behind_bytes", json_integer((json_int_t)order->bytes));
}

static void adapt_busy(const struct survey *survey, struct trial_order *order)
{
    json_object_set_new(own_entry(survey), "busy_seconds", json_real(order->seconds));
}

static void adapt_collectives(const struct survey *survey, struct trial_order *order)
{
    int ranks = survey->crew->launcher.size;
    size_t most = LARGEST_COLLECTIVE_BYTES;
    while (most * (size_t)ranks > LARGEST_BYTES)
        most /= 2;
    double beyond_latency = order->seconds / ranks;
    double latency = transfer_seconds(json_array_get(survey->libraries, 0), 0);
    order->bytes = size_within(survey, latency + beyond_latency, KIB, most);
}

/* Each host meets every other in turn. */
static void adapt_pairs(const struct survey *survey, struct trial_order *order)
{
    int hosts = survey->crew->host_count;
    order->seconds *= (double)FEW_HOSTS / MAX(hosts, FEW_HOSTS);
}

static bool store_curve(const struct survey *survey, const struct child_output *output,
                        struct error *error)
{
    const char *name = survey->plan->libraries[survey->library].name;
    json_t *entry = own_entry(survey);
    json_object_set_new(entry, "version", findings_read_text(output->out, "library"));
    json_object_set_new(entry, "path", findings_read_text(output->err, "sinew: rank 0 paths:"));
    const char *version = json_string_value(json_object_get(entry, "version"));
    if (!version || !strstr(version, name))
        return error_set(error, "the program loaded %.100s instead; see LD_LIBRARY_PATH",
                         version ? version : "another library");
    return findings_add_curve(entry, output->out, error);
}

static bool store_collectives(const struct survey *survey, const struct child_output *output,
                              struct error *error)
{
    return findings_add_collectives(own_entry(survey), output->out, error);
}

static bool store_pairs(const struct survey *survey, const struct child_output *output,
                        struct error *error)
{
    return findings_add_pairs(survey->result, survey->crew->host_count, output->out, error);
}

static const struct measurement measurements[] = {
    {"curve", "latency and bandwidth", "mpi/link", "curve", SCOPE_PAIR, 4, 60, adapt_curve,
     store_curve},
    {"rate", "message rate", "mpi/point", "rate", SCOPE_PAIR, 0.1, 1, NULL, NULL},
    {"costs", "CPU costs", "mpi/link", "costs", SCOPE_PAIR, 0.05, 1, NULL, NULL},
    {"overlap", "overlap", "mpi/progress", "overlap", SCOPE_PAIR, 0.04, 0.5, adapt_overlap, NULL},
    {"behind", "a small message behind a large one", "mpi/urgent", "any-link", SCOPE_PAIR, 0.3, 3,
     adapt_behind, NULL},
    {"atomics", "atomics", "mpi/progress", "idle", SCOPE_PAIR, 0.05, 1, NULL, NULL},
    {"busy", "a busy target", "mpi/progress", "passive", SCOPE_PAIR, 0.1, 1, adapt_busy, NULL},
    {"collectives", "collectives", "mpi/group", "collectives", SCOPE_ALL, 0.015, 0.25,
     adapt_collectives, store_collectives},
    {"curve", "OpenSHMEM latency", "shmem/point", "latency", SCOPE_PAIR, 0.05, 1, NULL, NULL},
    {"rate", "OpenSHMEM rate", "shmem/point", "rate", SCOPE_PAIR, 0.1, 1, NULL, NULL},
    {"atomics", "OpenSHMEM atomics", "shmem/point", "fetch-add", SCOPE_PAIR, 0.05, 1, NULL, NULL},
    {"busy", "a busy OpenSHMEM target", "shmem/point", "busy", SCOPE_PAIR, 0.1, 1, NULL, NULL},
    {"pairs", "every pair of hosts", "mpi/group", "pairs", SCOPE_HOSTS, 0.01, 0.05, adapt_pairs,
     store_pairs},
    {"exports", "exported functions", "exports", NULL, SCOPE_PAIR, 0, 0, NULL, NULL},
};

static const struct measurement *const curve = &measurements[0];

unsigned survey_part(const char *name)
{
    unsigned bits = 0;
    for (size_t i = 0; i < COUNT_OF(measurements); i++)
        bits |= (unsigned)(strcasecmp(measurements[i].part, name) == 0) << i;
    return bits;
}

static bool is_planned(const struct survey *survey, const struct measurement *measurement,
                       int library)
{
    unsigned parts = survey->plan->parts;
    if (measurement != curve && parts && !(parts & 1U << (measurement - measurements)))
        return false;
    if (measurement->scope == SCOPE_HOSTS)
        return library == 0 && survey->crew->host_count > 2;
    return library_can_run(&survey->plan->libraries[library], measurement->program);
}

static bool run_trial(const struct survey *survey, const struct measurement *measurement,
                      struct error *error)
{
    struct trial_order order;
    memset(&order, 0, sizeof order);
    order.id = clock_now_ns();
    order.library = survey->library;
    order.scope = measurement->scope;
    snprintf(order.program, sizeof order.program, "%s", measurement->program);
    snprintf(order.name, sizeof order.name, "%s", measurement->name);
    order.seconds = survey->plan->is_quick ? measurement->quick_seconds : measurement->full_seconds;
    order.bytes = LARGEST_BYTES;
    order.limit_seconds = limit_base_seconds + limit_factor * order.seconds +
                          limit_seconds_per_rank * survey->crew->launcher.size;
    if (measurement->adapt)
        measurement->adapt(survey, &order);

    char source[sizeof order.program + sizeof order.name];
    snprintf(source, sizeof source, "%s %s", order.program, order.name);
    struct child_output output;
    bool is_measured = trial_run(survey->crew, survey->plan->libraries, &order, &output, error) &&
                       findings_add_figures(own_entry(survey), source, output.out, error) &&
                       (!measurement->store || measurement->store(survey, &output, error));
    child_output_free(&output);
    return is_measured;
}

static void prepare_exports(const void *library)
{
    library_set_environment(library, "exports");
}

static bool list_exports(const struct survey *survey, const char *program, struct error *error)
{
    const struct library *library = &survey->plan->libraries[survey->library];
    if (!library_build(library, program, error))
        return false;
    json_t *parts = json_loads(standards_json, 0, NULL), *part, *name;
    struct word_list command = {0};
    library_add_program(library, program, 0, &command);
    size_t index, place;
    json_array_foreach (parts, index, part)
        json_array_foreach (json_object_get(part, "names"), place, name)
            word_list_add(&command, "%s", json_string_value(name));
    struct child_output output;
    bool is_listed = child_run(command.words, prepare_exports, library, &output, error) &&
                     findings_add_exports(own_entry(survey), parts, output.out, error);
    child_output_free(&output);
    word_list_free(&command);
    json_decref(parts);
    return is_listed;
}

static bool measure(const struct survey *survey, const struct measurement *measurement)
{
    struct error error;
    if (measurement->name ? run_trial(survey, measurement, &error)
                          : list_exports(survey, measurement->program, &error))
        return true;
    complain(0, "%s failed at %s: %.430s", survey->plan->libraries[survey->library].name,
             measurement->title, error.text);
    json_array_append_new(json_object_get(own_entry(survey), "failures"),
                          json_pack("{ss so}", "measurement", measurement->title, "cause",
                                    document_string(error.text)));
    return false;
}

static json_t *describe_library(const struct library *library)
{
    struct word_list list = {0};
    json_t *settings = json_array();
    library_list_settings(library, library_can_run(library, "shmem/") ? "shmem/" : "mpi/", &list);
    for (size_t i = 0; i < list.count; i++)
        json_array_append_new(settings, json_string(list.words[i]));
    word_list_free(&list);
    return json_pack("{ss so* so s[]}", "name", library->name, "compiler",
                     *library->mpicc ? document_string(library->mpicc) : NULL, "settings", settings,
                     "failures");
}

static int count_steps(const struct survey *survey)
{
    int steps = 0;
    for (size_t i = 0; i < COUNT_OF(measurements); i++)
        for (int library = 0; library < survey->plan->library_count; library++)
            steps += is_planned(survey, &measurements[i], library);
    return steps;
}

enum survey_outcome survey_run(struct crew *crew, const struct survey_plan *plan, json_t *result)
{
    struct survey survey = {crew, plan, result, json_array(), 0};
    json_object_set_new(result, "libraries", survey.libraries);
    for (int library = 0; library < plan->library_count; library++)
        json_array_append_new(survey.libraries, describe_library(&plan->libraries[library]));

    enum survey_outcome outcome = SURVEY_COMPLETE;
    int step = 0, steps = count_steps(&survey);
    for (const struct measurement *each = curve; each < curve + COUNT_OF(measurements); each++) {
        for (survey.library = 0; survey.library < plan->library_count; survey.library++) {
            if (!is_planned(&survey, each, survey.library))
                continue;
            step++;
            if (each != curve && !json_object_get(own_entry(&survey), "curve"))
                continue;
            fprintf(stderr, "[%2d/%d] %s: %s\n", step, steps, plan->libraries[survey.library].name,
                    each->title);
            if (measure(&survey, each))
                continue;
            if (each == curve && survey.library == 0)
                return SURVEY_FAILED;
            if (each == curve || survey.library == 0)
                outcome = SURVEY_PARTIAL;
        }
    }
    return outcome;
}
