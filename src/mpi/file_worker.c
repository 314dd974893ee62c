/* The threads behind nonblocking calls on files. The progress thread cannot be that: a disk or a
 * lock may hold it up for long, and a collective call waits for other ranks. */
#include "mpi/file_worker.h"

#include "base/error.h"
#include "core/wait.h"

#include <signal.h>
#include <string.h>
#include <sys/prctl.h>

/* NULL if it is time to stop. */
static struct worker_task *take_task(struct worker *worker)
{
    pthread_mutex_lock(&worker->mutex);
    while (!worker->first && worker->is_running)
        pthread_cond_wait(&worker->wakes, &worker->mutex);
    struct worker_task *task = worker->first;
    if (task)
        worker->first = task->next;
    pthread_mutex_unlock(&worker->mutex);
    return task;
}

static void *work(void *argument)
{
    struct worker *worker = argument;
    prctl(PR_SET_NAME, "sinew-file");
    progress_own_this_thread();
    for (struct worker_task *task; (task = take_task(worker));) {
        task->run(task);
        task->is_done = true;
        worker->unfinished--;
        wait_wake_threads();
    }
    return NULL;
}

/* The program's signals must go to the program's threads. */
static void start_thread(struct worker *worker)
{
    pthread_attr_t attributes;
    sigset_t all;
    sigfillset(&all);
    pthread_attr_init(&attributes);
    pthread_attr_setsigmask_np(&attributes, &all);
    worker->is_running = true;
    int failure = pthread_create(&worker->thread, &attributes, work, worker);
    pthread_attr_destroy(&attributes);
    if (failure)
        fatal(NULL, "cannot start a thread for a file's nonblocking calls: %s", strerror(failure));
}

void worker_submit(struct worker *worker, struct worker_task *task)
{
    worker->unfinished++;
    pthread_mutex_lock(&worker->mutex);
    if (!worker->is_running)
        start_thread(worker);
    *(worker->first ? &worker->last->next : &worker->first) = task;
    worker->last = task;
    pthread_mutex_unlock(&worker->mutex);
    pthread_cond_signal(&worker->wakes);
}

void worker_drain(struct worker *worker)
{
    if (worker->unfinished > 0)
        WAIT_FOR(worker->unfinished == 0, NULL, 0, hang_say("earlier accesses to the file"));
}

void worker_stop(struct worker *worker)
{
    pthread_mutex_lock(&worker->mutex);
    bool was_running = worker->is_running;
    worker->is_running = false;
    pthread_mutex_unlock(&worker->mutex);
    pthread_cond_signal(&worker->wakes);
    if (was_running)
        pthread_join(worker->thread, NULL);
}
