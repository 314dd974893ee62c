/* A program in the old style: start_pes and no finalization, old names, and active sets. */
#include <mpp/shmem.h>

#include "check.h"

#include <complex.h>

static long work[_SHMEM_REDUCE_SYNC_SIZE];

/* The active set that this PE is in: the even PEs, or the odd. */
static int first, size, place;
#define SET first, 1, size

static void old_atomics(void)
{
    static int word;
    static long flag;
    static short small;
    static float real;
    shmem_int_set(&word, 1, right);
    shmem_fence();
    shmem_int_add(&word, 4, right);
    shmem_inc(&word, right);
    shmem_quiet();
    CHECK(shmem_int_fadd(&word, -2, right) == 6 && shmem_finc(&word, right) == 4);
    CHECK(shmem_cswap(&word, 5, 9, right) == 5 && shmem_int_fetch(&word, right) == 9);
    CHECK(shmem_swap(&real, 1.5F, right) == 0 && shmem_fetch(&real, right) == 1.5F);
    shmem_short_p(&small, -3, right);
    shmem_long_set(&flag, 8, right);
    shmem_short_wait(&small, 0);
    shmem_wait(&flag, 0);
    (shmem_wait_until)(&flag, _SHMEM_CMP_GT, 7);
    CHECK(small == -3 && flag == 8);
}

static void old_names_take_every_type(void)
{
    static size_t word;
    static unsigned short flags[2];
    CHECK(shmem_fadd(&word, 3, right) == 0 && shmem_size_swap(&word, 1, right) == 3);
    shmem_ushort_p(&flags[1], 40000, right);
    CHECK(shmem_wait_until_any(flags, 2, NULL, SHMEM_CMP_GT, 1) == 1);
}

static void barrier_completes_puts(void)
{
    static int word = -1;
    shmem_int_p(&word, place, first + 2 * ((place + 1) % size));
    shmem_barrier(SET, work);
    CHECK(word == (place + size - 1) % size);
}

static void moving_collectives(int64_t *source, int64_t *dest)
{
    for (int i = 0; i < 2 * size; i++) {
        source[i] = 100 * place + i;
        dest[i] = -1;
    }
    shmem_broadcast64(dest, source, 2, size - 1, SET, work);
    CHECK(dest[1] == (place == size - 1 ? -1 : 100 * (size - 1) + 1));
    shmem_fcollect32(dest, source, 2, SET, work);
    for (int i = 0; i < size; i++)
        CHECK(dest[i] == 100 * i);
    shmem_collect64(dest, source + 1, place == 0 ? 0 : 1, SET, work);
    for (int i = 1; i < size; i++)
        CHECK(dest[i - 1] == 100 * i + 1);
    shmem_alltoall64(dest, source, 1, SET, work);
    for (int i = 0; i < size; i++)
        CHECK(dest[i] == 100 * i + place);
    shmem_alltoalls64(dest, source, 1, 2, 1, SET, work);
    for (int i = 0; i < size; i++)
        CHECK(dest[i] == 100 * i + 2 * place);
}

#define CHECK_TO_ALL(T, name, value, expected)                                                     \
    do {                                                                                           \
        static T word, scratch[_SHMEM_REDUCE_MIN_WRKDATA_SIZE];                                    \
        word = (T)(value);                                                                         \
        shmem_##name##_to_all(&word, &word, 1, SET, scratch, work);                                \
        CHECK(word == (T)(expected));                                                              \
    } while (0)

static void reductions(void)
{
    CHECK_TO_ALL(short, short_and, place == 0 ? 6 : 7, 6);
    CHECK_TO_ALL(int, int_or, place == 0 ? 7 : 6, 7);
    CHECK_TO_ALL(long, long_xor, 5, size % 2 * 5);
    CHECK_TO_ALL(long long, longlong_min, -place, 1 - size);
    CHECK_TO_ALL(long double, longdouble_max, place + 0.5, size - 0.5);
    CHECK_TO_ALL(double complex, complexd_sum, 1 + 2 * I, size + 2 * size * I);
    CHECK_TO_ALL(float, float_prod, place == 0 ? -2 : 1, -2);
}

int main(void)
{
    static int last_word;
    start_pes(0);
    start_pes(0);
    me = _my_pe();
    pes = _num_pes();
    left = (me + pes - 1) % pes;
    right = (me + 1) % pes;
    first = me % 2;
    size = (pes - first + 1) / 2;
    place = me / 2;

    size_t bytes = 2 * (size_t)pes * sizeof(int64_t);
    int64_t *source = shrealloc(shmalloc(1), bytes);
    int64_t *dest = shmemalign(4096, bytes);
    CHECK(source && dest && (uintptr_t)dest % 4096 == 0);
    old_atomics();
    old_names_take_every_type();
    barrier_completes_puts();
    moving_collectives(source, dest);
    reductions();
    for (size_t i = 0; i < COUNT_OF(work); i++)
        CHECK(work[i] == _SHMEM_SYNC_VALUE);
    shfree(source);

    /* PE 0 is leaving by now, and must serve until all have. */
    for (int i = 0; me != 0 && i < 50; i++)
        CHECK(shmem_int_finc(&last_word, 0) >= i);
    return EXIT_SUCCESS;
}
