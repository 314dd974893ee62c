/* The pool of equal blocks. */
#include "unit.h"

#include "base/pool.h"

#include <string.h>

static void blocks_are_distinct_and_reused(void **state)
{
    (void)state;
    struct pool pool = {.block_bytes = 100};
    void *first = memset(pool_take(&pool), 1, pool.block_bytes);
    void *second = memset(pool_take(&pool), 2, pool.block_bytes);
    assert_ptr_not_equal(first, second);
    assert_int_equal(pool.taken, 2);

    pool_give(&pool, first);
    assert_ptr_equal(pool_take(&pool), first);
    pool_give(&pool, first);
    pool_give(&pool, second);
    assert_int_equal(pool.taken, 0);
    pool_trim(&pool);
    assert_null(pool.spare);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(blocks_are_distinct_and_reused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
