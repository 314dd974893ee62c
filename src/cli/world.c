/* Makes worlds, and starts their ranks. */
#include "cli/world.h"

#include "base/clock.h"
#include "cli/output.h"

#include <argz.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

static void send_to_rank(void *argument, int number, const char *line)
{
    struct world *world = argument;
    struct rank *rank = &world->ranks[number];
    ssize_t sent = send(rank->socket, line, strlen(line), MSG_NOSIGNAL | MSG_DONTWAIT);
    /* Any other failure means that the rank has gone, which reaping it will explain. */
    if (sent < 0 ? errno == EAGAIN : (size_t)sent < strlen(line))
        world->unresponsive = rank;
}

static struct world *create(struct universe *universe, int size)
{
    int index = universe->worlds_made++;
    struct world *world = allocate(1, sizeof *world + (size_t)size * sizeof *world->ranks);
    world->universe = universe;
    world->deadline_ns = NEVER_NS;
    list_append(&universe->worlds, &world->link);
    char name[48];
    snprintf(name, sizeof name, "sinew_%d_%d", getpid(), index);
    pmi_server_init(&world->server, &universe->names, size, name, send_to_rank, world);
    int given = universe->plan->universe_size;
    world->server.universe_size = given ? given : pmi_default_universe(universe->running + size);
    for (int number = 0; number < size; number++) {
        struct rank *rank = &world->ranks[number];
        rank->world = world;
        rank->number = number;
        rank->socket = -1;
        int length = snprintf(rank->name, sizeof rank->name, "rank %d", number);
        if (index > 0)
            snprintf(rank->name + length, sizeof rank->name - (size_t)length, " of spawned job %d",
                     index);
    }
    return world;
}

bool rank_connect(struct rank *rank, int socket, struct error *error)
{
    struct epoll_event event = {.events = EPOLLIN, .data.ptr = rank};
    rank->socket = socket;
    return epoll_ctl(rank->world->universe->epoll, EPOLL_CTL_ADD, socket, &event) == 0 ||
           error_set_errno(error, "cannot watch %s", rank->name);
}

static int serve(struct rank *rank, int socket, struct error *error)
{
    rank->world->running++;
    rank->world->universe->running++;
    return rank_connect(rank, socket, error) ? 0 : EXIT_FAILURE;
}

static int start_rank(struct rank *rank, int program_number, struct role role, struct error *error)
{
    struct universe *universe = rank->world->universe;
    struct spawned spawned;
    role.rank = role.place = rank->number;
    role.size = role.ranks_on_host = rank->world->server.size;
    rank->world->server.clients[rank->number].program_number = program_number;
    int status = spawn_rank(universe->plan, &role, &spawned, error);
    if (status != 0)
        return status;
    rank->process = spawned.process;
    bool is_heard = true;
    for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++) {
        char *label = role.is_spawned ? NULL : plan_label(universe->plan, rank->number, stream);
        is_heard &= output_add(universe->output, stream, spawned.channels[stream], label, error);
    }
    status = serve(rank, spawned.channels[CHANNEL_PMI], error);
    return is_heard ? status : EXIT_FAILURE;
}

int world_start_first(struct universe *universe, struct error *error)
{
    const struct plan *plan = universe->plan;
    struct world *world = create(universe, plan->size);
    if (plan->program_count == 0) {
        world->ranks->is_adopted = true;
        return serve(world->ranks, plan->adopted_socket, error);
    }
    int status = 0;
    for (int number = 0; status == 0 && number < plan->size; number++) {
        const struct program *program = &plan->programs[plan->seats[number].program];
        struct role role = {
            .arguments = program->arguments.words,
            .variables = program->variables.words,
            .directory = program->directory,
            .has_input = number == 0 && plan->has_input,
        };
        status = start_rank(&world->ranks[number], plan->seats[number].program, role, error);
    }
    return status;
}

