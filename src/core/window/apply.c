/* Carries out an access on mapped memory, for an origin or for the target's service.
 *
 * An aligned word changes by an atomic instruction, as it does in the reflex. Any other element
 * changes under the guard in the target's control words. Both depend only on the element's type and
 * place, so all who may race for it agree. */
#include "core/window/parts.h"

#include <sched.h>

enum {
    BATCH_BYTES = 2048,
    SPINS_BEFORE_YIELDING = 100,
};

_Atomic(window_arithmetic *) window_combine;

ALWAYS_INLINE uint64_t load_word(const char *bytes, size_t width)
{
    uint64_t wide = 0;
    uint32_t narrow = 0;
    if (width == sizeof wide)
        memcpy(&wide, bytes, sizeof wide);
    else
        memcpy(&narrow, bytes, sizeof narrow);
    return wide | narrow;
}

ALWAYS_INLINE void store_word(char *bytes, size_t width, uint64_t word)
{
    if (width == sizeof word)
        memcpy(bytes, &word, sizeof word);
    else
        memcpy(bytes, &(uint32_t){(uint32_t)word}, sizeof(uint32_t));
}

struct atomic window_atomic(const struct window_operation *operation, const char *source)
{
    uint32_t width = operation->element_bytes;
    return (struct atomic){
        operation->kind, width, source ? load_word(source, width) : 0,
        source && operation->kind == ATOMIC_COMPARE_SWAP ? load_word(source + width, width) : 0};
}

ALWAYS_INLINE void read_words(char *to, char *target, size_t bytes, uint32_t width)
{
    for (size_t i = 0; i < bytes; i += width)
        store_word(to + i, width, atomic_apply(target + i, (struct atomic){.width = width}));
}

/* The next flush orders these stores. */
ALWAYS_INLINE void replace_words(char *target, const char *source, size_t bytes, uint32_t width)
{
    for (size_t i = 0; i < bytes; i += width) {
        uint64_t word = load_word(source + i, width);
        if (width == sizeof word)
            __atomic_store_n((uint64_t *)(target + i), word, __ATOMIC_RELEASE);
        else
            __atomic_store_n((uint32_t *)(target + i), (uint32_t)word, __ATOMIC_RELEASE);
    }
}

/* Computes a batch at once from a snapshot, and does again each word that has changed since. A word
 * that the operation leaves as it was needs no store. */
ALWAYS_INLINE void combine_words(const struct window_operation *operation, char *target,
                                 const char *source, char *earlier, size_t bytes, uint32_t width)
{
    _Alignas(16) char values[BATCH_BYTES];
    read_words(earlier, target, bytes, width);
    memcpy(values, earlier, bytes);
    window_combine(operation, values, source, bytes);
    for (size_t i = 0; i < bytes; i += width) {
        for (;;) {
            struct atomic swap = {ATOMIC_COMPARE_SWAP, width, load_word(values + i, width),
                                  load_word(earlier + i, width)};
            if (swap.operand == swap.expected)
                break;
            uint64_t found = atomic_apply(target + i, swap);
            if (LIKELY(found == swap.expected))
                break;
            store_word(earlier + i, width, found);
            store_word(values + i, width, found);
            window_combine(operation, values + i, source + i, width);
        }
    }
}

/* Compiled for each width, since Global Arrays moves all of its data this way. */
ALWAYS_INLINE void update_words(const struct window_operation *operation, char *target,
                                const char *source, char *earlier, bool fetches, size_t bytes,
                                uint32_t width)
{
    if (operation->kind == ATOMIC_KINDS) {
        combine_words(operation, target, source, earlier, bytes, width);
    } else if (operation->kind == ATOMIC_LOAD) {
        read_words(earlier, target, bytes, width);
    } else if (operation->kind == ATOMIC_SWAP && !fetches) {
        replace_words(target, source, bytes, width);
    } else {
        for (size_t i = 0; i < bytes; i += width)
            store_word(earlier + i, width,
                       atomic_apply(target + i, window_atomic(operation, source + i)));
    }
}

/* Gives the new values, or NULL to leave the old. */
static const char *compute(const struct window_operation *operation, const char *earlier,
                           const char *source, char *values, size_t bytes)
{
    if (!source || operation->kind == ATOMIC_SWAP)
        return source;
    if (operation->kind == ATOMIC_COMPARE_SWAP)
        return memcmp(earlier, source + bytes, bytes) == 0 ? source : NULL;
    memcpy(values, earlier, bytes);
    window_combine(operation, values, source, bytes);
    return values;
}

static void update_under_guard(const struct window_operation *operation, struct run_cursor *cursor,
                               _Atomic uint32_t *guard, const char *source, char *earlier,
                               size_t bytes)
{
    _Alignas(16) char values[BATCH_BYTES];
    struct run_cursor start = *cursor;
    for (unsigned spins = 0; atomic_exchange_explicit(guard, 1, memory_order_acquire); spins++) {
        if (spins < SPINS_BEFORE_YIELDING)
            cpu_relax();
        else
            sched_yield();
    }
    run_cursor_gather(cursor, earlier, bytes);
    const char *later = compute(operation, earlier, source, values, bytes);
    if (later)
        run_cursor_scatter(&start, later, bytes);
    atomic_store_explicit(guard, 0, memory_order_release);
}

void window_apply(const struct window_access *access, char *base, struct window_control *control,
                  char *fetched)
{
    const struct window_operation *operation = &access->operation;
    struct run_cursor cursor = run_cursor_open(access->target, (uintptr_t)base);
    size_t width = operation->element_bytes;
    if (width == 0) {
        if (access->source)
            run_cursor_scatter(&cursor, access->source, access->bytes);
        else if (fetched)
            run_cursor_gather(&cursor, fetched, access->bytes);
        return;
    }
    size_t most = operation->is_word ? BATCH_BYTES : BATCH_BYTES / width * width;
    for (size_t done = 0, step; done < access->bytes; done += step) {
        char earlier[BATCH_BYTES]; /* The result may be the source, as programs use it. */
        const char *source = access->source ? (const char *)access->source + done : NULL;
        uint64_t address = run_cursor_address(&cursor);
        size_t whole = operation->is_word ? run_cursor_left_in_block(&cursor) & -width : 0;
        step = MIN(access->bytes - done, whole ? MIN(whole, most) : most);
        if (whole && (address & (width - 1)) == 0) {
            if (width == sizeof(uint64_t))
                update_words(operation, (char *)address, source, earlier, fetched, step, 8);
            else
                update_words(operation, (char *)address, source, earlier, fetched, step, 4);
            run_cursor_advance(&cursor, step);
        } else {
            update_under_guard(operation, &cursor, &control->guard, source, earlier, step);
        }
        if (fetched)
            memcpy(fetched + done, earlier, step);
    }
}
