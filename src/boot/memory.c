/* Reads the memory limits of control groups, in both their versions; see cgroups(7). */
#include "boot/memory.h"

#include "base/compiler.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Version 2 writes "max" for none. */
static uint64_t read_limit(const char *path)
{
    char text[32] = "";
    FILE *file = fopen(path, "re");
    if (!file)
        return UINT64_MAX;
    uint64_t bytes = fgets(text, sizeof text, file) ? strtoull(text, NULL, 10) : 0;
    fclose(file);
    return bytes > 0 ? bytes : UINT64_MAX;
}

/* Shortens `group` as it goes up. In a container the top may be all that is there. */
static uint64_t least_on_path(const char *mount, const char *hierarchy, char *group,
                              const char *name)
{
    uint64_t least = UINT64_MAX;
    for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
        char path[PATH_MAX];
        *end = '\0';
        snprintf(path, sizeof path, "%s/%s/%s/%s", mount, hierarchy, group, name);
        uint64_t limit = read_limit(path);
        least = MIN(least, limit);
    }
    return least;
}

/* A line is NUMBER:CONTROLLERS:GROUP, and version 2's names no controller. */
static uint64_t limit_of_line(char *line, const char *mount)
{
    strsep(&line, ":");
    const char *controllers = strsep(&line, ":");
    char *group = strsep(&line, "\n");
    if (group && *controllers == '\0')
        return least_on_path(mount, "", group, "memory.max");
    if (group && strcmp(controllers, "memory") == 0)
        return least_on_path(mount, "memory", group, "memory.limit_in_bytes");
    return UINT64_MAX;
}

uint64_t memory_group_limit_bytes(const char *membership, const char *mount)
{
    uint64_t least = UINT64_MAX;
    FILE *file = fopen(membership, "re");
    if (!file)
        return least;
    for (char line[PATH_MAX]; fgets(line, sizeof line, file);) {
        uint64_t limit = limit_of_line(line, mount);
        least = MIN(least, limit);
    }
    fclose(file);
    return least;
}

uint64_t memory_available_bytes(void)
{
    uint64_t physical = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    uint64_t limit = memory_group_limit_bytes("/proc/self/cgroup", "/sys/fs/cgroup");
    return MIN(physical, limit);
}
