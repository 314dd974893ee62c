/* Makes worlds, and starts their ranks. */
#include "cli/world.h"

#include "base/clock.h"
#include "cli/output.h"

#include <argz.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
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
    int given = universe->program->universe_size;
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

static int serve(struct rank *rank, int socket, struct error *error)
{
    struct universe *universe = rank->world->universe;
    rank->socket = socket;
    rank->world->running++;
    universe->running++;
    struct epoll_event event = {.events = EPOLLIN, .data.ptr = rank};
    if (epoll_ctl(universe->epoll, EPOLL_CTL_ADD, socket, &event) == 0)
        return 0;
    error_set_errno(error, "cannot watch %s", rank->name);
    return EXIT_FAILURE;
}

static int start_rank(struct rank *rank, struct role role, struct error *error)
{
    struct universe *universe = rank->world->universe;
    struct spawned spawned;
    role.rank = rank->number;
    role.size = rank->world->server.size;
    int status = spawn_rank(universe->program, &role, &spawned, error);
    if (status != 0)
        return status;
    rank->process = spawned.process;
    bool is_heard =
        output_add(universe->output, STDOUT_FILENO, spawned.channels[CHANNEL_STDOUT], error);
    is_heard &=
        output_add(universe->output, STDERR_FILENO, spawned.channels[CHANNEL_STDERR], error);
    status = serve(rank, spawned.channels[CHANNEL_PMI], error);
    return is_heard ? status : EXIT_FAILURE;
}

int world_start_first(struct universe *universe, struct error *error)
{
    const struct program *program = universe->program;
    struct world *world = create(universe, program->size);
    if (!program->arguments) {
        world->ranks->is_adopted = true;
        return serve(world->ranks, program->adopted_socket, error);
    }
    int status = 0;
    for (int number = 0; status == 0 && number < program->size; number++)
        status = start_rank(&world->ranks[number], (struct role){.arguments = program->arguments},
                            error);
    return status;
}

/* The list is as Hydra takes it: NAME or NAME:COUNT, between commas. */
static bool check_hosts(const char *hosts, struct error *error)
{
    char own[HOST_NAME_MAX + 1] = "";
    gethostname(own, sizeof own - 1);
    const char *const names[] = {own, "localhost", "127.0.0.1"};
    while (hosts && *(hosts += strspn(hosts, ", \t"))) {
        size_t length = strcspn(hosts, ",: \t");
        size_t i = 0;
        while (i < COUNT_OF(names) && (strncasecmp(hosts, names[i], length) != 0 ||
                                       (names[i][length] != '\0' && (i > 0 || own[length] != '.'))))
            i++;
        if (i == COUNT_OF(names))
            return error_set(error, "sinew run starts processes only on %s, and not on %.*s", own,
                             (int)MIN(length, HOST_NAME_MAX), hosts);
        hosts += strcspn(hosts, ",");
    }
    return true;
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
    struct role role = {
        .arguments = arguments, .directory = program->directory, .is_spawned = true};
    bool good = true;
    for (struct rank *rank = first; good && rank < first + program->size; rank++) {
        rank->world->server.clients[rank->number].program_number = number;
        good = start_rank(rank, role, error) == 0;
    }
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
