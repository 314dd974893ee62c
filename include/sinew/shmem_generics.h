/* The type-generic names of C11. Each picks a typed function by what its first data pointer
 * points to, and the context form by the number of arguments. Include shmem.h, not this. */
#ifndef SINEW_SHMEM_GENERICS_H
#define SINEW_SHMEM_GENERICS_H

/* The argument that follows the first N. */
#define SINEW_AFTER_3(a, b, c, next, ...) next
#define SINEW_AFTER_4(a, b, c, d, next, ...) next
#define SINEW_AFTER_5(a, b, c, d, e, next, ...) next
#define SINEW_AFTER_6(a, b, c, d, e, f, next, ...) next
#define SINEW_AFTER_7(a, b, c, d, e, f, g, next, ...) next
#define SINEW_AFTER_8(a, b, c, d, e, f, g, h, next, ...) next

/* clang-format off */
#define SINEW_CASE(T, stem, prefix, name) , T: prefix##stem##name
#define SINEW_SELECT(set, prefix, name, pointer) _Generic(*(pointer) set(SINEW_CASE, prefix, name))
/* clang-format on */

#define SINEW_BY_FIRST(set, name, pointer, ...)                                                    \
    SINEW_SELECT(set, shmem, name, pointer)(pointer, __VA_ARGS__)
#define SINEW_BY_SECOND(set, name, team, pointer, ...)                                             \
    SINEW_SELECT(set, shmem, name, pointer)(team, pointer, __VA_ARGS__)
#define SINEW_IN_CONTEXT(set, name, ctx, pointer, ...)                                             \
    SINEW_SELECT(set, shmem_ctx, name, pointer)(ctx, pointer, __VA_ARGS__)

/* `count` is the number of arguments when a context is among them. */
#define SINEW_OPTIONAL_CONTEXT(count, set, name, ...)                                              \
    SINEW_AFTER_##count(__VA_ARGS__, SINEW_IN_CONTEXT, SINEW_BY_FIRST, )(set, name, __VA_ARGS__)

#define shmem_signal_add(...)                                                                      \
    SINEW_AFTER_4(__VA_ARGS__, shmem_ctx_signal_add, shmem_signal_add, )(__VA_ARGS__)
#define shmem_signal_set(...)                                                                      \
    SINEW_AFTER_4(__VA_ARGS__, shmem_ctx_signal_set, shmem_signal_set, )(__VA_ARGS__)
#define shmem_sync(...) SINEW_AFTER_4(__VA_ARGS__, shmem_sync, , , shmem_team_sync, )(__VA_ARGS__)

#define shmem_p(...) SINEW_OPTIONAL_CONTEXT(4, SINEW_RMA_DISTINCT, _p, __VA_ARGS__)
#define shmem_g(...) SINEW_OPTIONAL_CONTEXT(3, SINEW_RMA_DISTINCT, _g, __VA_ARGS__)
#define shmem_put(...) SINEW_OPTIONAL_CONTEXT(5, SINEW_RMA_DISTINCT, _put, __VA_ARGS__)
#define shmem_get(...) SINEW_OPTIONAL_CONTEXT(5, SINEW_RMA_DISTINCT, _get, __VA_ARGS__)
#define shmem_put_nbi(...) SINEW_OPTIONAL_CONTEXT(5, SINEW_RMA_DISTINCT, _put_nbi, __VA_ARGS__)
#define shmem_get_nbi(...) SINEW_OPTIONAL_CONTEXT(5, SINEW_RMA_DISTINCT, _get_nbi, __VA_ARGS__)
#define shmem_iput(...) SINEW_OPTIONAL_CONTEXT(7, SINEW_RMA_DISTINCT, _iput, __VA_ARGS__)
#define shmem_iget(...) SINEW_OPTIONAL_CONTEXT(7, SINEW_RMA_DISTINCT, _iget, __VA_ARGS__)
#define shmem_ibput(...) SINEW_OPTIONAL_CONTEXT(8, SINEW_RMA_DISTINCT, _ibput, __VA_ARGS__)
#define shmem_ibget(...) SINEW_OPTIONAL_CONTEXT(8, SINEW_RMA_DISTINCT, _ibget, __VA_ARGS__)
#define shmem_put_signal(...)                                                                      \
    SINEW_OPTIONAL_CONTEXT(8, SINEW_RMA_DISTINCT, _put_signal, __VA_ARGS__)
#define shmem_put_signal_nbi(...)                                                                  \
    SINEW_OPTIONAL_CONTEXT(8, SINEW_RMA_DISTINCT, _put_signal_nbi, __VA_ARGS__)

#define shmem_atomic_fetch(...)                                                                    \
    SINEW_OPTIONAL_CONTEXT(3, SINEW_EXTENDED_AMO_DISTINCT, _atomic_fetch, __VA_ARGS__)
#define shmem_atomic_fetch_nbi(...)                                                                \
    SINEW_OPTIONAL_CONTEXT(4, SINEW_EXTENDED_AMO_DISTINCT, _atomic_fetch_nbi, __VA_ARGS__)
