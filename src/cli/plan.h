/* A job as the user asked for it: its programs, and where each rank goes. */
#pragma once

#include "cli/hosts.h"
#include "cli/placement.h"
#include "cli/rankfile.h"
#include "cli/words.h"

#include <signal.h>
#include <sys/resource.h>

/* On one host. LAUNCHER_MAX_RANKS is the limit for a job. */
#define MAX_RANKS 4096

struct program {
    struct word_list arguments;
    struct word_list variables; /* Each NAME=VALUE. */
    const char *directory;      /* Or NULL. */
    int size;                   /* 0 asks plan_seat_ranks to choose. */
    struct host_list hosts;     /* If it is empty, those that the plan is offered. */
};

struct seat {
    int program;
    int host;
    int place;         /* Among that host's ranks. */
    const char *cores; /* From a rankfile; or NULL. */
};

struct plan {
    struct program *programs;
    int program_count;  /* 0 if the job is one process that runs already, */
    int adopted_socket; /* and that holds the other end of this. */
    struct word_list
        variables; /* For every program, spawned ones too. Programs' lists include it. */
    int size;
    int universe_size;           /* Or 0. */
    int time_limit_seconds;      /* Or 0. */
    const char *time_limit_name; /* Of the option or variable. */
    const char *label;           /* Before each line of output, with %r, %h and %s; or NULL. */
    bool has_input;

    struct host_list offered; /* To the programs that name none. */
    struct rankfile rankfile; /* It overrules the hosts' slots, unless it is empty. */

    struct seat *seats;     /* By rank. */
    struct host_list hosts; /* Those with ranks. Each has a slot for each of its ranks. */
    struct placement_rules rules;
    bool reports_bindings;

    struct placement placement;      /* On this host, */
    const struct handover *handover; /* unless another launcher is to start the ranks. */

    /* What the launcher inherited, and hands on. */
    sigset_t signal_mask;
    struct rlimit file_limit;
    pid_t process_group;
};

/* Settles the sizes, and gives each rank a host. Ranks fill the slots in order, and start over when
 * all are full. `ranks_per_host`, unless it is 0, replaces every host's slots. */
bool plan_seat_ranks(struct plan *plan, int ranks_per_host, struct error *error);

bool plan_is_local(const struct plan *plan);

static inline const struct host *plan_host_of(const struct plan *plan, int rank)
{
    return &plan->hosts.hosts[plan->seats[rank].host];
}

/* The label of a rank's stream, in new memory; or NULL. */
char *plan_label(const struct plan *plan, int rank, int stream);

void plan_free(struct plan *plan);
