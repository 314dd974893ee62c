/* The copies of `sinew bench` that a launcher has started. They measure nothing themselves: each
 * holds a place, a host and some CPUs, at which it starts the ranks of one trial after another.
 * They talk only through the launcher, and sleep between messages. */
#pragma once

#include "boot/launcher.h"
#include "boot/network.h"

#include <sched.h>

/* Each message costs the square of the number of members, and the map that of the hosts. */
#define CREW_MAX_MEMBERS 1024
#define CREW_MAX_HOSTS 256

struct crew_member {
    struct network_host host;
    cpu_set_t cpus;
};

struct crew_host {
    int leader; /* Its first member. */
    int members;
    char scratch[256]; /* A directory on it, after crew_make_scratch. */
};

struct crew {
    struct launcher launcher;
    struct crew_member *members;
    int *host_of; /* By member. Hosts are numbered in the order of their leaders. */
    struct crew_host *hosts;
    int host_count;
    bool has_shared_kernel; /* Some hosts are namespaces of one machine. */
    bool is_crowded;        /* Some machine has more members than CPUs. */
    int janitor;            /* Closing it removes the scratch directory; or -1. */
};

/* Takes an open launcher in `crew`. This and the next three are collective. */
bool crew_form(struct crew *crew, struct error *error);

/* As launcher_exchange. A failure ends the process. */
void crew_exchange(struct crew *crew, const void *bytes, size_t length,
                   void (*receive)(void *argument, int member, const void *bytes, size_t length),
                   void *argument);

/* Whether all are good. If not, everyone gets the first error, with its host. */
bool crew_agree(struct crew *crew, bool is_good, struct error *error);

/* Gives each host a directory that goes when its leader does, however that ends. */
bool crew_make_scratch(struct crew *crew, struct error *error);

void crew_dissolve(struct crew *crew);

static inline struct crew_host *crew_own_host(const struct crew *crew)
{
    return &crew->hosts[crew->host_of[crew->launcher.rank]];
}

static inline bool crew_is_leader(const struct crew *crew)
{
    return crew_own_host(crew)->leader == crew->launcher.rank;
}

static inline const char *crew_host_name(const struct crew *crew, int host)
{
    return crew->members[crew->hosts[host].leader].host.name;
}

/* Such as "0-3,8". The caller frees it. */
char *crew_list_cpus(const struct crew *crew, int member);
