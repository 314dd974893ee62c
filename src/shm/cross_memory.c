/* Cross-memory attach, through process_vm_readv(2) and its twin. */
#include "shm/cross_memory.h"

#include "base/clock.h"

#include <sys/prctl.h>
#include <sys/uio.h>
#include <unistd.h>

/* Tells this process from any other that has the same pid in another namespace. */
static uint64_t secret;

void cross_memory_offer(struct cross_memory_card *card)
{
    /* Yama lets the named process and its descendants in. Without Yama this fails, harmlessly. */
    prctl(PR_SET_PTRACER, getppid(), 0, 0, 0);
    secret = clock_now_ns() ^ (uintptr_t)card;
    *card = (struct cross_memory_card){getpid(), secret, (uintptr_t)&secret};
}

bool cross_memory_works(const struct cross_memory_card *card)
{
    uint64_t found = 0;
    return cross_memory_read(card, &found, card->secret_address, sizeof found) &&
           found == card->secret;
}

bool cross_memory_read(const struct cross_memory_card *card, void *destination, uint64_t source,
                       size_t bytes)
{
    struct iovec here = {destination, bytes};
    struct iovec there = {(void *)(uintptr_t)source, bytes}; // NOLINT(performance-no-int-to-ptr)
    return process_vm_readv((pid_t)card->pid, &here, 1, &there, 1, 0) == (ssize_t)bytes;
}

bool cross_memory_write(const struct cross_memory_card *card, uint64_t destination,
                        const void *source, size_t bytes)
{
    struct iovec here = {(void *)source, bytes};
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    struct iovec there = {(void *)(uintptr_t)destination, bytes};
    return process_vm_writev((pid_t)card->pid, &here, 1, &there, 1, 0) == (ssize_t)bytes;
}
