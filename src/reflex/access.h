/* Whether this user can have the reflex on this host, and what to do if not. */
#pragma once

#include "base/error.h"

/* A tree holds the helper without any privilege. The enabling command copies it to a place that
 * only root can write, and gives the copy its capabilities; after an upgrade it must run again. */
#define REFLEX_HELPER_IN_TREE "libexec/sinew/sinew-reflex"
#define REFLEX_HELPER_ENABLED "/usr/local/libexec/sinew-reflex"
#define REFLEX_ENABLE_COMMAND "sinew reflex enable"

enum reflex_means {
    REFLEX_UNAVAILABLE,
    REFLEX_BY_PRIVILEGE,
    REFLEX_BY_HELPER,
};

struct reflex_access {
    enum reflex_means means;
    struct error detail; /* The cause if it is unavailable; the user's limits under the helper. */
    const char *cure;    /* An administrator's command; or NULL if none would help. */
};

/* Attaches and changes nothing. `helper` is the setting SINEW_REFLEX_HELPER. */
struct reflex_access reflex_check_access(const char *helper);

/* Whether this user depends on a helper that is of another version. It runs nothing. */
bool reflex_helper_differs(const char *helper, struct error *how);
