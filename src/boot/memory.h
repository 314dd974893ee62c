/* How much memory this process may use. */
#pragma once

#include <stdint.h>

/* The host's, or less where a control group limits it, as Slurm and containers do. */
uint64_t memory_available_bytes(void);

/* The least limit of the groups in `membership`, a file like /proc/self/cgroup, and of their
 * ancestors; or UINT64_MAX. `mount` is like /sys/fs/cgroup. */
uint64_t memory_group_limit_bytes(const char *membership, const char *mount);
