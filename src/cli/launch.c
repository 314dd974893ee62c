/* The process that the user started only passes signals to its child, the keeper, which runs the
 * job. SIGKILL cannot be caught, but whichever of the two survives it ends the other processes. */
#include "cli/launch.h"

#include "base/hang_signals.h"
#include "cli/commands.h"
#include "cli/descendants.h"
#include "cli/job.h"
#include "cli/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    SPARE_FILES = 32
};

/* A standard stream that is closed would give its number to one of the job's pipes. */
static bool fill_standard_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) != fd)
            return false;
    return true;
}

static bool raise_file_limit(struct plan *plan, struct error *error)
{
    getrlimit(RLIMIT_NOFILE, &plan->file_limit);
    rlim_t most = plan->file_limit.rlim_max;
    rlim_t needed = (rlim_t)plan->size * CHANNELS + SPARE_FILES;
    if (needed > most)
        return error_set(error, "%d ranks need %lu open files, but `ulimit -Hn` allows %lu",
                         plan->size, (unsigned long)needed, (unsigned long)most);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){most, most});
    return true;
}

/* Blocks the signals that the launcher waits for, and returns them. */
static sigset_t take_signals(sigset_t *inherited_mask)
{
    static const int numbers[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,
                                  SIGUSR1, SIGUSR2, SIGCHLD, HANG_SIGNAL_HARMLESS};
    sigset_t taken;
    sigemptyset(&taken);
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        struct sigaction inherited;
        sigaction(numbers[i], NULL, &inherited);
        if (numbers[i] == SIGHUP && inherited.sa_handler == SIG_IGN)
            continue; /* Under nohup. */
        signal(numbers[i], SIG_DFL);
        sigaddset(&taken, numbers[i]);
    }
    /* The keeper writes from outside the terminal's foreground, and to pipes that may break. */
    sigset_t blocked = taken;
    sigaddset(&blocked, SIGTTOU);
    sigaddset(&blocked, SIGPIPE);
    sigprocmask(SIG_BLOCK, &blocked, inherited_mask);
    return taken;
}

/* A shell stops a script or loop at Ctrl-C only if the command itself died of the signal. */
static void die_of_interrupt(void)
{
    sigset_t interrupt;
    sigemptyset(&interrupt);
    sigaddset(&interrupt, SIGINT);
    raise(SIGINT);
    sigprocmask(SIG_UNBLOCK, &interrupt, NULL);
}

static int attend(pid_t keeper, int control, const sigset_t *signals)
{
    int how;
    bool is_interrupted = false;
    while (waitpid(keeper, &how, WNOHANG) != keeper) {
        siginfo_t details;
        int number = sigwaitinfo(signals, &details);
        if (number < 0 || number == SIGCHLD)
            continue;
        /* A hang-up may go to a session's leader alone; the keys go to the whole group. */
        struct job_signal message = {number, details.si_code == SI_KERNEL && number != SIGHUP};
        is_interrupted |= number == SIGINT && message.has_reached_ranks;
        if (write(control, &message, sizeof message) < 0 && errno != EPIPE)
            kill(keeper, SIGKILL);
    }
    if (WIFSIGNALED(how)) {
        descendants_kill();
        return complain(STATUS_SIGNAL_BASE + WTERMSIG(how),
                        "the job's keeper was killed by signal %d (%s)", WTERMSIG(how),
                        strsignal(WTERMSIG(how)));
    }
    if (is_interrupted && WEXITSTATUS(how) == STATUS_SIGNAL_BASE + SIGINT)
        die_of_interrupt();
    return WEXITSTATUS(how);
}

int launch(struct plan *plan, int (*keep)(struct plan *plan, int control))
{
    struct error error;
    if (!raise_file_limit(plan, &error))
        return complain(EXIT_FAILURE, "%s", error.text);
    sigset_t signals = take_signals(&plan->signal_mask);
    plan->process_group = getpgrp();
    descendants_adopt();

    int control[2];
    pid_t keeper = fill_standard_streams() && pipe2(control, O_CLOEXEC) == 0 ? fork() : -1;
    if (keeper < 0)
        return complain(EXIT_FAILURE, "cannot start the job: %s", strerror(errno));
    if (keeper > 0) {
        close(control[0]);
        return attend(keeper, control[1], &signals);
    }
    close(control[1]);
    prctl(PR_SET_NAME, "job-keeper"); /* So that killing the launcher by name spares it. */
    return keep(plan, control[0]);
}
