/* Puts with a signal, and signals on their own. Reading and awaiting one is in wait.c. */
#include "shmem/access.h"

ALWAYS_INLINE struct atomic signal_update(const char *call, uint64_t signal, int sig_op)
{
    if (UNLIKELY(sig_op != SHMEM_SIGNAL_SET && sig_op != SHMEM_SIGNAL_ADD))
        fatal(call, "sig_op is %d; it must be SHMEM_SIGNAL_SET or SHMEM_SIGNAL_ADD", sig_op);
    return (struct atomic){.kind = sig_op == SHMEM_SIGNAL_SET ? ATOMIC_SWAP : ATOMIC_ADD,
                           .width = sizeof signal,
                           .operand = signal};
}

OUT_OF_LINE void send_signal(uint64_t *sig_addr, uint64_t signal, int sig_op, int pe,
                             shmem_ctx_t ctx, const char *call)
{
    struct remote word = access_word(sig_addr, sizeof *sig_addr, pe, ctx, call);
    rma_atomic(context_operations(ctx), word, signal_update(call, signal, sig_op), NULL,
               RMA_REUSABLE);
    if (word.mapped)
        wait_wake_neighbour(word.rank);
}

OUT_OF_LINE void put_signal(void *dest, const void *source, size_t bytes, uint64_t *sig_addr,
                            uint64_t signal, int sig_op, int pe, shmem_ctx_t ctx, const char *call,
                            enum rma_return when)
{
    if (bytes == 0) {
        send_signal(sig_addr, signal, sig_op, pe, ctx, call);
        return;
    }
    struct remote word = access_word(sig_addr, sizeof *sig_addr, pe, ctx, call);
    struct remote target = access_target(dest, bytes, pe, ctx, call);
    require_pointer(call, "source", source);
    if (word.mapped && !target.mapped)
        __builtin_unreachable(); /* A neighbour's regions are all mapped. */
    rma_put_signal(context_operations(ctx), target, source, bytes, word,
                   signal_update(call, signal, sig_op), when);
}

API_WITH_CONTEXT(void, _signal_set, (uint64_t * sig_addr, uint64_t signal, int pe),
                 send_signal(sig_addr, signal, SHMEM_SIGNAL_SET, pe, ctx, CALL))
API_WITH_CONTEXT(void, _signal_add, (uint64_t * sig_addr, uint64_t signal, int pe),
                 send_signal(sig_addr, signal, SHMEM_SIGNAL_ADD, pe, ctx, CALL))

#define DEFINE_PUT_SIGNAL(T, name, element_bytes, when)                                            \
    API_WITH_CONTEXT(void, name,                                                                   \
                     (T * dest, const T *source, size_t nelems, uint64_t *sig_addr,                \
                      uint64_t signal, int sig_op, int pe),                                        \
                     put_signal(dest, source, bytes_of(nelems, element_bytes), sig_addr, signal,   \
                                sig_op, pe, ctx, CALL, when))

#define DEFINE_PUT_SIGNALS(T, stem, size, element_bytes)                                           \
    DEFINE_PUT_SIGNAL(T, stem##_put##size##_signal, element_bytes, RMA_REUSABLE)                   \
    DEFINE_PUT_SIGNAL(T, stem##_put##size##_signal_nbi, element_bytes, RMA_LATER)

FOR_EACH_ELEMENT(DEFINE_PUT_SIGNALS)
DEFINE_PUT_SIGNALS(void, , mem, 1)