#define shmem_atomic_set(...)                                                                      \
    SINEW_OPTIONAL_CONTEXT(4, SINEW_EXTENDED_AMO_DISTINCT, _atomic_set, __VA_ARGS__)
#define shmem_atomic_swap(...)                                                                     \
    SINEW_OPTIONAL_CONTEXT(4, SINEW_EXTENDED_AMO_DISTINCT, _atomic_swap, __VA_ARGS__)
#define shmem_atomic_swap_nbi(...)                                                                 \
    SINEW_OPTIONAL_CONTEXT(5, SINEW_EXTENDED_AMO_DISTINCT, _atomic_swap_nbi, __VA_ARGS__)

#define shmem_atomic_inc(...)                                                                      \
    SINEW_OPTIONAL_CONTEXT(3, SINEW_AMO_DISTINCT, _atomic_inc, __VA_ARGS__)
#define shmem_atomic_fetch_inc(...)                                                                \
    SINEW_OPTIONAL_CONTEXT(3, SINEW_AMO_DISTINCT, _atomic_fetch_inc, __VA_ARGS__)
#define shmem_atomic_fetch_inc_nbi(...)                                                            \
    SINEW_OPTIONAL_CONTEXT(4, SINEW_AMO_DISTINCT, _atomic_fetch_inc_nbi, __VA_ARGS__)
#define shmem_atomic_add(...)                                                                      \
    SINEW_OPTIONAL_CONTEXT(4, SINEW_AMO_DISTINCT, _atomic_add, __VA_ARGS__)
#define shmem_atomic_fetch_add(...)                                                                \
    SINEW_OPTIONAL_CONTEXT(4, SINEW_AMO_DISTINCT, _atomic_fetch_add, __VA_ARGS__)
#define shmem_atomic_fetch_add_nbi(...)                                                            \
    SINEW_OPTIONAL_CONTEXT(5, SINEW_AMO_DISTINCT, _atomic_fetch_add_nbi, __VA_ARGS__)
#define shmem_atomic_compare_swap(...)                                                             \
    SINEW_OPTIONAL_CONTEXT(5, SINEW_AMO_DISTINCT, _atomic_compare_swap, __VA_ARGS__)
#define shmem_atomic_compare_swap_nbi(...)                                                         \
    SINEW_OPTIONAL_CONTEXT(6, SINEW_AMO_DISTINCT, _atomic_compare_swap_nbi, __VA_ARGS__)

#define shmem_atomic_and(...)                                                                      \
    SINEW_OPTIONAL_CONTEXT(4, SINEW_BITWISE_AMO_DISTINCT, _atomic_and, __VA_ARGS__)
#define shmem_atomic_fetch_and(...)                                                                \
    SINEW_OPTIONAL_CONTEXT(4, SINEW_BITWISE_AMO_DISTINCT, _atomic_fetch_and, __VA_ARGS__)
#define shmem_atomic_fetch_and_nbi(...)                                                            \
    SINEW_OPTIONAL_CONTEXT(5, SINEW_BITWISE_AMO_DISTINCT, _atomic_fetch_and_nbi, __VA_ARGS__)
#define shmem_atomic_or(...)                                                                       \
    SINEW_OPTIONAL_CONTEXT(4, SINEW_BITWISE_AMO_DISTINCT, _atomic_or, __VA_ARGS__)
#define shmem_atomic_fetch_or(...)                                                                 \
    SINEW_OPTIONAL_CONTEXT(4, SINEW_BITWISE_AMO_DISTINCT, _atomic_fetch_or, __VA_ARGS__)
#define shmem_atomic_fetch_or_nbi(...)                                                             \
    SINEW_OPTIONAL_CONTEXT(5, SINEW_BITWISE_AMO_DISTINCT, _atomic_fetch_or_nbi, __VA_ARGS__)
#define shmem_atomic_xor(...)                                                                      \
    SINEW_OPTIONAL_CONTEXT(4, SINEW_BITWISE_AMO_DISTINCT, _atomic_xor, __VA_ARGS__)
#define shmem_atomic_fetch_xor(...)                                                                \
    SINEW_OPTIONAL_CONTEXT(4, SINEW_BITWISE_AMO_DISTINCT, _atomic_fetch_xor, __VA_ARGS__)
#define shmem_atomic_fetch_xor_nbi(...)                                                            \
    SINEW_OPTIONAL_CONTEXT(5, SINEW_BITWISE_AMO_DISTINCT, _atomic_fetch_xor_nbi, __VA_ARGS__)

#define shmem_wait_until(...) SINEW_BY_FIRST(SINEW_WAIT_DISTINCT, _wait_until, __VA_ARGS__)
#define shmem_test(...) SINEW_BY_FIRST(SINEW_WAIT_DISTINCT, _test, __VA_ARGS__)
#define shmem_wait_until_all(...) SINEW_BY_FIRST(SINEW_WAIT_DISTINCT, _wait_until_all, __VA_ARGS__)
#define shmem_wait_until_any(...) SINEW_BY_FIRST(SINEW_WAIT_DISTINCT, _wait_until_any, __VA_ARGS__)
#define shmem_wait_until_some(...)                                                                 \
    SINEW_BY_FIRST(SINEW_WAIT_DISTINCT, _wait_until_some, __VA_ARGS__)
