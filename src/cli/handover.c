/* Each launcher gets the hosts in a file in memory, and `sinew login` in place of ssh. It reaches
 * both through the keeper's /proc, by paths that have no blank and that leave nothing behind. */
#include "cli/handover.h"

#include "boot/escort.h"
#include "cli/allocation.h"
#include "cli/commands.h"
#include "cli/order.h"
#include "cli/process.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    PROC_PATH_BYTES = 48
};

struct invocation {
    const struct plan *plan;
    const struct handover *handover;
    FILE *hosts;
    char hosts_path[PROC_PATH_BYTES];
    char self_path[PROC_PATH_BYTES];
    struct word_list command;
    struct word_list environment;
};

struct launcher_kind {
    const char *name;
    void (*describe)(struct invocation *invocation);
};

/* What describes an outer job, and would mislead the launcher or the ranks. */
static const char *const outer_variables[] = {
    "PMI_*",
    "PMIX_RANK=*",
    "PMIX_NAMESPACE=*",
    "PMIX_SERVER_*",
    "PMIX_ID=*",
    "_SINEW_*",
    "HYDI_*",
    "MPI_LOCAL*",
    "MPIEXEC_TIMEOUT=*",
    "OMPI_COMM_WORLD_*",
    "OMPI_UNIVERSE_SIZE=*",
    "OMPI_MCA_orte_*",
    "OMPI_MCA_ess*",
    "PRTE_LAUNCHED=*",
    NULL,
};

/* What describes this host, or this login. */
static const char *const local_variables[] = {
    "HOSTNAME=*",
    "HOST=*",
    "PWD=*",
    "SSH_*",
    "XDG_RUNTIME_DIR=*",
    "XDG_SESSION_*",
    "KRB5CCNAME=*",
    "DBUS_SESSION_BUS_ADDRESS=*",
    "SLURMD_NODENAME=*",
    NULL,
};

/* What describes this user, whom a host's login may not be. */
static const char *const user_variables[] = {"HOME=*", "USER=*",  "LOGNAME=*",
                                             "MAIL=*", "SHELL=*", NULL};

/* What the ranks get whatever the user limits. */
static const char *const own_variables[] = {"SINEW_*",    "SHMEM_*",         "SMA_*",
                                            "LD_AUDIT=*", "VALGRIND_OPTS=*", NULL};

/* What would make a launcher place or bind ranks in its own way. */
static const char *const placing_variables[] = {
    "SLURM_NTASKS*",
    "SLURM_NPROCS=*",
    "SLURM_NNODES=*",
    "SLURM_DISTRIBUTION=*",
    "SLURM_CPU_BIND*",
    "SLURM_LABELIO=*",
    "HYDRA_BINDING=*",
    "HYDRA_MAPPING=*",
    "HYDRA_CONFIG_FILE=*",
    "HYDRA_IFACE=*",
    "HYDRA_HOST_FILE=*",
    "*_MCA_rmaps*",
    NULL,
};

/* What would make a launcher that is to use ssh turn to the batch system. */
static const char *const batch_variables[] = {
    "SLURM_JOBID=*",     "SLURM_JOB_ID=*", "SLURM_NODELIST=*", "PBS_JOBID=*",
    "PBS_ENVIRONMENT=*", "LSB_JOBID=*",    "PE_HOSTFILE=*",    NULL,
};

static bool is_among(const char *variable, const char *const *patterns)
{
    while (*patterns && fnmatch(*patterns, variable, 0) != 0)
        patterns++;
    return *patterns;
}

static void add_words(struct invocation *invocation, const char *line)
{
    word_list_split(&invocation->command, line);
}

/* The least number of ranks after which their hosts repeat. */
static int find_period(const struct plan *plan)
{
    int *border = allocate((size_t)plan->size, sizeof *border); /* As in Knuth-Morris-Pratt. */
    for (int rank = 1, length = 0; rank < plan->size; rank++) {
        while (length > 0 && plan->seats[rank].host != plan->seats[length].host)
            length = border[length - 1];
        length += plan->seats[rank].host == plan->seats[length].host;
        border[rank] = length;
    }
    int period = plan->size - border[plan->size - 1];
    free(border);
    return period;
}

