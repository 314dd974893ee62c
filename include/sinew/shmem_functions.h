/* Every function of OpenSHMEM, as one table from which the declarations, the profiling names and
 * the C++ overloads all come. Include shmem.h, not this.
 *
 * F(result, stem, name, (parameters), (arguments)) stands for shmem<stem>_<name>. C is the same,
 * with a shmem_ctx<stem>_<name> too, which takes a context first. The arguments are given only
 * where there is an overload. U(result, name, (parameters)) is a function without the prefix. */
#ifndef SINEW_SHMEM_FUNCTIONS_H
#define SINEW_SHMEM_FUNCTIONS_H

#include "shmem_types.h"

#define SINEW_UNPACK(...) __VA_ARGS__

/* clang-format off */

/* Families: the functions that exist for each type T of a set, or for each size. */

#define SINEW_ELEMENT_FAMILY(T, stem, F) \
    F(void, stem, p, (T *dest, T value, int pe), (dest, value, pe)) \
    F(T, stem, g, (const T *source, int pe), (source, pe))

#define SINEW_TRANSFER_FAMILY(T, stem, size, F) \
    F(void, stem, put##size, \
      (T *dest, const T *source, size_t nelems, int pe), (dest, source, nelems, pe)) \
    F(void, stem, get##size, \
      (T *dest, const T *source, size_t nelems, int pe), (dest, source, nelems, pe)) \
    F(void, stem, put##size##_nbi, \
      (T *dest, const T *source, size_t nelems, int pe), (dest, source, nelems, pe)) \
    F(void, stem, get##size##_nbi, \
      (T *dest, const T *source, size_t nelems, int pe), (dest, source, nelems, pe)) \
    F(void, stem, put##size##_signal, \
      (T *dest, const T *source, size_t nelems, uint64_t *sig_addr, uint64_t signal, int sig_op, \
       int pe), (dest, source, nelems, sig_addr, signal, sig_op, pe)) \
    F(void, stem, put##size##_signal_nbi, \
      (T *dest, const T *source, size_t nelems, uint64_t *sig_addr, uint64_t signal, int sig_op, \
       int pe), (dest, source, nelems, sig_addr, signal, sig_op, pe))

#define SINEW_STRIDED_FAMILY(T, stem, size, F) \
    F(void, stem, iput##size, \
      (T *dest, const T *source, ptrdiff_t dst, ptrdiff_t sst, size_t nelems, int pe), \
      (dest, source, dst, sst, nelems, pe)) \
    F(void, stem, iget##size, \
      (T *dest, const T *source, ptrdiff_t dst, ptrdiff_t sst, size_t nelems, int pe), \
      (dest, source, dst, sst, nelems, pe)) \
    F(void, stem, ibput##size, \
      (T *dest, const T *source, ptrdiff_t dst, ptrdiff_t sst, size_t bsize, size_t nblocks, \
       int pe), (dest, source, dst, sst, bsize, nblocks, pe)) \
    F(void, stem, ibget##size, \
      (T *dest, const T *source, ptrdiff_t dst, ptrdiff_t sst, size_t bsize, size_t nblocks, \
       int pe), (dest, source, dst, sst, bsize, nblocks, pe))

#define SINEW_EXTENDED_AMO_FAMILY(T, stem, F) \
    F(void, stem, atomic_set, (T *dest, T value, int pe), (dest, value, pe)) \
    F(T, stem, atomic_fetch, (const T *source, int pe), (source, pe)) \
    F(void, stem, atomic_fetch_nbi, (T *fetch, const T *source, int pe), (fetch, source, pe)) \
    F(T, stem, atomic_swap, (T *dest, T value, int pe), (dest, value, pe)) \
    F(void, stem, atomic_swap_nbi, (T *fetch, T *dest, T value, int pe), (fetch, dest, value, pe))

