/* Finds descendants by their parents, as /proc gives them. */
#include "cli/descendants.h"

#include "base/clock.h"
#include "boot/pmi.h"

#include <dirent.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#define GIVE_UP_NS (10 * SECOND_NS)
#define KILL_AGAIN_NS (2 * MILLISECOND_NS)

void descendants_adopt(void)
{
    prctl(PR_SET_CHILD_SUBREAPER, 1);
}

int descendants_watch(void)
{
    sigset_t child_signal;
    sigemptyset(&child_signal);
    sigaddset(&child_signal, SIGCHLD);
    return signalfd(-1, &child_signal, SFD_NONBLOCK | SFD_CLOEXEC);
}

/* 0 if the process has gone. Its line is "PID (NAME) STATE PARENT ...", with any text as NAME. */
static pid_t find_parent(pid_t process)
{
    char text[256];
    snprintf(text, sizeof text, "/proc/%d/stat", process);
    FILE *file = fopen(text, "re");
    if (!file)
        return 0;
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    fclose(file);
    const char *name_end = strrchr(text, ')');
    if (!name_end || strlen(name_end) < sizeof ") S")
        return 0;
    return (pid_t)strtol(name_end + strlen(") S"), NULL, 10);
}

static bool descends_from(pid_t process, pid_t ancestor)
{
    while (process > 1) {
        process = find_parent(process);
        if (process == ancestor)
            return true;
    }
    return false;
}

/* A /proc that belongs to another PID namespace would name the wrong processes. */
static bool is_our_proc(void)
{
    char text[16] = "";
    int self;
    return readlink("/proc/self", text, sizeof text - 1) > 0 &&
           pmi_parse_integer(text, getpid(), getpid(), &self);
}

void descendants_signal(int number)
{
    DIR *processes = is_our_proc() ? opendir("/proc") : NULL;
    if (!processes)
        return;
    pid_t self = getpid();
    for (const struct dirent *entry; (entry = readdir(processes));) {
        int process;
        if (pmi_parse_integer(entry->d_name, 1, INT_MAX, &process) && descends_from(process, self))
            kill(process, number);
    }
    closedir(processes);
}

static bool has_children_after_reaping(void)
{
    pid_t child;
    do
        child = waitpid(-1, NULL, WNOHANG);
    while (child > 0);
    return child == 0;
}

void descendants_kill(void)
{
    /* One pass can miss a process that is forked while it runs. */
    uint64_t deadline_ns = clock_now_ns() + GIVE_UP_NS;
    struct timespec interval = clock_timespec(KILL_AGAIN_NS);
    while (has_children_after_reaping() && clock_now_ns() < deadline_ns) {
        descendants_signal(SIGKILL);
        nanosleep(&interval, NULL);
    }
}
