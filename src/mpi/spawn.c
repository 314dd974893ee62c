/* Spawning, as the parent and as the child. boot/usher.h describes what passes between them. */
#include "mpi/spawn.h"

#include "base/clock.h"
#include "boot/escort.h"
#include "boot/services.h"
#include "boot/usher.h"
#include "calls/process.h"
#include "coll/coll.h"
#include "core/ending.h"
#include "core/engine.h"
#include "core/hang.h"
#include "core/job.h"
#include "core/progress.h"
#include "mpi/checks.h"
#include "mpi/error_code.h"
#include "mpi/info.h"
#include "mpi/meeting.h"
#include "udp/port.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

/* One program of a spawn, as the root is given it. */
struct program {
    const char *command;
    char **arguments; /* Or NULL. */
    int size;
    struct info *info;
};

struct child {
    int line;
    const struct program *program;
};

/* The root's state. */
struct brood {
    struct program *programs;
    int program_count;
    int size;
    struct child *children; /* In the order in which they came. */
    int child_count;
};

struct comm *comm_of_parents;

static int line_to_parent = -1;

static const struct patience endless = {NEVER_NS, progress_poll};

static const uint64_t excuse_interval_ns = 250 * MILLISECOND_NS;

static void write_string(FILE *out, const char *text)
{
    fwrite(text, 1, strlen(text) + 1, out);
}

static void write_hint(FILE *out, struct info *info, const char *key)
{
    char value[MPI_MAX_INFO_VAL + 1];
    write_string(out, info_get(info, key, value) ? value : "");
}

static void write_shared_variables(FILE *out)
{
    const char *names = getenv(ESCORT_SHARED_VARIABLE);
    char *copy = names ? allocate_text(names, strlen(names)) : NULL;
    for (char *rest = copy, *name; rest && (name = strtok_r(rest, "=", &rest));)
        if (getenv(name))
            fprintf(out, "%s=%s%c", name, getenv(name), '\0');
    free(copy);
}

/* A launcher gives a new job its own environment, which lacks what `sinew exec` or an escort has
 * added. */
static void write_variables(FILE *out, struct info *info)
{
    static const char *const inherited[] = {"SINEW_", "LD_AUDIT=", ESCORT_SHARED_VARIABLE "="};
    write_shared_variables(out);
    for (char **variable = environ; *variable; variable++)
        for (size_t i = 0; i < COUNT_OF(inherited); i++)
            if (strncmp(*variable, inherited[i], strlen(inherited[i])) == 0)
                write_string(out, *variable);
    char value[MPI_MAX_INFO_VAL + 1];
    if (info_get(info, "env", value))
        for (char *rest = value, *variable; (variable = strtok_r(rest, "\r\n", &rest));)
            write_string(out, variable);
    write_string(out, "");
}

static bool send_order(const struct child *child, struct error *error)
{
    const struct program *program = child->program;
    char directory[PATH_MAX];
    char *order;
    size_t bytes;
    FILE *out = open_memstream(&order, &bytes);
    if (!out)
        return error_set_errno(error, "cannot describe the program");
    write_string(out, getcwd(directory, sizeof directory) ? directory : "");
    write_hint(out, program->info, "wdir");
    write_hint(out, program->info, "path");
    write_variables(out, program->info);
    write_string(out, program->command);
    for (char **argument = program->arguments; argument && *argument; argument++)
        write_string(out, *argument);
    fclose(out);
    uint32_t size = (uint32_t)bytes;
    bool is_sent = line_swap(child->line, &size, sizeof size, NULL, 0, endless, error) &&
                   line_swap(child->line, order, size, NULL, 0, endless, error);
    free(order);
    return is_sent;
}

static bool launch(const struct brood *brood, const struct port *port, struct error *error)
{
    struct spawn_part *parts = allocate((size_t)brood->program_count, sizeof *parts);
    for (int i = 0; i < brood->program_count; i++) {
        struct info *info = brood->programs[i].info;
        parts[i].size = brood->programs[i].size;
        if (!info_get(info, "host", parts[i].hosts))
            info_get(info, "hosts", parts[i].hosts);
        info_get(info, "hostfile", parts[i].hostfile);
    }
    bool is_launched = services_spawn(&job.launcher, port->name, parts, brood->program_count,
                                      engine.settings.connect_timeout_ns, error);
    free(parts);
    return is_launched;
}

static bool find_excuse(const struct port *port, struct error *error)
{
    char name[USHER_EXCUSE_NAME_BYTES];
    struct error excuse;
    struct error ignored;
    snprintf(name, sizeof name, USHER_EXCUSE_FORMAT, port->name);
    if (!services_look_up(&job.launcher, name, excuse.text, sizeof excuse.text, &ignored))
        return false;
    services_unpublish(&job.launcher, name, &ignored);
    *error = excuse;
    return true;
}

