/* How the public functions are defined, and the checks that all of them share. */
#pragma once

#pragma GCC visibility push(default)
#include <pshmem.h>
#pragma GCC visibility pop

#include "base/error.h"
#include "core/symmetric.h"

#include <limits.h>

/* Opens the definition of a public function. The code goes under its profiling name; the plain
 * name is a weak alias, which a tool may replace. The library itself calls neither. */
#define API(result, name, parameters)                                                              \
    extern __typeof__(p##name) name __attribute__((weak, alias("p" #name)));                       \
    result p##name parameters

/* In the body of such a function: its plain name, for messages. */
#define CALL (&__func__[1])

/* Defines shmem<name>, with a body in which `ctx` is the default context. */
#define API_IN_DEFAULT_CONTEXT(result, name, parameters, ...)                                      \
    API(result, shmem##name, parameters)                                                           \
    {                                                                                              \
        shmem_ctx_t ctx = SHMEM_CTX_DEFAULT;                                                       \
        __VA_ARGS__;                                                                               \
    }

/* Defines that function, and shmem_ctx<name> with the same body. */
#define API_WITH_CONTEXT(result, name, parameters, ...)                                            \
    API_IN_DEFAULT_CONTEXT(result, name, parameters, __VA_ARGS__)                                  \
    API(result, shmem_ctx##name, (shmem_ctx_t ctx, SINEW_UNPACK parameters))                       \
    {                                                                                              \
        __VA_ARGS__;                                                                               \
    }

/* Calls X(type, stem, size, element_bytes) for each TYPENAME and each SIZE of puts and gets. */
#define FOR_EACH_ELEMENT(X) SINEW_RMA_TYPES(TYPED_ELEMENT, X) SINEW_SIZES(SIZED_ELEMENT, X)
#define TYPED_ELEMENT(T, stem, X) X(T, stem, , sizeof(T))
#define SIZED_ELEMENT(T, stem, bits, X) X(T, stem, bits, (bits) / CHAR_BIT)

#define UNUSED __attribute__((unused))

/* What a call that returns a status gives when it fails. */
#define API_FAILURE (-1)

/* The size of what cannot exist. Arithmetic on sizes stops here instead of wrapping. */
#define TOO_MANY_BYTES SIZE_MAX

ALWAYS_INLINE size_t bytes_of(size_t count, size_t element_bytes)
{
    size_t bytes;
    return __builtin_mul_overflow(count, element_bytes, &bytes) ? TOO_MANY_BYTES : bytes;
}

/* From the start of the first of `count` blocks to the end of the last. There is at least one. */
static inline size_t span_of(size_t count, size_t stride_bytes, size_t block_bytes)
{
    size_t bytes;
    bool wrapped = __builtin_add_overflow(bytes_of(count - 1, stride_bytes), block_bytes, &bytes);
    return wrapped ? TOO_MANY_BYTES : bytes;
}

COLD _Noreturn void refuse_uninitialized(const char *call);

ALWAYS_INLINE void require_initialized(const char *call)
{
    if (UNLIKELY(symmetric.ranks == 0))
        refuse_uninitialized(call);
}

ALWAYS_INLINE void require_pointer(const char *call, const char *argument, const void *pointer)
{
    if (UNLIKELY(!pointer))
        fatal(call, "%s is NULL", argument);
}

static inline void require_possible_size(const char *call, size_t bytes)
{
    if (UNLIKELY(bytes > PTRDIFF_MAX))
        fatal(call, "the size in bytes overflows; look for a negative or uninitialized count");
}

static inline void require_strides(const char *call, ptrdiff_t dst, ptrdiff_t sst, size_t least)
{
    if (UNLIKELY(dst < 0 || (size_t)dst < least || sst < 0 || (size_t)sst < least))
        fatal(call, "the strides are dst %td and sst %td; each must be at least %zu", dst, sst,
              least);
}
