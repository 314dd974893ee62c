/* How a group's members lie on hosts, and the parties that a phase of a collective runs among. */
#pragma once

#include <stdbool.h>

/* The same for every member. Hosts are numbered in the order of their first members. */
struct shape {
    int size;
    int host_count;
    int *host_of;         /* By member. */
    int *by_host;         /* Every member, host after host, in order within each. */
    int *host_start;      /* By host, and one more: where its members begin in `by_host`. */
    int *leaders;         /* By host: its first member. */
    bool is_in_blocks;    /* `by_host` is simply 0, 1, 2... */
    bool has_narrow_link; /* As in the engine; set by the owner. */
};

/* Members with the same label, a number below `label_limit`, share a host. */
void shape_init(struct shape *shape, int size, const int *labels, int label_limit);
void shape_destroy(struct shape *shape);

/* Some of a group's members, in order. An algorithm knows them only by their index here. */
struct party {
    int count;
    int me;             /* -1 if this member takes no part. */
    const int *members; /* NULL for the whole group. */
    bool on_one_host;

    /* In a rooted collective, the root's index. It stands in for whoever is listed there. */
    int root;
    int root_member;
};

struct party party_of_all(const struct shape *shape, int member, int root_member);

/* The members on this one's host. Their root is `root_member` if it is there, else the first. */
struct party party_of_host(const struct shape *shape, int member, int root_member);

/* The root of each host's party. */
struct party party_of_leaders(const struct shape *shape, int member, int root_member);

static inline int party_member(const struct party *party, int index)
{
    if (index == party->root)
        return party->root_member;
    return party->members ? party->members[index] : index;
}
