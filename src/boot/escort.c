/* Finds the line that a rank has inherited from its escort. */
#include "boot/escort.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>

static struct escort_facts facts = {-1, -1, -1};

void escort_meet(void)
{
    char *rest = getenv(ESCORT_VARIABLE);
    if (!rest)
        return;
    int line = (int)strtol(rest, &rest, 10);
    ino_t inode = strtoull(rest, &rest, 10);
    facts.program_number = (int)strtol(rest, &rest, 10);
    facts.universe_size = (int)strtol(rest, &rest, 10);
    struct stat status;
    if (fstat(line, &status) == 0 && S_ISSOCK(status.st_mode) && status.st_ino == inode &&
        fcntl(line, F_SETFD, FD_CLOEXEC) == 0)
        facts.line = line;
    escort_tell("cmd=init\n");
}

const struct escort_facts *escort_facts(void)
{
    return &facts;
}

bool escort_tell(const char *line)
{
    return facts.line >= 0 && send(facts.line, line, strlen(line), MSG_NOSIGNAL) > 0;
}
