/* A handler for the signals that dump core, which copies memory and then lets the signal act. */
#include "shm/dump.h"

#include "base/compiler.h"
#include "shm/mapping.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

static struct dumped_range *_Atomic ranges;

static void make_private(char *start, size_t bytes)
{
    char *copy = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (copy == MAP_FAILED)
        return;
    mapping_copy_nonzero(copy, start, bytes);
    mremap(copy, bytes, bytes, MREMAP_MAYMOVE | MREMAP_FIXED, start);
}

static void prepare_core(int number, siginfo_t *details, void *context)
{
    (void)context;
    struct rlimit limit;
    if (getrlimit(RLIMIT_CORE, &limit) == 0 && limit.rlim_cur > 0)
        for (struct dumped_range *range = ranges; range; range = range->next)
            make_private(range->start, range->bytes);

    /* The signal stays blocked until this returns, so the core shows where it first struck. */
    signal(number, SIG_DFL);
    if (syscall(SYS_rt_tgsigqueueinfo, getpid(), gettid(), number, details) != 0)
        raise(number);
}

static void catch_signals(void)
{
    /* For a thread that has overflowed its own. */
    static char spare_stack[64 * KIB];
    stack_t stack;
    if (sigaltstack(NULL, &stack) == 0 && stack.ss_flags & SS_DISABLE)
        sigaltstack(&(stack_t){.ss_sp = spare_stack, .ss_size = sizeof spare_stack}, NULL);

    static const int numbers[] = {SIGABRT, SIGBUS, SIGFPE,  SIGILL,  SIGQUIT,
                                  SIGSEGV, SIGSYS, SIGTRAP, SIGXCPU, SIGXFSZ};
    struct sigaction action = {.sa_sigaction = prepare_core, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    sigfillset(&action.sa_mask);
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        struct sigaction present;
        if (sigaction(numbers[i], NULL, &present) == 0 && present.sa_handler == SIG_DFL)
            sigaction(numbers[i], &action, NULL);
    }
}

void dump_include(struct dumped_range *range, char *start, size_t bytes)
{
    if (bytes == 0)
        return;
    range->bytes = bytes;
    if (range->start)
        return;
    range->start = start;
    range->next = ranges;
    while (!atomic_compare_exchange_weak(&ranges, &range->next, range))
        continue;
    if (!range->next)
        catch_signals();
}