/* Returns its line, or -1. */
static int await_usher(const struct brood *brood, const struct port *port, struct error *error)
{
    uint64_t give_up_ns = clock_now_ns() + engine.settings.connect_timeout_ns;
    for (;;) {
        uint64_t look_ns = clock_now_ns() + excuse_interval_ns;
        struct error cause;
        int line = port_accept(port, (struct patience){look_ns, progress_poll}, &cause);
        if (line >= 0 || find_excuse(port, error))
            return line;
        if (look_ns >= give_up_ns || clock_now_ns() < look_ns) {
            error_set(error, "%d of %d processes have started, and no more: %.300s",
                      brood->child_count, brood->size, cause.text);
            return -1;
        }
    }
}

static bool greet_usher(struct brood *brood, const struct port *port, struct error *error)
{
    int line = await_usher(brood, port, error);
    if (line < 0)
        return false;
    struct child *child = &brood->children[brood->child_count++];
    child->line = line;
    uint32_t index;
    if (!line_swap(line, NULL, 0, &index, sizeof index, endless, error))
        return false;
    if (index >= (uint32_t)brood->program_count)
        return error_set(error, "the launcher has garbled a process's arguments");
    child->program = &brood->programs[index];
    return send_order(child, error);
}

static bool start_children(struct brood *brood, struct error *error)
{
    struct port port;
    if (!port_open(&port, &job.here, engine.settings.ports, error))
        return false;
    progress_flush();
    bool good = launch(brood, &port, error);
    while (good && brood->child_count < brood->size)
        good = greet_usher(brood, &port, error);
    port_close(&port);
    return good;
}

static bool await_start_of_mpi(const struct brood *brood, struct error *error)
{
    for (const struct child *child = brood->children; child < brood->children + brood->size;
         child++) {
        struct error report;
        if (!line_swap(child->line, NULL, 0, &report, sizeof report, endless, error))
            return error_set(error, "%.300s ended before it started MPI", child->program->command);
        if (*report.text)
            return error_set(error, "%.500s", report.text);
    }
    return true;
}

/* Lets the job form, and gives the line to its rank 0. */
static bool release_children(const struct brood *brood, int *line, struct error *error)
{
    for (int i = 0; i < brood->size; i++)
        if (!line_swap(brood->children[i].line, "", 1, NULL, 0, endless, error))
            return false;
    for (const struct child *child = brood->children; child < brood->children + brood->size;
         child++) {
        int32_t rank;
        if (!line_swap(child->line, NULL, 0, &rank, sizeof rank, endless, error))
            return error_set(error, "%.300s ended while it started MPI", child->program->command);
        if (rank == 0)
            *line = child->line;
    }
    return *line >= 0 || error_set(error, "the new job has no rank 0");
}

static int give_birth(struct brood *brood, int *line)
{
    if (brood->size == 0)
        return fail(MPI_ERR_ARG, "maxprocs is 0; a job needs a process");
    brood->children = allocate((size_t)brood->size, sizeof *brood->children);
    struct error error;
    struct hang_note note;
    hang_leave_note(&note, "MPI_Comm_spawn", hang_say_text, "the new processes to call MPI_Init");
    bool are_born = start_children(brood, &error) && await_start_of_mpi(brood, &error) &&
                    release_children(brood, line, &error);
    hang_withdraw_note(&note);
    return are_born ? MPI_SUCCESS : fail(MPI_ERR_SPAWN, "%s", error.text);
}

static int add_program(struct brood *brood, struct program program)
{
    TRY(check_pointer("a command", program.command));
    TRY(check_natural("maxprocs", program.size, MPI_ERR_ARG));
    if (program.size > LAUNCHER_MAX_RANKS - brood->size)
        return fail(MPI_ERR_SPAWN, "a job has at most %d ranks", LAUNCHER_MAX_RANKS);
    brood->size += program.size;
    if (program.size > 0)
        brood->programs[brood->program_count++] = program;
    return MPI_SUCCESS;
}

/* Collective. `code` is the root's verdict on its arguments. */
static int spawn(struct brood *brood, int code, int root, struct comm *comm,
                 struct comm **intercomm, int *errcodes)
{
    struct meeting meeting = {comm, root, MPI_ERR_SPAWN, {.line = -1}};
    TRY(meeting_share(&meeting, code, &brood->size, sizeof brood->size));
    if (comm->rank == root)
        code = give_birth(brood, &meeting.liaison.line);
    code = meeting_hold(&meeting, code, intercomm);
    for (int i = 0; i < brood->child_count; i++)
        close(brood->children[i].line);
    free(brood->children);
    for (int i = 0; errcodes && i < brood->size; i++)
        errcodes[i] = code;
    return code;
}

