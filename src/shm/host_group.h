/* The ranks of one host, joined by Unix sockets to the first of them so that they can pass each
 * other descriptors. The sockets have abstract names, so nothing is left in the file system. */
#pragma once

#include "base/error.h"
#include "base/passing.h"

#include <stdint.h>

enum {
    PARCEL_MAX_DESCRIPTORS = PASSING_MAX_DESCRIPTORS,
    PARCEL_WORDS = 2,
};

/* What one member gives the others. */
struct parcel {
    uint64_t words[PARCEL_WORDS];
    int descriptor_count;
    int descriptors[PARCEL_MAX_DESCRIPTORS];
};

struct host_group {
    int count;
    int index; /* Of this member. Member 0 relays. */
    int listener;
    int *links; /* Member 0 has one for each other member; the others have only links[0]. */
};

/* Listens under a random `name`, in case this rank turns out to be member 0. */
bool host_group_listen(struct host_group *group, uint64_t name, struct error *error);

/* Collective. Members prove themselves by their user and by the job's `key`. */
bool host_group_join(struct host_group *group, int index, int count, uint64_t first_name,
                     uint64_t key, struct error *error);

/* Closes what is open, at any stage. A group that never listened has -1 as its listener. */
void host_group_leave(struct host_group *group);

/* Collective. Copies member `root`'s parcel to the others, who own the descriptors they get. */
bool host_group_broadcast(struct host_group *group, int root, struct parcel *parcel,
                          struct error *error);

/* Any other member offers a parcel, and member 0 fetches it, or with NULL declines it. */
bool host_group_offer(struct host_group *group, const struct parcel *parcel, struct error *error);
bool host_group_fetch(struct host_group *group, int member, struct parcel *parcel,
                      struct error *error);

void parcel_close(struct parcel *parcel);
