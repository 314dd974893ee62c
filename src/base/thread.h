/* The calling thread, and the threads that the library starts for itself. */
#pragma once

#include "base/error.h"

#include <pthread.h>

struct thread {
    bool is_internal; /* It is the library's, and not the program's. */
};

/* Its address identifies a thread. */
extern INTERNAL THREAD_LOCAL struct thread this_thread;

/* Starts an internal thread, or ends the job with a message that names `call`. The thread gets none
 * of the program's signals, and does not keep the process alive once the program's threads have
 * ended. `name` is a literal that begins "sinew-". Join the thread, or detach it. */
pthread_t thread_start(const char *call, const char *name, void (*run)(void *argument),
                       void *argument);

/* For an internal thread whose work is brief: lets it preempt a thread that computes. */
void thread_ask_for_short_slices(void);
