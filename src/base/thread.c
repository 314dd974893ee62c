/* Starts internal threads, and ends the process when no others are left. */
#include "base/thread.h"

#include "base/clock.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

static const uint64_t short_slice_ns = 100 * MICROSECOND_NS;
static const uint64_t census_interval_ns = 20 * MILLISECOND_NS;

THREAD_LOCAL struct thread this_thread;

/* Never more than exist: each thread counts itself in after it begins, and out before it ends. */
static struct {
    pthread_mutex_t lock;
    long count;
} internal = {.lock = PTHREAD_MUTEX_INITIALIZER};

struct errand {
    const char *name;
    void (*run)(void *argument);
    void *argument;
};

static void count_internal(long change)
{
    pthread_mutex_lock(&internal.lock);
    internal.count += change;
    pthread_mutex_unlock(&internal.lock);
}

static void *run_errand(void *allocated)
{
    struct errand errand = *(struct errand *)allocated;
    this_thread.is_internal = true;
    prctl(PR_SET_NAME, errand.name);
    count_internal(+1);
    errand.run(errand.argument);
    count_internal(-1);
    free(allocated); /* A thread's first free makes the C library reserve an arena for it. */
    return NULL;
}

pthread_t thread_start(const char *call, const char *name, void (*run)(void *argument),
                       void *argument)
{
    struct errand *errand = allocate(1, sizeof *errand);
    *errand = (struct errand){name, run, argument};
    sigset_t all;
    sigset_t earlier;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &earlier);
    pthread_t thread;
    int failure = pthread_create(&thread, NULL, run_errand, errand);
    pthread_sigmask(SIG_SETMASK, &earlier, NULL);
    if (failure)
        fatal(call, "cannot start the thread %s: %s", name, strerror(failure));
    return thread;
}

/* Since Linux 6.12 a thread that asks for short slices preempts a computing one when it wakes.
 * Earlier kernels ignore the request. */
void thread_ask_for_short_slices(void)
{
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime_ns, deadline_ns, period_ns;
    } attributes = {.size = sizeof attributes,
                    .policy = SCHED_OTHER,
                    .nice = getpriority(PRIO_PROCESS, 0),
                    .runtime_ns = short_slice_ns};
    if (sched_getscheduler(0) == SCHED_OTHER)
        syscall(SYS_sched_setattr, 0, &attributes, 0);
}

/* How many threads have outlived the main one, or -1 if it has not ended. The kernel goes on
 * counting that one, as a zombie. See proc_pid_stat(5): the state follows the name. */
static long count_survivors(void)
{
    const int fields_from_state_to_threads = 17;
    char text[512] = "";
    int file = open("/proc/self/stat", O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return -1;
    const char *field = read(file, text, sizeof text - 1) > 0 ? strrchr(text, ')') : NULL;
    close(file);
    if (!field || strncmp(field, ") Z", 3) != 0)
        return -1;
    for (int i = 0; field && i <= fields_from_state_to_threads; i++)
        field = strchr(field + 1, ' ');
    return field ? strtol(field, NULL, 10) - 1 : -1;
}

static bool only_internal_are_left(void)
{
    pthread_mutex_lock(&internal.lock);
    bool are_alone = count_survivors() == internal.count;
    pthread_mutex_unlock(&internal.lock);
    return are_alone;
}

/* POSIX has the last thread call exit(0). This one does that in the program's name. */
static void exit_after_program(void *unused)
{
    (void)unused;
    struct timespec interval = clock_timespec(census_interval_ns);
    do
        nanosleep(&interval, NULL);
    while (!only_internal_are_left());
    sigset_t none;
    sigemptyset(&none);
    pthread_sigmask(SIG_SETMASK, &none, NULL);
    prctl(PR_SET_NAME, "exiting");
    this_thread.is_internal = false;
    exit(EXIT_SUCCESS); /* NOLINT(concurrency-mt-unsafe) */
}

static void notice_end_of_main(void *unused)
{
    pthread_detach(thread_start("pthread_exit", "sinew-exit", exit_after_program, unused));
}

static void forget_parents_threads(void)
{
    pthread_mutex_init(&internal.lock, NULL);
    internal.count = 0;
}

/* A key's destructor runs if the thread calls pthread_exit, and not if it calls exit. */
__attribute__((constructor)) static void watch_main_thread(void)
{
    pthread_key_t key;
    if (gettid() == getpid() && pthread_key_create(&key, notice_end_of_main) == 0)
        pthread_setspecific(key, &this_thread);
    pthread_atfork(NULL, NULL, forget_parents_threads);
}
