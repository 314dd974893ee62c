/* `sinew run`: turns a request into a plan, and launches that. */
#include "base/clock.h"
#include "boot/pmi.h"
#include "cli/allocation.h"
#include "cli/commands.h"
#include "cli/document.h"
#include "cli/handover.h"
#include "cli/job.h"
#include "cli/launch.h"
#include "cli/request.h"
#include "cli/substitute.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

/* The ranks get an absolute path, since a program may change its directory before it starts. */
static bool ask_for_profile(const char *path, bool force, struct error *error)
{
    if (!document_may_write(path, force, error))
        return false;
    char directory[PATH_MAX] = "", absolute[2 * PATH_MAX];
    if (*path != '/' && !getcwd(directory, sizeof directory))
        return error_set_errno(error, "cannot find where the profile %.300s goes", path);
    snprintf(absolute, sizeof absolute, "%s%s%s", directory, *directory ? "/" : "", path);
    setenv("SINEW_PROFILE", absolute, true);
    setenv("SINEW_PROFILE_REPLACE", force ? "1" : "0", true);
    return true;
}

/* Tells one file at a path from the next, since a profile is written anew each time. */
static uint64_t identify_file(const char *path)
{
    struct stat status;
    return path && stat(path, &status) == 0 ? clock_ns_of(status.st_mtim) ^ status.st_ino : 0;
}

static int launch_for_profile(struct plan *plan, const char *path)
{
    pid_t launcher = getpid();
    uint64_t before = identify_file(path);
    int status = launch(plan, job_run); /* The job's keeper returns from it too. */
    if (path && status == 0 && getpid() == launcher && plan_host_of(plan, 0)->is_here &&
        identify_file(path) == before)
        complain(0, "no profile was recorded, since no rank started Sinew's MPI or OpenSHMEM");
    return status;
}

/* An option's value, or else its variable's; NULL if that is empty. `name` says which. */
static const char *choose(const char *value, const char *option, const char *variable,
                          const char **name)
{
    *name = value ? option : variable;
    if (value)
        return value;
    value = getenv(variable);
    return value && *value ? value : NULL;
}

static bool read_values(struct plan *plan, const char *const *values, struct error *error)
{
    const char *name;
    const char *limit = choose(values[OPTION_TIMEOUT], "--timeout", "MPIEXEC_TIMEOUT", &name);
    plan->time_limit_name = name;
    uint64_t limit_ns;
    if (limit && !pmi_parse_integer(limit, -1, INT32_MAX, &plan->time_limit_seconds)) {
        if (!settings_parse_time(limit, &limit_ns))
            return error_set(error, "%s is \"%.60s\"; it takes a number of seconds", name, limit);
        plan->time_limit_seconds = (int)MIN(ROUND_UP(limit_ns, SECOND_NS) / SECOND_NS, INT32_MAX);
    }
    const char *universe =
        choose(values[OPTION_UNIVERSE_SIZE], "--usize", "MPIEXEC_UNIVERSE_SIZE", &name);
    if (universe && !pmi_parse_integer(universe, 1, INT32_MAX, &plan->universe_size))
        return error_set(error, "%s is \"%.60s\"; it takes a number of processes", name, universe);
    const char *input = values[OPTION_INPUT];
    plan->has_input = !input || strcmp(input, "0") == 0;
    if (!plan->has_input && strcasecmp(input, "none") != 0)
        return error_set(error, "--stdin is \"%.60s\"; it takes 0 or none", input);
    if (values[OPTION_FORCE] && !values[OPTION_PROFILE])
        return error_set(error, "--force is only for --profile");
    plan->label = values[OPTION_LABEL];
    plan->reports_bindings = values[OPTION_REPORT_BINDINGS];
    char map[128];
    const char *cores = values[OPTION_CORES_PER_RANK];
    snprintf(map, sizeof map, "%.100s%s%.8s", values[OPTION_MAP_BY], cores ? ":PE=" : "",
             cores ? cores : "");
    return placement_parse(&plan->rules, values[OPTION_BIND_TO], map, error) &&
           (!values[OPTION_RANKFILE] ||
            rankfile_read(&plan->rankfile, values[OPTION_RANKFILE], error));
}

/* A program's own variables come last, and so count. Settings are the launcher's too. */
static void share_variables(struct plan *plan)
{
    for (int i = 0; i < plan->program_count; i++) {
        struct word_list all = {0};
        word_list_extend(&all, plan->variables.words);
        word_list_extend(&all, plan->programs[i].variables.words);
        word_list_free(&plan->programs[i].variables);
        plan->programs[i].variables = all;
    }
    for (size_t i = 0; i < plan->variables.count; i++) {
        const char *variable = plan->variables.words[i];
        char *name = allocate_text(variable, strcspn(variable, "="));
        if (strncmp(name, "SINEW_", strlen("SINEW_")) == 0)
            setenv(name, variable + strlen(name) + 1, true);
        free(name);
    }
}

