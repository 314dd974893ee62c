/* A program with a profiling tool inside it. The tool must see the program's calls, and none of
 * the library's own. The text is C99, C11 and C++ at once, and its macros try the headers' hygiene.
 */
#define uint unsigned
#define int32 int
#define put 1
#define test 2
#define p 3
#define T 4

#include <mpp/pshmem.h>
#include <mpp/shmemx.h>

static int puts_seen;
static int barriers_seen;
static long word;
static shmem_team_t team = SHMEM_TEAM_WORLD;
static shmem_ctx_t context = SHMEM_CTX_DEFAULT;

void shmem_long_p(long *dest, long value, int pe)
{
    puts_seen++;
    pshmem_long_p(dest, value, pe);
}

void shmem_barrier_all(void)
{
    barriers_seen++;
    pshmem_barrier_all();
}

int main(void)
{
    shmem_init();
    shmem_pcontrol(1, "any", "arguments");
    shmem_free(shmem_malloc(8));
#if defined(__cplusplus) || __STDC_VERSION__ >= 201112L
    shmem_p(&word, 42L, shmem_team_my_pe(team));
#else
    shmem_long_p(&word, 42, shmem_team_my_pe(team));
#endif
    shmem_barrier_all();
    shmem_wait_until(&word, SHMEM_CMP_EQ, 42L);
    long seen = shmem_ctx_long_g(context, &word, 0);
    shmem_finalize();
    return !(seen == 42 && puts_seen == 1 && barriers_seen == 1);
}
