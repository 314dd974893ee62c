/* sinew doctor: has an agent examine each host and the network between them, and then tries a job,
 * which has the last word on whether jobs can run. */
#include "base/clock.h"
#include "boot/release.h"
#include "cli/allocation.h"
#include "cli/commands.h"
#include "cli/doctor/admission.h"
#include "cli/doctor/agent.h"
#include "cli/doctor/launching.h"
#include "cli/doctor/pairs.h"
#include "cli/doctor/report.h"
#include "cli/document.h"
#include "cli/options.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

enum option_id {
    OPTION_HOSTS,
    OPTION_HOSTFILE,
    OPTION_LAUNCHER,
    OPTION_SSH,
    OPTION_ALL,
    OPTION_HELP,
    OPTION_IDS
};

static const struct command_option options[] = {
    {"H", OPTION_HOSTS, "HOST,...", "Check these hosts, and every pair of them"},
    {"host", OPTION_HOSTS, "HOST,...", "The same"},
    {"hosts", OPTION_HOSTS, "HOST,...", "The same"},
    {"hostfile", OPTION_HOSTFILE, "FILE", "The same, for the hosts of a file"},
    {"machinefile", OPTION_HOSTFILE, "FILE", "The same"},
    {"f", OPTION_HOSTFILE, "FILE", "The same"},
    {"launcher", OPTION_LAUNCHER, "NAME", "As for `sinew run`"},
    {"launcher-exec", OPTION_SSH, "COMMAND", "Log in with this instead of ssh"},
    {"all", OPTION_ALL, NULL, "List every finding, however many are alike"},
    {"help", OPTION_HELP, NULL, "Print this help"},
    {"h", OPTION_HELP, NULL, "The same"},
    {0},
};

static const struct command_syntax syntax = {
    "doctor",
    options,
    .usage = "sinew doctor [-H HOST,... | --hostfile FILE] [OPTION...]",
    .about = "Checks this host, or the hosts of a batch allocation, or those that are named. Each\n"
             "finding comes with its cost and its cure. It changes nothing, and its status is 0\n"
             "if jobs can run.",
};

static const uint64_t login_patience_ns = 10 * SECOND_NS;
static const uint64_t agent_patience_ns = 15 * SECOND_NS;
static const uint64_t patience_per_host_ns = 100 * MILLISECOND_NS;

struct doctor {
    struct host_list hosts;
    char tree[PATH_MAX];
    struct launching launching;
    struct visit *visits; /* These four are by host. */
    json_t **charts;
    struct calling_card *cards;
    struct reach *reaches;
    json_t *whole;
};

/* Asks every agent that is left, and makes a finding of each that fails. */
static void ask(struct doctor *doctor, const char *question, uint64_t patience_ns)
{
    int count = doctor->hosts.count;
    bool *was_open = allocate((size_t)count, sizeof *was_open);
    for (int i = 0; i < count; i++)
        was_open[i] = visit_is_open(&doctor->visits[i]) || !question;
    visits_ask(doctor->visits, count, question,
               patience_ns + (uint64_t)count * patience_per_host_ns);
    for (int i = 0; i < count; i++) {
        if (was_open[i] && !doctor->visits[i].answer) {
            admission_diagnose(doctor->charts[i], &doctor->visits[i], doctor->tree, question);
            doctor->cards[i] = (struct calling_card){0};
        }
    }
    free(was_open);
}

static void dismiss_for_release(struct doctor *doctor, int host, const char *release)
{
    admission_refuse_release(doctor->charts[host], release, doctor->tree);
    visit_hang_up(&doctor->visits[host]);
    doctor->cards[host] = (struct calling_card){0};
}

static void greet_agents(struct doctor *doctor)
{
    for (int i = 0; i < doctor->hosts.count; i++) {
        struct word_list command = {0};
        launching_command_agent(&doctor->launching, i, &command);
        visit_start(&doctor->visits[i], command.words);
        word_list_free(&command);
    }
    ask(doctor, NULL, login_patience_ns);
    for (int i = 0; i < doctor->hosts.count; i++) {
        const char *release = doctor->visits[i].answer;
        if (release && strcmp(release, release_name) != 0)
            dismiss_for_release(doctor, i, release);
    }
}

/* As a launcher would pass them on. */
static char *list_settings(const struct doctor *doctor)
{
    json_t *list = json_array();
    json_array_append_new(
        list, document_string(phrase(DAEMON_VARIABLE "=%s", doctor->launching.daemon.text).text));
    for (char **variable = environ; *variable; variable++)
        if (strncmp(*variable, "SINEW_", strlen("SINEW_")) == 0 ||
            strncmp(*variable, "FI_", strlen("FI_")) == 0)
            json_array_append_new(list, document_string(*variable));
    char *text = json_dumps(list, JSON_COMPACT);
    json_decref(list);
    return text;
}

static void examine_hosts(struct doctor *doctor)
{
    char *settings = list_settings(doctor);
    ask(doctor, settings ? settings : "[]", agent_patience_ns);
    free(settings);
    for (int i = 0; i < doctor->hosts.count; i++) {
        struct calling_card *card = &doctor->cards[i];
        if (!doctor->visits[i].answer)
            continue;
        json_t *answer = json_loads(doctor->visits[i].answer, 0, NULL);
        if (!agent_decode(card, sizeof *card, json_string_value(json_object_get(answer, "card"))) ||
            !chart_merge(doctor->charts[i], answer))
            dismiss_for_release(doctor, i, "of another build");
        else if (card->ports[0] == 0)
            visit_hang_up(&doctor->visits[i]);
        json_decref(answer);
    }
}

