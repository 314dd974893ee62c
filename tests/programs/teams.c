/* Splitting teams, translating between them, and contexts that number PEs as their team does. */
#include "check.h"

static shmem_team_t split(shmem_team_t parent, int first, int stride, int size)
{
    shmem_team_t team;
    CHECK(shmem_team_split_strided(parent, first, stride, size, NULL, 0, &team) == 0);
    return team;
}

/* Checks that the team is this run of the parent's PEs, and destroys it. */
static void check_members(shmem_team_t team, shmem_team_t parent, int first, int stride, int size)
{
    static int from_previous;
    int place = -1;
    for (int i = 0; i < size; i++)
        if (first + i * stride == shmem_team_my_pe(parent))
            place = i;
    CHECK((team == SHMEM_TEAM_INVALID) == (place < 0) && shmem_team_my_pe(team) == place);
    if (place < 0)
        return;
    CHECK(shmem_team_n_pes(team) == size && shmem_team_translate_pe(team, size, parent) == -1);
    for (int i = 0; i < size; i++) {
        CHECK(shmem_team_translate_pe(team, i, parent) == first + i * stride);
        CHECK(shmem_team_translate_pe(parent, first + i * stride, team) == i);
        int pe = shmem_team_translate_pe(team, i, SHMEM_TEAM_WORLD);
        CHECK(shmem_team_ptr(team, &from_previous, i) == shmem_ptr(&from_previous, pe));
    }

    shmem_ctx_t context;
    shmem_team_t owner;
    int next = (place + 1) % size;
    CHECK(shmem_team_create_ctx(team, 0, &context) == 0);
    CHECK(shmem_ctx_get_team(context, &owner) == 0 && owner == team);
    CHECK(shmem_team_sync(team) == 0);
    shmem_ctx_int_p(context, &from_previous, me, next);
    shmem_ctx_pe_quiet(context, &next, 1);
    CHECK(shmem_team_sync(team) == 0);
    CHECK(from_previous ==
          shmem_team_translate_pe(team, (place + size - 1) % size, SHMEM_TEAM_WORLD));
    shmem_team_destroy(team); /* And its context. */
}

static void check_splits_of(shmem_team_t parent)
{
    int size = shmem_team_n_pes(parent);
    const int runs[][3] = {{0, 1, size},
                           {size - 1, -1, size},
                           {0, 2, (size + 1) / 2},
                           {size - 1, -3, (size + 2) / 3},
                           {size / 2, 0, 1}};
    for (size_t i = 0; i < COUNT_OF(runs); i++)
        check_members(split(parent, runs[i][0], runs[i][1], runs[i][2]), parent, runs[i][0],
                      runs[i][1], runs[i][2]);
}

static void grids_have_rows_and_columns(int xrange)
{
    shmem_team_t row, column;
    int width = xrange < pes ? xrange : pes;
    int x = me % width;
    int row_size = pes - (me - x) < width ? pes - (me - x) : width;
    CHECK(shmem_team_split_2d(SHMEM_TEAM_WORLD, xrange, NULL, 0, &row, NULL, 0, &column) == 0);
    check_members(row, SHMEM_TEAM_WORLD, me - x, 1, row_size);
    check_members(column, SHMEM_TEAM_WORLD, x, width, pes / width + (x < pes % width));
}

static void bad_splits_fail_everywhere(void)
{
    const int runs[][3] = {{0, 1, pes + 1}, {-1, 1, 1}, {pes, 1, 1},    {0, 1, 0},
                           {0, 0, 2},       {0, -1, 2}, {0, 1 << 30, 5}};
    shmem_team_t team, other;
    for (size_t i = 0; i < COUNT_OF(runs); i++) {
        team = SHMEM_TEAM_WORLD;
        CHECK(shmem_team_split_strided(SHMEM_TEAM_WORLD, runs[i][0], runs[i][1], runs[i][2], NULL,
                                       0, &team) != 0);
        CHECK(team == SHMEM_TEAM_INVALID);
    }
    CHECK(shmem_team_split_2d(SHMEM_TEAM_WORLD, 0, NULL, 0, &team, NULL, 0, &other) != 0);
}

static void invalid_handles_give_error_values(void)
{
    static shmem_team_t invalid = SHMEM_TEAM_INVALID;
    static int word;
    shmem_team_t team = SHMEM_TEAM_WORLD;
    shmem_ctx_t context = SHMEM_CTX_DEFAULT;
    CHECK(shmem_team_n_pes(invalid) == -1 && !shmem_team_ptr(invalid, &word, 0));
    CHECK(shmem_team_translate_pe(SHMEM_TEAM_WORLD, 0, invalid) == -1);
    CHECK(shmem_team_get_config(invalid, 0, NULL) != 0 && shmem_team_sync(invalid) != 0);
    CHECK(shmem_int_sum_reduce(invalid, &word, &word, 1) != 0);
    CHECK(shmem_int_broadcast(invalid, &word, &word, 1, 0) != 0);
    CHECK(shmem_team_split_strided(invalid, 0, 1, 1, NULL, 0, &team) != 0 && team == invalid);
    CHECK(shmem_team_create_ctx(invalid, 0, &context) != 0 && context == SHMEM_CTX_INVALID);
    CHECK(shmem_ctx_get_team(SHMEM_CTX_DEFAULT, &team) == 0 && team == SHMEM_TEAM_WORLD);
    CHECK(shmem_ctx_get_team(context, &team) != 0 && team == invalid);
    shmem_ctx_fence(context);
    shmem_ctx_quiet(context);
    shmem_ctx_destroy(context);
    shmem_team_destroy(invalid);
}

static void a_team_remembers_its_configuration(void)
{
    shmem_team_config_t config = {.num_contexts = 7};
    shmem_team_t team;
    CHECK(shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, pes, &config, SHMEM_TEAM_NUM_CONTEXTS,
                                   &team) == 0);
    config.num_contexts = 0;
    CHECK(shmem_team_get_config(team, SHMEM_TEAM_NUM_CONTEXTS, &config) == 0 &&
          config.num_contexts == 7);
}

static void destroying_a_context_completes_it(void)
{
    static int words[200];
    shmem_ctx_t contexts[COUNT_OF(words)];
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        CHECK(shmem_ctx_create(SHMEM_CTX_SERIALIZED, &contexts[i]) == 0);
        shmem_ctx_session_start(contexts[i], SHMEM_CTX_SESSION_BATCH, NULL, 0);
        shmem_ctx_int_p(contexts[i], &words[i], (int)i + 1, right);
        shmem_ctx_session_stop(contexts[i]);
    }
    for (size_t i = 0; i < COUNT_OF(words); i++)
        shmem_ctx_destroy(contexts[i]);
    shmem_sync_all();
    for (size_t i = 0; i < COUNT_OF(words); i++)
        CHECK(words[i] == (int)i + 1);
}

int main(void)
{
    start();
    check_splits_of(SHMEM_TEAM_WORLD);
    check_splits_of(SHMEM_TEAM_SHARED);
    shmem_team_t backwards = split(SHMEM_TEAM_WORLD, pes - 1, -2, (pes + 1) / 2);
    if (backwards != SHMEM_TEAM_INVALID)
        check_splits_of(backwards);
    grids_have_rows_and_columns(2);
    grids_have_rows_and_columns(3);
    grids_have_rows_and_columns(100);
    bad_splits_fail_everywhere();
    invalid_handles_give_error_values();
    a_team_remembers_its_configuration();
    destroying_a_context_completes_it();
    return finish();
}
