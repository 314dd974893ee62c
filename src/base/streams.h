/* Keeps the library's descriptors apart from the program's standard streams. */
#pragma once

#include <fcntl.h>
#include <unistd.h>

/* A closed stream would give its number to the next shared memory or socket, and the program would
 * print into that. What takes its place refuses reads and writes just as a closed one does. */
static inline void streams_reserve_closed(void)
{
    int fd;
    do
        fd = open("/", O_PATH | O_CLOEXEC);
    while (fd >= 0 && fd <= STDERR_FILENO);
    if (fd >= 0)
        close(fd);
}
