/* Where this process runs, in the terms of hwloc. */
#pragma once

/* The kinds of resource, each larger than the next on a usual machine. */
enum {
    RESOURCE_KINDS = 9,
    RESOURCE_NONE = -1
};

struct whereabouts {
    /* By kind: the one resource that holds all of the process's CPUs, or RESOURCE_NONE. */
    int resources[RESOURCE_KINDS];
};

/* A kind's name as a URI, such as "hwloc://NUMANode". */
const char *resource_name(int kind);

/* The kind that a URI or a bare name stands for, in any case; or RESOURCE_NONE. */
int resource_find(const char *name);

/* Returns an error code. On failure the process is in no resource. */
int hardware_locate(struct whereabouts *whereabouts);