#define SINEW_AMO_FAMILY(T, stem, F) \
    F(void, stem, atomic_inc, (T *dest, int pe), (dest, pe)) \
    F(void, stem, atomic_add, (T *dest, T value, int pe), (dest, value, pe)) \
    F(T, stem, atomic_fetch_inc, (T *dest, int pe), (dest, pe)) \
    F(void, stem, atomic_fetch_inc_nbi, (T *fetch, T *dest, int pe), (fetch, dest, pe)) \
    F(T, stem, atomic_fetch_add, (T *dest, T value, int pe), (dest, value, pe)) \
    F(void, stem, atomic_fetch_add_nbi, \
      (T *fetch, T *dest, T value, int pe), (fetch, dest, value, pe)) \
    F(T, stem, atomic_compare_swap, (T *dest, T cond, T value, int pe), (dest, cond, value, pe)) \
    F(void, stem, atomic_compare_swap_nbi, \
      (T *fetch, T *dest, T cond, T value, int pe), (fetch, dest, cond, value, pe))

#define SINEW_BITWISE_AMO_FAMILY(T, stem, F) \
    F(void, stem, atomic_and, (T *dest, T value, int pe), (dest, value, pe)) \
    F(T, stem, atomic_fetch_and, (T *dest, T value, int pe), (dest, value, pe)) \
    F(void, stem, atomic_fetch_and_nbi, \
      (T *fetch, T *dest, T value, int pe), (fetch, dest, value, pe)) \
    F(void, stem, atomic_or, (T *dest, T value, int pe), (dest, value, pe)) \
    F(T, stem, atomic_fetch_or, (T *dest, T value, int pe), (dest, value, pe)) \
    F(void, stem, atomic_fetch_or_nbi, \
      (T *fetch, T *dest, T value, int pe), (fetch, dest, value, pe)) \
    F(void, stem, atomic_xor, (T *dest, T value, int pe), (dest, value, pe)) \
    F(T, stem, atomic_fetch_xor, (T *dest, T value, int pe), (dest, value, pe)) \
    F(void, stem, atomic_fetch_xor_nbi, \
      (T *fetch, T *dest, T value, int pe), (fetch, dest, value, pe))

#define SINEW_WAIT_FAMILY(T, stem, F) \
    F(void, stem, wait_until, (T *ivar, int cmp, T cmp_value), (ivar, cmp, cmp_value)) \
    F(int, stem, test, (T *ivar, int cmp, T cmp_value), (ivar, cmp, cmp_value))

/* `against` is the standard's cmp_value, or for a _vector form its cmp_values. */
#define SINEW_WAIT_SET_FORMS(T, stem, suffix, V, F) \
    F(void, stem, wait_until_all##suffix, \
      (T *ivars, size_t nelems, const int *status, int cmp, V against), \
      (ivars, nelems, status, cmp, against)) \
    F(size_t, stem, wait_until_any##suffix, \
      (T *ivars, size_t nelems, const int *status, int cmp, V against), \
      (ivars, nelems, status, cmp, against)) \
    F(size_t, stem, wait_until_some##suffix, \
      (T *ivars, size_t nelems, size_t *indices, const int *status, int cmp, V against), \
      (ivars, nelems, indices, status, cmp, against)) \
    F(int, stem, test_all##suffix, \
      (T *ivars, size_t nelems, const int *status, int cmp, V against), \
      (ivars, nelems, status, cmp, against)) \
    F(size_t, stem, test_any##suffix, \
      (T *ivars, size_t nelems, const int *status, int cmp, V against), \
      (ivars, nelems, status, cmp, against)) \
    F(size_t, stem, test_some##suffix, \
      (T *ivars, size_t nelems, size_t *indices, const int *status, int cmp, V against), \
      (ivars, nelems, indices, status, cmp, against))

#define SINEW_WAIT_SET_FAMILY(T, stem, F) \
    SINEW_WAIT_SET_FORMS(T, stem, , T, F) \
    SINEW_WAIT_SET_FORMS(T, stem, _vector, const T *, F)

#define SINEW_COLLECTIVE_FAMILY(T, stem, size, F) \
    F(int, stem, broadcast##size, \
      (shmem_team_t team, T *dest, const T *source, size_t nelems, int PE_root), \
      (team, dest, source, nelems, PE_root)) \
    F(int, stem, collect##size, \
      (shmem_team_t team, T *dest, const T *source, size_t nelems), (team, dest, source, nelems)) \
    F(int, stem, fcollect##size, \
      (shmem_team_t team, T *dest, const T *source, size_t nelems), (team, dest, source, nelems)) \
    F(int, stem, alltoall##size, \
      (shmem_team_t team, T *dest, const T *source, size_t nelems), (team, dest, source, nelems)) \
    F(int, stem, alltoalls##size, \
      (shmem_team_t team, T *dest, const T *source, ptrdiff_t dst, ptrdiff_t sst, size_t nelems), \
      (team, dest, source, dst, sst, nelems))

