/* Who is in the job and where: what the ranks tell each other through the launcher, and what core's
 * own files know beyond engine.h. */
#pragma once

#include "boot/launcher.h"
#include "boot/network.h"
#include "shm/host_group.h"
#include "udp/directory.h"

#include <stdint.h>

enum {
    CPU_MASK_WORDS = 8
};

struct job {
    struct launcher launcher;
    uint64_t key; /* Random, and known only to the job's ranks. */

    struct network_host here;
    uint64_t cpus[CPU_MASK_WORDS]; /* Where this rank may run. */
    int spare_cpus;                /* Those of its rivals, less the rivals. */

    int host_count;
    struct network_host *hosts;        /* Until job_forget_addresses. */
    char *host_names;                  /* One string after another. */
    uint16_t *host_of;                 /* By peer. */
    uint16_t (*ports)[PORTS_PER_RANK]; /* By peer. */
    size_t memory_per_rank;            /* The least, over hosts, of memory divided by ranks. */
    size_t addresses_per_rank;         /* The same of address_space_spare_bytes. */
    bool has_rdma;                     /* Every rank has an active RDMA port, and may use it. */
    int first_with_other_helper;       /* The first rank for which offload_helper_differs; or -1. */

    /* The ranks on this host, whether or not the settings let them be neighbours. */
    struct host_group group;
};

extern INTERNAL struct job job;

/* Opens the launcher's connection, and learns this rank's number and host. */
bool job_open(struct error *error);

/* Collective. Tells the others about this rank, and fills in `job` and `engine`. */
bool job_gather(const uint16_t ports[PORTS_PER_RANK], struct error *error);

/* Whether a process may run on one of this rank's CPUs. */
bool job_is_rival(const struct network_host *host, const uint64_t cpus[CPU_MASK_WORDS]);

/* Keeps only the names of the hosts, once routes have been chosen. */
void job_forget_addresses(void);

/* Collective among neighbours: host_group_broadcast, ending the job if that fails. */
void job_tell_neighbours(const char *call, int root_index, struct parcel *parcel);

/* Collective among neighbours. Maps `stride` bytes of new memory for each, side by side. */
char *job_map_together(const char *call, size_t stride, size_t alignment, struct error *error);

/* A search, for messages. */
const char *job_host_name(int rank);
