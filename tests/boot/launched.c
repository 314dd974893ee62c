/* Uses MPI and OpenSHMEM together, and prints "RANK of SIZE on HOST, program N, universe N". Given
 * an argument, the last rank then does as that says, while the others wait for it:
 *
 *   abort, crash, exit (with 3), quit (with 0), wait (says so, and does for ever),
 *   publish, spawn (each prints its error), signal (takes one that it has blocked) */
#include <mpi.h>
#include <shmem.h>

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int from_left = -1;

static int attribute(int key)
{
    int found, *value;
    MPI_Comm_get_attr(MPI_COMM_WORLD, key, &value, &found);
    return found ? *value : -1;
}

static void print_outcome(int code)
{
    char text[MPI_MAX_ERROR_STRING];
    MPI_Error_string(code, text, &(int){0});
    puts(code == MPI_SUCCESS ? "done" : text);
}

static void spawn(const char *program)
{
    MPI_Comm children;
    int code = MPI_Comm_spawn(program, MPI_ARGV_NULL, 2, MPI_INFO_NULL, 0, MPI_COMM_SELF, &children,
                              MPI_ERRCODES_IGNORE);
    if (code == MPI_SUCCESS)
        MPI_Comm_disconnect(&children);
    print_outcome(code);
}

/* A library's thread that had not blocked the signal would take it, and end the process. */
static void take_blocked_signal(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &set, NULL);
    kill(getpid(), SIGUSR1);
    sigwait(&set, &(int){0});
}

static void act(const char *action, const char *program)
{
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    if (strcmp(action, "abort") == 0)
        MPI_Abort(MPI_COMM_WORLD, 42);
    if (strcmp(action, "crash") == 0)
        raise(SIGKILL);
    if (strcmp(action, "exit") == 0 || strcmp(action, "quit") == 0)
        _exit(strcmp(action, "exit") == 0 ? 3 : 0);
    if (strcmp(action, "publish") == 0)
        print_outcome(MPI_Publish_name("service", MPI_INFO_NULL, "port"));
    if (strcmp(action, "spawn") == 0)
        spawn(program);
    if (strcmp(action, "signal") == 0)
        take_blocked_signal();
    if (strcmp(action, "wait") == 0) {
        puts("waiting");
        fflush(stdout);
        for (;;)
            pause();
    }
}

int main(int count, char **arguments)
{
    int rank, size, sum;
    char host[MPI_MAX_PROCESSOR_NAME];
    MPI_Comm parent;
    MPI_Init(NULL, NULL);
    shmem_init();
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Get_processor_name(host, &(int){0});
    shmem_int_p(&from_left, rank, (rank + 1) % size);
    shmem_barrier_all();
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (from_left != (rank + size - 1) % size || sum != size * (size - 1) / 2)
        MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);

    MPI_Comm_get_parent(&parent);
    if (parent != MPI_COMM_NULL)
        MPI_Comm_disconnect(&parent);
    printf("%d of %d on %s, program %d, universe %d\n", rank, size, host, attribute(MPI_APPNUM),
           attribute(MPI_UNIVERSE_SIZE));
    if (count > 1 && rank == size - 1)
        act(arguments[1], arguments[0]);
    MPI_Barrier(MPI_COMM_WORLD);
    shmem_finalize();
    MPI_Finalize();
    return EXIT_SUCCESS;
}
