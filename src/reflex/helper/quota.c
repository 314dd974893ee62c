/* Names maps for their users, and walks the kernel's list of maps. */
#include "reflex/helper/quota.h"

#include "reflex/stamp.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A name is this, the holding's letter, and the user in eight hexadecimal digits. */
#define PREFIX "sinew_"

enum {
    HOLDING_AT = sizeof PREFIX - 1,
    USER_AT = HOLDING_AT + 1,
    USER_DIGITS = 8,
    UNIT_BYTES = 16 << 10, /* A claim has an entry for each. */
};

struct census {
    struct usage *usage;
    uint64_t most_programs;
    unsigned user_count;
    struct {
        uid_t user;
        uint64_t programs;
    } users[STAMP_MOST_PROGRAMS + 1];
};

void quota_name(char name[BPF_OBJ_NAME_LEN], enum holding holding)
{
    snprintf(name, BPF_OBJ_NAME_LEN, PREFIX "%c%08x", holding, getuid());
}

/* An array that can be mapped has a page for its header. */
uint64_t quota_charge(uint64_t bytes)
{
    return ROUND_UP(bytes + (uint64_t)sysconf(_SC_PAGESIZE), UNIT_BYTES);
}

/* Even where users may make maps, none can make a queue, and so claim in another's name. */
int quota_claim(enum holding holding, uint64_t bytes)
{
    char name[BPF_OBJ_NAME_LEN];
    quota_name(name, holding);
    uint32_t units = (uint32_t)MIN(ROUND_UP(bytes, UNIT_BYTES) / UNIT_BYTES, UINT32_MAX);
    int claim = bpf_map_create(BPF_MAP_TYPE_QUEUE, name, 0, 1, units, NULL);
    return MAX(claim, -1);
}

static uint64_t bytes_of(const struct bpf_map_info *map)
{
    if (map->type == BPF_MAP_TYPE_QUEUE)
        return (uint64_t)map->max_entries * UNIT_BYTES;
    uint64_t bytes = ROUND_UP((uint64_t)map->value_size, sizeof(uint64_t)) * map->max_entries;
    if (map->type == BPF_MAP_TYPE_PERCPU_ARRAY)
        bytes *= (uint64_t)MAX(libbpf_num_possible_cpus(), 1);
    return quota_charge(bytes);
}

static void count_program(struct census *census, uid_t user)
{
    unsigned i = 0;
    while (i < census->user_count && census->users[i].user != user)
        i++;
    if (i == COUNT_OF(census->users))
        return;
    census->user_count = MAX(census->user_count, i + 1);
    census->users[i].user = user;
    census->usage->programs_of_all += ++census->users[i].programs <= census->most_programs;
    census->usage->programs += user == getuid();
}

static void count_map(struct census *census, const struct bpf_map_info *map)
{
    if (strncmp(map->name, PREFIX, HOLDING_AT) != 0 ||
        strspn(map->name + USER_AT, "0123456789abcdef") != USER_DIGITS)
        return;
    uid_t user = (uid_t)strtoul(map->name + USER_AT, NULL, 16);
    if (map->name[HOLDING_AT] == HOLDING_PROGRAM && map->type == BPF_MAP_TYPE_QUEUE)
        count_program(census, user);
    if (user == getuid())
        census->usage->bytes += bytes_of(map);
}

/* Any failure but that of a map that has just gone must refuse: the caller sets this process's
 * limits, and could otherwise make the count fall short. */
static bool examine(struct census *census, uint32_t id)
{
    int map = bpf_map_get_fd_by_id(id);
    if (map < 0)
        return errno == ENOENT;
    struct bpf_map_info facts = {0};
    uint32_t length = sizeof facts;
    bool is_known = bpf_obj_get_info_by_fd(map, &facts, &length) == 0;
    close(map);
    if (is_known)
        count_map(census, &facts);
    return is_known;
}

bool quota_count(struct usage *usage, uint64_t most_programs, struct error *error)
{
    struct census census = {.usage = usage, .most_programs = most_programs};
    *usage = (struct usage){0};
    for (uint32_t id = 0; bpf_map_get_next_id(id, &id) == 0;)
        if (!examine(&census, id))
            return error_set_errno(error, "the reflex's helper cannot examine a map");
    return errno == ENOENT || error_set_errno(error, "the reflex's helper cannot list the maps");
}