/* Hydra logs in once for each line, and goes round the lines until every rank is placed. */
static void describe_for_hydra(struct invocation *invocation)
{
    const struct plan *plan = invocation->plan;
    for (int rank = 0, period = find_period(plan), run; rank < period; rank += run) {
        const struct host *host = plan_host_of(plan, rank);
        for (run = 1; rank + run < period && plan_host_of(plan, rank + run) == host;)
            run++;
        fprintf(invocation->hosts, "%s:%d\n", host->name, run);
    }
    /* `sinew login` replaces this address with one that each host can reach. */
    add_words(invocation, "-localhost 127.0.0.1 -rmk user -launcher rsh -wdir / -launcher-exec");
    word_list_extend(&invocation->command,
                     (char *[]){invocation->self_path, "-f", invocation->hosts_path, NULL});
    /* The escort brings the rest. With -genvlist or -genvall, Hydra 5 crashes at a spawn. */
    add_words(invocation, "-envlist " KEEPER_VARIABLE);
    word_list_add(&invocation->environment, "HYDRA_LAUNCHER_EXTRA_ARGS=login");
    struct port_range ports = invocation->handover->settings.ports;
    if (ports.first)
        word_list_add(&invocation->environment, "MPIEXEC_PORT_RANGE=%u:%u", ports.first,
                      ports.last);
}

/* Open MPI 4's launcher has the same flags, and reads the same parameters under older names. */
static void describe_for_prrte(struct invocation *invocation)
{
    const struct plan *plan = invocation->plan;
    struct word_list *environment = &invocation->environment;
    for (int rank = 0; rank < plan->size; rank++)
        fprintf(invocation->hosts, "%s\n", plan_host_of(plan, rank)->name);
    add_words(invocation, "--allow-run-as-root --map-by seq:oversubscribe --bind-to none --stdin "
                          "none --wdir / -x " KEEPER_VARIABLE " --hostfile");
    word_list_add(&invocation->command, "%s", invocation->hosts_path);
    word_list_add(environment, "PRTE_MCA_plm_ssh_agent=%s login", invocation->self_path);
    word_list_add(environment, "OMPI_MCA_plm_rsh_agent=%s login", invocation->self_path);
    word_list_split(environment,
                    "PRTE_MCA_plm_ssh_no_tree_spawn=1 PRTE_MCA_prte_keep_fqdn_hostnames=1 "
                    "OMPI_MCA_plm_rsh_no_tree_spawn=1 OMPI_MCA_orte_keep_fqdn_hostnames=1 "
                    "OMPI_MCA_rtc=^hwloc OMPI_MCA_odls_base_sigkill_timeout=0");
    struct port_range ports = invocation->handover->settings.ports;
    static const char *const names[] = {"PRTE_MCA_oob_tcp", "PRTE_MCA_prte", "OMPI_MCA_oob_tcp"};
    for (size_t i = 0; ports.first && i < COUNT_OF(names); i++)
        word_list_add(environment, "%s_dynamic_ipv4_ports=%u-%u", names[i], ports.first,
                      ports.last);
}

static void describe_for_srun(struct invocation *invocation)
{
    const struct plan *plan = invocation->plan;
    char **names = invocation->handover->node_names.words;
    for (int rank = 0; rank < plan->size; rank++)
        fprintf(invocation->hosts, "%s\n",
                names ? names[plan->seats[rank].host] : plan_host_of(plan, rank)->name);
    add_words(invocation, "--mpi=pmi2 --distribution=arbitrary --cpu-bind=none --input=none "
                          "--export=ALL --chdir=/ --kill-on-bad-exit=1 --wait=0");
    word_list_add(&invocation->command, "--nodes=%d", plan->hosts.count);
    word_list_add(&invocation->command, "--job-name=%s",
                  basename(plan->programs->arguments.words[0]));
    if (invocation->handover->overcommits)
        add_words(invocation, "--overcommit");
    word_list_add(&invocation->environment, "SLURM_HOSTFILE=%s", invocation->hosts_path);
    /* Or it would wait for the step of an interactive shell. Old versions lack the flag. */
    word_list_add(&invocation->environment, "SLURM_OVERLAP=1");
}

static const struct launcher_kind hydra = {"hydra", describe_for_hydra};
static const struct launcher_kind prrte = {"prrte", describe_for_prrte};
static const struct launcher_kind slurm = {"slurm", describe_for_srun};

/* In order of preference. */
static const struct {
    const char *program;
    const struct launcher_kind *kind;
} programs[] = {
    {"mpiexec.hydra", &hydra}, {"prterun", &prrte}, {"mpirun.openmpi", &prrte},
    {"orterun", &prrte},       {"srun", &slurm},
};

static bool find_on_path(const char *program, char path[PATH_MAX])
{
    const char *rest = getenv("PATH");
    for (size_t length; rest && *rest; rest += length + (rest[length] == ':')) {
        length = strcspn(rest, ":");
        snprintf(path, PATH_MAX, "%.*s/%s", (int)length, rest, program);
        if (*path == '/' && length > 0 && access(path, X_OK) == 0)
            return true;
    }
    return false;
}