/* One reduction or scan. */
#define SINEW_COMBINING_FAMILY(T, stem, name, F) \
    F(int, stem, name, \
      (shmem_team_t team, T *dest, const T *source, size_t nelems), (team, dest, source, nelems))

/* Deprecated families. The standard has the old atomics for signed and real types only, and no
 * wait sets of shorts; programs written for Sandia OpenSHMEM use both for every type. */

#define SINEW_OLD_EXTENDED_AMO_FAMILY(T, stem, F) \
    F(T, stem, fetch, (const T *source, int pe), (source, pe)) \
    F(void, stem, set, (T *dest, T value, int pe), (dest, value, pe)) \
    F(T, stem, swap, (T *dest, T value, int pe), (dest, value, pe))

#define SINEW_OLD_AMO_FAMILY(T, stem, F) \
    F(T, stem, cswap, (T *dest, T cond, T value, int pe), (dest, cond, value, pe)) \
    F(T, stem, finc, (T *dest, int pe), (dest, pe)) \
    F(void, stem, inc, (T *dest, int pe), (dest, pe)) \
    F(T, stem, fadd, (T *dest, T value, int pe), (dest, value, pe)) \
    F(void, stem, add, (T *dest, T value, int pe), (dest, value, pe))

#define SINEW_OLD_WAIT_FAMILY(T, stem, F) \
    F(void, stem, wait, (T *ivar, T cmp_value), )

#define SINEW_TO_ALL_FAMILY(T, stem, name, F) \
    F(void, stem, name, \
      (T *dest, const T *source, int nreduce, int PE_start, int logPE_stride, int PE_size, \
       T *pWrk, long *pSync), )

#define SINEW_ACTIVE_SET_FAMILY(size, F) \
    F(void, , broadcast##size, \
      (void *dest, const void *source, size_t nelems, int PE_root, int PE_start, int logPE_stride, \
       int PE_size, long *pSync), ) \
    F(void, , collect##size, \
      (void *dest, const void *source, size_t nelems, int PE_start, int logPE_stride, int PE_size, \
       long *pSync), ) \
    F(void, , fcollect##size, \
      (void *dest, const void *source, size_t nelems, int PE_start, int logPE_stride, int PE_size, \
       long *pSync), ) \
    F(void, , alltoall##size, \
      (void *dest, const void *source, size_t nelems, int PE_start, int logPE_stride, int PE_size, \
       long *pSync), ) \
    F(void, , alltoalls##size, \
      (void *dest, const void *source, ptrdiff_t dst, ptrdiff_t sst, size_t nelems, int PE_start, \
       int logPE_stride, int PE_size, long *pSync), )

/* The typed functions that also have a name without the type. `members` is TYPES or DISTINCT. */
#define SINEW_GENERIC_FUNCTIONS(members, F, C) \
    SINEW_RMA_##members(SINEW_ELEMENT_FAMILY, C) \
    SINEW_RMA_##members(SINEW_TRANSFER_FAMILY, , C) \
    SINEW_RMA_##members(SINEW_STRIDED_FAMILY, , C) \
    SINEW_EXTENDED_AMO_##members(SINEW_EXTENDED_AMO_FAMILY, C) \
    SINEW_AMO_##members(SINEW_AMO_FAMILY, C) \
    SINEW_BITWISE_AMO_##members(SINEW_BITWISE_AMO_FAMILY, C) \
    SINEW_AMO_##members(SINEW_WAIT_FAMILY, F) \
    SINEW_AMO_##members(SINEW_WAIT_SET_FAMILY, F) \
    SINEW_RMA_##members(SINEW_COLLECTIVE_FAMILY, , F) \
    SINEW_BITWISE_##members(SINEW_COMBINING_FAMILY, and_reduce, F) \
    SINEW_BITWISE_##members(SINEW_COMBINING_FAMILY, or_reduce, F) \
    SINEW_BITWISE_##members(SINEW_COMBINING_FAMILY, xor_reduce, F) \
    SINEW_RMA_##members(SINEW_COMBINING_FAMILY, max_reduce, F) \
    SINEW_RMA_##members(SINEW_COMBINING_FAMILY, min_reduce, F) \
    SINEW_ARITHMETIC_##members(SINEW_COMBINING_FAMILY, sum_reduce, F) \
    SINEW_ARITHMETIC_##members(SINEW_COMBINING_FAMILY, prod_reduce, F) \
    SINEW_ARITHMETIC_##members(SINEW_COMBINING_FAMILY, sum_inscan, F) \
    SINEW_ARITHMETIC_##members(SINEW_COMBINING_FAMILY, sum_exscan, F) \
    SINEW_SHORTS(SINEW_WAIT_FAMILY, F) \
    SINEW_SHORTS(SINEW_WAIT_SET_FAMILY, F) \
    SINEW_EXTENDED_AMO_##members(SINEW_OLD_EXTENDED_AMO_FAMILY, F) \
    SINEW_AMO_##members(SINEW_OLD_AMO_FAMILY, F)

