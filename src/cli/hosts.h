/* Lists of hosts, from -H or from a hostfile in the dialect of Hydra, Open MPI, PBS or LAM. */
#pragma once

#include "cli/lines.h"

enum {
    MAX_HOSTS = 65536,
    MAX_SLOTS = 65536,
    HOST_MAX_NAME_LENGTH = 253,
};

struct host {
    char *name; /* As first spelt. Neither it nor the user can be an option, or shell syntax. */
    char *user; /* Or NULL. */
    int slots;
    int max_slots;  /* Or 0. */
    bool has_count; /* The slots were given as a number, and not by naming the host. */
    bool is_here;
};

/* Each host stands once, where it first came. A zeroed list is empty. */
struct host_list {
    struct host *hosts;
    int count;
    void *index;             /* A tsearch tree. */
    const char *ignored_key; /* Another launcher's tuning, if a line had some. */
};

/* Whether a name is safe to give to ssh, and to other launchers. */
bool host_check_name(const char *name, struct error *error);

/* Whether the name is this host's own, localhost, or a loopback address. It asks no name server. */
bool host_is_here(const char *name);

/* Copies a host, or adds its slots to those that it has. Returns its place, or -1. */
int host_list_add(struct host_list *list, const struct host *host, struct error *error);

/* A host's place, or -1. Case does not count, and all the names of this host are one. */
int host_list_find(const struct host_list *list, const char *name);

/* Adds [USER@]HOST[:SLOTS],... */
bool host_list_parse(struct host_list *list, const char *text, struct error *error);

/* Adds a hostfile's line to a list. It is a line_reader. */
bool host_list_take_line(void *list, char *line, struct error *error);

bool host_list_read(struct host_list *list, const char *path, struct error *error);

/* The same for another dialect, whose reader calls host_list_take_line. */
bool host_list_read_with(struct host_list *list, const char *path, line_reader *take,
                         struct error *error);

void host_list_free(struct host_list *list);
