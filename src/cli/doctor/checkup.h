/* The checks that a host makes of itself. Each adds to its chart, and changes nothing. */
#pragma once

#include "cli/doctor/chart.h"
#include "udp/sockets.h"

/* The kernel, the reflex, cross-memory attach and the clock. */
void check_system(json_t *chart, const struct settings *settings, const struct network_host *here);

/* Interfaces, their interrupts, and the sockets' buffers. */
void check_links(json_t *chart, const struct network_host *here, const struct sockets *sockets);

/* RDMA devices, libfabric, and the limit on locked memory. */
void check_fabric(json_t *chart, const struct settings *settings);

/* The first line of a file, or nothing. */
struct phrase first_line_of(const char *path);

/* Such as 10.1.0.0/16. */
struct phrase subnet_of(const struct network_address *address);