#define SINEW_SETUP_FUNCTIONS(F) \
    F(void, , init, (void), ) \
    F(int, , init_thread, (int requested, int *provided), ) \
    F(void, , finalize, (void), ) \
    F(SINEW_NORETURN void, , global_exit, (int status), ) \
    F(void, , query_initialized, (int *initialized), ) \
    F(void, , query_thread, (int *provided), ) \
    F(int, , my_pe, (void), ) \
    F(int, , n_pes, (void), ) \
    F(int, , pe_accessible, (int pe), ) \
    F(int, , addr_accessible, (const void *addr, int pe), ) \
    F(void *, , ptr, (const void *dest, int pe), ) \
    F(void, , info_get_version, (int *major, int *minor), ) \
    F(void, , info_get_name, (char *name), ) \
    F(void, , pcontrol, (int level, ...), )

#define SINEW_MEMORY_FUNCTIONS(F) \
    F(void *, , malloc, (size_t size), ) \
    F(void *, , malloc_with_hints, (size_t size, long hints), ) \
    F(void *, , calloc, (size_t count, size_t size), ) \
    F(void *, , align, (size_t alignment, size_t size), ) \
    F(void *, , realloc, (void *ptr, size_t size), ) \
    F(void, , free, (void *ptr), )

#define SINEW_TEAM_FUNCTIONS(F) \
    F(int, , team_my_pe, (shmem_team_t team), ) \
    F(int, , team_n_pes, (shmem_team_t team), ) \
    F(int, , team_get_config, \
      (shmem_team_t team, long config_mask, shmem_team_config_t *config), ) \
    F(int, , team_translate_pe, (shmem_team_t src_team, int src_pe, shmem_team_t dest_team), ) \
    F(void *, , team_ptr, (shmem_team_t team, const void *dest, int pe), ) \
    F(int, , team_split_strided, \
      (shmem_team_t parent_team, int start, int stride, int size, \
       const shmem_team_config_t *config, long config_mask, shmem_team_t *new_team), ) \
    F(int, , team_split_2d, \
      (shmem_team_t parent_team, int xrange, const shmem_team_config_t *xaxis_config, \
       long xaxis_mask, shmem_team_t *xaxis_team, const shmem_team_config_t *yaxis_config, \
       long yaxis_mask, shmem_team_t *yaxis_team), ) \
    F(void, , team_destroy, (shmem_team_t team), )

#define SINEW_CONTEXT_FUNCTIONS(F) \
    F(int, , ctx_create, (long options, shmem_ctx_t *ctx), ) \
    F(int, , team_create_ctx, (shmem_team_t team, long options, shmem_ctx_t *ctx), ) \
    F(void, , ctx_destroy, (shmem_ctx_t ctx), ) \
    F(int, , ctx_get_team, (shmem_ctx_t ctx, shmem_team_t *team), ) \
    F(void, , ctx_session_start, \
      (shmem_ctx_t ctx, long options, const shmem_ctx_session_config_t *config, long config_mask), \
      ) \
    F(void, , ctx_session_stop, (shmem_ctx_t ctx), )

