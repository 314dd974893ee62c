/* The threads behind nonblocking calls on files. The progress thread cannot be that: a disk or a
 * lock may hold it up for long, and a collective call waits for other ranks. */
#include "mpi/file_worker.h"

#include "base/thread.h"
#include "core/wait.h"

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

static void work(void *argument)
{
    struct worker *worker = argument;
    for (struct worker_task *task; (task = take_task(worker));) {
        task->run(task);
        task->is_done = true;
        worker->unfinished--;
        wait_wake_threads();
    }
}

void worker_submit(struct worker *worker, struct worker_task *task)
{
    worker->unfinished++;
    pthread_mutex_lock(&worker->mutex);
    if (!worker->is_running)
        worker->thread = thread_start(NULL, "sinew-file", work, worker);
    worker->is_running = true;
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