static bool take_path(struct handover *handover, const char *path, struct error *error)
{
    char target[PATH_MAX];
    if (!realpath(path, target) || access(target, X_OK) != 0)
        return error_set_errno(error, "cannot run the launcher %.300s", path);
    const char *name = basename(target);
    handover->kind = strstr(name, "hydra") ? &hydra : strcmp(name, "srun") == 0 ? &slurm : &prrte;
    snprintf(handover->path, sizeof handover->path, "%s", path);
    return strcmp(name, "sinew") != 0 || error_set(error, "the launcher %.300s is Sinew's", path);
}

static bool find_launcher(struct handover *handover, const char *wanted, struct error *error)
{
    if (strchr(wanted, '/'))
        return take_path(handover, wanted, error);
    bool logs_in = strcasecmp(wanted, "ssh") == 0 || strcasecmp(wanted, "rsh") == 0;
    bool is_known = false;
    for (size_t i = 0; i < COUNT_OF(programs); i++) {
        handover->kind = programs[i].kind;
        if (logs_in ? handover->kind != &slurm
                    : strcasecmp(wanted, handover->kind->name) == 0 ||
                          strcasecmp(wanted, programs[i].program) == 0) {
            is_known = true;
            if (find_on_path(programs[i].program, handover->path))
                return true;
        }
    }
    if (!is_known)
        return error_set(error,
                         "the launcher is \"%.60s\"; it takes hydra, prrte, slurm, ssh, rsh, fork, "
                         "or a launcher's path",
                         wanted);
    if (logs_in)
        return error_set(error, "a job on other hosts needs mpiexec.hydra, prterun or Open MPI's "
                                "mpirun on PATH; install mpich or openmpi-bin on every host");
    return error_set(error, "no launcher of the kind %.60s is on PATH", wanted);
}

/* Slurm knows a node only by its own name for it. */
static bool fit_allocation(struct handover *handover, const struct plan *plan, struct error *error)
{
    struct host_list nodes = {0};
    bool is_good = !allocation_is_slurms() || allocation_read(&nodes, error);
    for (int i = 0; is_good && nodes.count > 0 && i < plan->hosts.count; i++) {
        const struct host *host = &plan->hosts.hosts[i];
        char *short_name = allocate_text(host->name, strcspn(host->name, "."));
        int place = MAX(host_list_find(&nodes, host->name), host_list_find(&nodes, short_name));
        free(short_name);
        if (place < 0) {
            is_good = error_set(error,
                                "%.100s is not among this Slurm job's nodes, %.200s; "
                                "--launcher ssh goes outside them",
                                host->name, getenv("SLURM_JOB_NODELIST"));
            break;
        }
        handover->overcommits |= host->slots > nodes.hosts[place].slots;
        word_list_add(&handover->node_names, "%s", nodes.hosts[place].name);
    }
    host_list_free(&nodes);
    return is_good;
}

static const char *first_variable(const char *const *names)
{
    for (const char *value; *names; names++)
        if ((value = getenv(*names)) && *value)
            return value;
    return NULL;
}

static void add_names(FILE *out, const struct word_list *variables)
{
    for (size_t i = 0; i < variables->count; i++)
        fwrite(variables->words[i], 1, strcspn(variables->words[i], "=") + 1, out);
}

/* The launcher knows nothing of the job's variables, so a rank that spawns must pass them on. */
static void list_shared_variables(struct handover *handover, const struct plan *plan)
{
    char *names;
    FILE *out = open_memstream(&names, &(size_t){0});
    if (!out)
        fatal(NULL, "out of memory for the environment");
    add_names(out, &handover->environment);
    add_names(out, &plan->variables);
    fclose(out);
    word_list_add(&handover->environment, ESCORT_SHARED_VARIABLE "=%s", names);
    free(names);
}

static bool names_a_user(const struct host_list *list)
{
    for (const struct host *host = list->hosts; host < list->hosts + list->count; host++)
        if (host->user)
            return true;
    return false;
}

bool handover_prepare(struct handover *handover, const struct plan *plan, const char *wanted,
                      const char *ssh, bool limits_environment, struct error *error)
{
    static const char *const agents[] = {"HYDRA_LAUNCHER_EXEC", "PRTE_MCA_plm_ssh_agent",
                                         "OMPI_MCA_plm_rsh_agent", NULL};
    if (!wanted)
        wanted = allocation_is_slurms() ? "slurm" : "ssh";
    ssh = ssh ? ssh : first_variable(agents);
    *handover = (struct handover){
        .ssh = ssh                              ? ssh
               : strcasecmp(wanted, "rsh") == 0 ? "rsh"
                                                : "ssh",
    };
    if (!settings_load(&handover->settings, error) || !find_launcher(handover, wanted, error))
        return false;
    /* srun passes the rest on, with what it changes for each task, such as the choice of GPUs. */
    bool takes_all = !limits_environment && handover->kind != &slurm;
    bool changes_user = names_a_user(&plan->hosts);
    for (char **variable = environ; *variable; variable++)
        if (is_among(*variable, own_variables) ||
            (takes_all && strchr(*variable, '=') && !is_among(*variable, outer_variables) &&
             !is_among(*variable, local_variables) &&
             !(changes_user && is_among(*variable, user_variables))))
            word_list_add(&handover->environment, "%s", *variable);
    list_shared_variables(handover, plan);
    return handover->kind != &slurm || fit_allocation(handover, plan, error);
}

