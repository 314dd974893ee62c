/* Forks a rank, gives it its descriptors, CPUs and environment, and learns whether exec worked. */
#include "cli/spawn.h"

#include "boot/escort.h"
#include "cli/commands.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

/* Beside the channels, a pipe that exec closes, or that carries a struct failure. */
enum {
    REPORT = CHANNELS,
    LINKS
};

enum end {
    LAUNCHER_END,
    RANK_END
};

struct failure {
    int status;
    struct error error;
};

bool spawn_set_number(const char *name, int value)
{
    char text[16];
    snprintf(text, sizeof text, "%d", value);
    return setenv(name, text, true) == 0;
}

static bool set_environment(const struct role *role, int pmi)
{
    for (char **variable = role->variables; variable && *variable; variable++)
        if (putenv(*variable) != 0)
            return false;
    if (!spawn_set_number("PMI_RANK", role->rank) || !spawn_set_number("PMI_SIZE", role->size) ||
        !spawn_set_number("MPI_LOCALRANKID", role->place) ||
        !spawn_set_number("MPI_LOCALNRANKS", role->ranks_on_host))
        return false;
    if (role->is_escorted)
        return true;
    /* These would be an outer launcher's. */
    unsetenv("PMI_PORT");
    unsetenv("PMI_ID");
    unsetenv("PMI_SPAWNED");
    unsetenv(ESCORT_VARIABLE);
    return spawn_set_number("PMI_FD", pmi) &&
           (!role->is_spawned || spawn_set_number("PMI_SPAWNED", 1));
}

static bool enter(const char *directory)
{
    char path[PATH_MAX];
    return chdir(directory) == 0 && getcwd(path, sizeof path) && setenv("PWD", path, true) == 0;
}

/* Returns the PMI socket's new descriptor: the lowest that a shell script would not redirect, which
 * fits under the restored limit; or 0 if there is no such socket. */
static int set_descriptors(bool has_input, int links[LINKS][2])
{
    if (dup2(links[CHANNEL_STDOUT][RANK_END], STDOUT_FILENO) < 0 ||
        dup2(links[CHANNEL_STDERR][RANK_END], STDERR_FILENO) < 0)
        return -1;
    if (!has_input && dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO) < 0)
        return -1;
    int pmi = links[CHANNEL_PMI][RANK_END];
    if (pmi < 0)
        return 0;
    for (int fd = FIRST_DESCRIPTOR_PAST_SCRIPTS;; fd++) {
        if (fd == pmi)
            return fcntl(pmi, F_SETFD, 0) == 0 ? pmi : -1;
        if (fcntl(fd, F_GETFD) != 0 && fd != links[REPORT][RANK_END]) /* Not passed down. */
            return dup2(pmi, fd);
    }
}

/* Returns only if it fails. */
static int become_rank(const struct plan *plan, const struct role *role, int links[LINKS][2],
                       pid_t parent, struct error *error)
{
    int rank = role->rank;
    int pmi = set_descriptors(role->has_input, links);
    if (pmi < 0 || !set_environment(role, pmi) || prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 ||
        getppid() != parent) {
        error_set_errno(error, "cannot set up rank %d", rank);
        return EXIT_FAILURE;
    }
    if (role->directory && !enter(role->directory)) {
        error_set_errno(error, "cannot enter %.300s", role->directory);
        return EXIT_FAILURE;
    }
    if (role->is_spawned) {
        setpgid(0, plan->process_group); /* The keeper has left it since. */
    } else if (!placement_bind(&plan->placement, role->place)) {
        error_set(error, "cannot bind rank %d: %s; try --bind-to none", rank, strerror(errno));
        return EXIT_FAILURE;
    }
    setrlimit(RLIMIT_NOFILE, &plan->file_limit);
    sigprocmask(SIG_SETMASK, &plan->signal_mask, NULL);
    return become_program(role->arguments, error);
}

static bool open_links(const struct role *role, int links[LINKS][2])
{
    memset(links, -1, sizeof(int[LINKS][2]));
    return (role->is_escorted ||
            socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, links[CHANNEL_PMI]) == 0) &&
           pipe2(links[CHANNEL_STDOUT], O_CLOEXEC) == 0 &&
           pipe2(links[CHANNEL_STDERR], O_CLOEXEC) == 0 && pipe2(links[REPORT], O_CLOEXEC) == 0;
}

static void close_ends(int links[LINKS][2], enum end end)
{
    for (int link = 0; link < LINKS; link++)
        if (links[link][end] >= 0)
            close(links[link][end]);
}

int spawn_rank(const struct plan *plan, const struct role *role, struct spawned *spawned,
               struct error *error)
{
    int links[LINKS][2];
    struct failure failure = {0};
    pid_t parent = getpid();
    pid_t process = open_links(role, links) ? fork() : -1;
    if (process == 0) {
        failure.status = become_rank(plan, role, links, parent, &failure.error);
        bool is_reported = write(links[REPORT][RANK_END], &failure, sizeof failure) > 0;
        _exit(is_reported ? failure.status : EXIT_FAILURE);
    }
    if (process < 0) {
        failure.status = EXIT_FAILURE;
        error_set_errno(&failure.error, "cannot start rank %d", role->rank);
    }
    close_ends(links, RANK_END);

    if (process < 0 || read(links[REPORT][LAUNCHER_END], &failure, sizeof failure) > 0) {
        close_ends(links, LAUNCHER_END);
        *error = failure.error;
        return failure.status;
    }
    close(links[REPORT][LAUNCHER_END]);
    spawned->process = process;
    for (int channel = 0; channel < CHANNELS; channel++)
        spawned->channels[channel] = links[channel][LAUNCHER_END];
    return 0;
}
