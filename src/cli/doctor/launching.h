/* All that the doctor does as `sinew run` would: reaching a host, and starting a job. */
#pragma once

#include "cli/doctor/chart.h"
#include "cli/handover.h"

/* Tells an agent of a program that the launcher will want to run there. */
#define DAEMON_VARIABLE "_SINEW_DAEMON"

struct launching {
    const struct host_list *hosts;
    const char *tree;
    const char *launcher; /* The options of those names; or NULL. */
    const char *ssh;

    bool may_stall; /* TCP is faulty, so the trial job gets less time. */

    /* From launching_open. */
    bool is_local;
    struct handover handover;
    struct phrase daemon; /* Empty if it is not known. */
};

/* Notes which launcher would start a job on the hosts, or that none would. */
void launching_open(struct launching *launching, json_t *whole);
void launching_close(struct launching *launching);

void launching_command_agent(const struct launching *launching, int host,
                             struct word_list *command);

/* Runs the trial job. If it is `in_doubt`, a finding explains a failure already. */
bool launching_try(const struct launching *launching, json_t *whole, bool in_doubt);

/* For an agent: whether this host has what DAEMON_VARIABLE names. */
void launching_check_daemon(json_t *chart);
