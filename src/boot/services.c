/* Passes requests for spawning and for names to the launcher, and starts one for a process that
 * has none. */
#include "boot/services.h"

#include "boot/escort.h"
#include "boot/launcher_parts.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER; /* One request is in flight at a time. */
static pid_t own_launcher;

static int ask_for_number(struct launcher *launcher, enum launcher_number which)
{
    pthread_mutex_lock(&turn);
    int number = launcher->client->number(launcher, which);
    pthread_mutex_unlock(&turn);
    return number;
}

int services_program_number(struct launcher *launcher)
{
    if (escort_facts()->program_number >= 0)
        return escort_facts()->program_number;
    return launcher->fd < 0 ? -1 : ask_for_number(launcher, NUMBER_OF_PROGRAM);
}

int services_universe_size(struct launcher *launcher)
{
    if (escort_facts()->universe_size > 0)
        return escort_facts()->universe_size;
    return launcher->fd < 0 ? pmi_default_universe(launcher->size)
                            : ask_for_number(launcher, NUMBER_IN_UNIVERSE);
}

/* This library is ROOT/lib/NAME, and the tool is ROOT/bin/sinew. */
static bool find_tool(char tool[PATH_MAX], struct error *error)
{
    Dl_info library;
    char path[PATH_MAX + sizeof "/../bin/sinew"];
    if (!dladdr(&turn, &library) || !realpath(library.dli_fname, path))
        return error_set(error, "cannot tell where Sinew is installed");
    stpcpy(strrchr(path, '/'), "/../bin/sinew");
    if (!realpath(path, tool) || access(tool, X_OK) != 0)
        return error_set_errno(error, "the installation is incomplete: %.300s", path);
    return true;
}

static int run_own_launcher(char *tool, int socket)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none;
    sigemptyset(&none);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, socket, STDIN_FILENO);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    int failure = posix_spawn(&own_launcher, tool, &actions, &attributes,
                              (char *[]){tool, "adopt", NULL}, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

static bool ensure_launcher(struct launcher *launcher, struct error *error)
{
    char tool[PATH_MAX];
    int ends[2];
    if (launcher->fd >= 0)
        return true;
    if (!find_tool(tool, error))
        return false;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return error_set_errno(error, "cannot start a launcher");
    int failure = run_own_launcher(tool, ends[1]);
    close(ends[1]);
    if (failure) {
        close(ends[0]);
        return error_set(error, "cannot run %.300s: %s", tool, strerror(failure));
    }
    return pmi_greet(launcher, ends[0], error);
}

void services_finish(struct launcher *launcher)
{
    if (!own_launcher)
        return;
    if (launcher->fd >= 0)
        shutdown(launcher->fd, SHUT_RDWR);
    TEMP_FAILURE_RETRY(waitpid(own_launcher, NULL, 0));
}

bool services_spawn(struct launcher *launcher, const char *port, const struct spawn_part *parts,
                    int count, uint64_t patience_ns, struct error *error)
{
    char tool[PATH_MAX];
    struct spawn_request request = {tool, port, parts, count, patience_ns};
    pthread_mutex_lock(&turn);
    bool good = ensure_launcher(launcher, error) && find_tool(tool, error) &&
                launcher->client->spawn(launcher, &request, error);
    pthread_mutex_unlock(&turn);
    return good;
}

static bool is_published(struct launcher *launcher, const char *name)
{
    char value[PMI_VALUE_BYTES];
    struct error ignored;
    return launcher->client->look_up(launcher, name, value, sizeof value, &ignored);
}

/* Some name servers would keep a second value, even as they refused it. */
bool services_publish(struct launcher *launcher, const char *name, const char *value,
                      struct error *error)
{
    pthread_mutex_lock(&turn);
    bool good = ensure_launcher(launcher, error) &&
                (!is_published(launcher, name) || error_set(error, "it is published already")) &&
                launcher->client->publish(launcher, name, value, error);
    pthread_mutex_unlock(&turn);
    return good;
}

/* Some report success even if they have no such name. */
bool services_unpublish(struct launcher *launcher, const char *name, struct error *error)
{
    char value[PMI_VALUE_BYTES];
    pthread_mutex_lock(&turn);
    bool good = ensure_launcher(launcher, error) &&
                launcher->client->look_up(launcher, name, value, sizeof value, error) &&
                launcher->client->unpublish(launcher, name, error);
    pthread_mutex_unlock(&turn);
    return good;
}

bool services_look_up(struct launcher *launcher, const char *name, char *value, size_t value_bytes,
                      struct error *error)
{
    pthread_mutex_lock(&turn);
    bool good = ensure_launcher(launcher, error) &&
                launcher->client->look_up(launcher, name, value, value_bytes, error);
    pthread_mutex_unlock(&turn);
    return good;
}
