/* A thread that carries out a file's nonblocking calls, in order. It starts with the first. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

struct worker_task {
    void (*run)(struct worker_task *task);
    struct worker_task *next;
    _Atomic bool is_done; /* Suits WAIT_UNTIL. The task may then be freed. */
};

struct worker {
    pthread_mutex_t mutex; /* Guards all but `unfinished`. */
    pthread_cond_t wakes;
    pthread_t thread;
    bool is_running;
    struct worker_task *first;
    struct worker_task *last;
    _Atomic size_t unfinished;
};

#define WORKER_INITIALIZER                                                                         \
    {                                                                                              \
        .mutex = PTHREAD_MUTEX_INITIALIZER, .wakes = PTHREAD_COND_INITIALIZER                      \
    }

void worker_submit(struct worker *worker, struct worker_task *task);

/* Returns once every task is done. */
void worker_drain(struct worker *worker);

/* For a worker that has been drained. */
void worker_stop(struct worker *worker);
