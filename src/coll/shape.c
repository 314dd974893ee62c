/* Sorts a group's members by host. */
#include "coll/shape.h"

#include "base/error.h"

#include <stdlib.h>

static void number_hosts(struct shape *shape, const int *labels, int label_limit)
{
    int *host_after = allocate((size_t)label_limit, sizeof *host_after); /* 0 until it is seen. */
    for (int member = 0; member < shape->size; member++) {
        if (host_after[labels[member]] == 0)
            host_after[labels[member]] = ++shape->host_count;
        shape->host_of[member] = host_after[labels[member]] - 1;
    }
    free(host_after);
}

/* With a host for each member, every table is the identity, and one serves for all. */
static bool is_one_table(const struct shape *shape)
{
    return shape->host_count == shape->size;
}

void shape_init(struct shape *shape, int size, const int *labels, int label_limit)
{
    *shape = (struct shape){
        .size = size, .host_of = allocate((size_t)size + 1, sizeof(int)), .is_in_blocks = true};
    number_hosts(shape, labels, label_limit);
    if (is_one_table(shape)) {
        shape->by_host = shape->host_start = shape->leaders = shape->host_of;
        shape->host_start[size] = size;
        return;
    }
    shape->by_host = allocate((size_t)size, sizeof(int));
    shape->host_start = allocate((size_t)shape->host_count + 1, sizeof(int));
    shape->leaders = allocate((size_t)shape->host_count, sizeof(int));

    /* A counting sort: each start begins as its host's end, and falls as members are placed. */
    for (int member = 0; member < size; member++)
        shape->host_start[shape->host_of[member]]++;
    for (int host = 1; host <= shape->host_count; host++)
        shape->host_start[host] += shape->host_start[host - 1];
    for (int member = size - 1; member >= 0; member--) {
        int host = shape->host_of[member];
        int place = --shape->host_start[host];
        shape->by_host[place] = member;
        shape->leaders[host] = member;
        shape->is_in_blocks &= place == member;
    }
}

void shape_destroy(struct shape *shape)
{
    free(shape->host_of);
    if (is_one_table(shape))
        return;
    free(shape->by_host);
    free(shape->host_start);
    free(shape->leaders);
}

struct party party_of_all(const struct shape *shape, int member, int root_member)
{
    return (struct party){.count = shape->size,
                          .me = member,
                          .on_one_host = shape->host_count == 1,
                          .root = root_member,
                          .root_member = root_member};
}

struct party party_of_host(const struct shape *shape, int member, int root_member)
{
    int host = shape->host_of[member];
    struct party party = {.count = shape->host_start[host + 1] - shape->host_start[host],
                          .members = shape->by_host + shape->host_start[host],
                          .on_one_host = true};
    for (int index = 0; index < party.count; index++) {
        if (party.members[index] == member)
            party.me = index;
        if (party.members[index] == root_member)
            party.root = index;
    }
    party.root_member = party.members[party.root];
    return party;
}

struct party party_of_leaders(const struct shape *shape, int member, int root_member)
{
    struct party party = {.count = shape->host_count,
                          .members = shape->leaders,
                          .on_one_host = shape->host_count == 1,
                          .root = shape->host_of[root_member],
                          .root_member = root_member};
    int host = shape->host_of[member];
    party.me = party_member(&party, host) == member ? host : -1;
    return party;
}
