/* Builds the commands that start an agent and the trial job. */
#include "cli/doctor/launching.h"

#include "cli/bench/child.h"
#include "cli/doctor/agent.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

enum {
    TRIAL_SECONDS = 20,
    DOUBTFUL_TRIAL_SECONDS = 6,
    HOSTS_PER_TRIAL_SECOND = 16,
    MOST_HOSTS_SHOWN = 4,
};

#define INSTALL_LAUNCHER "sudo apt install mpich"

static bool uses_srun(const struct launching *launching)
{
    return !launching->is_local && strcmp(handover_name(&launching->handover), "srun") == 0;
}

/* Hydra runs its proxy by the path that it has here. */
static void find_daemon(struct launching *launching)
{
    const char *path = launching->handover.path;
    const char *name = handover_name(&launching->handover);
    struct phrase proxy = phrase("%.*shydra_pmi_proxy", (int)(name - path), path);
    if (strstr(name, "hydra") && access(proxy.text, X_OK) == 0)
        launching->daemon = proxy;
}

static void refuse(json_t *whole, const struct error *error)
{
    bool is_allocation = strstr(error->text, "not among");
    bool is_missing = strstr(error->text, "on PATH");
    chart_add_finding(whole, (struct finding){STOPS_JOBS, "launchers", error->text, NULL,
                                              is_missing      ? "Install a launcher on every host:"
                                              : is_allocation ? "Name only the allocation's hosts:"
                                                              : "Let Sinew choose the launcher:",
                                              is_missing      ? INSTALL_LAUNCHER
                                              : is_allocation ? "scontrol show hostnames"
                                                              : "unset SINEW_LAUNCHER"});
}

void launching_open(struct launching *launching, json_t *whole)
{
    struct settings settings;
    struct error error;
    bool is_loaded = settings_load(&settings, &error); /* If not, the agents report that. */
    const char *wanted = launching->launcher;
    if (!wanted && is_loaded && *settings.launcher)
        wanted = settings.launcher;
    struct plan plan = {.hosts = *launching->hosts};
    bool is_prepared =
        handover_prepare(&launching->handover, &plan, wanted, launching->ssh, false, &error);
    launching->is_local = plan_is_local(&plan) || (wanted && strcasecmp(wanted, "fork") == 0);
    if (is_prepared && launching->is_local) {
        chart_add_fact(whole, "Launcher",
                       phrase("Sinew's own; for other hosts, %s", launching->handover.path).text);
    } else if (launching->is_local) {
        chart_add_fact(whole, "Launcher", "Sinew's own; none for other hosts");
    } else if (is_prepared) {
        chart_add_fact(whole, "Launcher",
                       phrase("%s%s%s", launching->handover.path,
                              uses_srun(launching) ? "" : ", by ",
                              uses_srun(launching) ? "" : launching->handover.ssh)
                           .text);
        find_daemon(launching);
    } else if (is_loaded) {
        refuse(whole, &error);
    }
}

void launching_close(struct launching *launching)
{
    handover_free(&launching->handover);
}

void launching_command_agent(const struct launching *launching, int host, struct word_list *command)
{
    const struct host *target = &launching->hosts->hosts[host];
    const struct word_list *nodes = &launching->handover.node_names;
    struct phrase program = phrase("%s/bin/sinew", launching->tree);
    struct error unused;
    if (uses_srun(launching)) {
        word_list_add(command, "%s", launching->handover.path);
        word_list_split(command, "--nodes=1 --ntasks=1 --overlap --mpi=none --chdir=/ --unbuffered "
                                 "--job-name=sinew-doctor");
        word_list_add(command, "--nodelist=%s",
                      (size_t)host < nodes->count ? nodes->words[host] : target->name);
    } else if (!target->is_here && !launching->is_local) {
        struct word_list agent = {0};
        handover_describe_login(&launching->handover, &agent);
        if (!login_begin_command(command, agent.words[0], target->user, target->name, &unused))
            word_list_add(command, "%s", launching->handover.ssh);
        word_list_free(&agent);
        program = phrase_quoted(program.text);
    }
    word_list_extend(command, (char *[]){program.text, AGENT_COMMAND, NULL});
}

/* The hosts may be too many for one argument. */
static void add_hosts(const struct launching *launching, struct word_list *command)
{
    for (int i = 0; i < launching->hosts->count; i++) {
        const struct host *host = &launching->hosts->hosts[i];
        word_list_add(command, "-H");
        word_list_add(command, "%s%s%s:%d", host->user ? host->user : "", host->user ? "@" : "",
                      host->name, launching->hosts->count == 1 ? 2 : 1);
    }
}

static void leave_out_profile(const void *unused)
{
    (void)unused;
    unsetenv("SINEW_PROFILE"); /* It would write a file. */
    unsetenv("SINEW_STATS");
}

static void report_failure(const struct launching *launching, json_t *whole,
                           const struct error *error, const struct word_list *command)
{
    struct phrase line = {""};
    for (size_t i = 0; launching->hosts->count <= MOST_HOSTS_SHOWN && i < command->count; i++)
        phrase_join(&line, " ", phrase_quoted(command->words[i]).text);
    if (!*line.text)
        line = phrase("sinew run -H HOST,... %s",
                      phrase_quoted(command->words[command->count - 1]).text);
    chart_add_finding(
        whole, (struct finding){
                   STOPS_JOBS, "jobs", phrase("a trial job failed with %s", error->text).text, NULL,
                   "No check explains that. Run it yourself, to see all that it says:", line.text});
}

bool launching_try(const struct launching *launching, json_t *whole, bool in_doubt)
{
    struct word_list command = {0};
    struct phrase trial = phrase("%s/lib/sinew/trial", launching->tree);
    word_list_add(&command, "%s/bin/sinew", launching->tree);
    word_list_split(&command, "run --stdin none --timeout");
    word_list_add(&command, "%d",
                  (launching->may_stall ? DOUBTFUL_TRIAL_SECONDS : TRIAL_SECONDS) +
                      launching->hosts->count / HOSTS_PER_TRIAL_SECOND);
    if (launching->launcher)
        word_list_extend(&command, (char *[]){"--launcher", (char *)launching->launcher, NULL});
    if (launching->ssh)
        word_list_extend(&command, (char *[]){"--launcher-exec", (char *)launching->ssh, NULL});
    add_hosts(launching, &command);
    word_list_add(&command, "%s", trial.text);

    struct child_output output;
    struct error error;
    bool has_run = child_run(command.words, leave_out_profile, NULL, &output, &error);
    child_output_free(&output);
    chart_add_fact(whole, "Trial job",
                   has_run    ? "ran, with the right results"
                   : in_doubt ? phrase("failed with %s", error.text).text
                              : "failed");
    if (!has_run && !in_doubt)
        report_failure(launching, whole, &error, &command);
    word_list_free(&command);
    return has_run;
}

void launching_check_daemon(json_t *chart)
{
    const char *daemon = getenv(DAEMON_VARIABLE);
    if (daemon && *daemon && access(daemon, X_OK) != 0)
        chart_add_finding(chart,
                          (struct finding){STOPS_JOBS, "launchers",
                                           phrase("it lacks the launcher's %s", daemon).text, NULL,
                                           "Install the same launcher there:", INSTALL_LAUNCHER});
}
