/* What the doctor prints. */
#pragma once

#include "cli/doctor/chart.h"
#include "cli/hosts.h"

struct report {
    const struct host_list *hosts;
    json_t **charts; /* By host. */
    json_t *whole;   /* Of what belongs to no one host. */
    bool has_trial_failed;
    bool can_run;
    bool shows_all;
};

void report_print(const struct report *report);
