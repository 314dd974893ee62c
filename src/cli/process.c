/* The new process has a pipe that exec closes, or that carries its errno. */
#include "cli/process.h"

#include "base/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* Returns only if it fails, with errno set. */
static void become_tool(const struct process_order *order, pid_t parent)
{
    if (prctl(PR_SET_PDEATHSIG, SIGTERM) != 0 || getppid() != parent)
        return;
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        int given = order->streams[fd];
        if (fd == STDIN_FILENO && given == PROCESS_NO_INPUT)
            given = open("/dev/null", O_RDONLY | O_CLOEXEC);
        if (dup2(given, fd) < 0 || fcntl(fd, F_SETFD, 0) != 0)
            return;
    }
    if (order->prepare)
        order->prepare(order->argument);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    execvp(order->arguments[0], order->arguments);
}

pid_t process_start(const struct process_order *order, struct error *error)
{
    int report[2] = {-1, -1};
    signal(SIGCHLD, SIG_DFL); /* If it is ignored, no status is kept. */
    pid_t parent = getpid();
    pid_t process = pipe2(report, O_CLOEXEC) == 0 ? fork() : -1;
    if (process == 0) {
        become_tool(order, parent);
        _exit(write(report[1], &errno, sizeof errno) < 0 ? EXIT_FAILURE : EXIT_SUCCESS);
    }
    int cause = errno;
    close(report[1]);
    if (process > 0 && TEMP_FAILURE_RETRY(read(report[0], &cause, sizeof cause)) > 0) {
        waitpid(process, NULL, 0);
        process = -1;
    }
    close(report[0]);
    errno = cause;
    if (process < 0)
        error_set_errno(error, "cannot run %.300s", order->arguments[0]);
    return process;
}

int milliseconds_until(uint64_t deadline_ns)
{
    if (deadline_ns == NEVER_NS)
        return -1;
    uint64_t now_ns = clock_now_ns();
    uint64_t left_ns = deadline_ns - MIN(now_ns, deadline_ns);
    return (int)MIN((left_ns + MILLISECOND_NS - 1) / MILLISECOND_NS, INT32_MAX);
}