int mpi_comm_spawn(const char *command, char **argv, int maxprocs, struct info *info, int root,
                   struct comm *comm, struct comm **intercomm, int array_of_errcodes[])
{
    TRY(check_rank("root", root, comm->size, MPI_ERR_ROOT));
    struct brood brood = {.programs = &(struct program){0}};
    int code = comm->rank == root
                   ? add_program(&brood, (struct program){command, argv, maxprocs, info})
                   : MPI_SUCCESS;
    return spawn(&brood, code, root, comm, intercomm, array_of_errcodes);
}

static int add_programs(struct brood *brood, int count, char **commands, char ***arguments,
                        const int *sizes, const MPI_Info *infos)
{
    TRY(check_natural("count", count, MPI_ERR_ARG));
    TRY(check_array("array_of_commands", commands, count));
    TRY(check_array("array_of_maxprocs", sizes, count));
    TRY(check_array("array_of_info", infos, count));
    brood->programs = allocate((size_t)MIN(count, LAUNCHER_MAX_RANKS), sizeof *brood->programs);
    for (int i = 0; i < count; i++) {
        struct info *info = object_find(infos[i], OBJECT_INFO);
        TRY(check_handle("a listed info", info || infos[i] == MPI_INFO_NULL, infos[i],
                         MPI_INFO_NULL, "MPI_Info", MPI_ERR_INFO));
        TRY(add_program(
            brood, (struct program){commands[i], arguments ? arguments[i] : NULL, sizes[i], info}));
    }
    return MPI_SUCCESS;
}

int mpi_comm_spawn_multiple(int count, char **array_of_commands, char ***array_of_argv,
                            const int array_of_maxprocs[], const MPI_Info array_of_info[], int root,
                            struct comm *comm, struct comm **intercomm, int array_of_errcodes[])
{
    TRY(check_rank("root", root, comm->size, MPI_ERR_ROOT));
    struct brood brood = {0};
    int code = comm->rank == root ? add_programs(&brood, count, array_of_commands, array_of_argv,
                                                 array_of_maxprocs, array_of_info)
                                  : MPI_SUCCESS;
    code = spawn(&brood, code, root, comm, intercomm, array_of_errcodes);
    free(brood.programs);
    return code;
}

void parents_await(void)
{
    if (!pmi_parse_integer(getenv(USHER_LINE_VARIABLE), 0, INT_MAX, &line_to_parent))
        return;
    unsetenv(USHER_LINE_VARIABLE);
    if (fcntl(line_to_parent, F_SETFD, FD_CLOEXEC) != 0)
        fatal(NULL, "the line to the parent process is closed; whatever stands between "
                    "MPI_Comm_spawn and this program must leave its descriptors open");
    struct error report = {""};
    struct error error;
    /* Hydra notices a death only after that process's greeting, and the others would wait for it.
     * A PMIx launcher notices anyway, and objects if only some of a job greet it. */
    if (job.launcher.size == 0 && !getenv("PMIX_RANK") && !launcher_open(&job.launcher, &error))
        fatal(NULL, "%s", error.text);
    char byte;
    if (line_swap(line_to_parent, &report, sizeof report, &byte, 1,
                  (struct patience){NEVER_NS, NULL}, &error))
        return;
    if (job.launcher.size > 0)
        ending_leave_launcher();
    _exit(EXIT_SUCCESS);
}

void parents_meet(const char *call)
{
    if (line_to_parent < 0)
        return;
    struct error error;
    if (!line_swap(line_to_parent, &(int32_t){engine.rank}, sizeof(int32_t), NULL, 0, endless,
                   &error))
        fatal(call, "cannot reach the parent process: %s", error.text);
    struct group *group = group_of_job(0);
    struct comm *world = comm_new(NULL, coll_fresh_context(&coll_world), group, NULL);
    group_release(group);
    int code = meeting_hold(&(struct meeting){world, 0, MPI_ERR_SPAWN, {.line = line_to_parent}},
                            MPI_SUCCESS, &comm_of_parents);
    if (code != MPI_SUCCESS) {
        char text[MPI_MAX_ERROR_STRING];
        error_describe(code, text);
        fatal(call, "%s", text);
    }
    object_set_name(&comm_of_parents->object, "MPI_COMM_PARENT");
    comm_release(world);
    close(line_to_parent);
    line_to_parent = -1;
}

int mpi_comm_get_parent(struct comm **parent)
{
    *parent = comm_of_parents;
    return MPI_SUCCESS;
}
