/* MPI, OpenSHMEM and OpenMP in one program, which counts the primes below a limit.
 *
 *     mpicc -O2 -fopenmp hybrid.c -o hybrid
 *     sinew run -n 4 ./hybrid [mpi|shmem]      # which library to start first
 *
 * MPI spreads the limit and gathers the answer. In between, every OpenMP thread of every rank takes
 * its next block of numbers from one OpenSHMEM counter, so nobody waits for a slow rank. */
#include <mpi.h>
#include <shmem.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

enum {
    LIMIT = 100000,
    PRIMES_BELOW_LIMIT = 9592,
    BLOCK = 1000,
};

static long next_number; /* Rank 0's is the job's. */

static bool is_prime(long number)
{
    for (long divisor = 2; divisor * divisor <= number; divisor++)
        if (number % divisor == 0)
            return false;
    return number >= 2;
}

static long count_my_primes(long limit)
{
    long primes = 0;
#pragma omp parallel reduction(+ : primes)
    for (long first; (first = shmem_long_atomic_fetch_add(&next_number, BLOCK, 0)) < limit;)
        for (long number = first; number < first + BLOCK && number < limit; number++)
            primes += is_prime(number);
    return primes;
}

int main(int count, char **arguments)
{
    bool shmem_first = count > 1 && strcmp(arguments[1], "shmem") == 0;
    int provided;
    if (shmem_first)
        shmem_init_thread(SHMEM_THREAD_MULTIPLE, &provided);
    MPI_Init_thread(&count, &arguments, MPI_THREAD_FUNNELED, &provided);
    if (!shmem_first)
        shmem_init_thread(SHMEM_THREAD_MULTIPLE, &provided);

    /* A rank has the same number in both. */
    int rank;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    long limit = shmem_my_pe() == 0 ? LIMIT : 0;
    MPI_Bcast(&limit, 1, MPI_LONG, 0, MPI_COMM_WORLD);

    long mine = count_my_primes(limit);
    long primes = 0;
    MPI_Allreduce(&mine, &primes, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
    bool is_correct = primes == PRIMES_BELOW_LIMIT;
    if (rank == 0)
        printf("%ld primes below %ld: %s\n", primes, limit, is_correct ? "correct" : "WRONG");

    /* They may end in either order too. */
    if (shmem_first)
        shmem_finalize();
    MPI_Finalize();
    if (!shmem_first)
        shmem_finalize();
    return !is_correct;
}