#define shmem_wait_until_all_vector(...)                                                           \
    SINEW_BY_FIRST(SINEW_WAIT_DISTINCT, _wait_until_all_vector, __VA_ARGS__)
#define shmem_wait_until_any_vector(...)                                                           \
    SINEW_BY_FIRST(SINEW_WAIT_DISTINCT, _wait_until_any_vector, __VA_ARGS__)
#define shmem_wait_until_some_vector(...)                                                          \
    SINEW_BY_FIRST(SINEW_WAIT_DISTINCT, _wait_until_some_vector, __VA_ARGS__)
#define shmem_test_all(...) SINEW_BY_FIRST(SINEW_WAIT_DISTINCT, _test_all, __VA_ARGS__)
#define shmem_test_any(...) SINEW_BY_FIRST(SINEW_WAIT_DISTINCT, _test_any, __VA_ARGS__)
#define shmem_test_some(...) SINEW_BY_FIRST(SINEW_WAIT_DISTINCT, _test_some, __VA_ARGS__)
#define shmem_test_all_vector(...)                                                                 \
    SINEW_BY_FIRST(SINEW_WAIT_DISTINCT, _test_all_vector, __VA_ARGS__)
#define shmem_test_any_vector(...)                                                                 \
    SINEW_BY_FIRST(SINEW_WAIT_DISTINCT, _test_any_vector, __VA_ARGS__)
#define shmem_test_some_vector(...)                                                                \
    SINEW_BY_FIRST(SINEW_WAIT_DISTINCT, _test_some_vector, __VA_ARGS__)

#define shmem_broadcast(...) SINEW_BY_SECOND(SINEW_RMA_DISTINCT, _broadcast, __VA_ARGS__)
#define shmem_collect(...) SINEW_BY_SECOND(SINEW_RMA_DISTINCT, _collect, __VA_ARGS__)
#define shmem_fcollect(...) SINEW_BY_SECOND(SINEW_RMA_DISTINCT, _fcollect, __VA_ARGS__)
#define shmem_alltoall(...) SINEW_BY_SECOND(SINEW_RMA_DISTINCT, _alltoall, __VA_ARGS__)
#define shmem_alltoalls(...) SINEW_BY_SECOND(SINEW_RMA_DISTINCT, _alltoalls, __VA_ARGS__)
#define shmem_max_reduce(...) SINEW_BY_SECOND(SINEW_RMA_DISTINCT, _max_reduce, __VA_ARGS__)
#define shmem_min_reduce(...) SINEW_BY_SECOND(SINEW_RMA_DISTINCT, _min_reduce, __VA_ARGS__)
#define shmem_and_reduce(...) SINEW_BY_SECOND(SINEW_BITWISE_DISTINCT, _and_reduce, __VA_ARGS__)
#define shmem_or_reduce(...) SINEW_BY_SECOND(SINEW_BITWISE_DISTINCT, _or_reduce, __VA_ARGS__)
#define shmem_xor_reduce(...) SINEW_BY_SECOND(SINEW_BITWISE_DISTINCT, _xor_reduce, __VA_ARGS__)
#define shmem_sum_reduce(...) SINEW_BY_SECOND(SINEW_ARITHMETIC_DISTINCT, _sum_reduce, __VA_ARGS__)
#define shmem_prod_reduce(...) SINEW_BY_SECOND(SINEW_ARITHMETIC_DISTINCT, _prod_reduce, __VA_ARGS__)
#define shmem_sum_inscan(...) SINEW_BY_SECOND(SINEW_ARITHMETIC_DISTINCT, _sum_inscan, __VA_ARGS__)
#define shmem_sum_exscan(...) SINEW_BY_SECOND(SINEW_ARITHMETIC_DISTINCT, _sum_exscan, __VA_ARGS__)

/* Deprecated. */
#define shmem_fetch(...) SINEW_BY_FIRST(SINEW_EXTENDED_AMO_DISTINCT, _fetch, __VA_ARGS__)
#define shmem_set(...) SINEW_BY_FIRST(SINEW_EXTENDED_AMO_DISTINCT, _set, __VA_ARGS__)
#define shmem_swap(...) SINEW_BY_FIRST(SINEW_EXTENDED_AMO_DISTINCT, _swap, __VA_ARGS__)
#define shmem_cswap(...) SINEW_BY_FIRST(SINEW_AMO_DISTINCT, _cswap, __VA_ARGS__)
#define shmem_finc(...) SINEW_BY_FIRST(SINEW_AMO_DISTINCT, _finc, __VA_ARGS__)
#define shmem_inc(...) SINEW_BY_FIRST(SINEW_AMO_DISTINCT, _inc, __VA_ARGS__)
#define shmem_fadd(...) SINEW_BY_FIRST(SINEW_AMO_DISTINCT, _fadd, __VA_ARGS__)
#define shmem_add(...) SINEW_BY_FIRST(SINEW_AMO_DISTINCT, _add, __VA_ARGS__)

#endif
