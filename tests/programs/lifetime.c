/* Initialization nests, and may begin again after the last finalization. */
#include "check.h"

static bool is_initialized(void)
{
    int initialized;
    shmem_query_initialized(&initialized);
    return initialized;
}

static void queries_need_no_initialization(void)
{
    char name[SHMEM_MAX_NAME_LEN];
    int major, minor;
    shmem_info_get_name(name);
    shmem_info_get_version(&major, &minor);
    CHECK(strcmp(name, SHMEM_VENDOR_STRING) == 0 && major == 1 && minor == 6);
    CHECK(!is_initialized());
}

/* Leaves a block, a team and a context for the last finalization to free. Returns the block. */
static long *one_life(long life)
{
    static long global;
    shmem_team_t team;
    shmem_ctx_t context;
    start();
    shmem_init();
    long *block = symmetric_zeros(2, sizeof *block);
    CHECK(block[1] == 0);
    CHECK(shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, pes, NULL, 0, &team) == 0);
    CHECK(shmem_team_create_ctx(team, 0, &context) == 0);
    block[1] = life;
    shmem_long_p(block, life, right);
    shmem_finalize();
    CHECK(is_initialized() && *block == life);

    shmem_ctx_long_atomic_add(context, &global, 10, right);
    shmem_finalize();
    CHECK(!is_initialized() && global == 10 * life && shmem_my_pe() == me);
    return block;
}

int main(void)
{
    queries_need_no_initialization();
    long *block = one_life(1);
    CHECK(one_life(2) == block);
    return EXIT_SUCCESS;
}