struct world *world_await(struct universe *universe)
{
    const struct plan *plan = universe->plan;
    struct world *world = create(universe, plan->size);
    universe->running = world->running = plan->size;
    for (int number = 0; number < plan->size; number++)
        snprintf(world->ranks[number].name, sizeof world->ranks->name, "rank %d on %.64s", number,
                 plan_host_of(plan, number)->name);
    return world;
}

static bool check_hosts(const char *hosts, struct error *error)
{
    struct host_list list = {0};
    bool is_good = !hosts || !hosts[strspn(hosts, ", \t")] || host_list_parse(&list, hosts, error);
    for (int i = 0; is_good && i < list.count; i++) {
        char own[HOST_NAME_MAX + 1] = "";
        gethostname(own, sizeof own - 1);
        is_good = list.hosts[i].is_here ||
                  error_set(error, "sinew run starts processes only on %s, and not on %.64s", own,
                            list.hosts[i].name);
    }
    host_list_free(&list);
    return is_good;
}

static bool start_program(struct rank *first, const struct pmi_program *program, int number,
                          struct error *error)
{
    char **arguments =
        allocate(argz_count(program->arguments, program->arguments_bytes) + 1, sizeof *arguments);
    argz_extract(program->arguments, program->arguments_bytes, arguments);
    char path[2 * PMI_LINE_BYTES];
    if (program->path && *arguments[0] != '/') {
        snprintf(path, sizeof path, "%s/%s", program->path, arguments[0]);
        arguments[0] = path;
    }
    struct role role = {.variables = first->world->universe->plan->variables.words,
                        .arguments = arguments,
                        .directory = program->directory,
                        .is_spawned = true};
    bool good = true;
    for (struct rank *rank = first; good && rank < first + program->size; rank++)
        good = start_rank(rank, number, role, error) == 0;
    free(arguments);
    return good;
}

bool world_spawn(struct universe *universe, const struct pmi_spawn *request, struct error *error)
{
    if (request->size < 1 || request->size > MAX_RANKS)
        return error_set(error, "sinew run starts jobs of 1 to %d ranks", MAX_RANKS);
    for (int i = 0; i < request->program_count; i++)
        if (!check_hosts(request->programs[i].hosts, error))
            return false;
    struct world *world = create(universe, request->size);
    world->is_watched = request->is_watched;
    for (const char *key = request->presets; key;) {
        const char *value = argz_next(request->presets, request->presets_bytes, key);
        pmi_server_preset(&world->server, key, value);
        key = argz_next(request->presets, request->presets_bytes, value);
    }
    struct rank *next = world->ranks;
    for (int i = 0; i < request->program_count; next += request->programs[i++].size) {
        if (!start_program(next, &request->programs[i], i, error)) {
            world_kill(world);
            return false;
        }
    }
    return true;
}

void world_signal(const struct world *world, int number)
{
    for (int i = 0; i < world->server.size; i++)
        if (world->ranks[i].process)
            kill(world->ranks[i].process, number);
}

void world_kill(struct world *world)
{
    world->is_killed = true;
    world->deadline_ns = NEVER_NS;
    world_signal(world, SIGKILL);
}

void world_destroy(struct world *world)
{
    for (int i = 0; i < world->server.size; i++)
        rank_disconnect(&world->ranks[i]);
    list_remove(&world->link);
    pmi_server_destroy(&world->server);
    free(world);
}

/* A rank that is being started may hold a copy of the socket, which would keep it in the set. */
void rank_disconnect(struct rank *rank)
{
    if (rank->socket >= 0) {
        epoll_ctl(rank->world->universe->epoll, EPOLL_CTL_DEL, rank->socket, NULL);
        close(rank->socket);
    }
    rank->socket = -1;
    pmi_server_leave(&rank->world->server, rank->number);
}

void rank_retire(struct rank *rank)
{
    rank->process = 0;
    rank->is_adopted = false;
    rank->world->running--;
    rank->world->universe->running--;
}

struct rank *universe_find(const struct universe *universe, pid_t process)
{
    LIST_EACH (struct world, world, &universe->worlds, link)
        for (int i = 0; i < world->server.size; i++)
            if (world->ranks[i].process == process)
                return &world->ranks[i];
    return NULL;
}
