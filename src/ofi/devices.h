/* What RDMA hardware this host has. The kernel's list tells, without loading libfabric. */
#pragma once

#include <stdbool.h>

struct ofi_devices {
    bool has_active_port;
    bool has_iwarp; /* Among the devices with such a port. */
};

struct ofi_devices ofi_find_devices(void);
