/* Words for a system call that the kernel refused the reflex. */
#pragma once

#include "base/error.h"

#include <errno.h>

static inline bool explain(struct error *error, const char *action)
{
    if (errno == EPERM)
        return error_set(error,
                         "%s is not permitted; it needs root, or CAP_BPF, CAP_PERFMON and "
                         "CAP_NET_ADMIN",
                         action);
    if (errno == ENOSYS)
        return error_set(error, "%s is not supported by this kernel", action);
    return error_set_errno(error, "%s failed", action);
}
