/* The executable's globals, statics and constants are symmetric, and a forked child gets its own.
 */
#include "check.h"

#include <sys/wait.h>
#include <unistd.h>

long initialized = 1234;
long zeroed;
long set_before_init;
static char large[40 * MIB];
static const long constants[] = {2, 3, 5, 7, 11, 13};

static void every_kind_is_reachable(void)
{
    static long inside_function;
    CHECK(shmem_long_g(&initialized, right) == 1234);
    CHECK(shmem_long_g(&set_before_init, right) == 77);
    CHECK(shmem_char_g(&large[5 * MIB], right) == 'x');
    shmem_barrier_all();
    shmem_long_p(&initialized, me + 1, right);
    shmem_long_p(&zeroed, me + 2, right);
    shmem_long_atomic_add(&inside_function, me + 3, right);
    shmem_char_p(&large[0], 'a', right);
    shmem_char_p(&large[sizeof large - 1], 'z', right);
    shmem_barrier_all();
    CHECK(initialized == left + 1 && zeroed == left + 2 && inside_function == left + 3);
    CHECK(large[0] == 'a' && large[sizeof large - 1] == 'z' && large[sizeof large / 2] == 0);
}

static void constants_can_be_read(void)
{
    long copy[COUNT_OF(constants)];
    CHECK(shmem_long_g(&constants[3], right) == 7);
    CHECK(shmem_long_atomic_fetch(&constants[4], right) == 11);
    shmem_long_get(copy, constants, COUNT_OF(copy), right);
    CHECK(memcmp(copy, constants, sizeof copy) == 0);
    shmem_long_iget(copy, constants, 1, 2, 3, right);
    CHECK(copy[0] == 2 && copy[1] == 5 && copy[2] == 11);
}

static void queries_agree_with_access(void)
{
    long on_stack = 0;
    long *on_heap = symmetric_zeros(1, sizeof *on_heap);
    CHECK(shmem_pe_accessible(right) && !shmem_pe_accessible(pes) && !shmem_pe_accessible(-1));
    CHECK(shmem_addr_accessible(&zeroed, right) && shmem_addr_accessible(on_heap, right));
    CHECK(!shmem_addr_accessible(&on_stack, right) && !shmem_addr_accessible(&zeroed, pes));
    CHECK(!shmem_ptr(&on_stack, right) && !shmem_ptr(on_heap, pes));
    CHECK(shmem_ptr(on_heap, me) == on_heap && shmem_ptr(&zeroed, me) == &zeroed);

    *on_heap = zeroed = 100 + me;
    shmem_barrier_all();
    for (int pe = 0; pe < pes; pe++) {
        bool shares = shmem_team_translate_pe(SHMEM_TEAM_WORLD, pe, SHMEM_TEAM_SHARED) >= 0;
        const long *heap = shmem_ptr(on_heap, pe);
        const long *global = shmem_ptr(&zeroed, pe);
        CHECK(shares ? heap && global && *heap == 100 + pe && *global == 100 + pe
                     : !heap && !global);
    }
    shmem_free(on_heap);
}

static void forked_child_has_a_private_copy(void)
{
    zeroed = 1;
    pid_t child = fork();
    CHECK(child >= 0);
    if (child == 0) {
        bool inherited = zeroed == 1 && large[sizeof large - 1] == 'z';
        zeroed = 2;
        large[0] = 'c';
        _exit(inherited ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    zeroed = 3;
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    CHECK(zeroed == 3 && large[0] == 'a');
    shmem_barrier_all();
    CHECK(shmem_long_g(&zeroed, right) == 3);
}

int main(void)
{
    set_before_init = 77;
    large[5 * MIB] = 'x';
    start();
    every_kind_is_reachable();
    constants_can_be_read();
    queries_agree_with_access();
    forked_child_has_a_private_copy();
    return finish();
}
