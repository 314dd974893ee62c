/* A library under test: where its tools are, how the programs of bench/ are built with it, and the
 * environment in which they run. */
#pragma once

#include "cli/bench/child.h"
#include "cli/bench/crew.h"

#include <limits.h>

enum library_kind {
    LIBRARY_SINEW,
    LIBRARY_MPICH,
    LIBRARY_OPEN_MPI,
    LIBRARY_KINDS
};

#define LIBRARY_PEERS "mpich or openmpi"

struct library {
    enum library_kind kind;
    const char *name; /* As the library calls itself. */
    const struct crew *crew;
    char tree[PATH_MAX];  /* Sinew's. */
    char mpicc[PATH_MAX]; /* These are a peer's, and empty where it has none. */
    char oshcc[PATH_MAX];
    char mpirun[PATH_MAX];
};

/* Returns LIBRARY_SINEW for a name that is not a peer's. */
enum library_kind library_named(const char *name);

/* Looks on this host. */
bool library_find(struct library *library, enum library_kind kind, const struct crew *crew,
                  struct error *error);

/* A program is named as its source in bench/, such as "mpi/link" or "exports". */
bool library_can_run(const struct library *library, const char *program);

/* Builds it on this host, unless it is there. */
bool library_build(const struct library *library, const char *program, struct error *error);

/* Adds the program's path on a host. */
void library_add_program(const struct library *library, const char *program, int host,
                         struct word_list *list);

/* The variables, as NAME=VALUE, that the program gets because the user has not set them. */
void library_list_settings(const struct library *library, const char *program,
                           struct word_list *list);

/* In a child: sets those, and removes what belongs to the crew's own launcher. */
void library_set_environment(const struct library *library, const char *program);