#define SINEW_SYNCHRONIZATION_FUNCTIONS(F, C) \
    F(void, , fence, (void), ) \
    F(void, , ctx_fence, (shmem_ctx_t ctx), ) \
    F(void, , quiet, (void), ) \
    F(void, , ctx_quiet, (shmem_ctx_t ctx), ) \
    C(void, , pe_quiet, (const int *target_pes, size_t npes), ) \
    C(void, , signal_add, (uint64_t *sig_addr, uint64_t signal, int pe), ) \
    C(void, , signal_set, (uint64_t *sig_addr, uint64_t signal, int pe), ) \
    F(uint64_t, , signal_fetch, (const uint64_t *sig_addr), ) \
    F(uint64_t, , signal_wait_until, (uint64_t *sig_addr, int cmp, uint64_t cmp_value), ) \
    F(void, , barrier_all, (void), ) \
    F(void, , sync_all, (void), ) \
    F(int, , team_sync, (shmem_team_t team), ) \
    F(void, , set_lock, (long *lock), ) \
    F(int, , test_lock, (long *lock), ) \
    F(void, , clear_lock, (long *lock), )

#define SINEW_DEPRECATED_FUNCTIONS(F, U) \
    U(void, start_pes, (int npes)) \
    U(int, _my_pe, (void)) \
    U(int, _num_pes, (void)) \
    U(void *, shmalloc, (size_t size)) \
    U(void *, shmemalign, (size_t alignment, size_t size)) \
    U(void *, shrealloc, (void *ptr, size_t size)) \
    U(void, shfree, (void *ptr)) \
    F(void, , barrier, (int PE_start, int logPE_stride, int PE_size, long *pSync), ) \
    F(void, , sync, (int PE_start, int logPE_stride, int PE_size, long *pSync), ) \
    SINEW_OLD_WAIT_FAMILY(long, , F) \
    SINEW_OLD_INTEGER_TYPES(SINEW_OLD_WAIT_FAMILY, F) \
    SINEW_ACTIVE_SET_FAMILY(32, F) \
    SINEW_ACTIVE_SET_FAMILY(64, F) \
    SINEW_OLD_INTEGER_TYPES(SINEW_TO_ALL_FAMILY, and_to_all, F) \
    SINEW_OLD_INTEGER_TYPES(SINEW_TO_ALL_FAMILY, or_to_all, F) \
    SINEW_OLD_INTEGER_TYPES(SINEW_TO_ALL_FAMILY, xor_to_all, F) \
    SINEW_OLD_ORDERED_TYPES(SINEW_TO_ALL_FAMILY, max_to_all, F) \
    SINEW_OLD_ORDERED_TYPES(SINEW_TO_ALL_FAMILY, min_to_all, F) \
    SINEW_OLD_ARITHMETIC_TYPES(SINEW_TO_ALL_FAMILY, sum_to_all, F) \
    SINEW_OLD_ARITHMETIC_TYPES(SINEW_TO_ALL_FAMILY, prod_to_all, F) \
    SINEW_UNTYPED_WAIT_UNTIL(F)

/* In C++ this name belongs to the overloads, one of which has the same parameters. */
#ifdef __cplusplus
#define SINEW_UNTYPED_WAIT_UNTIL(F)
#else
#define SINEW_UNTYPED_WAIT_UNTIL(F) F(void, , wait_until, (long *ivar, int cmp, long cmp_value), )
#endif

#define SINEW_FUNCTIONS(F, C, U) \
    SINEW_SETUP_FUNCTIONS(F) \
    SINEW_MEMORY_FUNCTIONS(F) \
    SINEW_TEAM_FUNCTIONS(F) \
    SINEW_CONTEXT_FUNCTIONS(F) \
    SINEW_SYNCHRONIZATION_FUNCTIONS(F, C) \
    SINEW_GENERIC_FUNCTIONS(TYPES, F, C) \
    SINEW_SIZES(SINEW_TRANSFER_FAMILY, C) \
    SINEW_SIZES(SINEW_STRIDED_FAMILY, C) \
    SINEW_TRANSFER_FAMILY(void, , mem, C) \
    SINEW_COLLECTIVE_FAMILY(void, , mem, F) \
    SINEW_DEPRECATED_FUNCTIONS(F, U)

/* clang-format on */

#endif
