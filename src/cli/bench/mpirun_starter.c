/* Starts Open MPI's ranks, which only its own mpirun can do. Member 0 runs that, with a stand-in
 * for ssh: each command meant for another host goes as news to that host's leader, who runs it. So
 * Open MPI gets the crew's places with no login and no help from a scheduler. */
#include "cli/bench/starter.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    /* Less than the news hold, so that a read takes every line, and each whole. */
    PIPE_BYTES = 32 * KIB
};

/* It is called as `ssh HOST COMMAND...`. */
static const char agent_script[] = "#!/bin/sh\nprintf '%s\\n' \"$*\" >\"${0%/*}/requests\"\n";

/* Its arguments are a case, its seconds and bytes, and then each rank's CPUs and program. */
static const char rank_script[] =
    "c=$1 s=$2 b=$3; shift $((3 + 2 * OMPI_COMM_WORLD_RANK)); exec taskset -c $1 \"$2\" $c $s $b";

/* Names need not resolve or differ, so a host goes by its address as the first host sees it. */
static bool name_host(const struct crew *crew, int member, char name[INET6_ADDRSTRLEN],
                      struct error *error)
{
    struct network_route routes[NETWORK_MAX_ROUTES];
    if (crew->host_of[member] == 0)
        snprintf(name, INET6_ADDRSTRLEN, "localhost");
    else if (network_choose_routes(&crew->members[0].host, &crew->members[member].host, routes,
                                   error))
        network_address_text(&routes[0].remote.address, name);
    else
        return false;
    return true;
}

static bool add_hosts(const struct trial *trial, struct word_list *command, struct error *error)
{
    char list[CREW_MAX_HOSTS * (INET6_ADDRSTRLEN + sizeof ":1024,")], *end = list;
    for (int rank = 0, count; rank < trial->size; rank += count) {
        char name[INET6_ADDRSTRLEN];
        if (!name_host(trial->crew, trial->members[rank], name, error))
            return false;
        count = trial_count_neighbours(trial, rank);
        end += sprintf(end, "%s%s:%d", rank ? "," : "", name, count);
    }
    word_list_add(command, "--host");
    word_list_add(command, "%s", list);
    return true;
}

static bool add_agent(struct trial *trial, struct word_list *command, struct error *error)
{
    const char *scratch = crew_own_host(trial->crew)->scratch;
    char agent[PATH_MAX], requests[PATH_MAX];
    snprintf(agent, sizeof agent, "%s/agent", scratch);
    snprintf(requests, sizeof requests, "%s/requests", scratch);
    int script = open(agent, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, S_IRWXU);
    if (script < 0 || (dprintf(script, "%s", agent_script) < 0) + (close(script) != 0))
        return error_set_errno(error, "cannot write %.300s", agent);
    if (mkfifo(requests, S_IRUSR | S_IWUSR) == 0 || errno == EEXIST)
        trial->requests = open(requests, O_RDWR | O_CLOEXEC);
    if (trial->requests < 0 || fcntl(trial->requests, F_SETPIPE_SZ, PIPE_BYTES) < 0)
        return error_set_errno(error, "cannot make %.300s", requests);
    word_list_add(command, "--mca");
    word_list_add(command, "plm_rsh_agent");
    word_list_add(command, "%s", agent);
    return true;
}

static void add_ranks(const struct trial *trial, struct word_list *command)
{
    word_list_add(command, "-n");
    word_list_add(command, "%d", trial->size);
    word_list_add(command, "/bin/sh");
    word_list_add(command, "-c");
    word_list_add(command, "%s", rank_script);
    word_list_add(command, "sh");
    trial_add_arguments(trial, command);
    for (const int *member = trial->members; member < trial->members + trial->size; member++) {
        char *cpus = crew_list_cpus(trial->crew, *member);
        word_list_add(command, "%s", cpus);
        free(cpus);
        library_add_program(trial->library, trial->order->program, trial->crew->host_of[*member],
                            command);
    }
}

static void prepare(const void *argument)
{
    const struct trial *trial = argument;
    library_set_environment(trial->library, trial->order->program);
}

static bool start(struct trial *trial, struct error *error)
{
    /* clang-format off */
    static const char *const options[] = {
        "--allow-run-as-root", "--bind-to", "none", "--map-by", "slot", "--wdir", "/",
        "--mca", "plm_rsh_no_tree_spawn", "1",
        "--mca", "rtc", "^hwloc", /* Its shared topology crashes daemons that share a machine. */
    };
    /* clang-format on */
    if (trial->rank != 0)
        return true;
    struct word_list command = {0};
    word_list_add(&command, "%s", trial->library->mpirun);
    for (size_t i = 0; i < COUNT_OF(options); i++)
        word_list_add(&command, "%s", options[i]);
    if (add_hosts(trial, &command, error) && add_agent(trial, &command, error)) {
        add_ranks(trial, &command);
        trial->has_child = child_start(&trial->child, command.words, prepare, trial, error);
    }
    word_list_free(&command);
    trial->awaits_child = trial->has_child;
    return trial->has_child;
}

static bool read_requests(struct trial *trial, struct error *error)
{
    ssize_t length = read(trial->requests, trial->news, sizeof trial->news - 1);
    if (length < 0)
        return error_set_errno(error, "cannot hear from Open MPI's launcher");
    trial->news[length] = '\0';
    trial->has_urgent_news = true;
    return true;
}

static bool take_news(struct trial *trial, int member, char *line, struct error *error)
{
    (void)member;
    char name[INET6_ADDRSTRLEN];
    if (trial->rank < 0 || !crew_is_leader(trial->crew) || trial->has_child)
        return true;
    if (!name_host(trial->crew, trial->crew->launcher.rank, name, error))
        return false;
    if (strcmp(strsep(&line, " "), name) != 0 || !line)
        return true;
    trial->has_child =
        child_start(&trial->child, (char *[]){"/bin/sh", "-c", line, NULL}, prepare, trial, error);
    return trial->has_child;
}

static void finish(struct trial *trial)
{
    (void)trial;
}

const struct starter mpirun_starter = {start, read_requests, take_news, finish};