static void examine_pairs(struct doctor *doctor)
{
    size_t count = (size_t)doctor->hosts.count;
    char *cards = agent_encode(doctor->cards, count * sizeof *doctor->cards);
    ask(doctor, cards, agent_patience_ns);
    free(cards);
    ask(doctor, "", agent_patience_ns);
    for (size_t i = 0; i < count; i++) {
        const char *answer = doctor->visits[i].answer;
        if (answer &&
            !agent_decode(doctor->reaches + i * count, count * sizeof(struct reach), answer))
            dismiss_for_release(doctor, (int)i, "of another build");
    }
    doctor->launching.may_stall = !pairs_diagnose(
        &(struct pairs){&doctor->hosts, doctor->cards, doctor->reaches, doctor->charts},
        doctor->whole);
}

static bool has_found(const struct doctor *doctor, enum severity severity)
{
    for (int i = 0; i < doctor->hosts.count; i++)
        if (chart_has(doctor->charts[i], severity))
            return true;
    return chart_has(doctor->whole, severity);
}

/* Each host takes two descriptors. */
static void allow_many_files(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

static bool diagnose(struct doctor *doctor, const char *const *given)
{
    size_t count = (size_t)doctor->hosts.count;
    doctor->visits = allocate(count, sizeof *doctor->visits);
    doctor->charts = allocate(count, sizeof(json_t *));
    doctor->cards = allocate(count, sizeof *doctor->cards);
    doctor->reaches = allocate(count * count, sizeof *doctor->reaches);
    doctor->whole = chart_new();
    for (size_t i = 0; i < count; i++)
        doctor->charts[i] = chart_new();

    signal(SIGCHLD, SIG_DFL);
    allow_many_files();
    doctor->launching = (struct launching){&doctor->hosts, doctor->tree, given[OPTION_LAUNCHER],
                                           .ssh = given[OPTION_SSH]};
    launching_open(&doctor->launching, doctor->whole);
    greet_agents(doctor);
    examine_hosts(doctor);
    examine_pairs(doctor);
    visits_end(doctor->visits, doctor->hosts.count);

    struct report report = {&doctor->hosts, doctor->charts, doctor->whole,
                            .shows_all = given[OPTION_ALL]};
    if (!has_found(doctor, STOPS_JOBS)) {
        report.can_run =
            launching_try(&doctor->launching, doctor->whole, has_found(doctor, MAY_STOP_JOBS));
        report.has_trial_failed = !report.can_run;
    }
    launching_close(&doctor->launching);
    report_print(&report);
    return report.can_run;
}

static void doctor_free(struct doctor *doctor)
{
    for (int i = 0; doctor->charts && i < doctor->hosts.count; i++)
        json_decref(doctor->charts[i]);
    json_decref(doctor->whole);
    free(doctor->visits);
    free((void *)doctor->charts);
    free(doctor->cards);
    free(doctor->reaches);
    host_list_free(&doctor->hosts);
}

static bool read_options(struct host_list *hosts, const char **given, int count, char **arguments,
                         struct error *error)
{
    for (const struct command_option *option;
         options_next(&syntax, count, arguments, &option, error);) {
        if (!option)
            return optind == count ||
                   error_set(error, "doctor takes no \"%.100s\"; name hosts with -H",
                             arguments[optind]);
        given[option->id] = optarg;
        if ((option->id == OPTION_HOSTS && !host_list_parse(hosts, optarg, error)) ||
            (option->id == OPTION_HOSTFILE && !host_list_read(hosts, optarg, error)))
            break;
    }
    return false;
}

static bool settle_hosts(struct host_list *hosts, bool are_named, struct error *error)
{
    if (!are_named && !allocation_read(hosts, error))
        return false;
    if (hosts->count > DOCTOR_MAX_HOSTS)
        return error_set(error, "doctor checks at most %d hosts at once, and these are %d",
                         DOCTOR_MAX_HOSTS, hosts->count);
    if (hosts->count > 0)
        return true;
    char name[HOST_NAME_MAX + 1] = "";
    struct error unfit;
    gethostname(name, sizeof name - 1);
    return are_named
               ? error_set(error, "the list of hosts is empty")
               : host_list_parse(hosts, host_check_name(name, &unfit) ? name : "localhost", error);
}

int command_doctor(int count, char **arguments)
{
    struct doctor doctor = {0};
    const char *given[OPTION_IDS] = {0};
    struct error error;
    int status = EXIT_SUCCESS;
    if (!read_options(&doctor.hosts, given, count, arguments, &error) ||
        !settle_hosts(&doctor.hosts, given[OPTION_HOSTS] || given[OPTION_HOSTFILE], &error))
        status = complain(STATUS_USAGE, "%s", error.text);
    else if (given[OPTION_HELP])
        options_print_help(&syntax);
    else if (!find_tree(doctor.tree, &error))
        status = complain(EXIT_FAILURE, "%s", error.text);
    else if (!diagnose(&doctor, given))
        status = EXIT_FAILURE;
    doctor_free(&doctor);
    return status;
}