static bool seat_ranks(struct plan *plan, const struct request *request, bool stays_here,
                       struct error *error)
{
    struct host_list *hosts = &plan->offered;
    if (hosts->count == 0 && !stays_here && !allocation_read(hosts, error))
        return false;
    if (hosts->count == 0) {
        char own[HOST_NAME_MAX + 1] = "";
        gethostname(own, sizeof own - 1);
        struct host here = {.name = host_check_name(own, error) ? own : "localhost", .slots = 1};
        host_list_add(hosts, &here, error);
    }
    int ranks_per_host = request->ranks_per_host;
    return (ranks_per_host > 0 || placement_count_ranks(&plan->rules, &ranks_per_host, error)) &&
           plan_seat_ranks(plan, ranks_per_host, error) &&
           (!stays_here || plan->size <= MAX_RANKS ||
            error_set(error, "the job has more ranks than the limit of %d for one host",
                      MAX_RANKS));
}

static void notice_ignored(const struct word_list *ignored)
{
    if (ignored->count == 0)
        return;
    fputs("sinew: ignoring what tunes another library: ", stderr);
    for (size_t i = 0; i < ignored->count; i++)
        fprintf(stderr, "%s%s", ignored->words[i], i + 1 < ignored->count ? ", " : "\n");
}

static void print_seats(const struct plan *plan, FILE *out)
{
    for (int rank = 0; rank < plan->size; rank++)
        fprintf(out, "%d %s\n", rank, plan_host_of(plan, rank)->name);
}

static int run_here(struct plan *plan, const struct request *request)
{
    struct error error;
    bool is_placed = placement_plan(&plan->placement, &plan->rules, plan->size, &error);
    for (int rank = 0; is_placed && rank < plan->size; rank++)
        is_placed = placement_pin(&plan->placement, rank, plan->seats[rank].cores, &error);
    if (!is_placed)
        return complain(STATUS_USAGE, "%s", error.text);
    for (int rank = 0; plan->reports_bindings && rank < plan->size; rank++) {
        char name[32];
        snprintf(name, sizeof name, "rank %d", rank);
        placement_report(&plan->placement, rank, name, STDERR_FILENO);
    }
    return launch_for_profile(plan, request->values[OPTION_PROFILE]);
}

/* The other launcher itself runs with its own libraries. */
static int hand_over(struct plan *plan, const struct request *request, const char *launcher)
{
    struct handover handover;
    struct error error;
    plan->handover = &handover;
    int status = handover_prepare(&handover, plan, launcher, request->values[OPTION_SSH],
                                  request->limits_environment, &error) &&
                         substitute_mpi(false, &error)
                     ? launch_for_profile(plan, request->values[OPTION_PROFILE])
                     : complain(EXIT_FAILURE, "%s", error.text);
    handover_free(&handover);
    plan->handover = NULL;
    return status;
}

static int run_request(struct plan *plan, const struct request *request)
{
    const char *const *values = request->values;
    struct error error;
    if (!read_values(plan, values, &error))
        return complain(STATUS_USAGE, "%s", error.text);
    if (plan->program_count == 0)
        return complain(STATUS_USAGE, "no program to run: sinew run -n N PROGRAM [ARGUMENT...]");
    share_variables(plan);
    const char *launcher =
        choose(values[OPTION_LAUNCHER], "--launcher", "SINEW_LAUNCHER", &(const char *){0});
    bool stays_here = launcher && strcasecmp(launcher, "fork") == 0;
    if (!seat_ranks(plan, request, stays_here, &error))
        return complain(STATUS_USAGE, "%s", error.text);
    notice_ignored(&request->ignored);
    if (values[OPTION_DRY_RUN] || values[OPTION_DISPLAY_MAP])
        print_seats(plan, values[OPTION_DRY_RUN] ? stdout : stderr);
    if (values[OPTION_DRY_RUN])
        return EXIT_SUCCESS;

    if ((values[OPTION_PROFILE] &&
         !ask_for_profile(values[OPTION_PROFILE], values[OPTION_FORCE], &error)) ||
        !substitute_mpi(!values[OPTION_OWN_MPI], &error))
        return complain(EXIT_FAILURE, "%s", error.text);
    return stays_here || plan_is_local(plan) ? run_here(plan, request)
                                             : hand_over(plan, request, launcher);
}

int command_run(int count, char **arguments)
{
    struct request request;
    struct plan plan = {0};
    struct error error;
    int status = EXIT_SUCCESS;
    if (!request_parse(&request, &plan, count, arguments, &error))
        status = complain(STATUS_USAGE, "%s", error.text);
    else if (request.values[OPTION_HELP])
        flags_print_help();
    else if (request.values[OPTION_VERSION])
        status = command_version(count, arguments);
    else
        status = run_request(&plan, &request);
    plan_free(&plan);
    request_free(&request);
    return status;
}

/* A process with no launcher starts this one, with its PMI socket as the input. */
int command_adopt(int count, char **arguments)
{
    (void)arguments;
    int type;
    if (count > 1 ||
        getsockopt(STDIN_FILENO, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type}) != 0)
        return complain(STATUS_USAGE, "adopt is only for the library to start");
    closefrom(STDERR_FILENO + 1); /* Jobs that it spawns must not keep that process's files open. */
    struct plan plan = {.adopted_socket = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1),
                        .size = 1};
    close(STDIN_FILENO);
    return launch(&plan, job_run);
}