static void inherit_environment(struct invocation *invocation)
{
    struct word_list *list = &invocation->environment;
    size_t own_count = list->count;
    for (char **variable = environ; *variable; variable++) {
        size_t own = 0, length = strcspn(*variable, "=") + 1;
        while (own < own_count && strncmp(list->words[own], *variable, length) != 0)
            own++;
        if (own == own_count && !is_among(*variable, outer_variables) &&
            !is_among(*variable, placing_variables) && fnmatch("HOSTNAME=*", *variable, 0) != 0 &&
            (invocation->handover->kind == &slurm || !is_among(*variable, batch_variables)))
            word_list_add(list, "%s", *variable);
    }
}

static void prepare_launcher(const void *argument)
{
    const struct invocation *invocation = argument;
    setsid();
    environ = invocation->environment.words;
}

/* The file outlasts the stream, for others to read at `path`. */
static FILE *create_file(char path[PROC_PATH_BYTES])
{
    int file = memfd_create("hosts", MFD_CLOEXEC);
    snprintf(path, PROC_PATH_BYTES, "/proc/%d/fd/%d", getpid(), file);
    return fdopen(fcntl(file, F_DUPFD_CLOEXEC, 0), "w");
}

static bool pass_users(struct invocation *invocation)
{
    const struct host_list *list = &invocation->plan->hosts;
    char path[PROC_PATH_BYTES];
    FILE *file = create_file(path);
    for (const struct host *host = list->hosts; file && host < list->hosts + list->count; host++)
        if (host->user)
            fprintf(file, "%s@%s\n", host->user, host->name);
    word_list_add(&invocation->environment, USERS_VARIABLE "=%s", path);
    return file && fclose(file) == 0;
}

void handover_describe_login(const struct handover *handover, struct word_list *words)
{
    const char *options = getenv("HYDRA_LAUNCHER_EXTRA_ARGS");
    word_list_add(words, "%s %s", handover->ssh,
                  options && strcmp(options, "login") != 0 ? options : "");
}

pid_t handover_start(const struct plan *plan, const char *port, const int outputs[2],
                     struct error *error)
{
    const struct handover *handover = plan->handover;
    char root[PATH_MAX];
    if (!find_tree(root, error))
        return -1;
    struct invocation invocation = {.plan = plan, .handover = handover};
    if (!pass_users(&invocation) || !(invocation.hosts = create_file(invocation.hosts_path))) {
        error_set_errno(error, "cannot write the list of hosts");
        word_list_free(&invocation.environment);
        return -1;
    }
    snprintf(invocation.self_path, PROC_PATH_BYTES, "/proc/%d/exe", getpid());
    word_list_add(&invocation.command, "%s", handover->path);
    handover->kind->describe(&invocation);
    add_words(&invocation, "-n");
    word_list_add(&invocation.command, "%d", plan->size);
    word_list_add(&invocation.command, "%s/bin/sinew", root);
    add_words(&invocation, "escort");

    struct word_list login = {0};
    handover_describe_login(handover, &login);
    const char *search_path = getenv("PATH");
    if (search_path)
        word_list_add(&invocation.environment, PATH_VARIABLE "=%s", search_path);
    word_list_add(&invocation.environment, KEEPER_VARIABLE "=%s", port);
    word_list_add(&invocation.environment, LOGIN_VARIABLE "=%s", login.words[0]);
    word_list_free(&login);
    inherit_environment(&invocation);

    struct process_order order = {invocation.command.words,
                                  {PROCESS_NO_INPUT, outputs[0], outputs[1]},
                                  prepare_launcher,
                                  &invocation};
    bool is_written =
        fclose(invocation.hosts) == 0 || error_set_errno(error, "cannot write the list of hosts");
    pid_t process = is_written ? process_start(&order, error) : -1;
    word_list_free(&invocation.command);
    word_list_free(&invocation.environment);
    return process;
}

bool handover_ends_by_itself(const struct handover *handover)
{
    return handover->kind == &prrte;
}

const char *handover_name(const struct handover *handover)
{
    return basename(handover->path);
}

void handover_free(struct handover *handover)
{
    word_list_free(&handover->environment);
    word_list_free(&handover->node_names);
}
