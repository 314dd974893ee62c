/* A keeper is an io_uring that has the files registered, and is never used. The kernel takes a ring
 * down from a work queue, whether or not its process still exists. */
#include "base/keeper.h"

#include <linux/io_uring.h>
#include <sys/syscall.h>
#include <unistd.h>

int keeper_hold(const int *descriptors, int count)
{
    int ring = (int)syscall(SYS_io_uring_setup, 1, &(struct io_uring_params){0});
    if (ring < 0 ||
        syscall(SYS_io_uring_register, ring, IORING_REGISTER_FILES, descriptors, count) == 0)
        return ring;
    close(ring);
    return -1;
}
