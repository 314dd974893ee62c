/* Reads /sys/class/infiniband, which also lists RoCE, iWARP, Omni-Path and EFA devices. */
#include "ofi/devices.h"

#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

/* The files hold a number and its name: "4: ACTIVE", "4: RNIC". */
enum {
    PORT_ACTIVE = '4',
    NODE_IWARP = '4',
};

static char first_character(const char *directory, const char *name)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", directory, name);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return '\0';
    char character;
    bool is_read = read(file, &character, 1) == 1;
    close(file);
    return (char)(is_read ? character : '\0');
}

struct ofi_devices ofi_find_devices(void)
{
    struct ofi_devices devices = {0};
    glob_t ports;
    if (glob("/sys/class/infiniband/*/ports/*", GLOB_NOSORT, NULL, &ports) != 0)
        return devices;
    for (size_t i = 0; i < ports.gl_pathc; i++) {
        if (first_character(ports.gl_pathv[i], "state") != PORT_ACTIVE)
            continue;
        devices.has_active_port = true;
        devices.has_iwarp |= first_character(ports.gl_pathv[i], "../../node_type") == NODE_IWARP;
    }
    globfree(&ports);
    return devices;
}
